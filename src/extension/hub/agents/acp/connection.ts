import type { AnyMessage, ClientContext, RequestPermissionResponse } from '@agentclientprotocol/sdk';
import { BUILD } from '../../../protocol/build.ts';
import { type Json, obj, parseJson, str } from '../../../protocol/json.ts';
import { messageOf, oneLine } from '../../../protocol/text.ts';
import type { Program } from '../../base/program.ts';
import { AgentProcess } from '../agentProcess.ts';
import { answered } from '../calls.ts';
import type { ProcessLink } from '../contract.ts';

const VERSION = 1;
const AUTH_REQUIRED = -32_000;

export interface Listener {
  /** The process is there, and has not answered yet. */
  started?(link: ProcessLink): void;
  update(update: Json): void;
  /** `signal` aborts if the agent withdraws the request. */
  permission(params: Json, signal: AbortSignal): Promise<RequestPermissionResponse>;
}

/** One ACP agent's process. Muster offers it no files and no terminals of its own. */
export class Connection {
  capabilities: Json = {};
  /** What the agent calls itself. */
  name?: string;

  private constructor(
    readonly process: AgentProcess,
    private readonly agent: ClientContext,
    private readonly label: string,
  ) {}

  static async open(program: Program, args: string[], cwd: string, listener: Listener): Promise<Connection> {
    const { client } = await import('@agentclientprotocol/sdk');
    const process = await AgentProcess.start(program, args, cwd);
    listener.started?.(process);
    // Updates are taken as they come, so that none can fall behind the answer that ends their turn.
    const readable = new ReadableStream<AnyMessage>({
      start: (controller) =>
        process.listen((message) => {
          if (message.method === 'session/update') listener.update(obj(obj(message.params).update));
          else if (message.jsonrpc === '2.0' && ('id' in message || message.method === '$/cancel_request'))
            controller.enqueue(message as AnyMessage);
        }),
    });
    const writable = new WritableStream<AnyMessage>({ write: (message) => process.write(message) });
    const { agent } = client({ name: 'muster' })
      .onRequest('session/request_permission', ({ params, signal }) => listener.permission(params, signal))
      .connect({ readable, writable });
    const connection = new Connection(process, agent, program.label);
    try {
      const greeting = await connection.call('initialize', {
        protocolVersion: VERSION,
        clientCapabilities: {},
        clientInfo: { name: 'muster', version: BUILD.version },
      });
      if (greeting.protocolVersion !== VERSION)
        throw new Error(
          `${program.label} speaks version ${String(greeting.protocolVersion)} of ACP, and Muster speaks ${VERSION}.`,
        );
      connection.capabilities = obj(greeting.agentCapabilities);
      connection.name = str(obj(greeting.agentInfo).name);
      return connection;
    } catch (error) {
      await process.end(true);
      throw error;
    }
  }

  /** How an earlier conversation is opened, if it can be. Only loading replays its history. */
  get reopening(): 'session/load' | 'session/resume' | undefined {
    if (this.capabilities.loadSession) return 'session/load';
    return obj(this.capabilities.sessionCapabilities).resume ? 'session/resume' : undefined;
  }

  call(method: string, params: Json): Promise<Json> {
    return answered(this.untimed(method, params), this.label, method);
  }

  untimed(method: string, params: Json): Promise<Json> {
    const answer = this.agent
      .request(method, params)
      .then(obj, (error: unknown) => Promise.reject(new Error(this.explain(error))));
    return Promise.race([answer, this.process.ended.then((how) => Promise.reject(new Error(how)))]);
  }

  notify(method: string, params: Json): Promise<void> {
    return this.agent.notify(method, params);
  }

  private explain(error: unknown): string {
    const { code, data } = error as { code?: number; data?: unknown };
    const said = str(obj(data).details) ?? str(obj(obj(parseJson(messageOf(error))).error).message) ?? messageOf(error);
    return `${this.label}: ${oneLine(said, 600)}${code === AUTH_REQUIRED ? ' Run it once in a terminal and log in.' : ''}`;
  }
}
