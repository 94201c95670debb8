import type { Credit } from '../../../protocol/changes.ts';
import type { Git } from '../../base/git/run.ts';
import { namesBetween } from '../../base/git/trees.ts';
import type { Comparison } from '../snapshots/index.ts';

/**
 * The files that a turn changed by merging its base or rebasing onto it, finished or not. Their changes are the base's, and
 * a landing after an undo of them would take them out of the base. A file that differs from the base's is doubtful.
 * Without a base, the same holds for whatever an unfinished merge takes in.
 */
export async function creditsFromBase(
  git: Git,
  base: string | undefined,
  { heads }: Comparison,
): Promise<Map<string, Credit>> {
  const source = base ? `refs/heads/${base}` : heads?.after[1];
  if (!heads || !source) return new Map();
  const forkOf = (commits: string[]): Promise<string | undefined> => git.ask('merge-base', source, ...commits);
  const [before, after] = await Promise.all([forkOf(heads.before), forkOf(heads.after)]);
  if (!before || !after || before === after) return new Map();
  const own = new Set(await git.names('diff-index', '--name-only', '-z', after, '--'));
  return new Map(
    (await namesBetween(git, before, after)).map((name) => [
      name,
      own.has(name) ? { doubtful: true } : { by: `came from ${base ?? 'a merge'}` },
    ]),
  );
}
