// Undo and redo: plans the writes, stores the plan, and then carries out all of it or none.
import { someOf } from '../../../protocol/changes.ts';
import { messageOf } from '../../../protocol/text.ts';
import { type Change, CLOCK_TICK_MS, type Difference, isLarge, isSame, pathsOf } from './change.ts';
import { Folder } from './folder.ts';
import type { Store } from './store.ts';
import { takeBack } from './takeBack.ts';

const JOURNAL = 'journal';

/** What is stored of a turn that has ended. */
export interface Recorded {
  root: string;
  /** When its first snapshot was taken. */
  at: number;
  changes: Change[];
}

export interface Plan {
  root: string;
  since: number;
  writes: Difference[];
  /** The turns as they will be stored afterwards. */
  turns: [id: string, turn: Recorded][];
  /** The changes that it takes back or brings back, and those of them that conflict. */
  changes: Change[];
  conflicts: Change[];
}

export interface Choice {
  redo: boolean;
  /** The files to take. Without them, it takes all. */
  paths?: string[];
  /** A redo takes only what was undone from this order on. */
  order?: number;
}

/** `turns` are of one checkout, the oldest first. */
export function plan(
  store: Store,
  folder: Folder,
  turns: [string, Recorded][],
  { redo, paths, order: first = 0 }: Choice,
): Plan {
  const named = new Set(paths);
  const all = turns.flatMap(([, { changes }]) => changes);
  const own = new Set(all.filter(({ by }) => !by).map(({ path }) => path));
  // Someone else's change is taken only if the person has chosen its file for that change alone.
  const isChosen = ({ path, by, undone }: Change): boolean =>
    (!paths || named.has(path)) && (undone ? undone.order >= first : !by || !own.has(path));
  const changes = all.filter((change) => !!change.undone === redo && !isLarge(change) && isChosen(change)).toReversed();
  if (redo) changes.sort((a, b) => b.undone!.order - a.undone!.order);
  const present = folder.look([...new Set(changes.flatMap(pathsOf))]);
  const files = new Map(present);
  const conflicts: Change[] = [];
  // The order is the time, with a fraction that keeps the steps of one undo apart.
  let order = all.reduce((most, { undone }) => Math.max(most, undone?.order ?? 0), Date.now());
  for (const change of changes) {
    const done = takeBack(store, change.undone ?? change, files);
    if (!done) conflicts.push(change);
    else change.undone = redo ? undefined : { ...done, order: (order += 0.001) };
  }
  const writes = [...files]
    .map(([path, after]) => ({ path, before: present.get(path)!, after }))
    .filter(({ before, after }) => !isSame(before, after));
  return { root: folder.root, since: turns[0]![1].at - CLOCK_TICK_MS, writes, turns, changes, conflicts };
}

/** Makes a file into `after`. One that is no longer as `before` is left alone, and then this returns false. */
function write(folder: Folder, { path, before, after }: Difference, since: number): boolean {
  const now = folder.look([path]).get(path)!;
  if (isSame(now, after) || !isSame(now, before)) return isSame(now, after);
  if (after) folder.write(path, after);
  else folder.delete(path, since);
  return true;
}

/** Deletions go first, since a folder may become a file. */
const inOrder = (writes: Difference[]): Difference[] =>
  writes.toSorted((a, b) => Number(!!a.after) - Number(!!b.after));

/** Puts back what `written` did, and returns the files for which that failed. The next start tries those again. */
function rollBack(store: Store, folder: Folder, planned: Plan, written: Difference[]): string[] {
  const writes = written.map(({ path, before, after }) => ({ path, before: after, after: before }));
  const stuck: string[] = [];
  try {
    store.set(JOURNAL, { ...planned, writes, turns: [], changes: [] });
  } finally {
    for (const each of inOrder(writes)) {
      try {
        write(folder, each, planned.since);
      } catch {
        stuck.push(each.path);
      }
    }
  }
  if (!stuck.length) store.set(JOURNAL, undefined);
  return stuck;
}

function finish(store: Store, folder: Folder, planned: Plan, resumed: boolean): void {
  const { since, turns } = planned;
  const writes = inOrder(planned.writes);
  for (const [index, each] of writes.entries()) {
    try {
      if (!write(folder, each, since) && !resumed) throw new Error('it has just changed');
    } catch (error) {
      // A journal without turns is itself a rollback, which has nothing to go back to.
      if (!turns.length) continue;
      const stuck = rollBack(store, folder, planned, writes.slice(0, resumed ? undefined : index + 1));
      const outcome = stuck.length
        ? `. Muster will put ${someOf(stuck)} back at its next start`
        : ', so nothing was changed';
      throw new Error(`${each.path} could not be written (${messageOf(error)})${outcome}.`, { cause: error });
    }
  }
  store.transaction(() => {
    for (const [id, turn] of turns) store.set(id, turn);
    store.set(JOURNAL, undefined);
  });
  store.flush();
}

export function apply(store: Store, folder: Folder, planned: Plan): void {
  store.set(JOURNAL, { ...planned, changes: [] });
  store.flush();
  finish(store, folder, planned, false);
}

/** Completes an undo that a kill cut short. A file that someone has changed since then stays as it is. */
export function completeUndo(store: Store): void {
  const planned = store.get<Plan>(JOURNAL);
  if (!planned) return;
  const folder = new Folder(planned.root, store);
  for (const { path } of planned.writes) folder.removeTemporary(path);
  finish(store, folder, planned, true);
}
