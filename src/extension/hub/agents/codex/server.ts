import { hash } from 'node:crypto';
import os from 'node:os';
import pLimit from 'p-limit';
import pRetry from 'p-retry';
import { BUILD } from '../../../protocol/build.ts';
import { type Json, obj, str } from '../../../protocol/json.ts';
import { findProgram, type Program } from '../../base/program.ts';
import { AgentProcess, type Wire } from '../agentProcess.ts';
import { Calls } from '../calls.ts';
import type { Environment, ProcessLink } from '../contract.ts';

export const LABEL = 'Codex';
const EARLY_MESSAGES = 100;
/** "Server overloaded; retry later": the request was not taken, so sending it again is safe. */
const OVERLOADED = -32_001;
/** Past about a hundred open requests, the server refuses some and never answers others. */
const OPEN_REQUESTS = 32;
const RETRIES = { retries: 20, minTimeout: 50, maxTimeout: 2000, randomize: true };

export const findCodex = ({ env, settings }: Environment): Promise<Program> =>
  findProgram(
    {
      label: LABEL,
      command: settings.paths.codex || 'codex',
      setting: 'muster.codex.path',
      installFrom: '@openai/codex',
    },
    env,
  );

/** A notification, or a request if it has an `id`. */
export interface ServerMessage {
  method: string;
  params: Json;
  id?: unknown;
}

export interface ThreadListener {
  owns(threadId: string): boolean;
  take(message: ServerMessage): void;
}

/** A connection to `codex app-server`, which carries any number of threads. */
export class AppServer {
  readonly listeners = new Set<ThreadListener>();
  /** Hears of every thread, including those that nobody here has joined. */
  onNotification?: (message: ServerMessage) => void;
  private readonly calls: Calls;
  private readonly inLine = pLimit(OPEN_REQUESTS);
  /** A new thread's MCP servers can fail before anyone here knows its id. */
  private early: ServerMessage[] = [];
  /** The server says what is wrong in its configuration once, as it starts, and that holds for every thread. */
  private readonly configWarnings: ServerMessage[] = [];

  private constructor(
    readonly wire: Wire,
    private readonly hasOtherClients: boolean,
  ) {
    this.calls = new Calls(wire, LABEL);
    wire.listen(({ id, method, params, result, error }) => {
      if (typeof method === 'string') this.route({ method, params: obj(params), id });
      else this.calls.settle(id, result, error ? (str(obj(error).message) ?? 'refused') : undefined, obj(error).code);
    });
  }

  static async connect(wire: Wire, hasOtherClients = false): Promise<AppServer> {
    const server = new AppServer(wire, hasOtherClients);
    try {
      await server.request('initialize', {
        clientInfo: { name: 'muster', title: 'Muster', version: BUILD.version },
        capabilities: { experimentalApi: true },
      });
    } catch (error) {
      await wire.end(true);
      throw error;
    }
    wire.write({ method: 'initialized' });
    return server;
  }

  request(method: string, params: Json = {}): Promise<Json> {
    return pRetry(() => this.inLine(() => this.calls.make(method, (id) => ({ id, method, params }))), {
      ...RETRIES,
      shouldRetry: ({ error }) => error.cause === OVERLOADED,
    });
  }

  /** Leaves a request to the server's other clients if it has any, since the first answer counts. */
  refuse({ id, method }: ServerMessage): void {
    if (!this.hasOtherClients)
      this.wire.write({ id, error: { code: -32_601, message: `Muster does not handle ${method}` } });
  }

  /** Gives a listener what was said of its thread before it had one. */
  catchUp(listener: ThreadListener): void {
    const { true: own = [], false: others = [] } = Object.groupBy(this.early, ({ params }) =>
      String(listener.owns(str(params.threadId) ?? '')),
    );
    this.early = others;
    for (const message of [...this.configWarnings, ...own]) listener.take(message);
  }

  private route(message: ServerMessage): void {
    if (message.id === undefined) this.onNotification?.(message);
    if (message.method === 'configWarning') this.configWarnings.push(message);
    const threadId = str(message.params.threadId);
    const owners = [...this.listeners].filter((listener) =>
      threadId ? listener.owns(threadId) : message.id === undefined,
    );
    for (const listener of owners) listener.take(message);
    if (owners.length) return;
    if (message.id !== undefined) this.refuse(message);
    else if (message.method.startsWith('mcpServer/')) this.early = [...this.early.slice(-EARLY_MESSAGES), message];
  }
}

export interface Lease {
  server: AppServer;
  /** The server is not Muster's, and its threads go on without us. */
  joined?: boolean;
  /** `force` is passed on to the process, if this was its last thread. */
  release(force?: boolean): Promise<void>;
}

const shared = new Map<string, { wire: Promise<Wire>; server: Promise<AppServer>; users: number }>();

/** One process for all threads of the same program and environment. It ends with its last thread. */
export async function leaseServer(environment: Environment, onProcess?: (link: ProcessLink) => void): Promise<Lease> {
  const program = await findCodex(environment);
  const key = hash('sha1', JSON.stringify([program.file, Object.entries(program.env).toSorted()]));
  const wire = shared.get(key)?.wire ?? AgentProcess.start(program, ['app-server'], os.homedir());
  const entry = shared.get(key) ?? { users: 0, wire, server: wire.then((started) => AppServer.connect(started)) };
  const forget = (): void => void (shared.get(key) === entry && shared.delete(key));
  if (entry.users++ === 0) void entry.server.then((server) => server.wire.ended).then(forget, forget);
  shared.set(key, entry);
  const [server] = await Promise.all([entry.server, wire.then(onProcess)]);
  return {
    server,
    async release(force) {
      if (--entry.users > 0) return;
      forget();
      await server.wire.end(force);
    },
  };
}
