// Undo Turn, Redo and Restore Files to Marker: the preview, and what to do about a conflict.
import { isSure, remarkOn, someOf, type UndoPreview } from '../../protocol/changes.ts';
import type { Args } from '../../protocol/intents.ts';
import { obj } from '../../protocol/json.ts';
import type { SessionRow } from '../../protocol/session.ts';
import { baseName, count } from '../../protocol/text.ts';
import { hasMarkers } from '../commands/availability.ts';
import { type Commands, onSession } from '../commands/register.ts';
import { markerFor } from '../markers/markerCommands.ts';
import { inert, showError, showInfo } from '../notify.ts';
import type { Parts } from '../parts.ts';
import { pickMany } from '../quickInput.ts';
import type { ChangesView } from './changesView.ts';
import * as vscode from '../vscode.ts';

type Scope = Args<'undo'>['scope'];

const NOT_COVERED = 'Later edits stay. Ignored files and anything outside the repository are not restored.';
const EFFECTS = { added: 'will be deleted', deleted: 'will come back', renamed: 'will get its old name', modified: '' };

async function chooseFiles({ title, files, notes }: UndoPreview): Promise<string[] | undefined> {
  const items = files.map((file) => ({
    path: file.path,
    label: inert(baseName(file.path)),
    description: inert(
      [
        file.conflict ? 'conflicts with later changes' : EFFECTS[file.status],
        remarkOn(file),
        file.path.includes('/') && file.path,
      ]
        .filter(Boolean)
        .join(' · '),
    ),
    picked: isSure(file),
  }));
  const chosen = await pickMany(items, {
    matchOnDescription: true,
    title: inert(`Undo: ${title}`),
    placeHolder: 'Undo the changes to which files?',
    prompt: inert([...notes, NOT_COVERED].join(' ')),
  });
  return chosen?.map(({ path }) => path);
}

async function run(parts: Parts, view: ChangesView, key: string, request: Args<'undo'>, all: string[]): Promise<void> {
  const result = await parts.hub.call.act(key, 'undo', request);
  const verb = request.redo ? 'Redo' : 'Undo';
  view.refreshSoon();
  if (result.outcome === 'undone') {
    if (request.redo)
      return void vscode.window.setStatusBarMessage(`Brought back ${count(result.files.length, 'file')}`, 3000);
    showInfo(`Undid the changes to ${count(result.files.length, 'file')}.`, 'Redo')
      .then(
        (redo) =>
          redo &&
          run(parts, view, key, { ...request, redo: true, paths: result.files, order: result.order }, result.files),
      )
      .catch(showError);
    return;
  }
  const others = all.filter((path) => !result.conflicts?.includes(path));
  if (!result.conflicts || !others.length) throw new Error(result.reason);
  const offer = `${verb} the Other ${others.length > 1 ? count(others.length, 'File') : 'File'}`;
  const message = `${count(result.conflicts.length, 'file has', 'files have')} changed since in the same lines, so nothing was changed.`;
  if (await vscode.window.showWarningMessage(message, { modal: true, detail: someOf(result.conflicts, 12) }, offer))
    await run(parts, view, key, { ...request, paths: others }, others);
}

async function undo(parts: Parts, view: ChangesView, { key }: SessionRow, scope: Scope, redo: boolean): Promise<void> {
  const preview = await parts.hub.call.act(key, 'previewUndo', { scope, redo });
  if (!preview.files.length)
    return void showInfo([`There is nothing to ${redo ? 'redo' : 'undo'}.`, ...preview.notes].join(' '));
  const paths = redo ? preview.files.map(({ path }) => path) : await chooseFiles(preview);
  if (paths?.length) await run(parts, view, key, { scope, redo, paths }, paths);
  else if (paths) void showInfo('No file was ticked, so nothing was undone.');
}

export function undoCommands(parts: Parts, view: ChangesView): Commands {
  const onTurn = (redo: boolean): Commands[string] =>
    onSession(parts, `${redo ? 'Redo' : 'Undo'} a turn of which session?`, async (session, argument) => {
      const { lastTurnId, lastUndoneId } = await parts.hub.call.act(session.key, 'changeScopes', {});
      const turnId = redo ? lastUndoneId : lastTurnId;
      // The hub checks the scope.
      const scope = (obj(argument).scope as Scope | undefined) ?? (turnId && { turnId });
      if (!scope)
        throw new Error(
          redo ? 'No turn of this session is undone.' : 'This session has no turn with a snapshot and changes to undo.',
        );
      await undo(parts, view, session, scope, redo);
    });
  return {
    undoTurn: onTurn(false),
    redoTurn: onTurn(true),
    restoreToMarker: onSession(
      parts,
      "Which session's markers?",
      async (session, argument) => {
        const markerId = (await markerFor(parts, session.key, argument))?.id;
        if (markerId) await undo(parts, view, session, { markerId }, false);
      },
      hasMarkers,
    ),
  };
}
