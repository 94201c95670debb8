// A turn that merges takes in the work of others. Undoing its files leaves that work in the history and out of the files,
// so the next landing or push would remove it.
import type { Credit } from '../../../protocol/changes.ts';
import { holderOf } from '../../base/git/checkouts.ts';
import type { Git } from '../../base/git/run.ts';
import { statusOf } from '../../base/git/status.ts';
import { namesBetween } from '../../base/git/trees.ts';
import type { Comparison } from '../snapshots/index.ts';

type Heads = NonNullable<Comparison['heads']>;
type CreditOf = (name: string) => Credit;

/** A diff gives up on renames among more than 1,000 files, and a merge at 7,000. */
const FIND_RENAMES = ['-M', '-l7000'];

/**
 * The files that a turn took from `source`, and that are now just as it has them. Undefined if it took nothing. A cherry-pick
 * or a squash leaves the point of the fork where it was, and so shows only in the files.
 */
async function takenFrom(git: Git, source: string, heads: Heads, changed: Set<string>): Promise<string[] | undefined> {
  const forkOf = (...commits: string[]): Promise<string | undefined> => git.ask('merge-base', source, ...commits);
  const [from, to] = await Promise.all([forkOf(heads.before), forkOf(heads.after, heads.merging ?? heads.after)]);
  if (!from || !to) return undefined;
  const theirs = from === to ? source : to;
  const brought = (await namesBetween(git, from, theirs)).filter((name) => changed.has(name));
  const differing = new Set(brought.length ? await git.names('diff-index', '--name-only', '-z', theirs, '--') : []);
  const taken = brought.filter((name) => !differing.has(name));
  return from !== to || taken.length ? taken : undefined;
}

/** Whether the head gained a merge, or commits that were written before the turn, as in a pull or a cherry-pick. */
async function hasOthersCommits(git: Git, { before, after }: Heads, startedAt: number): Promise<boolean> {
  const lines = await git.line(
    'rev-list',
    '--left-right',
    '--format=%m %ct %at %p',
    '--max-count=1000',
    `${before}...${after}`,
  );
  const commits = Array.from(
    lines.matchAll(/^([<>]) (\d+) (\d+) ?(.*)/gm),
    ([, side, committed, written, parents]) => ({
      isNew: side === '>',
      committed: Number(committed),
      written: Number(written),
      isMerge: parents!.includes(' '),
    }),
  );
  const isOlder = (time: number): boolean => (time + 1) * 1000 < startedAt;
  // An amended commit keeps the time at which the one that it replaces was written.
  const replaced = new Set(commits.flatMap(({ isNew, written }) => (isNew ? [] : written)));
  return commits.some(
    ({ isNew, isMerge, committed, written }) =>
      isNew && (isMerge || isOlder(committed) || (isOlder(written) && !replaced.has(written))),
  );
}

/** The files that a stash changes, also under the names that they have been given since, because a pop follows those. */
async function filesOf(git: Git, stash: string): Promise<string[]> {
  const [names, renames] = await Promise.all([
    git.names('stash', 'show', '--include-untracked', '--name-only', '--no-renames', '-z', stash),
    git.line('diff-index', '--cached', ...FIND_RENAMES, '--diff-filter=R', '--name-status', '-z', `${stash}^`, '--'),
  ]);
  const renamed = new Map(Array.from(renames.matchAll(/R\d+\0([^\0]+)\0([^\0]+)/g), ([, from, to]) => [from!, to!]));
  return names.flatMap((name) => [name, renamed.get(name) ?? name]);
}

/** All worktrees share the stashes. One went back where it came from if the checkout of its branch has its files uncommitted. */
async function wentBack(git: Git, stash: string, names: string[]): Promise<boolean> {
  const branch = /^(?:WIP on|On) ([^:]+):/.exec(await git.line('show', '-s', '--format=%s', stash))?.[1];
  const holder = branch && (await holderOf(git, branch));
  if (!holder || holder.path === git.folder) return false;
  const { dirty } = await statusOf(git.in(holder.path));
  return names.some((name) => dirty.has(name));
}

/** Whether a stash that is gone may have been popped here, so that the files hold the only copy of its work. */
async function hasPopped(git: Git, { goneStashes, differences }: Comparison): Promise<boolean> {
  const changed = new Set(differences.map(({ path }) => path));
  for (const stash of changed.size ? goneStashes : []) {
    const names = await filesOf(git, stash);
    if (names.some((name) => changed.has(name)) || !(await wentBack(git, stash, names).catch(() => false))) return true;
  }
  return false;
}

/** The credit of each file of a turn that took in work, or worked in an unfinished merge or rebase. Undefined for any other turn. */
export async function mergeCredits(
  git: Git,
  base: string | undefined,
  comparison: Comparison,
  startedAt: number,
): Promise<CreditOf | undefined> {
  const { heads, differences } = comparison;
  const source = base ? `refs/heads/${base}` : heads?.merging;
  const taken = heads && source && (await takenFrom(git, source, heads, new Set(differences.map(({ path }) => path))));
  const hasMerged = taken || (heads && (heads.unfinished || (await hasOthersCommits(git, heads, startedAt))));
  if (!hasMerged && !(await hasPopped(git, comparison))) return undefined;
  const theirs = new Set(taken);
  // Git follows renames as it merges, and the turn may have moved files since, so any other file may have some of that work too.
  return (name) => (theirs.has(name) ? { by: `came from ${base ?? 'a merge'}` } : { merged: true });
}
