// What the snapshot thread does for the hub. It knows turns only by their ids.
import fs from 'node:fs';
import path from 'node:path';
import { type ChangedFile, type Credit, type Totals, totalsOf, type UndoPreview } from '../../../protocol/changes.ts';
import { Git } from '../../base/git/run.ts';
import { logError } from '../../base/log.ts';
import { forkPoint } from '../../base/git/forkPoint.ts';
import { type Change, type Difference, isLarge, pathsOf } from './change.ts';
import { Checkout, type Comparison, type Snapshot } from './checkout.ts';
import { listed, patchOf, statusOf, wroteLine } from './listing.ts';
import { byPath, measure, scratchOf } from './measure.ts';
import type { Store } from './store.ts';
import { net } from './takeBack.ts';
import { apply, type Choice, completeUndo, plan, type Recorded } from './undo.ts';

const MOST_CHECKOUTS = 200;

type Env = Record<string, string>;

/** What is stored of a turn while it runs, and then until its changes have been credited. */
interface Open extends Omit<Recorded, 'changes'> {
  before?: Snapshot;
  comparison?: Comparison;
}

export interface Counts extends Totals {
  doubtful: number;
  undone: number;
  /** The files that are over the size limit. */
  large: string[];
}

const isOwn = (change: Change): boolean => !change.by;
const stands = (change: Change): boolean => isOwn(change) && !change.undone;

export class Snapshots {
  private readonly checkouts = new Map<string, Checkout>();

  constructor(private readonly store: Store) {
    fs.rmSync(scratchOf(store), { recursive: true, force: true });
    try {
      completeUndo(store);
    } catch (error) {
      logError(error);
    }
  }

  /** The first snapshot of a checkout is the slow one, so part of it is done while the agent starts. */
  async warm(root: string, env: Env): Promise<void> {
    if (!this.checkouts.has(root)) await this.checkoutAt(root).prepare(env);
  }

  /** Takes the snapshot before a turn. Returns when it was complete, and when the last of its files was written. */
  async begin(id: string, root: string, env: Env): Promise<{ takenAt: number; changedAt: number }> {
    const at = Date.now();
    const before = await this.checkoutAt(root).take(env);
    const takenAt = Date.now();
    this.store.set(id, { root, at, before } satisfies Open);
    return { takenAt, changedAt: before.changedAt };
  }

  /** Takes the snapshot after a turn, and keeps only the files that changed. Undefined if it is already recorded. */
  async end(id: string, env: Env): Promise<Comparison | undefined> {
    const { root, at, before, comparison: known, changes } = this.turn<Open & Partial<Recorded>>(id);
    if (changes) return undefined;
    const comparison = known ?? (await this.checkoutAt(root).compare(before!, env));
    this.store.set(id, { root, at, comparison } satisfies Open);
    return comparison;
  }

  /** Stores the changes of a turn that has ended, with what is known of who made each. */
  async record(id: string, env: Env, credits: [path: string, credit: Credit][]): Promise<Counts> {
    const { root, at, comparison } = this.turn<Open>(id);
    const known = new Map(credits);
    // A rename joins two differences, so those with different credits are measured apart.
    const groups = Map.groupBy(comparison!.differences, (each: Difference) => JSON.stringify(known.get(each.path)));
    const changes: Change[] = [];
    for (const group of groups.values())
      for (const change of await measure(this.store, env, group))
        changes.push({ ...change, ...known.get(change.path) });
    const files = changes.flatMap(pathsOf).map((name) => path.join(root, name));
    this.store.set(id, { root, at, changes } satisfies Recorded, files);
    return this.counts(id);
  }

  counts(id: string): Counts {
    const own = this.turn(id).changes.filter(isOwn);
    return {
      ...totalsOf(own),
      doubtful: own.filter(({ doubtful }) => doubtful).length,
      undone: own.filter(({ undone }) => undone).length,
      large: own.filter(isLarge).map((change) => change.path),
    };
  }

  /** What these turns, the oldest first, come to. */
  async totals(ids: string[], env: Env): Promise<Totals> {
    const net = await this.netOf(ids, env);
    const doubtful = net.filter((change) => change.doubtful).length;
    return { ...totalsOf(net), ...(doubtful > 0 && { doubtful }) };
  }

  /** The files of one turn, as it left them. */
  async ofTurn(id: string, env: Env): Promise<ChangedFile[]> {
    const turn = this.turn<Open & Partial<Recorded>>(id);
    return listed(this.store, this.checkoutAt(turn.root).folder, await this.changesOf(turn, env), false);
  }

  /** What several turns in one checkout, the oldest first, come to. */
  async ofTurns(root: string, ids: string[], env: Env): Promise<ChangedFile[]> {
    return listed(this.store, this.checkoutAt(root).folder, await this.netOf(ids, env), true);
  }

  /** Without a `known` base, it takes the nearest of the usual ones. */
  async ofBranch(
    root: string,
    env: Env,
    known?: string,
  ): Promise<{ base?: string; files: ChangedFile[]; leftOut: string[] }> {
    const checkout = this.checkoutAt(root);
    const { commit, base } = await forkPoint(new Git(root, env), known ? [`refs/heads/${known}`] : undefined);
    const { differences, leftOut } = await checkout.compareWithCommit(commit, env);
    return {
      base,
      leftOut,
      files: listed(this.store, checkout.folder, await measure(this.store, env, differences), true),
    };
  }

  async patch(ids: string[], env: Env, most: number): Promise<string | undefined> {
    return patchOf(this.store, await this.netOf(ids, env), most);
  }

  /** A stored content, as base64. */
  read(blob: string): string {
    return this.store.read(blob).toString('base64');
  }

