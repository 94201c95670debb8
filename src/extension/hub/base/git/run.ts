import { runForBytes } from '../processes/run.ts';
import { findProgram, type Program } from '../program.ts';

/** Paths are never read as patterns, and looking writes no index and fetches nothing. */
const QUIET = { GIT_LITERAL_PATHSPECS: '1', GIT_OPTIONAL_LOCKS: '0', GIT_NO_LAZY_FETCH: '1' };
/** A worktree's paths are longer than its repository's, and may pass the 260 characters at which git stops on Windows. */
const ALWAYS = process.platform === 'win32' ? ['core.longpaths=true'] : [];
const LOOKING_MS = 300_000;
const ACTING_MS = 1_800_000;

type Env = Record<string, string>;

export interface GitOptions {
  input?: string;
  /** Settings for this one run, as "name=value". */
  config?: string[];
  /** The highest exit code that is no failure. */
  upTo?: number;
  /** It has the environment and the time that the person's own command would, which hooks and filters need. */
  asPerson?: boolean;
  signal?: AbortSignal;
}

export class GitError extends Error {
  constructor(
    command: string,
    /** What git and its hooks printed about it. */
    readonly output: string,
  ) {
    super(`git ${command} failed: ${output}`);
  }
}

export const findGit = (env: Env): Promise<Program> =>
  findProgram({ label: 'Git', command: 'git', installFrom: 'https://git-scm.com/downloads' }, env);

/** Runs git, and returns the bytes that it printed. */
export async function gitBytes(
  cwd: string,
  env: Env,
  args: string[],
  { input, config = [], upTo = 0, asPerson, signal }: GitOptions = {},
): Promise<Buffer> {
  const { file } = await findGit(env);
  const { code, stdout, stderr } = await runForBytes(
    file,
    [...[...ALWAYS, ...config].flatMap((each) => ['-c', each]), ...args],
    {
      cwd,
      input,
      signal,
      env: { ...env, ...(asPerson ? { GIT_TERMINAL_PROMPT: '0' } : QUIET) },
      timeoutMs: asPerson ? ACTING_MS : LOOKING_MS,
      mostBytes: 2 ** 28,
    },
  );
  if (code > upTo) throw new GitError(args[0]!, stderr.trim() || String(stdout.subarray(-2000)).trim());
  return stdout;
}

/** Runs git, and returns what it printed. */
export const git = async (cwd: string, env: Env, ...args: string[]): Promise<string> =>
  String(await gitBytes(cwd, env, args));

/** Hooks belong to the person's own commands, and a file monitor is a hook or a daemon. */
const WITHOUT_HOOKS = ['core.hooksPath=/dev/null', 'core.fsmonitor=false'];

/** Git in one folder. It runs no hook unless a call names the folder of `hooks`, or says to use the folder's own. */
export class Git {
  constructor(
    readonly folder: string,
    readonly env: Env,
  ) {}

  in(folder: string): Git {
    return new Git(folder, this.env);
  }

  with(variables: Env): Git {
    return new Git(this.folder, { ...this.env, ...variables });
  }

  async run(args: string[], { hooks, ...options }: GitOptions & { hooks?: string | true } = {}): Promise<string> {
    const own = hooks === true ? [] : hooks ? [`core.hooksPath=${hooks}`] : WITHOUT_HOOKS;
    const config = [...own, ...(options.config ?? [])];
    return String(await gitBytes(this.folder, this.env, args, { asPerson: !!hooks, ...options, config }));
  }

  async line(...args: string[]): Promise<string> {
    return (await this.run(args)).trim();
  }

  /** For a question that git answers "no" with exit code 1. */
  async ask(...args: string[]): Promise<string | undefined> {
    return (await this.run(args, { upTo: 1 })).trim() || undefined;
  }

  /** For a command that prints with -z. */
  async names(...args: string[]): Promise<string[]> {
    return (await this.run(args)).split('\0').filter(Boolean);
  }

  commitOf(name: string): Promise<string | undefined> {
    return this.ask('rev-parse', '--verify', '--quiet', '--end-of-options', `${name}^{commit}`);
  }

  async isAncestor(commit: string, of: string): Promise<boolean> {
    return (await this.ask('merge-base', commit, of)) === commit;
  }
}
