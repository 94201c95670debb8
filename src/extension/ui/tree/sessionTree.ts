import os from 'node:os';
import path from 'node:path';
import { isBlocking, type SessionRow } from '../../protocol/session.ts';
import { count } from '../../protocol/text.ts';
import { nameOf, worktreeWords } from '../../protocol/worktrees.ts';
import { realPath } from '../../system/paths.ts';
import type { Parts } from '../parts.ts';
import type { RowChange } from '../sessionStore.ts';
import type { Drops } from '../tabs/drop.ts';
import * as vscode from '../vscode.ts';
import { workspaceFolders } from '../windowContext.ts';
import { setContext } from '../workbench.ts';
import { DrawnRows, type Shown } from './drawnRows.ts';
import { type Group, Grouping, isLive, matcher } from './grouping.ts';
import { Redraws } from './redraws.ts';
import { asTraits, sessionItem, sessionTooltip, tilde } from './sessionItem.ts';
import { worktreeLines, worktreeTraits } from './worktreeItem.ts';

const REBUILD_MS = 100;
const AGES_MS = 60_000;
const GROUP_ICONS = { project: undefined, worktree: 'git-branch', host: 'remote', fold: undefined };

/** A session's row, or with `linkedFrom`, its mention under a session that links to it or came from it. */
export interface SessionNode {
  sessionKey: string;
  linkedFrom?: string;
}
type Node = Group | SessionNode;

/** All of a row that decides its place in the tree. */
const placeOf = (row: SessionRow | undefined): string =>
  row && !row.blank
    ? JSON.stringify([
        row.project,
        row.worktree,
        row.title,
        row.archived,
        row.pinned,
        row.scripted,
        row.parent,
        row.id,
        row.links,
        row.predecessors,
        isLive(row),
        row.archived && isBlocking(row.wait),
      ])
    : '';

function repeated(texts: string[]): Set<string> {
  const seen = new Set<string>();
  return new Set(texts.filter((text) => seen.has(text) || !seen.add(text)));
}

/** The Sessions view. */
export class SessionTree implements vscode.TreeDataProvider<Node>, vscode.Disposable {
  private readonly redraws = new Redraws<Node>();
  readonly onDidChangeTreeData = this.redraws.event;
  private readonly view: vscode.TreeView<Node>;
  private readonly grouping = new Grouping();
  private readonly nodes = new Map<string, SessionNode>();
  private readonly mentions = new Map<string, SessionNode[]>();
  private model?: {
    roots: Group[];
    subagents: Map<string | undefined, SessionRow[]>;
    /** The titles that more than one session has. */
    namesakes: Set<string>;
  };
  private readonly worktreeNodes = new Map<string, Group>();
  private worktreeNames = new Map<string, string>();
  private folders: string[] = [];
  private hostProblems = new Map<string, string>();
  private rebuilding?: NodeJS.Timeout;
  private readonly ages = setInterval(
    () => this.drawn.check([...this.nodes.values(), ...this.mentions.values()].flat()),
    AGES_MS,
  );
  private readonly drawn = new DrawnRows<SessionNode>(
    ({ sessionKey }) => this.shownBy(sessionKey),
    (nodes) => this.redraws.only(nodes),
  );
  filter = '';
  showArchived = false;

  constructor(
    private readonly parts: Parts,
    drops: Drops,
  ) {
    const { store, hub, context } = parts;
    const dragAndDropController = drops.controller<Node>();
    this.view = vscode.window.createTreeView<Node>('muster.sessions', {
      treeDataProvider: this,
      canSelectMany: true,
      dragAndDropController,
    });
    store.changed.event((changes) => this.update(changes));
    store.worktreesChanged.event((paths) => this.updateWorktrees(paths));
    store.coverageChanged.event(() => this.describe());
    hub.offline.event(() => this.describe());
    context.subscriptions.push(
      this.view.onDidChangeVisibility(({ visible }) => this.refresh(!visible)),
      vscode.workspace.onDidChangeWorkspaceFolders(() => void this.readFolders()),
    );
    void this.readFolders();
  }

  /** `reorder` lets rows move to where their latest activity puts them. */
  refresh(reorder = false): void {
    if (reorder) this.grouping.reorder();
    this.model = undefined;
    this.mentions.clear();
    this.worktreeNodes.clear();
    this.drawn.clear();
    this.redraws.all();
    setContext('filtered', !!this.filter);
    setContext('showArchived', this.showArchived);
    this.describe();
  }

