// Undo and redo: plans the writes, stores the plan, and then carries out all of it or none.
import { messageOf } from '../../../protocol/text.ts';
import { type Change, type Difference, isLarge, isSame, pathsOf } from './change.ts';
import { Folder } from './folder.ts';
import type { Store } from './store.ts';
import { takeBack } from './takeBack.ts';

const JOURNAL = 'journal';
/** A file system's clock runs a tick behind. */
const CLOCK_TICK_MS = 20;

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
  /** The files to undo, or `all`. By default, those that are surely the turns' own. A redo takes all that was undone. */
  paths?: string[] | 'all';
}

/** `turns` are of one checkout, the oldest first. */
export function plan(store: Store, folder: Folder, turns: [string, Recorded][], { redo, paths }: Choice): Plan {
  const named = new Set(paths);
  const isChosen = (change: Change): boolean =>
    paths === 'all' || (paths ? named.has(change.path) : redo || (!change.doubtful && !change.by));
  const all = turns.flatMap(([, { changes }]) => changes);
  const changes = all.filter((change) => !!change.undone === redo && !isLarge(change) && isChosen(change)).toReversed();
  if (redo) changes.sort((a, b) => b.undone!.order - a.undone!.order);
  const present = folder.look([...new Set(changes.flatMap(pathsOf))]);
  const files = new Map(present);
  const conflicts: Change[] = [];
  let order = all.reduce((most, { undone }) => Math.max(most, undone?.order ?? 0), Date.now());
  for (const change of changes) {
    const done = takeBack(store, change.undone ?? change, files);
    if (!done) conflicts.push(change);
    else change.undone = redo ? undefined : { ...done, order: ++order };
  }
  const writes = [...files]
    .map(([path, after]) => ({ path, before: present.get(path)!, after }))
    .filter(({ before, after }) => !isSame(before, after));
  return { root: folder.root, since: turns[0]![1].at - CLOCK_TICK_MS, writes, turns, changes, conflicts };
}

/** Makes each file that is still as `before` into `after`. Deletions go first, since a folder may become a file. */
function carryOut(folder: Folder, writes: Difference[], since: number, skipsChanged: boolean): void {
  for (const { path, before, after } of writes.toSorted((a, b) => Number(!!a.after) - Number(!!b.after))) {
    const now = folder.look([path]).get(path)!;
    if (isSame(now, after) || (skipsChanged && !isSame(now, before))) continue;
    try {
      if (!isSame(now, before)) throw new Error('it has just changed');
      if (after) folder.write(path, after);
      else folder.delete(path, since);
    } catch (error) {
      throw new Error(`${path} could not be written (${messageOf(error)}), so nothing was changed.`, { cause: error });
    }
  }
}

function finish(store: Store, folder: Folder, { writes, since, turns }: Plan, resumed: boolean): void {
  try {
    carryOut(folder, writes, since, resumed);
  } catch (error) {
    const back = writes.map(({ path, before, after }) => ({ path, before: after, after: before }));
    carryOut(folder, back, since, true);
    store.set(JOURNAL, undefined);
    throw error;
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
