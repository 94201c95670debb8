import { once } from 'node:events';
import type { Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import spawn from 'cross-spawn';
import { LIMITS } from '../../../protocol/limits.ts';

/** Runs the command in `$0`. The guard beside it ends the whole group if the hub dies before it has said "done". */
const GUARDED = '(read -r _ || kill 0) <&3 >/dev/null 2>&1 & exec /bin/sh -c "$0" 3<&-';
/** A program that the command left running can keep its output open. */
const LAST_OUTPUT_MS = 200;

export interface ShellOptions {
  cwd: string;
  env: Record<string, string>;
  signal: AbortSignal;
  onOutput?(tail: string): void;
}

/** Runs a command line that the person has approved. Returns the end of its output, and rejects if `signal` stops it. */
export async function runShell(
  command: string,
  { cwd, env, signal, onOutput }: ShellOptions,
): Promise<{ code: number; output: string }> {
  signal.throwIfAborted();
  const onWindows = process.platform === 'win32';
  const child = onWindows
    ? spawn(command, { cwd, env, shell: true, stdio: ['ignore', 'pipe', 'pipe'], windowsHide: true })
    : spawn('/bin/sh', ['-c', GUARDED, command], {
        cwd,
        env,
        detached: true,
        stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
      });
  const guard = (child.stdio[3] as Writable | undefined)?.on('error', () => {});
  let output = '';
  for (const stream of [child.stdout!, child.stderr!])
    stream.setEncoding('utf8').on('data', (text: string) => {
      output = (output + text).slice(-LIMITS.commandOutputCharacters);
      onOutput?.(output);
    });
  const stop = (): void => {
    if (onWindows) spawn('taskkill', ['/pid', String(child.pid), '/t', '/f'], { windowsHide: true });
    else process.kill(-child.pid!, 'SIGKILL');
  };
  const closed = new Promise((resolve) => child.once('close', resolve));
  await once(child, 'spawn');
  if (signal.aborted) stop();
  else signal.addEventListener('abort', stop);
  const [code] = (await once(child, 'exit').finally(() => signal.removeEventListener('abort', stop))) as [
    number | null,
  ];
  guard?.end('done\n');
  await Promise.race([closed, sleep(LAST_OUTPUT_MS)]);
  signal.throwIfAborted();
  return { code: code ?? 128, output };
}
