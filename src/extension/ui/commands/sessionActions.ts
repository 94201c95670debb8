import { type Action, refusalOf, type SessionRow } from '../../protocol/session.ts';
import { hasWork } from '../../protocol/worktrees.ts';
import { inert } from '../notify.ts';
import type { Parts } from '../parts.ts';
import { pick } from '../quickInput.ts';
import { OFFERED } from './availability.ts';
import * as vscode from '../vscode.ts';

/** Everything that can be done with one session now, for a page, which has no menu bar. */
export async function pickSessionAction({ store }: Parts, session: SessionRow): Promise<void> {
  const { key, id, archived, pinned } = session;
  const worktree = store.worktreeOf(session);
  const actions: [command: string, label: string, applies: unknown, action?: Action][] = [
    ['rename', 'Rename…', true],
    ['setPurpose', 'Set Purpose…', true],
    ['linkTask', 'Link to Task…', store.isTracked(session)],
    ['export', 'Export as Markdown', id],
    ['exportFull', 'Export with Tool Output', id],
    ['showChanges', 'Show Changed Files', id],
    ['undoTurn', 'Undo Turn…', session.changes],
    ['reviewChanges', 'Review Changes', OFFERED.reviewChanges(session)],
    ['reviewUntilClean', 'Review Until Clean…', id, 'prompt'],
    ['land', 'Land…', worktree && hasWork(worktree)],
    ['runCheck', 'Run Check', worktree && hasWork(worktree)],
    ['createPullRequest', 'Create Pull Request…', worktree && hasWork(worktree)],
    ['removeWorktree', 'Remove Worktree…', worktree?.ours],
    ['linkSession', 'Link Session Here', true],
    ['fork', 'Fork', OFFERED.fork(session), 'fork'],
    [
      'forkInWorktree',
      'Fork into a Worktree',
      OFFERED.fork(session) && !store.agent(session.agent).lacks.forkInWorktree,
      'fork',
    ],
    ['handOff', 'Hand Off to Another Agent…', OFFERED.handOff(session)],
    ['continueInTerminal', 'Continue in Terminal', OFFERED.continueInTerminal(session), 'terminal'],
    ['continueInMuster', 'Continue in Muster', OFFERED.continueInMuster(session), 'muster'],
    ['resumeOnHost', `Resume on ${session.host}…`, OFFERED.resumeOnHost(session)],
    ['close', 'Close Session', OFFERED.close(session), 'close'],
    ['endProcess', 'End Process…', OFFERED.endProcess(session)],
    [pinned ? 'unpin' : 'pin', pinned ? 'Unpin' : 'Pin', true],
    [archived ? 'unarchive' : 'archive', archived ? 'Unarchive' : 'Archive', true],
    ['remove', 'Remove from Muster…', OFFERED.remove(session), 'remove'],
  ];
  const items = actions
    .filter(([, , applies]) => applies)
    .map(([command, label, , action]) => ({
      command,
      label,
      description: inert((action && refusalOf(session, action)?.reason) ?? ''),
    }));
  const chosen = await pick(items, { placeHolder: session.title });
  if (chosen)
    await vscode.commands.executeCommand(`muster.${chosen.command}`, { sessionKey: key, webviewSection: 'toolbar' });
}
