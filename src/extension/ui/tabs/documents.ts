import { stripVTControlCharacters } from 'node:util';
import { nanoid } from 'nanoid';
import type { FileEdit } from '../../protocol/message.ts';
import type { SessionRow } from '../../protocol/session.ts';
import { baseName } from '../../protocol/text.ts';
import { sidesOf } from '../review/hunks.ts';
import { besideConversation, resolvePath } from './files.ts';
import * as vscode from '../vscode.ts';

const SCHEME = 'muster-text';

export async function currentText(session: SessionRow, file: string): Promise<string | undefined> {
  try {
    return (await vscode.workspace.openTextDocument(resolvePath(session, file))).getText();
  } catch {
    return undefined;
  }
}

/** Read-only documents made from a conversation: the sides of an edit, or a long output. */
export class Documents implements vscode.TextDocumentContentProvider {
  private readonly texts = new Map<string, string>();

  register(): vscode.Disposable {
    return vscode.Disposable.from(
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
      vscode.workspace.onDidCloseTextDocument(({ uri }) => uri.scheme === SCHEME && this.texts.delete(uri.query)),
    );
  }

  provideTextDocumentContent(uri: vscode.Uri): string {
    return this.texts.get(uri.query) ?? 'Open this again from its conversation.';
  }

  /** The name gives the document its language. */
  uriOf(name: string, text: string): vscode.Uri {
    const query = nanoid();
    this.texts.set(query, text);
    return vscode.Uri.from({ scheme: SCHEME, path: vscode.Uri.file(name).path.replace(/^\/+/, '/'), query });
  }

  async showText(name: string, text: string): Promise<void> {
    await vscode.window.showTextDocument(this.uriOf(name, stripVTControlCharacters(text)), {
      viewColumn: besideConversation(),
    });
  }

  async showEdit(session: SessionRow, edit: FileEdit, applied: boolean): Promise<void> {
    const { before, after, whole } = sidesOf(
      edit,
      await currentText(session, (applied && edit.movedTo) || edit.path),
      applied,
    );
    const title = `${baseName(edit.path)} (${applied ? 'edit' : 'proposed edit'}${whole ? '' : ', changed parts only'})`;
    await vscode.commands.executeCommand(
      'vscode.diff',
      this.uriOf(edit.path, before),
      this.uriOf(edit.path, after),
      title,
      { viewColumn: besideConversation() },
    );
  }
}
