// Removing worktrees on request, and restoring them.
import { nameOf } from '../../../protocol/worktrees.ts';
import type { Database } from '../../base/database.ts';
import type { Windows } from '../../runtime/windows.ts';
import { requireTrustedWindow } from '../../sessions/trust.ts';
import type { Feature } from '../feature.ts';
import { refusing, type Worktrees } from '../worktrees/index.ts';
import { contentsOf, droppedInSubmodules, sizeOf } from './contents.ts';
import { Remover } from './remover.ts';
import { Saves } from './saves.ts';

export type { Remover } from './remover.ts';

/** `folder` is Muster's storage folder. */
export function cleaningFeature(
  db: Database,
  windows: Windows,
  worktrees: Worktrees,
  folder: string,
): Feature & { remover: Remover } {
  const saves = new Saves(db, folder);
  const remover = new Remover(db, windows, worktrees, saves);
  const recover = async (): Promise<void> => {
    const context = windows.contexts.find(({ trusted }) => trusted);
    if (context) await remover.recover(context.env);
  };
  windows.on('ready', () => void recover());

  return {
    remover,
    methods: (window) => ({
      async previewRemoval(path) {
        const { row, git } = await worktrees.survey.find(path, window.caller());
        if (row.missing) return { bytes: 0, dropped: [] };
        const [inSubmodules, bytes, { dropped }] = await Promise.all([
          droppedInSubmodules(git).catch(() => []),
          sizeOf(row.path),
          contentsOf(git, worktrees.records.get(row.path)?.included),
        ]);
        return { bytes, dropped: [...dropped, ...inSubmodules] };
      },
      removeWorktree: (path, how) =>
        refusing(
          'removed',
          recover().then(() => remover.remove(path, window.caller(how))),
        ),
      restoreWorktree: (path, how) =>
        refusing(
          'restored',
          recover().then(() => remover.restore(path, window.caller(how))),
        ),
      removedWorktrees: () =>
        saves
          .all()
          .filter(({ step }) => step !== 'saving')
          .toSorted((a, b) => b.at - a.at)
          .map((save) => ({ path: save.path, name: nameOf(save), at: save.at, merged: save.merged })),
      forgetWorktree(path) {
        requireTrustedWindow(window.caller());
        return remover.forget(path, window.caller().context.env);
      },
    }),
  };
}