  getChildren(node?: Node): Node[] {
    const { roots, subagents } = this.current();
    const unlisted = (): string[] =>
      [...this.hostProblems.keys()].filter(
        (host) => !roots.some((root) => root.type === 'host' && root.label === host),
      );
    if (!node)
      return [
        ...roots,
        ...unlisted().map((host): Group => ({
          type: 'host',
          id: `failing ${host}`,
          label: host,
          expanded: false,
          size: 0,
          children: [],
        })),
      ];
    if ('children' in node) return node.children.map((child) => ('children' in child ? child : this.nodeOf(child.key)));
    const row = this.parts.store.get(node.sessionKey);
    if (!row || node.linkedFrom) return [];
    const mentions = [...new Set([...(row.predecessors ?? []), ...(row.links ?? [])])].map((sessionKey) => ({
      sessionKey,
      linkedFrom: row.key,
    }));
    for (const mention of mentions)
      this.mentions.set(mention.sessionKey, [
        ...(this.mentions.get(mention.sessionKey) ?? []).filter(({ linkedFrom }) => linkedFrom !== row.key),
        mention,
      ]);
    return [...(subagents.get(row.id ?? '') ?? []).map(({ key }) => this.nodeOf(key)), ...mentions];
  }

  getTreeItem(node: Node): vscode.TreeItem {
    const { Collapsed, Expanded, None } = vscode.TreeItemCollapsibleState;
    if ('children' in node) {
      const icon = GROUP_ICONS[node.type];
      const worktree = node.type === 'worktree' ? this.parts.store.worktrees.get(node.path!) : undefined;
      if (worktree) this.worktreeNodes.set(worktree.path, node);
      const description =
        node.type === 'project' && node.path
          ? tilde(path.dirname(node.path))
          : node.type === 'fold'
            ? node.size.toLocaleString('en')
            : worktree && worktreeWords(worktree).join(' · ');
      const contextValue = asTraits([
        node.path && !node.host && !worktree?.missing && 'folder',
        node.type === 'project' && !node.host && 'project',
        ...worktreeTraits(worktree),
      ]);
      // A filter has ids of its own, so that its results are open whatever was collapsed before.
      const id = `${this.filter} ${node.id}`;
      const problem = node.type === 'host' && this.hostProblems.get(node.label);
      if (problem)
        return {
          id,
          label: node.label,
          description: problem,
          tooltip: problem,
          iconPath: new vscode.ThemeIcon('warning'),
          collapsibleState: node.size ? Expanded : None,
        };
      return {
        id,
        label: node.label,
        description,
        tooltip: [node.path, ...(worktree ? worktreeLines(worktree) : [])].join('\n') || undefined,
        contextValue,
        iconPath: icon && new vscode.ThemeIcon(icon),
        collapsibleState: !node.children.length ? None : node.expanded ? Expanded : Collapsed,
      };
    }
    const { store } = this.parts;
    const { subagents } = this.current();
    const row = store.get(node.sessionKey);
    if (!row) return { label: '' };
    this.drawn.add(node);
    const item = this.itemOf(row);
    if (!node.linkedFrom)
      return {
        ...item,
        id: row.key,
        collapsibleState: row.predecessors || row.links?.length || subagents.has(row.id ?? '') ? Collapsed : None,
      };
    const precedes = store.get(node.linkedFrom)?.predecessors?.includes(row.key);
    const description = `${precedes ? 'earlier' : 'linked'} · ${item.description}`;
    return {
      ...item,
      id: `${node.linkedFrom}>${row.key}`,
      description,
      iconPath: new vscode.ThemeIcon(precedes ? 'history' : 'link'),
    };
  }

  /** Made when the pointer rests, so that its ages are of that moment. */
  async resolveTreeItem(item: vscode.TreeItem, node: Node): Promise<vscode.TreeItem> {
    const { store } = this.parts;
    const row = 'sessionKey' in node ? store.get(node.sessionKey) : undefined;
    if (!row) return item;
    this.drawn.noteTooltip(node as SessionNode);
    const sources = store
      .all()
      .filter(({ links }) => links?.includes(row.key))
      .map(({ title }) => `Linked from: ${title}`);
    return { ...item, tooltip: [await sessionTooltip(this.parts, row), ...sources.slice(0, 5)].join('\n') };
  }

  dispose(): void {
    clearInterval(this.ages);
    clearTimeout(this.rebuilding);
    this.view.dispose();
  }

