// A turn that merges takes in the work of others. Undoing its files leaves that work in the history and out of the files,
// so the next landing or push would remove it.
import type { Credit } from '../../../protocol/changes.ts';
import type { Git } from '../../base/git/run.ts';
import { namesBetween } from '../../base/git/trees.ts';
import type { Comparison } from '../snapshots/index.ts';

type Heads = NonNullable<Comparison['heads']>;

/** The files that are now just as `source` has them, of those that it brought. Undefined if it brought nothing. */
async function takenFrom(git: Git, source: string, { before, after, merging }: Heads): Promise<string[] | undefined> {
  const forkOf = (...commits: string[]): Promise<string | undefined> => git.ask('merge-base', source, ...commits);
  const [from, to] = await Promise.all([forkOf(before), forkOf(after, merging ?? after)]);
  if (!from || !to || from === to) return undefined;
  const differing = new Set(await git.names('diff-index', '--name-only', '-z', to, '--'));
  return (await namesBetween(git, from, to)).filter((name) => !differing.has(name));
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
  { heads }: Comparison,
  startedAt: number,
): Promise<((name: string) => Credit) | undefined> {
  if (!heads) return undefined;
  const source = base ? `refs/heads/${base}` : heads.merging;
  const taken = source && (await takenFrom(git, source, heads));
  if (!taken && !heads.unfinished && !(await hasOthersCommits(git, heads, startedAt))) return undefined;
  const theirs = new Set(taken);
  // Git follows renames as it merges, so any other file may have some of that work too.
  return (name) => (theirs.has(name) ? { by: `came from ${base ?? 'a merge'}` } : { merged: true });
}
