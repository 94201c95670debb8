import * as vscode from 'vscode';
import { isBlocking, type SessionRow, type Wait } from '../../protocol/session.ts';
import { needingYou, WAIT_LABELS } from '../../protocol/status.ts';
import { age, baseName, count } from '../../protocol/text.ts';
import { setContext } from '../notify.ts';
import type { Parts } from '../parts.ts';
import type { Drops } from '../tabs/drop.ts';
import { tooltipOf, traitsOf } from '../tree/sessionItem.ts';
import type { SessionNode } from '../tree/sessionTree.ts';

const AGES_MS = 30_000;
const LOOKS: Record<Wait['reason'], [icon: string, color: string]> = {
  approval: ['shield', 'list.warningForeground'],
  question: ['question', 'list.warningForeground'],
  error: ['error', 'list.errorForeground'],
  interrupted: ['debug-disconnect', 'list.errorForeground'],
  finished: ['check', 'charts.green'],
};

/** The Needs You view, with its badge and the status bar's count. */
export class NeedsYouView implements vscode.TreeDataProvider<SessionNode>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view: vscode.TreeView<SessionNode>;
  private readonly status = vscode.window.createStatusBarItem('muster.needsYou', vscode.StatusBarAlignment.Left);
  private readonly ages = setInterval(() => this.refresh(), AGES_MS);
  private waiting = new Set<string>();
  private shown = '';

  constructor(private readonly parts: Parts, drops: Drops) {
    this.view = vscode.window.createTreeView('muster.needsYou', { treeDataProvider: this, canSelectMany: true, dragAndDropController: drops.controller<SessionNode>() });
    Object.assign(this.status, { name: 'Muster', command: 'muster.nextNeedsYou' });
    parts.store.changed.event((changes) => {
      for (const { before, after } of changes) {
        if (after?.wait) this.waiting.add(after.key);
        else if (before) this.waiting.delete(before.key);
      }
      if (changes.some(({ before, after }) => before?.wait ?? after?.wait)) this.refresh();
    });
    parts.store.coverageChanged.event(() => this.refresh());
  }

  get entries(): (SessionRow & { wait: Wait })[] {
    return needingYou([...this.waiting].flatMap((key) => this.parts.store.get(key) ?? []));
  }

  getChildren(node?: SessionNode): SessionNode[] {
    return node ? [] : this.entries.map(({ key }) => ({ sessionKey: key }));
  }

  getTreeItem({ sessionKey }: SessionNode): vscode.TreeItem {
    const row = this.parts.store.get(sessionKey);
    if (!row?.wait) return { label: row?.title ?? '' };
    const { reason, since, text } = row.wait;
    const [icon, color] = LOOKS[reason];
    const waited = age(since, Date.now());
    return {
      id: row.key,
      label: row.title,
      description: [WAIT_LABELS[reason], waited, row.host, baseName(row.project), text].filter(Boolean).join(' · '),
      iconPath: new vscode.ThemeIcon(icon, new vscode.ThemeColor(color)),
      tooltip: `${WAIT_LABELS[reason]}: ${text}\n\n${tooltipOf({ ...row, preview: null }, this.parts.store)}`,
      contextValue: traitsOf(row),
      command: { command: 'muster.attend', title: 'Go There', arguments: [{ sessionKey }] },
      accessibilityInformation: { label: `${row.title}, ${WAIT_LABELS[reason]}, ${waited}, ${text}` },
    };
  }

  dispose(): void {
    clearInterval(this.ages);
    this.view.dispose();
    this.status.dispose();
  }

  private refresh(): void {
    const { entries } = this;
    const shown = JSON.stringify(entries.map(({ key, title, wait, request }) => [key, title, wait, request?.id, age(wait.since, Date.now())]));
    if (shown === this.shown) return;
    this.shown = shown;
    const blocking = entries.filter(({ wait }) => isBlocking(wait)).length;
    const words = `${count(blocking, 'session needs', 'sessions need')} you`;
    this.view.badge = blocking ? { value: blocking, tooltip: words } : undefined;
    Object.assign(this.status, { text: `$(bell-dot) ${blocking} ${blocking === 1 ? 'needs' : 'need'} you`, tooltip: `${words}. Click to go to the next.` });
    if (blocking) this.status.show();
    else this.status.hide();
    setContext('needsYou', entries.length > 0);
    this.changed.fire(undefined);
  }
}
