// Tells the hub what the person has saved or not saved, so that no turn gets the credit and no undo overwrites it.
import { hash } from 'node:crypto';
import fs from 'node:fs/promises';
import type { WindowMethods } from '../../protocol/hub.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { log } from '../log.ts';
import type { HubClient } from '../hubClient.ts';
import * as vscode from '../vscode.ts';

async function hashOf({ fsPath }: vscode.Uri): Promise<string | null> {
  try {
    return (await fs.stat(fsPath)).size > LIMITS.snapshotFileBytes ? null : hash('sha256', await fs.readFile(fsPath));
  } catch {
    return null;
  }
}

export function reportSaves(hub: HubClient): vscode.Disposable {
  const before = new WeakMap<vscode.TextDocument, Promise<string | null>>();
  async function report(document: vscode.TextDocument): Promise<void> {
    const was = before.get(document) ?? null;
    before.delete(document);
    await hub.call.fileSaved(document.uri.fsPath, await was, (await hashOf(document.uri)) ?? '');
  }
  /** For a change whose contents are not known. */
  const touched = (uris: readonly vscode.Uri[]): void => {
    for (const { scheme, fsPath } of uris) if (scheme === 'file') hub.call.fileSaved(fsPath, null, '').catch(log.error);
  };
  return vscode.Disposable.from(
    vscode.workspace.onDidSaveNotebookDocument(({ uri }) => touched([uri])),
    vscode.workspace.onDidCreateFiles(({ files }) => touched(files)),
    vscode.workspace.onDidDeleteFiles(({ files }) => touched(files)),
    vscode.workspace.onDidRenameFiles(({ files }) => touched(files.flatMap(({ oldUri, newUri }) => [oldUri, newUri]))),
    vscode.workspace.onWillSaveTextDocument(({ document, waitUntil }) => {
      if (document.uri.scheme !== 'file') return;
      before.set(document, hashOf(document.uri));
      waitUntil(before.get(document)!.then(() => []));
    }),
    vscode.workspace.onDidSaveTextDocument(
      (document) => document.uri.scheme === 'file' && report(document).catch(log.error),
    ),
  );
}

export const saveMethods: Pick<WindowMethods, 'unsavedFiles'> = {
  unsavedFiles: () =>
    [...vscode.workspace.textDocuments, ...vscode.workspace.notebookDocuments]
      .filter(({ isDirty, uri }) => isDirty && uri.scheme === 'file')
      .map(({ uri }) => uri.fsPath),
};
