// Plain `codex` in a terminal is a client of a shared daemon, which speaks the app server's protocol over a WebSocket.
import { once } from 'node:events';
import fs from 'node:fs/promises';
import net from 'node:net';
import path from 'node:path';
import { WebSocket } from 'ws';
import { type Json, num, obj, objects, parseJson, str, strings } from '../../../protocol/json.ts';
import { logError } from '../../base/log.ts';
import type { Wire } from '../agentProcess.ts';
import type { Daemon, DaemonStatus } from '../contract.ts';
import { findClients, terminalsOf } from './clients.ts';
import { readLists } from './controls.ts';
import { AppServer } from './server.ts';
import { CodexSession } from './session.ts';
import { resumeThread } from './threads.ts';

async function openWire(home: string): Promise<Wire> {
  const pid =
    num(obj(parseJson(await fs.readFile(path.join(home, 'app-server-daemon', 'daemon.pid'), 'utf8'))).pid) ?? 0;
  const address = await fs.realpath(path.join(home, 'app-server-control', 'app-server-control.sock'));
  const socket = new WebSocket('ws://localhost/', {
    createConnection: () => net.connect(address),
    perMessageDeflate: false,
    handshakeTimeout: 5000,
  });
  const ended = new Promise<string>((resolve) =>
    socket.once('close', () => resolve("The connection to Codex's daemon ended.")),
  );
  await once(socket, 'open');
  socket.on('error', () => {});
  return {
    pid,
    ended,
    listen: (onMessage) => void socket.on('message', (data: Buffer) => onMessage(obj(parseJson(data.toString())))),
    write: (message) => socket.send(JSON.stringify(message), () => {}),
    end: async () => socket.terminate(),
  };
}

function statusOf({ type, activeFlags }: Json): DaemonStatus | undefined {
  const [flags, since] = [strings(activeFlags), Date.now()];
  if (type === 'notLoaded') return undefined;
  if (type !== 'active') return { activity: 'idle', since };
  if (!flags.some((flag) => flag.startsWith('waitingOn'))) return { activity: 'active', since };
  return { activity: 'approval', waitsFor: flags.includes('waitingOnApproval') ? 'approval' : 'question', since };
}

async function loadedThreads(server: AppServer): Promise<Json[]> {
  const ids = strings((await server.request('thread/loaded/list')).data);
  const replies = await Promise.all(
    ids.map((threadId) => server.request('thread/read', { threadId }).catch((): Json => ({}))),
  );
  return objects(replies.map(({ thread }) => thread));
}

export async function connectDaemon(
  home: string,
  onStatus: (id: string, status: DaemonStatus | undefined) => void,
): Promise<Daemon> {
  const server = await AppServer.connect(await openWire(home), true);
  const told = new Set<string>();
  server.onNotification = ({ method, params }) => {
    if (method !== 'thread/status/changed') return;
    told.add(str(params.threadId) ?? '');
    onStatus(str(params.threadId) ?? '', statusOf(obj(params.status)));
  };
  loadedThreads(server)
    .then((threads) => {
      for (const { id, status } of threads) if (!told.has(String(id))) onStatus(String(id), statusOf(obj(status)));
    })
    .catch(logError);
  return {
    ended: server.wire.ended,
    close: () => server.wire.end(),
    terminalsOf: async (id) => terminalsOf(id, await loadedThreads(server), await findClients(home)),
    async join(id, workdir, emit) {
      const cannotClear = (): Promise<never> =>
        Promise.reject(new Error("This session runs in Codex's daemon. Start a new session instead."));
      emit({ type: 'process', link: server.wire });
      const lease = { server, joined: true, release: async () => {} };
      const session = new CodexSession(
        lease,
        id,
        // A thread that is joined was started without Muster's profile.
        {
          lists: { ...(await readLists(server, workdir)), readOnly: undefined },
          startAnother: cannotClear,
          allowances: [],
        },
        emit,
      );
      return session.open(() => resumeThread(server, id, workdir), { chosen: {}, ceiling: {} });
    },
  };
}