  private nodeOf(sessionKey: string): SessionNode {
    if (!this.nodes.has(sessionKey)) this.nodes.set(sessionKey, { sessionKey });
    return this.nodes.get(sessionKey)!;
  }

  private current(): NonNullable<SessionTree['model']> {
    if (this.model) return this.model;
    const rows = this.parts.store.all();
    const { folders, filter, showArchived } = this;
    const worktrees = [...this.parts.store.worktrees.values()];
    this.worktreeNames = new Map(worktrees.map((each) => [each.path, nameOf(each)]));
    return (this.model = {
      roots: this.grouping.arrange(rows, { folders, filter, showArchived, now: Date.now(), worktrees }),
      subagents: Map.groupBy(
        filter ? [] : rows.filter(({ parent }) => parent).toSorted((a, b) => a.createdAt - b.createdAt),
        ({ parent }) => parent,
      ),
      namesakes: repeated(rows.filter(({ archived }) => showArchived || !archived).map(({ title }) => title)),
    });
  }

  private update(changes: RowChange[]): void {
    const matches = matcher(this.filter);
    const placed = (row?: SessionRow): string => (row && !matches(row) ? '' : placeOf(row));
    if (changes.some(({ before, after }) => placed(before) !== placed(after))) return this.rebuildSoon();
    const keys = changes.flatMap(({ after }) => after?.key ?? []);
    this.drawn.check(keys.flatMap((key) => [this.nodes.get(key) ?? [], this.mentions.get(key) ?? []].flat()));
  }

  /** The hub also sends the rows of a worktree's sessions again, which redraws those. */
  private updateWorktrees(paths: string[]): void {
    const { store } = this.parts;
    const nameNow = (folder: string): string | undefined =>
      store.worktrees.get(folder) && nameOf(store.worktrees.get(folder)!);
    if (paths.some((folder) => nameNow(folder) !== this.worktreeNames.get(folder))) return this.rebuildSoon();
    this.redraws.only(paths.flatMap((folder) => this.worktreeNodes.get(folder) ?? []));
  }

  private rebuildSoon(): void {
    this.rebuilding ??= setTimeout(
      () => {
        this.rebuilding = undefined;
        this.refresh(!this.view.visible);
      },
      this.model?.roots.length ? REBUILD_MS : 0,
    );
  }

  private itemOf(row: SessionRow): vscode.TreeItem {
    const hasNamesake = this.current().namesakes.has(row.title);
    return sessionItem(row, this.parts.store, hasNamesake, !this.grouping.grouped.has(row.key));
  }

  private shownBy(key: string): Shown {
    const row = this.parts.store.get(key);
    if (row?.activity.value !== 'active') return { rest: JSON.stringify(row ? this.itemOf(row) : null) };
    return { rest: JSON.stringify(this.itemOf({ ...row, preview: null })), words: row.preview };
  }

  private async readFolders(): Promise<void> {
    this.folders = await Promise.all(workspaceFolders().map(realPath));
    this.refresh();
  }

  /** Says what the list does not cover, if anything. */
  private describe(): void {
    const { store } = this.parts;
    const coverage = [...store.coverage.values()];
    const pending = coverage.reduce((sum, each) => sum + each.pending, 0);
    const failing = coverage.filter((each) => each.problems.length);
    const problems = failing
      .filter(({ host }) => !host)
      .map(
        ({ agent, sessions, problems: [first] }) =>
          `${store.agent(agent).label}: found ${count(sessions, 'session')}, and may have missed some. ${first}`,
      );
    const hostProblems = new Map(
      failing.flatMap(({ host, problems: [first = ''] }) => (host ? [[host, first] as const] : [])),
    );
    if (String([...hostProblems]) !== String([...this.hostProblems])) {
      this.hostProblems = hostProblems;
      this.redraws.all();
    }
    const filtered = this.filter && `${this.current().roots.length ? 'Matching' : 'Nothing matches'} "${this.filter}"`;
    const message = [this.parts.hub.whyOffline, filtered, ...problems].filter(Boolean).join('\n');
    // Setting it counts as a change of the tree, even to the same text.
    if (message !== this.view.message) this.view.message = message;
    this.view.description = pending
      ? `reading ${pending.toLocaleString('en')} more`
      : vscode.env.remoteName && `on ${os.hostname()}`;
    setContext('tracksTasks', store.projectTasks.length > 0);
    setContext('listed', store.isListed);
  }
}
