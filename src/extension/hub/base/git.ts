import { findProgram } from './program.ts';
import { runForBytes } from './processes/run.ts';

/** Paths are never read as patterns, and looking writes no index and fetches nothing. */
const QUIET = { GIT_LITERAL_PATHSPECS: '1', GIT_OPTIONAL_LOCKS: '0', GIT_NO_LAZY_FETCH: '1' };

interface GitOptions {
  input?: string;
  /** Settings for this one run, as "name=value". */
  config?: string[];
  /** The highest exit code that is no failure. */
  upTo?: number;
}

/** Runs git, and returns the bytes that it printed. */
export async function gitBytes(
  cwd: string,
  env: Record<string, string>,
  args: string[],
  { input, config = [], upTo = 0 }: GitOptions = {},
): Promise<Buffer> {
  const { file } = await findProgram({ label: 'Git', command: 'git' }, env);
  const { code, stdout, stderr } = await runForBytes(file, [...config.flatMap((each) => ['-c', each]), ...args], {
    cwd,
    input,
    env: { ...env, ...QUIET },
    timeoutMs: 300_000,
    mostBytes: 2 ** 28,
  });
  if (code > upTo) throw new Error(`git ${args[0]} failed: ${stderr.trim()}`);
  return stdout;
}

/** Runs git, and returns what it printed. */
export const git = async (cwd: string, env: Record<string, string>, ...args: string[]): Promise<string> =>
  String(await gitBytes(cwd, env, args));
