// A turn that merges takes in the work of others. Undoing its files leaves that work in the history and out of the files,
// so the next landing or push would remove it.
import type { Credit } from '../../../protocol/changes.ts';
import type { Git } from '../../base/git/run.ts';
import { namesBetween } from '../../base/git/trees.ts';
import type { Comparison } from '../snapshots/index.ts';

type Heads = NonNullable<Comparison['heads']>;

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

/** Whether the head gained a merge, or commits that are older than the turn, as in a pull or a switch of branch. */
async function hasOthersCommits(git: Git, { before, after }: Heads, startedAt: number): Promise<boolean> {
  const lines = await git.line('rev-list', '--timestamp', '--parents', '--max-count=1000', `${before}..${after}`);
  return Array.from(lines.matchAll(/.+/g), ([line]) => line.split(' ')).some(
    ([time, , ...parents]) => parents.length > 1 || (Number(time) + 1) * 1000 < startedAt,
  );
}

/** The credit of each file of a turn that merged, or worked in an unfinished merge or rebase. Undefined for any other turn. */
export async function mergeCredits(
  git: Git,
  base: string | undefined,
  { heads, differences }: Comparison,
  startedAt: number,
): Promise<((name: string) => Credit) | undefined> {
  if (!heads) return undefined;
  const source = base ? `refs/heads/${base}` : heads.merging;
  const taken = source && (await takenFrom(git, source, heads, new Set(differences.map(({ path }) => path))));
  if (!taken && !heads.unfinished && !(await hasOthersCommits(git, heads, startedAt))) return undefined;
  const theirs = new Set(taken);
  // Git follows renames as it merges, so any other file may have some of that work too.
  return (name) => (theirs.has(name) ? { by: `came from ${base ?? 'a merge'}` } : { merged: true });
}
