// The Changes view: the files of one scope of one session, which can be ticked as viewed.
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { coalesced } from '../../protocol/async.ts';
import {
  type ChangeList,
  type ChangeScope,
  linesLabel,
  remarkOn,
  totalsLabel,
  totalsOf,
} from '../../protocol/changes.ts';
import type { SessionRow } from '../../protocol/session.ts';
import { baseName, messageOf, oneLine } from '../../protocol/text.ts';
import { isInside } from '../../system/paths.ts';
import { throttled } from '../../system/throttled.ts';
import { log } from '../log.ts';
import { showError } from '../notify.ts';
import type { Parts } from '../parts.ts';
import { setContext } from '../workbench.ts';
import { fileUri } from './diffs.ts';
import { type FileRow, FileRows, idOf } from './fileRows.ts';
import * as vscode from '../vscode.ts';

const SETTLE_MS = 300;
/** A build's output can change all the time. */
const UNLISTED_MS = 3000;
const KEPT = 'muster.changes';

export interface Shown {
  sessionKey: string;
  scope: ChangeScope;
}

export class ChangesView implements vscode.TreeDataProvider<FileRow>, vscode.Disposable {
  shown?: Shown;
  private list?: ChangeList;
  private rows = new FileRows();
  private readonly changed = new vscode.EventEmitter<FileRow[] | undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view = vscode.window.createTreeView('muster.changes', { treeDataProvider: this });
  private readonly listeners: vscode.Disposable[];
  private timer?: NodeJS.Timeout;
  /** The listed files, by their URIs, their checkout, and what reports changes to those in this window's folders. */
  private files = new Set<string>();
  private folder?: string;
  private watcher?: vscode.FileSystemWatcher;

  constructor(private readonly parts: Parts) {
    const stateOf = (row?: SessionRow): string => JSON.stringify([row?.changes, row?.activity.value]);
    this.listeners = [
      this.view,
      vscode.workspace.onDidSaveTextDocument(() => this.refreshSoon()),
      this.view.onDidChangeCheckboxState(({ items }) => void this.tick(items).catch(showError)),
      this.view.onDidChangeVisibility(() => this.refreshSoon()),
      vscode.window.onDidChangeWindowState(({ focused }) => focused && this.refreshSoon()),
      // A worktree lies outside this window's folders, so only the hub hears of its files.
      parts.store.worktreesChanged.event((paths) => paths.includes(this.list?.root ?? '') && this.refreshSoon()),
      parts.store.changed.event((changes) => {
        const change = changes.find(({ before, after }) => (before ?? after)?.key === this.shown?.sessionKey);
        if (change && !change.after) this.close();
        else if (change && stateOf(change.before) !== stateOf(change.after)) this.refreshSoon();
      }),
    ];
    this.remember(parts.context.workspaceState.get<Shown>(KEPT));
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.watcher?.dispose();
    for (const each of this.listeners) each.dispose();
  }

  show(shown: Shown, list: ChangeList): void {
    if (!isDeepStrictEqual(shown, this.shown)) this.remember(shown);
    this.draw(list);
  }

  close(): void {
    this.remember(undefined);
    this.watcher?.dispose();
    [this.list, this.watcher] = [undefined, undefined];
  }

  refreshSoon(): void {
    clearTimeout(this.timer);
    if (this.shown && this.view.visible) this.timer = setTimeout(() => this.refresh().catch(log.error), SETTLE_MS);
  }

  getChildren(): FileRow[] {
    return this.rows.all;
  }

  getTreeItem({ file }: FileRow): vscode.TreeItem {
    const { Checked, Unchecked } = vscode.TreeItemCheckboxState;
    const session = this.parts.store.get(this.shown?.sessionKey ?? '');
    const [folder, remark] = [path.posix.dirname(file.path), remarkOn(file)];
    const status = file.from ? `renamed from ${file.from}` : file.status !== 'modified' && file.status;
    const source = file.edits && this.list?.files.some(({ edits }) => !edits) && 'from the transcript';
    return {
      id: idOf(file),
      label: baseName(file.path),
      resourceUri: session && this.list && fileUri(session, this.list, file.path).with({ scheme: 'muster-change' }),
      description: [folder !== '.' && folder, linesLabel(file), status, remark, source].filter(Boolean).join(' · '),
      tooltip: [file.path, status, remark].filter(Boolean).join('\n'),
      checkboxState: { state: file.viewed ? Checked : Unchecked, tooltip: 'Viewed' },
      command: {
        command: 'muster.showChanges',
        title: 'Open',
        arguments: [{ ...this.shown, path: file.path, edited: !!file.edits }],
      },
    };
  }

  private readonly refresh = coalesced(async () => {
    const { shown } = this;
    if (!shown) return;
    try {
      const list = await this.parts.hub.call.act(shown.sessionKey, 'changes', { scope: shown.scope });
      if (shown === this.shown) this.draw(list);
    } catch (error) {
      if (shown === this.shown) this.draw({ source: 'git', root: '', title: '', files: [], notes: [messageOf(error)] });
    }
  });

  private remember(shown: Shown | undefined): void {
    if (shown !== this.shown) void this.parts.context.workspaceState.update(KEPT, shown);
    [this.shown, this.rows] = [shown, new FileRows()];
    setContext('showsChanges', !!shown);
  }

  private draw(list: ChangeList): void {
    const own = list.files.filter(({ by }) => !by);
    const session = this.parts.store.get(this.shown?.sessionKey ?? '');
    const files = new Set(session ? list.files.map((file) => String(fileUri(session, list, file.path))) : []);
    const [changed, hasSameUris] = [this.rows.update(list.files), isDeepStrictEqual(files, this.files)];
    [this.list, this.files] = [list, files];
    this.folder = session && fileUri(session, list, '').fsPath;
    this.watcher ??= this.watch();
    this.view.description = oneLine(session?.title ?? '', 60);
    const heading = list.title && `${list.title}: ${own.length ? totalsLabel(totalsOf(own)) : 'no changes'}.`;
    const message = [heading, ...list.notes].filter(Boolean).join(' ');
    // Setting it counts as a change of the tree, even to the same text.
    if (message !== this.view.message) this.view.message = message;
    this.changed.fire(hasSameUris ? changed : undefined);
  }

  private watch(): vscode.FileSystemWatcher {
    const watcher = vscode.workspace.createFileSystemWatcher('**');
    const lookForMore = throttled(UNLISTED_MS, () => this.refreshSoon());
    const onChange = (uri: vscode.Uri): void => {
      if (this.files.has(String(uri))) this.refreshSoon();
      else if (this.shown?.scope === 'branch' && this.folder && isInside(this.folder, uri.fsPath)) lookForMore();
    };
    for (const listen of [watcher.onDidChange, watcher.onDidCreate, watcher.onDidDelete]) listen(onChange);
    return watcher;
  }

  private async tick(items: readonly [FileRow, vscode.TreeItemCheckboxState][]): Promise<void> {
    const { shown } = this;
    if (!shown) return;
    await this.rows.tick(
      items.map(([row, state]) => [row, state === vscode.TreeItemCheckboxState.Checked]),
      async (files) => {
        await this.parts.hub.call.act(shown.sessionKey, 'markViewed', { files });
        await this.refresh();
      },
    );
  }
}
