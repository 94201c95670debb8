// A restored tab shows its URI's file name until it is clicked, and only a rename changes that without opening it.
import { coalesced } from '../../protocol/async.ts';
import { log } from '../log.ts';
import type { Parts } from '../parts.ts';
import { CONVERSATION_VIEW, keyOfUri, SESSION_SCHEME, sessionUri, uriOfTab } from './uris.ts';
import * as vscode from '../vscode.ts';

/** A file system with no files, which lets VS Code move a tab from one URI to another. */
class Names implements vscode.FileSystemProvider {
  readonly onDidChangeFile = new vscode.EventEmitter<vscode.FileChangeEvent[]>().event;

  private moved = false;

  constructor(
    private readonly from: vscode.Uri,
    private readonly to: vscode.Uri,
  ) {}

  stat(uri: vscode.Uri): vscode.FileStat {
    if (!this.moved && uri.toString() === this.to.toString()) throw vscode.FileSystemError.FileNotFound(uri);
    const isTab = uri.path === this.from.path || uri.path === this.to.path;
    return { type: isTab ? vscode.FileType.File : vscode.FileType.Directory, ctime: 0, mtime: 0, size: 0 };
  }

  rename(): void {
    this.moved = true;
  }

  watch = (): vscode.Disposable => new vscode.Disposable(() => {});
  readDirectory = (): [] => [];
  readFile = (): Uint8Array => new Uint8Array();
  createDirectory = refuse;
  writeFile = refuse;
  delete = refuse;
}

function refuse(uri: vscode.Uri): never {
  throw vscode.FileSystemError.NoPermissions(uri);
}

/** The file system is there only for the moment, since with one every conversation would get a bar of breadcrumbs. */
async function rename(from: vscode.Uri, to: vscode.Uri): Promise<void> {
  const names = vscode.workspace.registerFileSystemProvider(SESSION_SCHEME, new Names(from, to), {
    isCaseSensitive: true,
  });
  try {
    await vscode.workspace.fs.rename(from, to);
  } finally {
    names.dispose();
  }
}

/**
 * VS Code keeps the bar over a conversation until another editor has been in front of it. The active group comes last.
 */
async function dropBreadcrumbs({ documents }: Parts): Promise<void> {
  const { tabGroups } = vscode.window;
  const groups = tabGroups.all.toSorted((a, b) => Number(a.isActive) - Number(b.isActive));
  for (const { uri, viewColumn } of groups.map((group) => ({
    ...group,
    uri: group.activeTab && uriOfTab(group.activeTab),
  }))) {
    if (uri?.scheme !== SESSION_SCHEME) continue;
    const [blank, options] = [documents.uriOf('Muster', ''), { viewColumn, preserveFocus: true, preview: false }];
    await vscode.window.showTextDocument(blank, options);
    await vscode.commands.executeCommand('vscode.openWith', uri, CONVERSATION_VIEW, options);
    const isBlank = ({ input }: vscode.Tab): boolean =>
      input instanceof vscode.TabInputText && input.uri.query === blank.query;
    await tabGroups.close(tabGroups.all.flatMap(({ tabs }) => tabs).filter(isBlank), true);
  }
}

/** Gives the tabs that were restored in the background their sessions' titles, as those sessions arrive. */
export function retitleRestoredTabs(parts: Parts): vscode.Disposable {
  const { store, tabs } = parts;
  const restored = (): { key: string; from: vscode.Uri }[] =>
    vscode.window.tabGroups.all
      .flatMap((group) => group.tabs)
      .flatMap((tab) => {
        const from = uriOfTab(tab);
        const key = from && keyOfUri(from);
        return key && !tabs.isLoaded(key) && !tab.isActive ? [{ key, from }] : [];
      });
  const retitle = coalesced(async () => {
    let renamed = false;
    for (const { key, from } of restored()) {
      const row = store.get(key);
      if (!row || tabs.editorTabs(key).some(({ isActive }) => isActive)) continue;
      const to = sessionUri(row);
      if (to.path === from.path) continue;
      await rename(from, to);
      renamed = true;
    }
    if (renamed) await dropBreadcrumbs(parts);
  });
  return store.changed.event((changes) => {
    if (changes.every(({ before }) => before)) return;
    const open = new Set(restored().map(({ key }) => key));
    if (changes.some(({ before, after }) => !before && open.has(after?.key ?? ''))) retitle().catch(log.error);
  });
}
