import type net from 'node:net';
import path from 'node:path';
import { createMessageConnection, SocketMessageReader, SocketMessageWriter } from 'vscode-jsonrpc/node';
import { BUILD } from '../../protocol/build.ts';
import { type Build, HUB_EXIT } from '../../protocol/hub.ts';
import { serve } from '../../protocol/rpc.ts';
import { Database } from '../base/database.ts';
import { takeLock } from '../base/lock.ts';
import { log, logError } from '../base/log.ts';
import { RecentCopy } from '../base/recentCopy.ts';
import type { Feature } from '../features/feature.ts';
import { EditorWindow } from '../runtime/windows.ts';
import type { ReaderThread } from '../sessions/readerThread.ts';
import { Lifetime } from './lifetime.ts';
import { methodsFor } from './methods.ts';
import { MIGRATIONS } from './migrations.ts';
import { listen, sameSecret } from './socket.ts';
import { wire, type Wired } from './wiring.ts';

const LOCK_WAIT_MS = 1000;
const HELLO_MS = 10_000;

function accept(socket: net.Socket, secret: string, hub: Wired, lifetime: Lifetime): void {
  const connection = createMessageConnection(new SocketMessageReader(socket), new SocketMessageWriter(socket));
  const window = new EditorWindow(connection);
  const stranger = setTimeout(() => socket.destroy(), HELLO_MS);
  let methods: object = {
    hello(shown: unknown): Build {
      if (!sameSecret(secret, shown)) throw new Error('Wrong secret.');
      clearTimeout(stranger);
      const served = methodsFor(hub, window);
      methods = { ...served.methods, retire: (now: boolean) => lifetime.retire(now) };
      hub.windows.add(window);
      socket.once('close', () => {
        served.dispose();
        hub.windows.remove(window);
      });
      return BUILD;
    },
  };
  serve(connection, () => methods, logError);
  socket.on('error', () => {}).on('close', () => connection.dispose());
  connection.listen();
}

/** Takes the storage folder's lock, and answers windows until the hub's time is up. */
export async function serveWindows(folder: string, reader: ReaderThread): Promise<void> {
  const lock = await takeLock(path.join(folder, 'hub.lock'), LOCK_WAIT_MS);
  if (!lock) process.exit(HUB_EXIT.anotherRuns);
  // Libraries print whole messages of agents, which must not reach the log.
  console.error = console.warn = () => {};
  const db = Database.open(path.join(folder, 'muster.db'), MIGRATIONS);
  const copy = new RecentCopy(db, path.join(__dirname, 'copier.cjs'));
  // Each part makes its own tables, and one transaction writes them all to the disk at once.
  const hub = db.transaction(() => wire(db, folder, reader));
  const { conversations, features, feed, rows, tools, windows } = hub;
  const onEach = (work: (feature: Feature) => unknown): Promise<unknown> =>
    Promise.all(features.map((feature) => (async () => work(feature))().catch(logError)));

  conversations.recover();
  hub.launcher.settleLeftovers();
  void onEach((feature) => feature.start?.({ rowOf: rows.of, follow: (subscriber) => feed.subscribe(subscriber) }));

  let ending: Promise<void> | undefined;
  const end = (how: string): void => {
    ending ??= (async () => {
      listening.close();
      await onEach((feature) => feature.stop?.());
      await conversations.releaseAll(how);
      await Promise.all([reader.dispose(), copy.finish()]);
      db.close();
      lock.close();
      log('Stopped');
    })()
      .catch(logError)
      .finally(() => process.exit(0));
  };
  const lifetime = new Lifetime(windows, conversations, features, end);
  const listening = await listen(
    folder,
    (socket, secret) => accept(socket, secret, hub, lifetime),
    (socket) => tools.accept(socket),
  );
  tools.socket = listening.toolsSocket;

  for (const signal of ['SIGTERM', 'SIGINT'])
    process.on(signal, () => end("Muster's background process was told to end."));
  // A fault in one request must not end every agent's turn.
  process.on('uncaughtException', logError).on('unhandledRejection', logError);
  log(`Started ${BUILD.version} as process ${process.pid}`);
}
