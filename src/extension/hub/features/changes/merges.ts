// A turn that merges takes in the work of others. Undoing its files leaves that work in the history and out of the files,
// so the next landing or push would remove it.
import type { Credit } from '../../../protocol/changes.ts';
import type { Git } from '../../base/git/run.ts';
import { namesBetween } from '../../base/git/trees.ts';
import type { Comparison } from '../snapshots/index.ts';
import { hasPopped, type StashEvidence } from './stashes.ts';

type Heads = NonNullable<Comparison['heads']>;
type CreditOf = (name: string) => Credit;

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

/** The credit of each file of a turn that took in work, or worked in an unfinished merge or rebase. Undefined for any other turn. */
export async function mergeCredits(
  git: Git,
  base: string | undefined,
  comparison: Comparison,
  turn: StashEvidence,
): Promise<CreditOf | undefined> {
  const { heads, differences } = comparison;
  const source = base ? `refs/heads/${base}` : heads?.merging;
  const taken = heads && source && (await takenFrom(git, source, heads, new Set(differences.map(({ path }) => path))));
  const hasMerged = taken || (heads && (heads.unfinished || (await hasOthersCommits(git, heads, turn.startedAt))));
  if (!hasMerged && !(await hasPopped(git, comparison, turn))) return undefined;
  const theirs = new Set(taken);
  // Git follows renames as it merges, and the turn may have moved files since, so any other file may have some of that work too.
  return (name) => (theirs.has(name) ? { by: `came from ${base ?? 'a merge'}` } : { merged: true });
}