  /** The full paths of the files that these turns surely changed, and that are not undone. */
  files(ids: string[]): string[] {
    return this.recorded(ids).flatMap(([, { root, changes }]) =>
      changes
        .filter((change) => stands(change) && !change.doubtful)
        .flatMap(pathsOf)
        .map((name) => path.join(root, name)),
    );
  }

  /** The turns that changed a file, under any name, the latest first. With `at`, only the one that wrote that line of the text. */
  authors(file: string, at?: { text: string; line: number }, until = Infinity): { id: string; doubtful?: boolean }[] {
    const found: { id: string; doubtful?: boolean }[] = [];
    const turns = this.recorded(this.store.touching(file)).toSorted(([, a], [, b]) => b.at - a.at);
    for (const [id, { root, changes, at: began }] of turns.filter(([, turn]) => turn.at < until)) {
      const change = changes.find((each) => isOwn(each) && path.join(root, each.path) === file);
      if (change && (!at || wroteLine(this.store, change, at.text, at.line))) {
        // Overlapping turns can each have a doubtful claim to a line.
        if (at && !change.doubtful) return [{ id }];
        found.push({ id, doubtful: change.doubtful });
      }
      if (change?.from && !change.undone) return [...found, ...this.authors(path.join(root, change.from), at, began)];
    }
    return found;
  }

  /** What an undo or a redo of these turns, the oldest first, could change. */
  preview(ids: string[], redo: boolean): UndoPreview['files'] {
    const { changes, conflicts } = this.plan(ids, { redo });
    return [...Map.groupBy(changes, (change) => change.path).values()]
      .toSorted((a, b) => byPath(a[0]!, b[0]!))
      .map((group) => ({
        path: group[0]!.path,
        from: group.at(-1)!.from,
        status: statusOf({ ...group[0]!, before: group.at(-1)!.before }),
        doubtful: group.some(({ doubtful }) => doubtful) || undefined,
        movedIn: group.some(({ movedIn }) => movedIn) || undefined,
        merged: group.some(({ merged }) => merged) || undefined,
        by: group.some(isOwn) ? undefined : group[0]!.by,
        conflict: group.some((change) => conflicts.includes(change)),
      }));
  }

  /**
   * Undoes or redoes, unless a file conflicts or is among the `unsaved` full paths. Returns the files that it took, or
   * else those that stood in the way.
   */
  undo(ids: string[], choice: Choice, unsaved: string[]): Record<'files' | 'conflicts' | 'unsaved', string[]> {
    const planned = this.plan(ids, choice);
    const namesOf = (changes: Change[]): string[] => [...new Set(changes.map((change) => change.path))].toSorted();
    const open = new Set(unsaved);
    const result = {
      files: namesOf(planned.changes),
      conflicts: namesOf(planned.conflicts),
      unsaved: [...new Set(planned.changes.flatMap(pathsOf))].filter((name) => open.has(path.join(planned.root, name))),
    };
    if (result.files.length && !result.conflicts.length && !result.unsaved.length)
      apply(this.store, this.checkoutAt(planned.root).folder, planned);
    return result;
  }

  ignoredAmong(root: string, names: string[]): string[] {
    return this.checkoutAt(root).ignoredAmong(names);
  }

  /** Those of these turns that the store does not have. */
  lost(ids: string[]): string[] {
    return ids.filter((id) => !this.store.has(id));
  }

  bytes(): number {
    return this.store.bytes;
  }

  /**
   * Of the turns that began before `asOf`, deletes all but these. While the store is over `mostBytes`, the last of them go
   * too. Returns how many stay.
   */
  tidy(ids: string[], asOf: number, mostBytes: number): number {
    for (let kept = ids.length; ; kept = Math.floor(kept * 0.9)) {
      this.store.keepOnly(ids.slice(0, kept), asOf);
      if (!kept || this.store.bytes <= mostBytes) return kept;
    }
  }

  private plan(ids: string[], choice: Choice): ReturnType<typeof plan> {
    const turns = ids.map((id): [string, Recorded] => [id, this.turn(id)]);
    const { folder } = this.checkoutAt(turns[0]![1].root);
    if (!fs.existsSync(folder.root)) throw new Error(`The folder ${folder.root} no longer exists.`);
    return this.store.transaction(() => plan(this.store, folder, turns, choice));
  }

  /** For a turn that is still running, what has changed so far. */
  private async changesOf(
    { root, changes, before, comparison }: Open & Partial<Recorded>,
    env: Env,
  ): Promise<Change[]> {
    if (changes) return changes;
    return measure(this.store, env, (comparison ?? (await this.checkoutAt(root).compare(before!, env))).differences);
  }

  private async netOf(ids: string[], env: Env): Promise<Change[]> {
    const turns = ids.flatMap((id) => this.store.get<Open>(id) ?? []);
    const changes = await Promise.all(turns.map((turn) => this.changesOf(turn, env)));
    return net(this.store, env, changes.flat().filter(stands));
  }

  private recorded(ids: string[]): [string, Recorded][] {
    return ids.flatMap((id): [string, Recorded][] => {
      const turn = this.store.get<Recorded>(id);
      return turn?.changes ? [[id, turn]] : [];
    });
  }

  private turn<T = Recorded>(id: string): T {
    const turn = this.store.get<T>(id);
    if (!turn) throw new Error('Muster no longer has the snapshots of this turn.');
    return turn;
  }

  private checkoutAt(root: string): Checkout {
    const checkout = this.checkouts.get(root) ?? new Checkout(root, this.store);
    this.checkouts.delete(root);
    this.checkouts.set(root, checkout);
    if (this.checkouts.size > MOST_CHECKOUTS) this.checkouts.delete(this.checkouts.keys().next().value!);
    return checkout;
  }
}
