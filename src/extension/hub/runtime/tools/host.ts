import { randomBytes } from 'node:crypto';
import type net from 'node:net';
import path from 'node:path';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import * as z from 'zod';
import { BUILD } from '../../../protocol/build.ts';
import { obj } from '../../../protocol/json.ts';
import { messageOf } from '../../../protocol/text.ts';
import type { Identify, ProcessLink, ToolHost, ToolProgram } from '../../agents/contract.ts';
import { logError } from '../../base/log.ts';
import type { Calling, ToolCaller } from './calling.ts';

const TOKEN_LENGTH = 64;
const PROGRESS_MS = 15_000;

export interface Tool<Shape extends z.ZodRawShape = z.ZodRawShape> {
  name: string;
  description: string;
  input: Shape;
  /** It changes nothing but Muster's own annotations. */
  annotates?: boolean;
  /** A call has failed, because of its arguments or in `run`. */
  failed?(calling: Calling): void;
  /** What it returns, or the message of what it throws, goes back to the agent. */
  run(calling: Calling, args: z.infer<z.ZodObject<Shape>>): Promise<string>;
}

export const defineTool = <Shape extends z.ZodRawShape>(tool: Tool<Shape>): Tool => tool as unknown as Tool;

const describe = ({ name, description, input, annotates }: Tool): object => ({
  name,
  description,
  inputSchema: z.toJSONSchema(z.object(input), { target: 'draft-7', io: 'input' }),
  annotations: { readOnlyHint: !!annotates, destructiveHint: false, openWorldHint: false },
  _meta: { 'anthropic/alwaysLoad': true },
});

/** The MCP server that gives agents Muster's tools. */
export class Tools implements ToolHost {
  readonly name = 'muster';
  private tools: Tool[] = [];
  private resolve!: (caller: ToolCaller) => Calling;
  /** Where the bridge program connects. */
  socket = '';
  /** Each token lasts as long as the process that was given it. */
  private readonly tokens = new Map<object, { token: string; identify: Identify }>();

  /** `resolve` finds the running session behind a call. */
  offer(tools: Tool[], resolve: (caller: ToolCaller) => Calling): void {
    [this.tools, this.resolve] = [tools, resolve];
  }

  get toolNames(): string[] {
    return this.tools.map(({ name }) => name);
  }

  async connect(transport: Transport, identify: Identify): Promise<void> {
    const [{ Server }, { CallToolRequestSchema, ListToolsRequestSchema }] = await Promise.all([
      import('@modelcontextprotocol/sdk/server/index.js'),
      import('@modelcontextprotocol/sdk/types.js'),
    ]);
    const server = new Server({ name: this.name, version: BUILD.version }, { capabilities: { tools: {} } });
    server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: this.tools.map(describe) }));
    server.setRequestHandler(CallToolRequestSchema, async ({ params }, { _meta, signal, sendNotification }) => {
      // Some agents give up on a call that shows no progress.
      const progressToken = _meta?.progressToken;
      let progress = 0;
      const beat = setInterval(() => {
        if (progressToken === undefined) return;
        sendNotification({ method: 'notifications/progress', params: { progressToken, progress: ++progress } }).catch(
          () => {},
        );
      }, PROGRESS_MS);
      try {
        const text = await this.call(params.name, params.arguments, { ...identify(obj(_meta)), signal });
        return { content: [{ type: 'text', text }] };
      } catch (error) {
        return { content: [{ type: 'text', text: messageOf(error) }], isError: true };
      } finally {
        clearInterval(beat);
      }
    });
    await server.connect(transport);
  }

  private async call(name: string, args: unknown, caller: ToolCaller): Promise<string> {
    const [tool, calling] = [this.tools.find((each) => each.name === name), this.resolve(caller)];
    if (!tool) throw new Error(`Muster has no tool "${name}".`);
    try {
      const { data, error } = z.object(tool.input).safeParse(args ?? {});
      if (error) throw new Error(`The arguments of ${name} are not valid.\n${z.prettifyError(error)}`);
      return await tool.run(calling, data);
    } catch (error) {
      tool.failed?.(calling);
      throw error;
    }
  }

  program(identify: Identify, link: Pick<ProcessLink, 'ended'>): ToolProgram {
    if (!this.tokens.has(link)) {
      this.tokens.set(link, { identify, token: randomBytes(TOKEN_LENGTH / 2).toString('hex') });
      void link.ended.then(() => this.tokens.delete(link));
    }
    const env = {
      ELECTRON_RUN_AS_NODE: '1',
      MUSTER_TOOLS_SOCKET: this.socket,
      MUSTER_TOOLS_TOKEN: this.tokens.get(link)!.token,
    };
    return { command: process.execPath, args: [path.join(__dirname, 'bridge.cjs')], env };
  }

  /** A bridge opens with its token, which reaches the tools and nothing else of the hub. */
  accept(socket: net.Socket): void {
    const greet = (): void => {
      const token = (socket.read(TOKEN_LENGTH) as Buffer | null)?.toString();
      if (token === undefined) return;
      socket.off('readable', greet);
      const { identify } = [...this.tokens.values()].find((each) => each.token === token) ?? {};
      if (!identify) return void socket.destroy();
      import('@modelcontextprotocol/sdk/server/stdio.js')
        .then(async ({ StdioServerTransport }) => {
          const transport = new StdioServerTransport(socket, socket);
          socket.once('close', () => void transport.close());
          await this.connect(transport, identify);
        })
        .catch(logError);
    };
    socket.on('error', () => {}).on('readable', greet);
  }
}
