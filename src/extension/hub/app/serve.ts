import type net from 'node:net';
import path from 'node:path';
import { createMessageConnection, SocketMessageReader, SocketMessageWriter } from 'vscode-jsonrpc/node';
import { BUILD } from '../../protocol/build.ts';
import { type Build, HUB_EXIT } from '../../protocol/hub.ts';
import { serve } from '../../protocol/rpc.ts';
import { keepTimeline } from '../features/timeline/index.ts';
import { Lifetime } from './lifetime.ts';
import { spawnTool } from '../features/links/tool.ts';
import { log, logError } from '../base/log.ts';
import { warnOfExpiry } from '../features/markers/expiry.ts';
import { markerTool } from '../features/markers/tool.ts';
import { methodsFor } from './methods.ts';
import { Peer } from '../runtime/windows.ts';
import type { ReaderThread } from '../sessions/readerThread.ts';
import { takeReportedFindings } from '../features/review/reported.ts';
import { reviewTools } from '../features/review/tools.ts';
import { createServices, type Services } from './wiring.ts';
import { forgetOldBlanks } from '../features/starting/index.ts';
import { listen, sameSecret } from './socket.ts';
import { takeLock } from '../base/lock.ts';
import { taskTool } from '../features/tasks/tool.ts';
import { throttled } from '../base/timing.ts';

const LOCK_WAIT_MS = 1000;
const HELLO_MS = 10_000;
const EXPIRY_CHECK_MS = 3_600_000;

function accept(socket: net.Socket, secret: string, services: Services, lifetime: Lifetime): void {
  const connection = createMessageConnection(new SocketMessageReader(socket), new SocketMessageWriter(socket));
  const peer = new Peer(connection);
  const stranger = setTimeout(() => socket.destroy(), HELLO_MS);
  let methods: object = {
    hello(shown: unknown): Build {
      if (!sameSecret(secret, shown)) throw new Error('Wrong secret.');
      clearTimeout(stranger);
      lifetime.peers.add(peer);
      methods = { ...methodsFor(services, peer), retire: (now: boolean) => lifetime.retire(now) };
      return BUILD;
    },
  };
  serve(connection, () => methods, logError);
  socket
    .on('error', () => {})
    .on('close', () => {
      lifetime.leave(peer);
      services.feed.unsubscribe(peer.onList);
      for (const view of peer.views.values()) view.dispose();
      connection.dispose();
    });
  connection.listen();
}

/** Takes the storage folder's lock, and answers windows until the hub's time is up. */
export async function serveWindows(folder: string, reader: ReaderThread): Promise<void> {
  const lock = await takeLock(path.join(folder, 'hub.lock'), LOCK_WAIT_MS);
  if (!lock) process.exit(HUB_EXIT.anotherRuns);
  // Libraries print whole messages of agents, which must not reach the log.
  console.error = console.warn = () => {};
  const services = createServices(folder, reader);
  const { conversations, changes, places, db } = services;
  services.tools.tools = [spawnTool(services), markerTool(services), taskTool(services), ...reviewTools(services)];
  takeReportedFindings(services);
  conversations.recover();
  services.launcher.settleLeftovers();
  forgetOldBlanks(services);
  keepTimeline(services).catch(logError);

  let ending: Promise<void> | undefined;
  const end = (): void => {
    ending ??= (async () => {
      listening.close();
      services.timeline.close();
      await conversations.releaseAll();
      await Promise.all([services.indexing.dispose(), places.dispose()]);
      db.close();
      lock.close();
      log('Stopped');
    })()
      .catch(logError)
      .finally(() => process.exit(0));
  };
  const lifetime = new Lifetime(services.windows, () => conversations.busy, end);
  const listening = await listen(
    folder,
    (socket, secret) => accept(socket, secret, services, lifetime),
    (socket) => services.tools.accept(socket),
  );
  services.tools.socket = listening.toolsSocket;
  setInterval(
    () => [...services.windows].slice(-1).forEach((peer) => warnOfExpiry(services, peer).catch(logError)),
    EXPIRY_CHECK_MS,
  );
  const announceRecords = throttled(500, () => lifetime.peers.forEach((peer) => peer.tell.recordsChanged()));
  changes.on('records', announceRecords).on('discovered', announceRecords);
  // A thread is read once its transaction has ended, which may yet undo it.
  changes.on('thread', (id) =>
    setImmediate(() =>
      lifetime.peers.forEach((peer) => peer.tell.threadChanged(id, services.threads.find(id) ?? null)),
    ),
  );
  process.on('SIGTERM', end).on('SIGINT', end);
  // A fault in one request must not end every agent's turn.
  process.on('uncaughtException', logError).on('unhandledRejection', logError);
  log(`Started ${BUILD.version} as process ${process.pid}`);
}
