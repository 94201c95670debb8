// Finding, starting and greeting the hub. No editor API here, so that tests and scripts connect the same way.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs/promises';
import net from 'node:net';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  createMessageConnection,
  type MessageConnection,
  SocketMessageReader,
  SocketMessageWriter,
} from 'vscode-jsonrpc/node';
import { type Build, type Endpoint, ENDPOINT_FILE, HUB_EXIT, type Hub, type HubMethods } from '../protocol/hub.ts';
import { remote, serve } from '../protocol/rpc.ts';

const START_MS = 40_000;
/** A small young heap and one helper thread halve a busy hub's memory. Programs then start sooner too, since each begins as a fork of the hub. */
const NODE_FLAGS = ['--disable-warning=ExperimentalWarning', '--max-semi-space-size=2', '--v8-pool-size=1'];
const LOG_BYTES = 1024 * 1024;

export interface HubLocation {
  /** The storage folder, which has one hub. */
  folder: string;
  /** Node, or an Electron that can run as Node. */
  runtime: string;
  script: string;
  env: NodeJS.ProcessEnv;
}

export interface HubLink {
  hub: Hub;
  build: Build;
  pid: number;
  closed: Promise<void>;
  close(): void;
}

async function greet(folder: string, methods: object): Promise<HubLink | undefined> {
  let socket: net.Socket | undefined;
  try {
    const endpoint = JSON.parse(await fs.readFile(path.join(folder, ENDPOINT_FILE), 'utf8')) as Endpoint;
    const opened = (socket = net.connect(endpoint.socket).on('error', () => {}));
    await once(opened, 'connect');
    const connection: MessageConnection = createMessageConnection(
      new SocketMessageReader(opened),
      new SocketMessageWriter(opened),
    );
    const closed = new Promise<void>((resolve) => opened.once('close', () => resolve(connection.dispose())));
    serve(connection, () => methods, console.error);
    connection.listen();
    const hub = remote<HubMethods>(connection) as Hub;
    return {
      hub,
      build: await hub.hello(endpoint.secret),
      pid: endpoint.pid,
      closed,
      close: () => void opened.destroy(),
    };
  } catch {
    socket?.destroy();
    return undefined;
  }
}

/** Resolves when the process exits: with why it failed, or with nothing if another hub had the lock. */
async function startHub({ folder, runtime, script, env }: HubLocation): Promise<string | undefined> {
  await fs.mkdir(folder, { recursive: true, mode: 0o700 });
  await fs.chmod(folder, 0o700);
  const logFile = path.join(folder, 'hub.log');
  const tooLong = await fs.stat(logFile).then(
    ({ size }) => size > LOG_BYTES,
    () => false,
  );
  const log = await fs.open(logFile, tooLong ? 'w' : 'a', 0o600);
  const child = spawn(runtime, [...NODE_FLAGS, script, folder], {
    cwd: folder,
    // Glibc otherwise gives each thread an arena of its own, which keeps what was freed in it.
    env: { ...env, ELECTRON_RUN_AS_NODE: '1', MALLOC_ARENA_MAX: '1' },
    detached: true,
    windowsHide: true,
    stdio: ['ignore', 'pipe', log.fd],
  });
  const exited = once(child, 'close');
  let said = '';
  child.stdout?.setEncoding('utf8').on('data', (text: string) => (said += text));
  (child.stdout as net.Socket | null)?.unref();
  child.unref();
  const [[code]] = await Promise.all([exited, log.close()]);
  return code === HUB_EXIT.anotherRuns || code === 0
    ? undefined
    : said || `The background process ended at once. See ${logFile}.`;
}

/** Connects to the hub, starting one if none answers. `patienceMs` first leaves that to another window. */
export async function connectToHub(location: HubLocation, methods: object, patienceMs = 0): Promise<HubLink> {
  const began = Date.now();
  let starting = false;
  let failure: unknown;
  while (Date.now() - began < START_MS) {
    const link = await greet(location.folder, methods);
    if (link) return link;
    if (failure) throw failure;
    if (!starting && Date.now() - began >= patienceMs) {
      starting = true;
      startHub(location).then(
        (problem) => (problem ? (failure = new Error(problem)) : (starting = false)),
        (error: unknown) => (failure = error),
      );
    }
    await sleep(10);
  }
  throw new Error(`The background process does not answer. See ${path.join(location.folder, 'hub.log')}.`);
}
