import { isBlocking, type Wait } from '../../protocol/session.ts';
import { waitLabel } from '../../protocol/status.ts';
import type { WaitingTask } from '../../protocol/tasks.ts';
import { age, baseName, count } from '../../protocol/text.ts';
import { OFFERED, takesPrompts, wasCutOff } from '../commands/availability.ts';
import type { Parts } from '../parts.ts';
import type { Drops } from '../tabs/drop.ts';
import { asTraits, sessionTooltip, traitsOf } from '../tree/sessionItem.ts';
import type { SessionNode } from '../tree/sessionTree.ts';
import * as vscode from '../vscode.ts';
import { setContext } from '../workbench.ts';
import { needingYou, type Waiting } from './order.ts';
import { StatusItem } from './statusItem.ts';

const AGES_MS = 30_000;
const LOOKS: Record<Wait['reason'], [icon: string, color: string]> = {
  approval: ['shield', 'muster.waitingForeground'],
  question: ['question', 'muster.waitingForeground'],
  error: ['error', 'muster.failedForeground'],
  interrupted: ['debug-disconnect', 'muster.failedForeground'],
  paused: ['debug-pause', 'muster.waitingForeground'],
  limit: ['watch', 'muster.waitingForeground'],
  budget: ['credit-card', 'muster.waitingForeground'],
  hung: ['warning', 'muster.failedForeground'],
  finished: ['check', 'charts.green'],
};

/** Sessions that wait for one cause. */
type Group = { group: string; sessionKeys: string[]; sessionKey?: undefined };
type Node = SessionNode | WaitingTask | Group;

const nodeOf = (rows: Waiting[]): Node =>
  rows.length > 1
    ? { group: `${rows[0]!.wait.group} ${rows[0]!.wait.continues}`, sessionKeys: rows.map(({ key }) => key) }
    : { sessionKey: rows[0]!.key };

function iconOf(wait: Wait): vscode.ThemeIcon {
  const [icon, color] = LOOKS[wait.reason];
  return new vscode.ThemeIcon(icon, wait.continues ? undefined : new vscode.ThemeColor(color));
}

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
  private readonly status: StatusItem;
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
    this.status = new StatusItem(parts.store);
    parts.store.accountsChanged.event(() => this.refresh());
    parts.store.changed.event((changes) => {
      for (const { before, after } of changes) {
        if (after?.wait) this.waiting.add(after.key);
        else if (before) this.waiting.delete(before.key);
      }
      if (changes.some(({ before, after }) => before?.wait ?? after?.wait)) this.refresh();
    });
    parts.store.coverageChanged.event(() => this.refresh());
  }

  get entries(): Waiting[][] {
    return needingYou([...this.waiting].flatMap((key) => this.parts.store.get(key) ?? []));
  }

  get tasks(): WaitingTask[] {
    return this.parts.store.projectTasks
      .flatMap(({ waiting }) => waiting)
      .toSorted((a, b) => a.updatedAt - b.updatedAt);
  }

  getChildren(node?: Node): Node[] {
    if (node) return 'group' in node ? node.sessionKeys.map((sessionKey) => ({ sessionKey })) : [];
    const { entries } = this;
    const sessions = (blocking: boolean): Node[] =>
      entries.filter(([row]) => isBlocking(row!.wait) === blocking).map(nodeOf);
    return [...sessions(true), ...this.tasks, ...sessions(false)];
  }

  getTreeItem(node: Node): vscode.TreeItem {
    if ('project' in node) return taskItem(node);
    if ('group' in node) return this.groupItem(node);
    const { sessionKey } = node;
    const row = this.parts.store.get(sessionKey);
    if (!row?.wait) return { label: row?.title ?? '' };
    const { since, text } = row.wait;
    const [label, waited] = [waitLabel(row.wait), age(since, Date.now())];
    return {
      id: row.key,
      label: row.title,
      description: [label, waited, row.host, baseName(row.project), text].filter(Boolean).join(' · '),
      iconPath: iconOf(row.wait),
      contextValue: traitsOf(row, this.parts.store),
      command: { command: 'muster.attend', title: 'Go There', arguments: [{ sessionKey }] },
      accessibilityInformation: { label: `${row.title}, ${label}, ${waited}, ${text}` },
    };
  }

  async resolveTreeItem(item: vscode.TreeItem, { sessionKey = '' }: Node): Promise<vscode.TreeItem> {
    const row = this.parts.store.get(sessionKey);
    if (!row?.wait) return item;
    return {
      ...item,
      tooltip: `${waitLabel(row.wait)}: ${row.wait.text}\n\n${await sessionTooltip(this.parts, { ...row, preview: null })}`,
    };
  }

  dispose(): void {
    clearInterval(this.ages);
    this.view.dispose();
    this.status.dispose();
  }

  private groupItem({ group, sessionKeys }: Group): vscode.TreeItem {
    const { store } = this.parts;
    const rows = sessionKeys.flatMap((key) => store.get(key) ?? []).filter((row): row is Waiting => !!row.wait);
    const [first] = rows.toSorted((a, b) => (a.wait.resetsAt ?? Infinity) - (b.wait.resetsAt ?? Infinity) || 0);
    if (!first) return { label: '' };
    const { wait } = first;
    const who = [count(rows.length, 'session'), wait.reason === 'limit' && store.agent(first.agent).label]
      .filter(Boolean)
      .join(' · ');
    const offered = (['continueAtReset', 'stayAtReset', 'markSeen'] as const).filter((name) =>
      rows.some(OFFERED[name]),
    );
    return {
      id: group,
      label: waitLabel(wait),
      description: who,
      tooltip: `${waitLabel(wait)}: ${who}\n${wait.text}`,
      iconPath: iconOf(wait),
      collapsibleState: vscode.TreeItemCollapsibleState.Collapsed,
      contextValue: asTraits(offered),
      accessibilityInformation: { label: `${waitLabel(wait)}, ${who}` },
    };
  }

  private refresh(): void {
    const { entries, tasks } = this;
    const [rows, stopped] = [entries.flat(), entries.filter(([row]) => isBlocking(row!.wait))];
    const blocking = stopped.length + tasks.length;
    const allSessions = !tasks.length && stopped.length === stopped.flat().length;
    const words = `${allSessions ? count(blocking, 'session needs', 'sessions need') : count(blocking, 'thing needs', 'things need')} you`;
    this.status.update(blocking, words);
    const shown = JSON.stringify([
      tasks.map(taskItem),
      rows.map((row) => [
        row.key,
        row.title,
        row.wait,
        row.request?.id,
        waitLabel(row.wait),
        takesPrompts(row),
        age(row.wait.since, Date.now()),
      ]),
    ]);
    if (shown === this.shown) return;
    this.shown = shown;
    this.view.badge = blocking ? { value: blocking, tooltip: words } : undefined;
    const finished = rows.filter(({ wait }) => wait.reason === 'finished').length;
    this.view.description = finished ? `${blocking} waiting, ${finished} finished` : undefined;
    setContext('anyCutOff', rows.some(wasCutOff));
    setContext('needsYou', entries.length + tasks.length > 0);
    this.changed.fire(undefined);
  }
}
