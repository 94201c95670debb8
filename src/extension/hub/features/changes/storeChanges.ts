import path from 'node:path';
import { type Credit, someOf } from '../../../protocol/changes.ts';
import { LIMITS, megabytes } from '../../../protocol/limits.ts';
import { isInside } from '../../../system/paths.ts';
import { Git } from '../../base/git/run.ts';
import { titleOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Comparison, Snapshots } from '../snapshots/index.ts';
import type { Activity } from './activity.ts';
import { creditOf, type Evidence } from './credit.ts';
import type { EditCalls } from './editCalls.ts';
import { pathIn } from './folders.ts';
import { mergeCredits } from './merges.ts';
import type { TurnRecord } from './records.ts';

export interface StoreNeeds {
  list: SessionList;
  snapshots: Snapshots;
  activity: Activity;
  editCalls: EditCalls;
  /** The environment in which git runs. */
  env(): Promise<Record<string, string>>;
  /** The base of a worktree, if Muster follows it. */
  baseOf(folder: string): string | undefined;
}

/** Gathers the evidence on who made each change of a turn, stores the result, and says what the snapshots leave out. */
export async function storeChanges(
  { list, snapshots, activity, editCalls, env, baseOf }: StoreNeeds,
  { id, key, root, startedAt, endedAt = Date.now() }: TurnRecord,
  comparison: Comparison | undefined,
  kind: Evidence['kind'],
): Promise<Pick<TurnRecord, 'counts' | 'notes'>> {
  if (!comparison) return { counts: await snapshots.counts(id) };
  const { differences, leftOut, headMoved } = comparison;
  const { edited, popsStash } = await editCalls.during(key, startedAt, endedAt);
  const periods = differences.length ? await activity.during(root, startedAt, endedAt) : [];
  const rivals = new Map(periods.filter((period) => period.key !== key).map((period) => [period.key, period.root]));
  const others = await Promise.all(
    [...rivals].map(async ([other, top]) => ({
      root: top,
      title: list.find(other) ? titleOf(list.get(other)) : 'another session',
      edited: await editCalls.during(other, startedAt, Date.now()).then(
        (theirs) => theirs.edited,
        () => new Set<string>(),
      ),
    })),
  );
  const evidence = { root, edited, others, saves: activity.savesSince(startedAt), endedAt, kind };
  const inMerge = await mergeCredits(new Git(root, await env()), baseOf(root), comparison, { startedAt, popsStash });
  const credits = differences.flatMap((each): [string, Credit][] => {
    const credit = inMerge ? { ...creditOf(each, evidence), ...inMerge(each.path) } : creditOf(each, evidence);
    return credit ? [[each.path, credit]] : [];
  });
  const counts = await snapshots.record(id, await env(), credits);
  const changed = new Set(differences.map((each) => path.join(root, each.path)));
  const unlisted = [...edited.difference(changed)];
  const inside = unlisted.filter((file) => isInside(root, file)).map((file) => pathIn(root, file));
  const lists: [heading: string, names: string[]][] = [
    ['Not covered, since git ignores them', inside.length ? await snapshots.ignoredAmong(root, inside) : []],
    ['Not covered, since they are outside the repository', unlisted.filter((file) => !isInside(root, file))],
    [`Not covered, since they are over ${megabytes(LIMITS.snapshotFileBytes)}`, counts.large],
    ['Not covered by the snapshots', leftOut],
  ];
  const notes = lists.filter(([, names]) => names.length).map(([heading, names]) => `${heading}: ${someOf(names)}.`);
  if (inMerge)
    notes.unshift('The turn took in work from elsewhere, as a merge does. Undoing its files could remove that work.');
  else if (headMoved)
    notes.push('The turn made commits or switched branch. An undo changes only files, and never the history.');
  return { counts: { ...counts, large: [] }, notes };
}
