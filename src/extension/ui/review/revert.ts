import fs from 'node:fs/promises';
import { serial } from '../../protocol/async.ts';
import type { FileEdit, Hunk } from '../../protocol/message.ts';
import type { SessionRow } from '../../protocol/session.ts';
import { baseName } from '../../protocol/text.ts';
import { showError, showInfo } from '../notify.ts';
import { currentText } from '../tabs/documents.ts';
import { besideConversation, isFile, resolvePath } from '../tabs/files.ts';
import { takeBack, wholeText } from './takeBack.ts';
import * as vscode from '../vscode.ts';

/** A file system's clock runs a tick behind the agent's. */
const CLOCK_TICK_MS = 20;

const withLf = (text: string): string => text.replaceAll('\r\n', '\n');
const movedOn = (uri: vscode.Uri): Error =>
  new Error(`${baseName(uri.path)} has changed there since, so nothing was reverted.`);

async function apply(uri: vscode.Uri, describe: (change: vscode.WorkspaceEdit) => void): Promise<void> {
  const change = new vscode.WorkspaceEdit();
  describe(change);
  if (!(await vscode.workspace.applyEdit(change))) throw movedOn(uri);
}

/** By the agent's word, or because the file was born while the edit ran. */
async function wasCreated(uri: vscode.Uri, { created, during }: FileEdit): Promise<boolean> {
  if (created || !during) return !!created;
  const { birthtimeMs } = await fs.stat(uri.fsPath);
  return birthtimeMs >= during[0] - CLOCK_TICK_MS && birthtimeMs <= during[1] + 1;
}

async function revertAddition(uri: vscode.Uri, edit: FileEdit, current: string | undefined): Promise<void> {
  if (current === undefined || withLf(current) !== withLf(wholeText(edit))) throw movedOn(uri);
  if (!(await wasCreated(uri, edit)))
    throw new Error(
      `This may have replaced an earlier ${baseName(uri.path)}, whose text the transcript does not have, so nothing was reverted.`,
    );
  const contents = await vscode.workspace.fs.readFile(uri);
  await apply(uri, (change) => change.deleteFile(uri));
  // A deleted file has no editor to undo in.
  showInfo(`Deleted ${baseName(uri.path)}.`, 'Undo')
    .then((choice) => choice && apply(uri, (change) => change.createFile(uri, { contents })))
    .catch(showError);
}

async function revertLines(uri: vscode.Uri, hunk: Hunk, current: string): Promise<void> {
  const text = withLf(current);
  const found = takeBack(text, hunk);
  if (!found) throw movedOn(uri);
  const positionAt = (offset: number): vscode.Position => {
    const lines = text.slice(0, offset).split('\n');
    return new vscode.Position(lines.length - 1, lines.at(-1)!.length);
  };
  const range = new vscode.Range(positionAt(found.start), positionAt(found.end));
  const selection = new vscode.Range(range.start, range.start);
  const { document } = await vscode.window.showTextDocument(uri, { viewColumn: besideConversation(), selection });
  if (withLf(document.getText()) !== text) throw movedOn(uri);
  await apply(uri, (change) => change.replace(uri, range, found.text));
}

/** Each revert sees what the one before it left, so a double click is one revert and one refusal. */
const oneAtATime = serial();

/** Takes back one hunk, as an edit that Undo takes back in turn. It restores exactly what was there, or refuses. */
export const revertHunk = (session: SessionRow, edit: FileEdit, index: number): Promise<void> =>
  oneAtATime(async () => {
    const file = edit.movedTo ?? edit.path;
    const [uri, hunk, current] = [resolvePath(session, file), edit.hunks[index], await currentText(session, file)];
    if (!hunk) throw new Error('The transcript does not have what that edit changed.');
    if (edit.change === 'add') return revertAddition(uri, edit, current);
    if (edit.change === 'update' && current !== undefined) return revertLines(uri, hunk, current);
    if (edit.change === 'update' || (await isFile(uri))) throw movedOn(uri);
    return apply(uri, (change) => change.createFile(uri, { contents: Buffer.from(wholeText(edit)) }));
  });
