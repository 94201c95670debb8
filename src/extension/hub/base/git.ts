import { findProgram } from './program.ts';
import { runProgram } from './processes/run.ts';

/** Runs git, and returns what it printed. Paths are never read as patterns. */
export async function git(cwd: string, env: Record<string, string>, ...args: string[]): Promise<string> {
  const { file } = await findProgram({ label: 'Git', command: 'git' }, env);
  const { code, stdout, stderr } = await runProgram(file, args, {
    cwd,
    env: { ...env, GIT_LITERAL_PATHSPECS: '1', GIT_OPTIONAL_LOCKS: '0' },
    timeoutMs: 300_000,
  });
  if (code !== 0) throw new Error(`git ${args[0]} failed: ${stderr.trim()}`);
  return stdout;
}
