import { setImmediate as breathe } from 'node:timers/promises';
import spawn from 'cross-spawn';
import { serial } from '../../../protocol/async.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import { baseName } from '../../../protocol/text.ts';

/** Starting a program blocks the thread for some milliseconds, so other work gets a turn between two starts. */
const oneAtATime = serial();

export interface RunOptions {
  cwd?: string;
  env: NodeJS.ProcessEnv;
  timeoutMs?: number;
  input?: string;
  mostBytes?: number;
  signal?: AbortSignal;
}

export interface RunResult<Output = string> {
  code: number;
  stdout: Output;
  stderr: string;
}

/** Runs a program to its end, with arguments that no shell reads. Rejects if it cannot start or does not finish. */
export async function runForBytes(
  program: string,
  args: string[],
  { cwd, env, timeoutMs = 20_000, input, signal, mostBytes = LIMITS.recordBytes }: RunOptions,
): Promise<RunResult<Buffer>> {
  await oneAtATime(breathe);
  return new Promise((resolve, reject) => {
    const stdin = input === undefined ? 'ignore' : 'pipe';
    const child = spawn(program, args, { cwd, env, signal, stdio: [stdin, 'pipe', 'pipe'], windowsHide: true });
    const output = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
    let bytes = 0;
    const giveUp = (reason: string): void => {
      child.kill();
      reject(new Error(`${baseName(program)} ${reason}`));
    };
    const timer = setTimeout(() => giveUp(`did not finish within ${timeoutMs / 1000} s`), timeoutMs);
    for (const name of ['stdout', 'stderr'] as const) {
      child[name]?.on('data', (chunk: Buffer) => {
        if ((bytes += chunk.length) > mostBytes) giveUp('printed too much');
        else output[name].push(chunk);
      });
    }
    // A program that stops reading says why with its exit code.
    child.stdin?.on('error', () => {}).end(input);
    child.on('error', reject).on('close', (code) => {
      clearTimeout(timer);
      resolve({
        code: code ?? 128,
        stdout: Buffer.concat(output.stdout),
        stderr: String(Buffer.concat(output.stderr)),
      });
    });
  });
}

/** The same, for a program that prints text. */
export async function runProgram(program: string, args: string[], options: RunOptions): Promise<RunResult> {
  const result = await runForBytes(program, args, options);
  return { ...result, stdout: String(result.stdout) };
}
