import { serial } from '../../../protocol/async.ts';
import { isSure, someOf, type UndoOutcome, type UndoPreview } from '../../../protocol/changes.ts';
import { messageOf } from '../../../protocol/text.ts';
import type { Database } from '../../base/database.ts';
import type { States } from '../../runtime/states.ts';
import type { Windows } from '../../runtime/windows.ts';
import type { SessionList } from '../../sessions/list.ts';
import { SessionTable } from '../../sessions/sessionTable.ts';
import { type Caller, requireTrustedWindow } from '../../sessions/trust.ts';
import type { Changes, Selection, SessionScope } from '../changes/index.ts';
import type { Snapshots } from '../snapshots/index.ts';
import type { UndoNotes } from './notes.ts';

const WITHOUT_SNAPSHOT = 'Some of these turns have no snapshot, so their changes stay.';

export interface UndoRequest {
  scope: SessionScope;
  redo?: boolean;
  /** By default, every file that is surely the session's own. */
  paths?: string[];
  /** For a redo: the `order` of the one undo to take back. */
  order?: number;
}

interface Needs {
  db: Database;
  list: SessionList;
  states: States;
  windows: Windows;
  snapshots: Snapshots;
  changes: Changes;
  notes: UndoNotes;
}

export class Undoer {
  private readonly oneAtATime = serial();
  /** The undo that is under way, so that the next hub can finish its bookkeeping after a kill. */
  private readonly underWay: SessionTable<{ ids: string[]; redo: boolean; files: string[] }>;

  constructor(private readonly needs: Needs) {
    this.underWay = new SessionTable(needs.db, 'undos', needs.list, 'conversation');
  }

  /** Throws with the reason if nothing can be undone now. */
  async preview(key: string, { scope, redo = false }: UndoRequest): Promise<UndoPreview> {
    const { title, root, turns, edits, problems } = await this.select(key, scope);
    const ids = turns.filter(({ counts }) => counts).map(({ id }) => id);
    const notes = [...new Set(turns.flatMap((turn) => turn.notes ?? []))].slice(-8);
    if (edits.length || problems.length) notes.unshift(WITHOUT_SNAPSHOT);
    return { title, root, notes, files: ids.length ? await this.needs.snapshots.preview(ids, redo) : [] };
  }

  undo(key: string, caller: Caller, request: UndoRequest): Promise<UndoOutcome> {
    return this.oneAtATime(() => this.carryOut(key, caller, request));
  }

  /** Takes files out of the note for the next prompt. */
  takeBackNote(key: string, files: string[]): void {
    if (files.length) this.needs.notes.add(key, files, true);
  }

  /** The snapshot thread completes an undo that a kill cut short as it starts. This brings the hub's records in line. */
  recover(): Promise<void> {
    return this.oneAtATime(async () => {
      for (const key of this.underWay.keys()) await this.settle(key);
    });
  }

  private async carryOut(key: string, caller: Caller, request: UndoRequest): Promise<UndoOutcome> {
    const { snapshots, changes } = this.needs;
    const { scope, redo = false, paths, order } = request;
    const refused = (reason: string, conflicts?: string[]): UndoOutcome => ({ outcome: 'refused', reason, conflicts });
    // A scope that does not exist is the caller's mistake, and not a refusal.
    await changes.scopes.select(key, scope);
    try {
      requireTrustedWindow(caller);
      const unsaved = await this.needs.windows.unsavedFiles();
      const { files: all } = await this.preview(key, request);
      const ids = (await this.select(key, scope)).turns.filter(({ counts }) => counts).map(({ id }) => id);
      const own = all.filter((file) => redo || isSure(file));
      const left = paths || redo ? [] : all.filter((file) => !isSure(file) && !file.by).map(({ path }) => path);
      const chosen = paths ?? own.map(({ path }) => path);
      const wasUndone = ids.some((id) => changes.records.find(id)?.counts?.undone);
      if (!chosen.length && left.length && !wasUndone)
        return refused(
          `${someOf(left)} may be someone else's work or the only copy, so nothing was undone. Choose the files in Undo Turn.`,
        );
      if (!chosen.length) return { outcome: 'undone', files: [], left };
      const formerNames = all.flatMap(({ path, from }) => (from && chosen.includes(path) ? from : []));
      this.underWay.set(key, { ids, redo, files: [...formerNames, ...chosen] });
      const began = Date.now();
      // Nothing is awaited between the check for running turns and this call, so a new turn's snapshot comes after it.
      const undoing = snapshots.undo(ids, { redo, paths: chosen, order }, unsaved).finally(() => this.settle(key));
      changes.activity.undoing = undoing.catch(() => {});
      const done = await undoing;
      if (done.unsaved.length) return refused(`Save or revert your edits in ${someOf(done.unsaved)} first.`);
      if (done.conflicts.length)
        return refused(
          `Later changes to ${someOf(done.conflicts)} are in the way, so nothing was changed.${redo ? ' If you undid an earlier turn too, redo that first.' : ''}`,
          done.conflicts,
        );
      return { outcome: 'undone', files: done.files, left, order: began };
    } catch (error) {
      return refused(messageOf(error));
    }
  }

  private async settle(key: string): Promise<void> {
    const { db, snapshots, changes, notes } = this.needs;
    const { ids = [], redo = false, files = [] } = this.underWay.get(key) ?? {};
    const counts = await Promise.all(ids.map((id) => snapshots.counts(id).catch(() => undefined)));
    db.transaction(() => {
      const undoneIn = (id: string): number | undefined => changes.records.find(id)?.counts?.undone;
      const happened = ids.some((id, index) => counts[index] && counts[index].undone !== undoneIn(id));
      for (const [index, id] of ids.entries()) if (counts[index]) changes.records.update(id, { counts: counts[index] });
      if (happened) notes.add(key, files, redo);
      this.underWay.set(key, undefined);
    });
    await changes.recorder.updateTotals(key);
  }

  private async select(key: string, scope: SessionScope): Promise<Selection> {
    const { states, changes } = this.needs;
    const selection = await changes.scopes.select(key, scope);
    const { root, turns, edits, problems } = selection;
    // A turn that has just ended must have its second snapshot before the files change.
    await changes.recorder.settled(changes.records.unsettled().flatMap((each) => (each.root === root ? each.key : [])));
    const [busy] = await changes.activity.during(root, Date.now(), Infinity);
    if (busy) throw states.inTheWay(busy.key, 'this folder');
    const single = typeof scope === 'object' && 'turnId' in scope;
    if (!turns.length && (single || edits.length || problems.length))
      throw new Error(`Muster has no snapshot to go back to. ${problems[0] ?? ''}`.trim());
    return selection;
  }
}
