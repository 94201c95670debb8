import { isBlocking } from '../../protocol/session.ts';
import { statusLabel, statusOf } from '../../protocol/status.ts';
import { conflictLabel } from '../../protocol/worktrees.ts';
import type { SessionStore } from '../sessionStore.ts';
import { keyOfUri, sessionUri } from '../tabs/uris.ts';
import * as vscode from '../vscode.ts';
import { LOOKS } from './sessionItem.ts';

/** The badge at the edge of a session's row: its status, and whether its worktree has a conflict. */
export function registerDecorations(store: SessionStore): vscode.Disposable {
  const changed = new vscode.EventEmitter<vscode.Uri[] | undefined>();
  store.changed.event((changes) => {
    const moved = changes.flatMap(({ before, after }) =>
      before && after && statusOf(before) !== statusOf(after) ? [sessionUri(after, 'row')] : [],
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
      const look = row && LOOKS[statusOf(row)];
      // The colour also tints the title, which only a row that needs the person has earned.
      const color = isBlocking(row?.wait) && look?.color ? new vscode.ThemeColor(look.color) : undefined;
      const worktree = row && store.worktreeOf(row);
      const conflict = worktree && (conflictLabel(worktree) ?? (worktree.refusal && 'did not land'));
      if (conflict)
        return new vscode.FileDecoration(
          `⚠${statusOf(row) === 'idle' ? '' : (look?.badge ?? '')}`,
          `${statusLabel(row)}, ${conflict}`,
          color ?? new vscode.ThemeColor('list.warningForeground'),
        );
      return row && look && new vscode.FileDecoration(look.badge, statusLabel(row), color);
    },
  });
}
