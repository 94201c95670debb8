// Restores files from Muster's snapshots, for Edit and Resend.
import { isSure, someOf } from '../../../protocol/changes.ts';
import type { RewindPreview } from '../../../protocol/intents.ts';
import { messageOf } from '../../../protocol/text.ts';
import type { Changes } from '../changes/index.ts';
import type { IntentContext } from '../feature.ts';
import type { Undoer } from '../undoing/index.ts';

export interface Restore {
  preview(): Promise<RewindPreview>;
  /** Restores the files and then runs `rewind`. If that fails, the files are brought back. */
  around<T>(rewind: () => Promise<T>): Promise<T>;
}

/** Undefined unless the snapshots cover every edit since the prompt. The agent's own copies must do then. */
export async function restoreTo(
  changes: Changes,
  undoer: Undoer,
  { key, caller }: IntentContext,
  fromPromptId: string,
): Promise<Restore | undefined> {
  const scope = { fromPromptId };
  const { turns, edits, problems } = await changes.scopes.select(key, scope);
  if (!turns.length || edits.length || problems.length) return undefined;
  async function choose(): Promise<{ files: string[]; notes: string[] }> {
    const { files, notes } = await undoer.preview(key, { scope });
    const left = files.filter((file) => !file.by && (file.conflict || !isSure(file))).map(({ path }) => path);
    if (left.length) notes.unshift(`Not restored, since others have changed them or may have: ${someOf(left)}.`);
    return { files: files.filter((file) => isSure(file) && !file.conflict).map(({ path }) => path), notes };
  }
  return {
    async preview() {
      try {
        return await choose();
      } catch (error) {
        return { files: null, notes: [messageOf(error)] };
      }
    },
    async around(rewind) {
      const done = await undoer.undo(key, caller, { scope, paths: (await choose()).files });
      if (done.outcome === 'refused') throw new Error(done.reason);
      const result = await rewind().catch(async (error: unknown) => {
        await undoer.undo(key, caller, { scope, redo: true, paths: done.files, order: done.order });
        throw error;
      });
      // The agent has forgotten the work that was undone, unless this prompt was sent into a turn that had begun.
      if (turns[0]!.promptId === fromPromptId) undoer.takeBackNote(key, done.files);
      return result;
    },
  };
}
