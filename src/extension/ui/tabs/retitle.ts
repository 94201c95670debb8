// A restored tab shows its URI's file name until it is clicked, and only a rename changes that without opening it.
import * as vscode from 'vscode';
import { coalesced } from '../../protocol/async.ts';
import { log } from '../log.ts';
import type { Parts } from '../parts.ts';
import { keyOfUri, SESSION_SCHEME, sessionUri, uriOfTab } from './uris.ts';

/** A file system with no files, which lets VS Code move a tab from one URI to another. */
class Names implements vscode.FileSystemProvider {
  readonly onDidChangeFile = new vscode.EventEmitter<vscode.FileChangeEvent[]>().event;
  /** The URI that a tab is moving to, which must not exist yet. */
  target?: string;

  stat(uri: vscode.Uri): vscode.FileStat {
    if (uri.toString() === this.target) throw vscode.FileSystemError.FileNotFound(uri);
    const isTab = uri.path.split('/').length > 2;
    return { type: isTab ? vscode.FileType.File : vscode.FileType.Directory, ctime: 0, mtime: 0, size: 0 };
  }

  rename(): void {
    this.target = undefined;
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

/** Keeps the names of the tabs that have not loaded in step with their sessions' titles. */
export function retitleRestoredTabs({ store, tabs }: Parts): vscode.Disposable {
  const names = new Names();
  const retitle = coalesced(async () => {
    for (const tab of vscode.window.tabGroups.all.flatMap((group) => group.tabs)) {
      const from = uriOfTab(tab);
      const row = from && store.get(keyOfUri(from) ?? '');
      if (!row || tabs.isLoaded(row.key) || tabs.editorTabs(row.key).some(({ isActive }) => isActive)) continue;
      const to = sessionUri(row);
      if (to.path === from.path) continue;
      names.target = to.toString();
      await vscode.workspace.fs.rename(from, to);
    }
  });
  return vscode.Disposable.from(
    vscode.workspace.registerFileSystemProvider(SESSION_SCHEME, names, { isCaseSensitive: true }),
    store.changed.event((changes) => {
      if (changes.some(({ before, after }) => before?.title !== after?.title)) retitle().catch(log.error);
    }),
  );
}
