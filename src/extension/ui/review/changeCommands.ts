import path from 'node:path';
import { countLines } from '../../protocol/message.ts';
import type { SessionEdit } from '../../protocol/review.ts';
import type { SessionRow } from '../../protocol/session.ts';
import { ago, baseName, count, oneLine } from '../../protocol/text.ts';
import { type Commands, onSession } from '../commands/register.ts';
import { inert, showInfo } from '../notify.ts';
import type { Parts } from '../parts.ts';
import { pick } from '../quickInput.ts';
import { currentText } from '../tabs/documents.ts';
import { besideCode, resolvePath } from '../tabs/files.ts';
import { applyHunks, sidesOf } from './hunks.ts';
import { revertHunk } from './revert.ts';
import * as vscode from '../vscode.ts';

const EDITS_COVERAGE =
  "This covers the agent's own edit tools. Changes made by shell commands are not in the transcript as edits.";

/** The sides of all that a session did to one file: the file with its edits taken back, and the file itself. */
async function sides(
  { documents }: Parts,
  session: SessionRow,
  file: string,
  edits: SessionEdit[],
): Promise<[vscode.Uri, vscode.Uri | undefined, vscode.Uri | undefined]> {
  const current = await currentText(session, file);
  let before = current;
  for (const edit of edits.toReversed()) {
    if (edit.change !== 'update') before = sidesOf(edit, undefined, true).before;
    else
      for (const hunk of edit.hunks.toReversed())
        before = before === undefined ? undefined : (applyHunks(before, [hunk], 'back') ?? before);
  }
  if (before !== undefined && before !== current)
    return [
      vscode.Uri.file(file),
      edits[0]?.change === 'add' ? undefined : documents.uriOf(file, before),
      current === undefined ? undefined : resolvePath(session, file),
    ];
  // The file has moved on, or is elsewhere, so only the changed parts can be shown.
  const parts = sidesOf({ path: file, change: 'update', hunks: edits.flatMap(({ hunks }) => hunks) }, undefined, true);
  return [vscode.Uri.file(file), documents.uriOf(file, parts.before), documents.uriOf(file, parts.after)];
}

async function pickHunk(session: SessionRow, edits: SessionEdit[]): Promise<void> {
  const items = edits.toReversed().flatMap((edit) =>
    edit.hunks.map((hunk, index) => ({
      edit,
      index,
      label: inert(
        `${path.relative(session.workdir, edit.movedTo ?? edit.path)}${hunk.newStart ? `:${hunk.newStart + hunk.lines.findIndex((line) => !line.startsWith(' '))}` : ''}`,
      ),
      description: edit.change === 'update' ? '' : edit.change === 'add' ? 'the whole file' : 'brings the file back',
      detail: inert(oneLine(hunk.lines.filter((line) => !line.startsWith(' ')).join('  '), 200)),
    })),
  );
  const chosen = await pick(items, { placeHolder: 'Revert which change?', matchOnDetail: true });
  if (chosen) await revertHunk(session, chosen.edit, chosen.index);
}

async function showChanges(parts: Parts, session: SessionRow): Promise<void> {
  const edits = await parts.hub.call.sessionEdits(session.key);
  const byFile = Map.groupBy(edits, (edit) => edit.movedTo ?? edit.path);
  if (!edits.length) return void showInfo(`This session has edited no files. ${EDITS_COVERAGE}`);
  const files = [...byFile].map(([file, ofFile]) => {
    const { added, removed } = countLines(ofFile);
    return { files: [file], label: inert(path.relative(session.workdir, file)), description: `+${added} −${removed}` };
  });
  const all = {
    files: [...byFile.keys()],
    label: 'Open All Changes',
    description: count(byFile.size, 'file'),
    detail: EDITS_COVERAGE,
  };
  const revert = { files: [], label: 'Revert a Change…' };
  const chosen = await pick([all, ...files, ...(session.host ? [] : [revert])], {
    placeHolder: `Changes of "${session.title}"`,
  });
  if (chosen === revert) return pickHunk(session, edits);
  if (chosen)
    await vscode.commands.executeCommand(
      'vscode.changes',
      inert(`Changes of ${oneLine(session.title, 40)}`),
      await Promise.all(chosen.files.map((file) => sides(parts, session, file, byFile.get(file)!))),
    );
}

async function whoChanged({ hub, store, tabs }: Parts, argument: unknown): Promise<void> {
  const uri = argument instanceof vscode.Uri ? argument : vscode.window.activeTextEditor?.document.uri;
  if (uri?.scheme !== 'file') throw new Error('Open a file first.');
  const { edits, complete } = await hub.call.fileEditors(uri.fsPath);
  const partial = complete ? '' : ' Muster is still reading older conversations.';
  if (!edits.length) return void showInfo(`No session has edited ${baseName(uri.fsPath)}.${partial} ${EDITS_COVERAGE}`);
  const items = edits.flatMap(({ sessionKey, messageId, at }) => {
    const row = store.get(sessionKey);
    return row
      ? [
          {
            sessionKey,
            messageId,
            label: inert(row.title),
            iconPath: new vscode.ThemeIcon(store.agent(row.agent).icon),
            description: inert(`${store.agent(row.agent).label} · ${ago(at, Date.now())}`),
          },
        ]
      : [];
  });
  const chosen = await pick(items, {
    placeHolder: `Edits of ${baseName(uri.fsPath)}, the latest first.${partial}`,
  });
  if (chosen)
    await tabs.show(chosen.sessionKey, {
      column: tabs.editorTabs(chosen.sessionKey).length ? undefined : besideCode(),
      effect: { type: 'jump', messageId: chosen.messageId },
    });
}

/** From a session to the code that it changed, and back. */
export const changeCommands = (parts: Parts): Commands => ({
  showChanges: onSession(parts, "Show which session's changes?", (session) => showChanges(parts, session)),
  whoChanged: (argument) => whoChanged(parts, argument),
});
