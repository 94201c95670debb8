// Show Changed Files: choosing a scope, and opening it.
import type { ChangeScope } from '../../protocol/changes.ts';
import { obj, str } from '../../protocol/json.ts';
import type { SessionRow } from '../../protocol/session.ts';
import { type Commands, onSession } from '../commands/register.ts';
import { inert, showInfo } from '../notify.ts';
import type { Parts } from '../parts.ts';
import { pick } from '../quickInput.ts';
import * as vscode from '../vscode.ts';
import { noteDeed } from '../walkthrough.ts';
import type { ChangesView } from './changesView.ts';
import { openAll, openOne } from './diffs.ts';

async function pickScope({ hub }: Parts, { key, title }: SessionRow): Promise<ChangeScope | undefined> {
  const [{ lastTurnId, lookedAt, hasBranch }, markers] = await Promise.all([
    hub.call.act(key, 'changeScopes', {}),
    hub.call.storedMarkers(key),
  ]);
  const choices: [label: string, scope: ChangeScope | false | undefined][] = [
    ['The Whole Session', 'session'],
    ['The Last Turn That Changed Files', !!lastTurnId && { turnId: lastTurnId }],
    ['Since I Last Looked', !!lookedAt && { since: lookedAt }],
    ['The Branch Against Its Base', hasBranch && 'branch'],
    ...markers.map(({ id, name }): [string, ChangeScope] => [inert(`Since "${name}"`), { markerId: id }]),
  ];
  const items = choices.flatMap(([label, scope]) => (scope ? [{ label, scope }] : []));
  return (await pick(items, { placeHolder: `Show which changes of "${title}"?` }))?.scope;
}

async function showChanges(parts: Parts, view: ChangesView, session: SessionRow, argument: unknown): Promise<void> {
  const { hub } = parts;
  const { scope: given, path, edited } = obj(argument);
  // The hub checks the scope.
  const scope = (given as ChangeScope | undefined) ?? (await pickScope(parts, session));
  if (!scope) return;
  const list = await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Window, title: 'Finding the changes' },
    () => hub.call.act(session.key, 'changes', { scope }),
  );
  const file = list.files.find((each) => each.path === str(path) && !!each.edits === (edited ?? !!each.edits));
  if (!list.files.length) return void showInfo([`${list.title}: no changes.`, ...list.notes].join(' '));
  view.show({ sessionKey: session.key, scope }, list);
  if (list.files.length) noteDeed('sawChanges');
  if (file) return openOne(parts, session, list, file);
  await vscode.commands.executeCommand('muster.changes.open', { preserveFocus: true });
  await openAll(parts, session, list);
  await hub.call.act(session.key, 'markLooked', { scope });
}

export function changeCommands(parts: Parts, view: ChangesView): Commands {
  const show = onSession(parts, "Show which session's changes?", (session, argument) =>
    showChanges(parts, view, session, argument),
  );
  return {
    showChanges: show,
    chooseChanges: () => show({ sessionKey: view.shown?.sessionKey }),
    openAllChanges: () => show(view.shown),
    closeChanges: () => view.close(),
  };
}
