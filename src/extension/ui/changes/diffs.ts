// Opens changed files in the diff editors.
import path from 'node:path';
import type { ChangedFile, ChangeList, SessionEdit } from '../../protocol/changes.ts';
import type { SessionRow } from '../../protocol/session.ts';
import { baseName } from '../../protocol/text.ts';
import { uriInWindow } from '../fileUris.ts';
import { inert } from '../notify.ts';
import type { Parts } from '../parts.ts';
import { applyHunks, sidesOf } from '../review/hunks.ts';
import { currentText } from '../tabs/documents.ts';
import { besideConversation, focusBesideConversation } from '../tabs/files.ts';
import { storedUri } from './storedFiles.ts';
import * as vscode from '../vscode.ts';

/** A file's own name, and its two sides. A side is undefined where there was no such file. */
type Sides = [name: vscode.Uri, left: vscode.Uri | undefined, right: vscode.Uri | undefined];

const isPast = ({ outdated, sides }: ChangedFile): boolean => !!outdated && !sides?.present;

/** A list's root as this window spells it, which takes a look at the disk. */
const roots = new WeakMap<ChangeList, string>();

export function fileUri({ host }: SessionRow, list: ChangeList, name: string): vscode.Uri {
  if (host) return vscode.Uri.file(path.posix.resolve(list.root, name));
  if (!roots.has(list)) roots.set(list, uriInWindow(list.root).fsPath);
  return vscode.Uri.file(path.resolve(roots.get(list)!, name));
}

/** The file on disk beside the same with the edits taken back. If one no longer fits, every hunk shows by itself. */
async function fromEdits(
  { documents }: Parts,
  session: SessionRow,
  file: vscode.Uri,
  edits: SessionEdit[],
): Promise<Sides> {
  const current = await currentText(session, file.fsPath);
  let before = current;
  for (const edit of edits.toReversed()) {
    if (before === undefined && edit.change !== 'delete') break;
    before = edit.change === 'update' ? applyHunks(before!, edit.hunks, 'back') : sidesOf(edit, undefined, true).before;
    if (before === undefined) break;
  }
  if (before !== undefined && before !== current)
    return [
      file,
      edits[0]?.change === 'add' ? undefined : documents.uriOf(file.fsPath, before),
      current === undefined ? undefined : file,
    ];
  const parts = sidesOf({ path: '', change: 'update', hunks: edits.flatMap(({ hunks }) => hunks) }, undefined, true);
  return [file, documents.uriOf(file.fsPath, parts.before), documents.uriOf(file.fsPath, parts.after)];
}

async function sidesFor(parts: Parts, session: SessionRow, list: ChangeList, file: ChangedFile): Promise<Sides> {
  const uri = fileUri(session, list, file.path);
  if (file.edits) return fromEdits(parts, session, uri, file.edits);
  if (!file.sides) throw new Error(`${file.path} is too large, so Muster keeps no copy of it.`);
  const { left, right, present } = file.sides;
  const former = file.from ? fileUri(session, list, file.from) : uri;
  return [uri, left ? storedUri(former, left) : undefined, present ? uri : right ? storedUri(uri, right) : undefined];
}

export async function openAll(parts: Parts, session: SessionRow, list: ChangeList): Promise<void> {
  const shown = list.files.filter(({ large, by }) => !large && !by);
  // The multi-file editor shows only text.
  const files = shown.filter(({ binary }) => !binary);
  if (!files.length) return shown[0] && openOne(parts, session, list, shown[0]);
  const sides = await Promise.all(files.map((file) => sidesFor(parts, session, list, file)));
  await focusBesideConversation();
  const past = files.filter(isPast).length;
  const remarks = [
    list.source === 'transcript' && 'from the transcript',
    past > 0 && `${past < files.length ? 'partly ' : ''}as it was`,
    files.length < shown.length && 'text only',
  ];
  await vscode.commands.executeCommand(
    'vscode.changes',
    inert([list.title, ...remarks].filter(Boolean).join(', ')),
    sides,
  );
}

export async function openOne(parts: Parts, session: SessionRow, list: ChangeList, file: ChangedFile): Promise<void> {
  const [uri, left, right] = await sidesFor(parts, session, list, file);
  const nothing = (): vscode.Uri => parts.documents.uriOf(uri.fsPath, '');
  const title = inert(`${baseName(file.path)} (${list.title}${isPast(file) ? ', as it was' : ''})`);
  const options = { viewColumn: besideConversation(), preserveFocus: true };
  // An empty side would be shown as a broken image.
  if (file.binary && !(left && right))
    return vscode.commands.executeCommand('vscode.open', left ?? right, options, title);
  await vscode.commands.executeCommand('vscode.diff', left ?? nothing(), right ?? nothing(), title, options);
}
