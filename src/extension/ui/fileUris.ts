import { isInside, realPathSync } from '../system/paths.ts';
import * as vscode from './vscode.ts';

export const realFile = ({ fsPath }: vscode.Uri): string => realPathSync(fsPath);

/** A real path as this window spells it, which may be through a symlink to one of its folders. */
export function uriInWindow(file: string): vscode.Uri {
  const folder = vscode.workspace.workspaceFolders?.find(({ uri }) => isInside(realFile(uri), file));
  return vscode.Uri.file(folder ? folder.uri.fsPath + file.slice(realFile(folder.uri).length) : file);
}
