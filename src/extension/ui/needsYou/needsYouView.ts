import { isBlocking, type SessionRow, type Wait } from '../../protocol/session.ts';
import { WAIT_LABELS } from '../../protocol/status.ts';
import type { WaitingTask } from '../../protocol/tasks.ts';
import { age, baseName, count } from '../../protocol/text.ts';
import { wasCutOff } from '../commands/availability.ts';
import type { Parts } from '../parts.ts';
import type { Drops } from '../tabs/drop.ts';
import { tooltipOf, traitsOf } from '../tree/sessionItem.ts';
import type { SessionNode } from '../tree/sessionTree.ts';
import { setContext } from '../workbench.ts';
import { needingYou } from './order.ts';
import * as vscode from '../vscode.ts';

const AGES_MS = 30_000;
const LOOKS: Record<Wait['reason'], [icon: string, color: string]> = {
  approval: ['shield', 'muster.waitingForeground'],
  question: ['question', 'muster.waitingForeground'],
  error: ['error', 'muster.failedForeground'],
  interrupted: ['debug-disconnect', 'muster.failedForeground'],
  paused: ['debug-pause', 'muster.waitingForeground'],
  hung: ['warning', 'muster.failedForeground'],
  finished: ['check', 'charts.green'],
};

type Node = SessionNode | WaitingTask;

function taskItem({ id, title, project, updatedAt, sessionKey }: WaitingTask): vscode.TreeItem {
  const description = `Task ${id} · ${age(updatedAt, Date.now())} · ${baseName(project)}`;
  return {
    id: `${project} ${id}`,
    label: title,
    description,
    iconPath: new vscode.ThemeIcon('issues', new vscode.ThemeColor('muster.waitingForeground')),
    tooltip: `${title}\n${description}${sessionKey ? '' : '\nNo session is linked to it.'}`,
    command: { command: 'muster.attendTask', title: 'Go There', arguments: [{ id, project }] },
  };
}

/** The Needs You view, with its badge and the status bar's count. */
export class NeedsYouView implements vscode.TreeDataProvider<Node>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view: vscode.TreeView<Node>;
  private readonly status = vscode.window.createStatusBarItem('muster.needsYou', vscode.StatusBarAlignment.Left);
  private readonly ages = setInterval(() => this.refresh(), AGES_MS);
  private waiting = new Set<string>();
  private shown = '';

  constructor(
    private readonly parts: Parts,
    drops: Drops,
  ) {
    this.view = vscode.window.createTreeView('muster.needsYou', {
      treeDataProvider: this,
      canSelectMany: true,
      dragAndDropController: drops.controller<Node>(),
    });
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

  get tasks(): WaitingTask[] {
    return this.parts.store.projectTasks
      .flatMap(({ waiting }) => waiting)
      .toSorted((a, b) => a.updatedAt - b.updatedAt);
  }

  getChildren(node?: Node): Node[] {
    const sessions = (blocking: boolean): Node[] =>
      this.entries.filter(({ wait }) => isBlocking(wait) === blocking).map(({ key }) => ({ sessionKey: key }));
    return node ? [] : [...sessions(true), ...this.tasks, ...sessions(false)];
  }

  getTreeItem(node: Node): vscode.TreeItem {
    if ('project' in node) return taskItem(node);
    const { sessionKey } = node;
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
      contextValue: traitsOf(row, this.parts.store),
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
    const { entries, tasks } = this;
    const shown = JSON.stringify([
      tasks.map(taskItem),
      entries.map(({ key, title, wait, request }) => [key, title, wait, request?.id, age(wait.since, Date.now())]),
    ]);
    if (shown === this.shown) return;
    this.shown = shown;
    const blocking = entries.filter(({ wait }) => isBlocking(wait)).length + tasks.length;
    const words = `${tasks.length ? count(blocking, 'thing needs', 'things need') : count(blocking, 'session needs', 'sessions need')} you`;
    this.view.badge = blocking ? { value: blocking, tooltip: words } : undefined;
    const finished = entries.length + tasks.length - blocking;
    this.view.description = finished ? `${blocking} waiting, ${finished} finished` : undefined;
    Object.assign(this.status, {
      text: `$(bell-dot) ${blocking} ${blocking === 1 ? 'needs' : 'need'} you`,
      tooltip: `${words}. Click to go to the next.`,
    });
    if (blocking) this.status.show();
    else this.status.hide();
    setContext('anyCutOff', entries.some(wasCutOff));
    setContext('needsYou', entries.length + tasks.length > 0);
    this.changed.fire(undefined);
  }
}
