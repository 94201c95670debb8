import { isBlocking } from '../../protocol/session.ts';
import { waitLabel } from '../../protocol/status.ts';
import type { WaitingTask } from '../../protocol/tasks.ts';
import { age, baseName, count } from '../../protocol/text.ts';
import { throttled } from '../../system/throttled.ts';
import { OFFERED, takesPrompts, wasCutOff } from '../commands/availability.ts';
import type { Parts } from '../parts.ts';
import type { Drops } from '../tabs/drop.ts';
import { Redraws } from '../tree/redraws.ts';
import { asTraits, sessionTooltip, stateAndTitle, stateIcon, traitsOf } from '../tree/sessionItem.ts';
import type { SessionNode } from '../tree/sessionTree.ts';
import * as vscode from '../vscode.ts';
import { setContext } from '../workbench.ts';
import { StatusItem } from './statusItem.ts';
import type { Waiting } from './waits.ts';

const AGES_MS = 30_000;
/** Any other change is drawn at most this often, so that a request seldom has to wait behind one. */
const OTHERS_MS = 1000;
/** With more finished turns than this, all but the latest few are folded, and the fold lists only so many. */
const FEW_FINISHED = 5;
const MOST_FOLDED = 100;

/** Sessions that wait for one cause. */
type Group = { group: string; sessionKeys: string[]; sessionKey?: undefined };
/** The finished turns that have no row of their own. */
type Fold = { folded: number; sessionKey?: undefined };
type Node = SessionNode | WaitingTask | Group | Fold;

const nodeOf = (rows: Waiting[]): Node =>
  rows.length > 1
    ? { group: `${rows[0]!.wait.group} ${isBlocking(rows[0]!.wait)}`, sessionKeys: rows.map(({ key }) => key) }
    : { sessionKey: rows[0]!.key };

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
  private readonly redraws = new Redraws<Node>();
  readonly onDidChangeTreeData = this.redraws.event;
  private readonly redrawLater = throttled(OTHERS_MS, () => this.shown !== this.drawn && this.redraws.all());
  private readonly view: vscode.TreeView<Node>;
  private readonly status: StatusItem;
  private readonly ages = setInterval(() => this.refresh(), AGES_MS);
  /** What the rows should show, and what they showed when VS Code last took them. */
  private shown = '';
  private drawn = '';
  private blocked = '';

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
    parts.waits.changed.event(() => this.refresh());
  }

  getChildren(node?: Node): Node[] {
    const { blocking, tasks, finished, later } = this.parts.waits;
    const shown = finished.length > FEW_FINISHED ? FEW_FINISHED - 2 : FEW_FINISHED;
    const rowsOf = (from: number, to: number): Node[] =>
      finished.slice(from, to).map(({ key }) => ({ sessionKey: key }));
    if (node && 'folded' in node) return rowsOf(shown, shown + MOST_FOLDED);
    if (node) return 'group' in node ? node.sessionKeys.map((sessionKey) => ({ sessionKey })) : [];
    this.drawn = this.shown;
    const fold = finished.length > shown ? [{ folded: finished.length - shown }] : [];
    return [...blocking.map(nodeOf), ...tasks, ...rowsOf(0, shown), ...fold, ...later.map(nodeOf)];
  }

  getTreeItem(node: Node): vscode.TreeItem {
    if ('folded' in node)
      return {
        id: 'finished',
        label: `${node.folded.toLocaleString('en')} more finished`,
        description: node.folded > MOST_FOLDED && 'the inbox has them all',
        collapsibleState: vscode.TreeItemCollapsibleState.Collapsed,
      };
    if ('project' in node) return taskItem(node);
    if ('group' in node) return this.groupItem(node);
    const { sessionKey } = node;
    const row = this.parts.store.get(sessionKey);
    if (!row?.wait) return { label: row?.title ?? '' };
    const { since, text } = row.wait;
    const [label, waited] = [waitLabel(row.wait), age(since, Date.now())];
    return {
      id: row.key,
      label: stateAndTitle(row),
      description: [row.wait.resetsAt && label, waited, row.host, baseName(row.project), text]
        .filter(Boolean)
        .join(' · '),
      iconPath: stateIcon(row),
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
      iconPath: stateIcon(first),
      collapsibleState: vscode.TreeItemCollapsibleState.Collapsed,
      contextValue: asTraits(offered),
      accessibilityInformation: { label: `${waitLabel(wait)}, ${who}` },
    };
  }

  private refresh(): void {
    const { blocking: stopped, later, finished, tasks } = this.parts.waits;
    const blocking = stopped.length + tasks.length;
    const allSessions = !tasks.length && stopped.length === stopped.flat().length;
    const words = `${allSessions ? count(blocking, 'session needs', 'sessions need') : count(blocking, 'thing needs', 'things need')} you`;
    this.status.update(blocking, words);
    const rows = [...stopped.flat(), ...later.flat(), ...finished.slice(0, FEW_FINISHED + MOST_FOLDED)];
    const shown = JSON.stringify([
      tasks.map(taskItem),
      finished.length,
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
    this.view.description = finished.length
      ? `${blocking} waiting, ${finished.length.toLocaleString('en')} finished`
      : undefined;
    setContext('anyCutOff', rows.some(wasCutOff));
    setContext('needsYou', rows.length + tasks.length > 0);
    const blocked = String(stopped.flat().map(({ key, request }) => [key, request?.id]));
    if (blocked === this.blocked) this.redrawLater();
    else this.redraws.all();
    this.blocked = blocked;
  }
}
