// The Changes view: the files of one scope of one session, which can be ticked as viewed.
import path from 'node:path';
import { coalesced } from '../../protocol/async.ts';
import {
  type ChangedFile,
  type ChangeList,
  type ChangeScope,
  linesLabel,
  remarkOn,
  totalsLabel,
  totalsOf,
} from '../../protocol/changes.ts';
import type { SessionRow } from '../../protocol/session.ts';
import { baseName, messageOf, oneLine } from '../../protocol/text.ts';
import { log } from '../log.ts';
import { showError } from '../notify.ts';
import type { Parts } from '../parts.ts';
import { setContext } from '../workbench.ts';
import { fileUri } from './diffs.ts';
import * as vscode from '../vscode.ts';

const SETTLE_MS = 300;
const KEPT = 'muster.changes';

export interface Shown {
  sessionKey: string;
  scope: ChangeScope;
}

export class ChangesView implements vscode.TreeDataProvider<ChangedFile>, vscode.Disposable {
  shown?: Shown;
  list?: ChangeList;
  private readonly changed = new vscode.EventEmitter<undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view = vscode.window.createTreeView('muster.changes', { treeDataProvider: this });
  private readonly listeners: vscode.Disposable[];
  private timer?: NodeJS.Timeout;
  /** The listed files, by their URIs, and what reports changes to those in this window's folders. */
  private files = new Set<string>();
  private watcher?: vscode.FileSystemWatcher;

  constructor(private readonly parts: Parts) {
    const stateOf = (row?: SessionRow): string => JSON.stringify([row?.changes, row?.activity.value]);
    this.listeners = [
      this.view,
      vscode.workspace.onDidSaveTextDocument(() => this.refreshSoon()),
      this.view.onDidChangeCheckboxState(({ items }) => void this.tick(items).catch(showError)),
      this.view.onDidChangeVisibility(() => this.refreshSoon()),
      vscode.window.onDidChangeWindowState(({ focused }) => focused && this.refreshSoon()),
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
    this.remember(shown);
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

  getChildren(): ChangedFile[] {
    return this.list?.files ?? [];
  }

  getTreeItem(file: ChangedFile): vscode.TreeItem {
    const { Checked, Unchecked } = vscode.TreeItemCheckboxState;
    const session = this.parts.store.get(this.shown?.sessionKey ?? '');
    const [folder, remark] = [path.posix.dirname(file.path), remarkOn(file)];
    const status = file.from ? `renamed from ${file.from}` : file.status !== 'modified' && file.status;
    const source = file.edits && this.list?.files.some(({ edits }) => !edits) && 'from the transcript';
    return {
      id: `${file.path} ${!!file.edits}`,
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
    this.shown = shown;
    setContext('showsChanges', !!shown);
  }

  private draw(list: ChangeList): void {
    const own = list.files.filter(({ by }) => !by);
    const session = this.parts.store.get(this.shown?.sessionKey ?? '');
    this.files = new Set(session ? list.files.map((file) => String(fileUri(session, list, file.path))) : []);
    this.watcher ??= this.watch();
    this.list = list;
    this.view.description = oneLine(session?.title ?? '', 60);
    const heading = list.title && `${list.title}: ${own.length ? totalsLabel(totalsOf(own)) : 'no changes'}.`;
    this.view.message = [heading, ...list.notes].filter(Boolean).join(' ');
    this.changed.fire(undefined);
  }

  private watch(): vscode.FileSystemWatcher {
    const watcher = vscode.workspace.createFileSystemWatcher('**');
    const onChange = (uri: vscode.Uri): void => void (this.files.has(String(uri)) && this.refreshSoon());
    for (const listen of [watcher.onDidChange, watcher.onDidCreate, watcher.onDidDelete]) listen(onChange);
    return watcher;
  }

  private async tick(items: readonly [ChangedFile, vscode.TreeItemCheckboxState][]): Promise<void> {
    for (const [file, state] of items) file.viewed = state === vscode.TreeItemCheckboxState.Checked;
    const files = items.map(([file]) => ({ path: file.path, version: file.version, viewed: !!file.viewed }));
    if (this.shown) await this.parts.hub.call.act(this.shown.sessionKey, 'markViewed', { files });
    // A list that was on its way during the click lacks the tick.
    this.refreshSoon();
  }
}
