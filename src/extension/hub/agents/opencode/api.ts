// `opencode acp` always serves an HTTP API on loopback too. It has what ACP leaves out.
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { nanoid } from 'nanoid';
import { type Json, parseJson } from '../../../protocol/json.ts';
import { oneLine } from '../../../protocol/text.ts';
import { within } from '../../base/timing.ts';
import { LineSplitter, parseRecord } from '../../history/files/lines.ts';

const HOST = '127.0.0.1';
const USER = 'opencode';
/** Below the ports that systems hand out by themselves. */
const PORTS = [10_000, 20_000] as const;
const ANSWER_MS = 60_000;
const RECONNECT_MS = 250;
const DATA = 'data: ';

/** Ports that were given to a process which may not listen yet. */
const promised = new Set<number>();

async function freePort(): Promise<number> {
  const port = randomInt(...PORTS);
  if (promised.has(port)) return freePort();
  promised.add(port);
  setTimeout(() => promised.delete(port), ANSWER_MS).unref();
  const socket = net.connect(port, HOST);
  const taken = await once(socket, 'connect').catch(() => undefined);
  socket.destroy();
  return taken ? freePort() : port;
}

export class Api {
  private readonly password = nanoid(32);

  private constructor(
    private readonly port: number,
    private readonly workdir: string,
  ) {}

  static async prepare(workdir: string): Promise<Api> {
    return new Api(await freePort(), workdir);
  }

  /** What makes OpenCode serve here, and to Muster alone. */
  get additions(): { args: string[]; env: Record<string, string> } {
    return {
      args: [`--hostname=${HOST}`, `--port=${this.port}`, '--mdns=false'],
      env: { OPENCODE_SERVER_USERNAME: USER, OPENCODE_SERVER_PASSWORD: this.password },
    };
  }

  /** With a body, it is a POST. */
  async call(route: string, body?: Json): Promise<unknown> {
    return parseJson(await text(await this.request(route, body)));
  }

  /** Resolves once events come, and then hands them over until `ended`. */
  async listen(onEvent: (event: Json) => void, ended: Promise<unknown>): Promise<void> {
    const over = ended.then(() => true);
    const open = async (): Promise<void> => {
      const response = await this.request('/event');
      const lines = new LineSplitter((line) => {
        const event = line?.subarray(0, DATA.length).toString() === DATA && parseRecord(line.subarray(DATA.length));
        if (event) onEvent(event);
      });
      response
        .on('data', (chunk: Buffer) => lines.push(chunk))
        .on('error', () => {})
        .once('close', reopen);
    };
    // OpenCode ends the stream whenever it loads its configuration again.
    const reopen = (): void =>
      void Promise.race([over, sleep(RECONNECT_MS)]).then((isOver) => (isOver ? undefined : open().catch(reopen)));
    await open();
  }

  private async request(route: string, body?: Json): Promise<http.IncomingMessage> {
    const request = http.request({
      host: HOST,
      port: this.port,
      path: `${route}?directory=${encodeURIComponent(this.workdir)}`,
      method: body ? 'POST' : 'GET',
      auth: `${USER}:${this.password}`,
      headers: { 'content-type': 'application/json' },
      // The default agent may be set to go through a proxy.
      agent: new http.Agent(),
    });
    request.on('error', () => {}).end(body && JSON.stringify(body));
    const [response] = (await within(
      ANSWER_MS,
      once(request, 'response'),
      'OpenCode did not answer within a minute.',
    )) as [http.IncomingMessage];
    if (response.statusCode! < 300) return response;
    throw new Error(`OpenCode answered ${response.statusCode} to ${route}: ${oneLine(await text(response), 300)}`);
  }
}
