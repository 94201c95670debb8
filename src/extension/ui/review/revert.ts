import * as vscode from 'vscode';
import { findLines, linesAfter, linesBefore, sidesOf } from '../../protocol/edits.ts';
import type { FileEdit } from '../../protocol/message.ts';
import type { SessionRow } from '../../protocol/session.ts';
import { baseName } from '../../protocol/text.ts';
import { showError, showInfo } from '../notify.ts';
import { currentText } from '../tabs/documents.ts';
import { besideConversation, resolvePath } from '../tabs/files.ts';

const withLf = (text: string): string => text.replace(/\r$/gm, '');

/** Takes back one hunk, as an edit that Undo takes back in turn. Refuses unless the file still has exactly what the hunk wrote. */
export async function revertHunk(session: SessionRow, edit: FileEdit, index: number): Promise<void> {
  const file = edit.movedTo ?? edit.path;
  const [uri, hunk, current] = [resolvePath(session, file), edit.hunks[index], await currentText(session, file)];
  const movedOn = new Error(`${baseName(file)} has changed there since, so nothing was reverted.`);
  const change = new vscode.WorkspaceEdit();
  if (!hunk) throw new Error('The transcript does not have what that edit changed.');
  if (edit.change !== 'update') {
    const { before, after } = sidesOf(edit, undefined, true);
    if (
      edit.change === 'add'
        ? current === undefined || withLf(current).trimEnd() !== withLf(after).trimEnd()
        : current !== undefined
    )
      throw movedOn;
    if (edit.change === 'add') change.deleteFile(uri);
    else change.createFile(uri, { contents: Buffer.from(before) });
  } else {
    const text = withLf(current ?? '');
    const found = findLines(text, linesAfter(hunk).map(withLf), hunk.newStart);
    if (!found) throw movedOn;
    const positionAt = (offset: number): vscode.Position =>
      new vscode.Position(
        text.slice(0, offset).split('\n').length - 1,
        offset - text.slice(0, offset).lastIndexOf('\n') - 1,
      );
    const restored = linesBefore(hunk).map(withLf);
    const range = new vscode.Range(
      positionAt(found.start),
      positionAt(found.end + (restored.length || text[found.end] !== '\n' ? 0 : 1)),
    );
    change.replace(uri, range, restored.join('\n'));
    const { document } = await vscode.window.showTextDocument(uri, {
      viewColumn: besideConversation(),
      selection: new vscode.Range(range.start, range.start),
    });
    if (withLf(document.getText()) !== text) throw movedOn;
  }
  const contents = edit.change === 'add' && (await vscode.workspace.fs.readFile(uri));
  if (!(await vscode.workspace.applyEdit(change))) throw movedOn;
  if (!contents) return;
  // A deleted file has no editor to undo in.
  const undo = new vscode.WorkspaceEdit();
  undo.createFile(uri, { contents });
  showInfo(`Deleted ${baseName(file)}.`, 'Undo')
    .then((choice) => choice && vscode.workspace.applyEdit(undo))
    .catch(showError);
}
