import * as vscode from 'vscode';
import { closes, forks, movesToMuster, movesToTerminal, type SessionRow } from '../../protocol/session.ts';
import type { Parts } from '../parts.ts';
import { pick } from '../quickInput.ts';

/** Everything that can be done with one session now, for a page, which has no menu bar. */
export async function pickSessionAction({ store }: Parts, session: SessionRow): Promise<void> {
  const { key, id, host, process, archived, pinned } = session;
  const { lacks } = store.agent(session.agent);
  const actions: [command: string, label: string, applies: unknown, whyNot?: string][] = [
    ['rename', 'Rename…', true],
    ['setPurpose', 'Set Purpose…', true],
    ['linkTask', 'Link to Task…', store.isTracked(session)],
    ['export', 'Export as Markdown', id],
    ['exportFull', 'Export with Tool Output', id],
    ['showChanges', 'Show Changed Files', id],
    ['reviewChanges', 'Review Changes', !host],
    ['linkSession', 'Link Session Here', true],
    ['fork', 'Fork', forks(session), lacks.fork],
    ['handOff', 'Hand Off to Another Agent…', id && !host],
    ['continueInTerminal', 'Continue in Terminal', movesToTerminal(session), lacks.terminal],
    ['continueInMuster', 'Continue in Muster', movesToMuster(session)],
    ['close', 'Close', closes(session)],
    [pinned ? 'unpin' : 'pin', pinned ? 'Unpin' : 'Pin', true],
    [archived ? 'unarchive' : 'archive', archived ? 'Unarchive' : 'Archive', true],
    ['remove', 'Remove from Muster…', process.value !== 'running'],
  ];
  const items = actions
    .filter(([, , applies]) => applies)
    .map(([command, label, , description]) => ({ command, label, description }));
  const chosen = await pick(items, { placeHolder: session.title });
  if (chosen)
    await vscode.commands.executeCommand(`muster.${chosen.command}`, { sessionKey: key, webviewSection: 'toolbar' });
}
