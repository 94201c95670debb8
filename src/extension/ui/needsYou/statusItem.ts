import { fullestOf, NEAR_LIMIT_PERCENT } from '../../protocol/usage.ts';
import type { SessionStore } from '../sessionStore.ts';
import { accountLines } from '../usage/accounts.ts';
import * as vscode from '../vscode.ts';

/** Muster's one item in the status bar: how much needs the person, or else how full the fullest plan is. */
export class StatusItem implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem('muster.needsYou', vscode.StatusBarAlignment.Left);
  private shown = '';

  constructor(private readonly store: SessionStore) {
    this.item.name = 'Muster';
  }

  update(blocking: number, words: string): void {
    const now = Date.now();
    const limits = accountLines(this.store, now);
    const fullest = fullestOf(
      this.store.accounts.flatMap((account) => account.limits),
      now,
    );
    const look = blocking
      ? {
          text: `$(bell-dot) ${blocking} ${blocking === 1 ? 'needs' : 'need'} you`,
          command: 'muster.openInbox',
          tooltip: [`${words}. Click to open the inbox.`, ...limits].join('\n'),
        }
      : fullest && {
          text: `$(${fullest.percent < NEAR_LIMIT_PERCENT ? 'dashboard' : 'warning'}) ${Math.floor(fullest.percent)}% of plan`,
          command: 'muster.showUsage',
          tooltip: limits.join('\n'),
        };
    if (this.shown === (this.shown = JSON.stringify(look ?? null))) return;
    if (look) Object.assign(this.item, look).show();
    else this.item.hide();
  }

  dispose(): void {
    this.item.dispose();
  }
}
