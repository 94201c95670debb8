import { callsForYou } from '../../protocol/map.ts';
import { conflictLabel } from '../../protocol/worktrees.ts';
import { glanceOf } from '../glance.ts';
import type { SessionStore } from '../sessionStore.ts';
import { keyOfUri, sessionUri } from '../tabs/uris.ts';
import * as vscode from '../vscode.ts';
import { MOOD_COLORS } from './sessionItem.ts';

/** Tints the title of a row that needs the person, and marks one whose worktree has a conflict. */
export function registerDecorations(store: SessionStore): vscode.Disposable {
  const changed = new vscode.EventEmitter<vscode.Uri[] | undefined>();
  store.changed.event((changes) => {
    const moved = changes.flatMap(({ before, after }) =>
      before && after && glanceOf(before).mood !== glanceOf(after).mood ? [sessionUri(after, 'row')] : [],
    );
    if (moved.length) changed.fire(moved);
  });
  store.coverageChanged.event(() => {
    const running = store.all().filter(({ process }) => process.value === 'running');
    if (running.length) changed.fire(running.map((row) => sessionUri(row, 'row')));
  });
  store.worktreesChanged.event((paths) => {
    const inThem = store.all().filter(({ worktree }) => worktree && paths.includes(worktree));
    if (inThem.length) changed.fire(inThem.map((row) => sessionUri(row, 'row')));
  });
  return vscode.window.registerFileDecorationProvider({
    onDidChangeFileDecorations: changed.event,
    provideFileDecoration(uri) {
      const row = uri.query.endsWith('&row') ? store.get(keyOfUri(uri) ?? '') : undefined;
      const glance = row && glanceOf(row);
      const color = glance && callsForYou(glance) ? new vscode.ThemeColor(MOOD_COLORS[glance.mood]!) : undefined;
      const worktree = row && store.worktreeOf(row);
      const conflict = worktree && (conflictLabel(worktree) ?? (worktree.refusal && 'did not land'));
      if (conflict)
        return new vscode.FileDecoration('⚠', conflict, color ?? new vscode.ThemeColor('list.warningForeground'));
      return color && new vscode.FileDecoration(undefined, undefined, color);
    },
  });
}
