import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import os from 'node:os';
import spawn from 'cross-spawn';
import { messageOf, oneLine } from '../../../protocol/text.ts';
import { sshCommand } from './ssh.ts';

const SILENCE_MS = 30_000;

function advice(host: string, said: string): string {
  if (/IDENTIFICATION HAS CHANGED/.test(said))
    return `The host key of ${host} has changed. Run "ssh ${host}" in a terminal to see what to do.`;
  if (/Host key verification failed/.test(said))
    return `${host} is not a known host. Run "ssh ${host}" once in a terminal, and check its key.`;
  if (/Permission denied/.test(said))
    return `${host} refused your key. Muster cannot ask for a password: add a key with ssh-copy-id, and unlock it with ssh-add.`;
  if (/Could not resolve/.test(said)) return `${host} was not found. Check its name, and your SSH configuration.`;
  return `The connection to ${host} ended. ${oneLine(said.trim().split('\n').at(-1) ?? '', 200)}`.trim();
}

interface Pending extends PromiseWithResolvers<Buffer> {
  /** Follows the output. It is new each time, so no file can hold it. */
  mark: string;
  most: number;
}

/** One `sh` on a host, which runs scripts in the order given. */
export class Shell {
  /** Resolves with the reason. */
  readonly ended = Promise.withResolvers<string>();
  private readonly queue: Pending[] = [];
  private received = Buffer.alloc(65_536);
  private length = 0;
  private failure?: Error;
  private readonly silence = setTimeout(
    () => this.queue.length && this.close(`${this.host} has stopped answering.`),
    SILENCE_MS,
  );

  private constructor(
    private readonly host: string,
    private readonly child: ChildProcessWithoutNullStreams,
  ) {
    let said = '';
    child.stdin.on('error', () => {});
    child.stderr.setEncoding('utf8').on('data', (text: string) => (said = (said + text).slice(-4000)));
    child.stdout.on('data', (chunk: Buffer) => this.take(chunk));
    child
      .on('error', (error) => this.close(`ssh could not be started: ${messageOf(error)}`))
      .on('close', () => this.close(advice(host, said)));
  }

  static async open(host: string, env: Record<string, string>): Promise<Shell> {
    const { file, args } = await sshCommand(host, env, 'unattended', 'sh');
    return new Shell(
      host,
      // Batch mode does not reach a jump host, whose question would open a dialog at every retry.
      spawn(file, args, {
        env: { ...env, SSH_ASKPASS_REQUIRE: 'never' },
        cwd: os.homedir(),
        windowsHide: true,
      }) as ChildProcessWithoutNullStreams,
    );
  }

  /** Resolves with all that a script printed, or rejects. It never gives a part. */
  run(script: string, most: number): Promise<Buffer> {
    if (this.failure) return Promise.reject(this.failure);
    const pending = { ...Promise.withResolvers<Buffer>(), mark: randomUUID(), most };
    if (this.queue.push(pending) === 1) this.silence.refresh();
    this.child.stdin.write(`{ ${script}\n} </dev/null 2>/dev/null; printf ${pending.mark}\n`);
    return pending.promise;
  }

  close(reason: string): void {
    this.failure ??= new Error(reason);
    clearTimeout(this.silence);
    this.child.kill();
    for (const { reject } of this.queue.splice(0)) reject(this.failure);
    this.ended.resolve(reason);
  }

  private take(chunk: Buffer): void {
    if (this.failure) return;
    this.silence.refresh();
    if (this.length + chunk.length > this.received.length)
      this.received = Buffer.concat([this.received], 2 * (this.length + chunk.length));
    let from = Math.max(0, this.length - 64);
    this.length += chunk.copy(this.received, this.length);
    for (let next = this.queue[0]; next; next = this.queue[0], from = 0) {
      const end = this.received.subarray(0, this.length).indexOf(next.mark, from);
      if (end < 0 || end > next.most) break;
      this.queue.shift()!.resolve(Buffer.from(this.received.subarray(0, end)));
      this.length = this.received.copy(this.received, 0, end + next.mark.length, this.length);
    }
    if (this.length > (this.queue[0]?.most ?? 0) + 64) this.close(`${this.host} sent more than was asked for.`);
  }
}
