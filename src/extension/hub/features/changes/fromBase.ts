import type { Credit } from '../../../protocol/changes.ts';
import type { Git } from '../../base/git/run.ts';
import { namesBetween } from '../../base/git/trees.ts';
import type { Comparison } from '../snapshots/index.ts';

/**
 * The files that a turn changed by merging its base, or by rebasing onto it. Their changes are the base's, and a landing
 * after an undo of them would take them out of the base. A file that the worktree has changed too is doubtful.
 */
export async function creditsFromBase(git: Git, base: string, { heads }: Comparison): Promise<Map<string, Credit>> {
  if (!heads) return new Map();
  const forkOf = (head: string): Promise<string | undefined> => git.ask('merge-base', head, `refs/heads/${base}`);
  const [before, after] = await Promise.all([forkOf(heads.before), forkOf(heads.after)]);
  if (!before || !after || before === after) return new Map();
  const own = new Set([...(await namesBetween(git, after, heads.after)), ...heads.uncommitted]);
  return new Map(
    (await namesBetween(git, before, after)).map((name) => [
      name,
      own.has(name) ? { doubtful: true } : { by: `came from ${base}` },
    ]),
  );
}
