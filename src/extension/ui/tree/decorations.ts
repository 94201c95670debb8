import { callsForYou } from '../../protocol/map.ts';
import type { SessionRow } from '../../protocol/session.ts';
import { conflictLabel } from '../../protocol/worktrees.ts';
import { glanceOf } from '../glance.ts';
import type { SessionStore } from '../sessionStore.ts';
import { keyOfUri, sessionUri } from '../tabs/uris.ts';
import * as vscode from '../vscode.ts';
import { MOOD_COLORS } from './sessionItem.ts';

/** Tints the title of a row that needs the person, and marks one whose worktree has a conflict. */
export function registerDecorations(store: SessionStore): vscode.Disposable {
  const changed = new vscode.EventEmitter<vscode.Uri[] | undefined>();
  // Coverage and worktrees change every few seconds, so only the rows that the editor has asked about are looked at.
  const asked = new Set<string>();
  const renew = (concerns: (row: SessionRow) => unknown): void => {
    const rows = [...asked].flatMap((key) => store.get(key) ?? []).filter(concerns);
    if (rows.length) changed.fire(rows.map((row) => sessionUri(row, 'row')));
  };
  store.changed.event((changes) => {
    const moved = changes.flatMap(({ before, after }) =>
      before && after && glanceOf(before).mood !== glanceOf(after).mood ? [sessionUri(after, 'row')] : [],
    );
    if (moved.length) changed.fire(moved);
  });
  store.coverageChanged.event(() => renew(({ owner }) => owner === 'other'));
  store.worktreesChanged.event((paths) => renew(({ worktree }) => worktree && paths.includes(worktree)));
  return vscode.window.registerFileDecorationProvider({
    onDidChangeFileDecorations: changed.event,
    provideFileDecoration(uri) {
      const row = uri.query.endsWith('&row') ? store.get(keyOfUri(uri) ?? '') : undefined;
      if (row) asked.add(row.key);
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
