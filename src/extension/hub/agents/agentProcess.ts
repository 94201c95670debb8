import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { stripVTControlCharacters } from 'node:util';
import spawn from 'cross-spawn';
import type { Json } from '../../protocol/json.ts';
import { messageOf, oneLine } from '../../protocol/text.ts';
import { logError } from '../base/log.ts';
import type { Program } from '../base/program.ts';
import { LineSplitter, parseRecord } from '../history/files/lines.ts';
import type { ProcessLink } from './contract.ts';

const EXIT_MS = 3000;

/** A two-way stream of JSON messages with an agent. */
export interface Wire extends ProcessLink {
  listen(onMessage: (message: Json) => void): void;
  write(message: object): void;
  /** Resolves when the other end has gone. `force` is for a process that has no conversation to lose. */
  end(force?: boolean): Promise<void>;
}

/** An agent that Muster started, which speaks one JSON message a line. Other lines are passed over. */
export class AgentProcess implements Wire {
  readonly ended: Promise<string>;
  private lastWords = '';

  private constructor(
    private readonly child: ChildProcessWithoutNullStreams,
    label: string,
  ) {
    child.stdin.on('error', () => {});
    child.stderr
      .setEncoding('utf8')
      .on('data', (text: string) => (this.lastWords = (this.lastWords + text).slice(-2000)));
    this.ended = new Promise((resolve) => {
      child.once('exit', (code, signal) => {
        const finish = (): void => {
          const said = signal
            ? ''
            : oneLine(stripVTControlCharacters(this.lastWords).trim().split('\n').slice(-3).join(' '), 400);
          resolve(
            `${label} ${signal ? `was ended by ${signal}` : `exited with code ${code}`}${said ? `: ${said.replace(/\.$/, '')}` : ''}.`,
          );
        };
        // A command that the agent started can keep its pipes open.
        child.once('close', finish);
        setTimeout(finish, 200);
      });
    });
  }

  static async start({ label, file, env }: Program, args: string[], cwd: string): Promise<AgentProcess> {
    const detached = process.platform !== 'win32';
    const child = spawn(file, args, { cwd, env, detached, windowsHide: true }) as ChildProcessWithoutNullStreams;
    const started = new AgentProcess(child, label);
    await once(child, 'spawn').catch((error: unknown) => {
      throw new Error(`${label} could not be started in ${cwd}: ${messageOf(error)}`);
    });
    child.on('error', logError);
    return started;
  }

  get pid(): number {
    return this.child.pid!;
  }

  listen(onMessage: (message: Json) => void): void {
    const splitter = new LineSplitter((line) => {
      const message = parseRecord(line);
      try {
        if (message) onMessage(message);
      } catch (error) {
        logError(error);
      }
    });
    this.child.stdout.on('data', (chunk: Buffer) => splitter.push(chunk));
  }

  write(message: object): void {
    if (this.child.stdin.writable) this.child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  /** Closes its input, and signals only if that is not enough. */
  async end(force = false): Promise<void> {
    this.child.stdin.end();
    const timers = [setTimeout(() => this.signal('SIGTERM'), EXIT_MS)];
    if (force) timers.push(setTimeout(() => this.kill(), 2 * EXIT_MS));
    await this.ended;
    timers.forEach(clearTimeout);
  }

  kill(): void {
    this.signal('SIGKILL');
  }

  /** The whole group, because a launcher script may stand between Muster and the agent. Windows can only force. */
  private signal(signal: 'SIGTERM' | 'SIGKILL'): void {
    if (this.child.exitCode !== null || this.child.signalCode) return;
    if (process.platform !== 'win32') process.kill(-this.pid, signal);
    else if (signal === 'SIGKILL')
      spawn('taskkill', ['/pid', String(this.pid), '/t', '/f'], { windowsHide: true }).on('error', logError);
  }
}
