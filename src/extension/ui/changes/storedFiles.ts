// Files as a snapshot has them. They are served as bytes, so that the editor decodes them as it does the real file.
import type { HubClient } from '../hubClient.ts';
import * as vscode from '../vscode.ts';

const SCHEME = 'muster-snapshot';

/** The path gives the document its name and its language. The id is no query, which an image's preview would drop. */
export const storedUri = (file: vscode.Uri, id: string): vscode.Uri =>
  vscode.Uri.from({ scheme: SCHEME, path: file.path, authority: id });

export function serveStoredFiles(hub: HubClient): vscode.Disposable {
  const refuse = (): never => {
    throw vscode.FileSystemError.NoPermissions();
  };
  return vscode.workspace.registerFileSystemProvider(
    SCHEME,
    {
      onDidChangeFile: new vscode.EventEmitter<vscode.FileChangeEvent[]>().event,
      watch: () => ({ dispose() {} }),
      stat: () => ({ type: vscode.FileType.File, ctime: 0, mtime: 0, size: 0 }),
      readFile: async ({ authority }) => Buffer.from(await hub.call.storedContent(authority), 'base64'),
      readDirectory: () => [],
      createDirectory: refuse,
      writeFile: refuse,
      delete: refuse,
      rename: refuse,
    },
    { isReadonly: true, isCaseSensitive: true },
  );
}
