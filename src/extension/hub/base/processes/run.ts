import spawn from 'cross-spawn';
import { LIMITS } from '../../../protocol/limits.ts';
import { baseName } from '../../../protocol/text.ts';

export interface RunOptions {
  cwd?: string;
  env: NodeJS.ProcessEnv;
  timeoutMs?: number;
}

export interface RunResult {
  code: number;
  stdout: string;
  stderr: string;
}

/** Runs a program to its end, with arguments that no shell reads. Rejects if it cannot start or does not finish. */
export function runProgram(
  program: string,
  args: string[],
  { cwd, env, timeoutMs = 20_000 }: RunOptions,
): Promise<RunResult> {
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, { cwd, env, stdio: ['ignore', 'pipe', 'pipe'], windowsHide: true });
    const output = { stdout: '', stderr: '' };
    const giveUp = (reason: string): void => {
      child.kill();
      reject(new Error(`${baseName(program)} ${reason}`));
    };
    const timer = setTimeout(() => giveUp(`did not finish within ${timeoutMs / 1000} s`), timeoutMs);
    for (const name of ['stdout', 'stderr'] as const) {
      child[name]?.setEncoding('utf8').on('data', (text: string) => {
        if (output[name].length > LIMITS.recordBytes) giveUp('printed too much');
        else output[name] += text;
      });
    }
    child.on('error', reject).on('close', (code) => {
      clearTimeout(timer);
      resolve({ code: code ?? 128, ...output });
    });
  });
}
