import { nameOf, type WorktreeRow } from '../../protocol/worktrees.ts';
import { inert, showError } from '../notify.ts';
import type { Parts } from '../parts.ts';
import * as vscode from '../vscode.ts';

/** Shows what Muster is doing with these worktrees, with a way to cancel it. */
export function withProgress<T>({ store, hub }: Parts, rows: WorktreeRow[], work: () => Promise<T>): Thenable<T> {
  const paths = rows.map(({ path }) => path);
  return vscode.window.withProgress(
    { location: vscode.ProgressLocation.Notification, cancellable: true },
    (progress, token) => {
      const report = (): void => {
        const left = paths.flatMap((path) => (store.worktrees.get(path)?.doing ? store.worktrees.get(path)! : []));
        const [next = rows[0]!] = left;
        const place = rows.length > 1 && left.length ? ` (${rows.length - left.length + 1} of ${rows.length})` : '';
        progress.report({ message: inert(`${next.doing ?? 'Preparing'}: ${nameOf(next)}${place}`) });
      };
      report();
      const listener = store.worktreesChanged.event(report);
      token.onCancellationRequested(() => hub.call.cancelLanding(paths).catch(showError));
      return work().finally(() => listener.dispose());
    },
  );
}
