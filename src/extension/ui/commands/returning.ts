import type { CallOptions } from '../../protocol/hub.ts';
import { goesWithSession } from '../../protocol/review.ts';
import { type Outcome, refusalOf, type SessionRow, type Verb } from '../../protocol/session.ts';
import { count } from '../../protocol/text.ts';
import { inert, showWarning } from '../notify.ts';
import type { Parts } from '../parts.ts';
import { OFFERED } from './availability.ts';
import type { Fits } from './pickSession.ts';
import { type Commands, onSession, sessionsFor } from './register.ts';
import * as vscode from '../vscode.ts';

const STATUS_MS = 8000;

/** Sends the hub a session and a verb, and shows the tab if that is where the session now is. */
export async function go({ hub, tabs }: Parts, key: string, verb: Verb, how?: CallOptions): Promise<Outcome> {
  const outcome = await hub.call.act(key, 'go', { verb }, how);
  if (outcome.inMuster) await tabs.show(key, { effect: { type: 'focusComposer' } });
  return outcome;
}

async function openOverSsh({ host, workdir }: SessionRow): Promise<void> {
  const folder = vscode.Uri.from({ scheme: 'vscode-remote', authority: `ssh-remote+${host}`, path: workdir });
  await vscode.commands.executeCommand('vscode.openFolder', folder, { forceNewWindow: true });
}

async function goAndTell(parts: Parts, session: SessionRow, verb: Verb): Promise<void> {
  const {
    outcome,
    reason = '',
    declined,
  } = await vscode.window.withProgress({ location: vscode.ProgressLocation.Window, title: 'Muster' }, () =>
    go(parts, session.key, verb),
  );
  if (outcome !== 'refused' || declined) return void vscode.window.setStatusBarMessage(inert(reason), STATUS_MS);
  const row = parts.store.get(session.key) ?? session;
  const resume = `Resume on ${session.host}…`;
  const offers =
    row.process.value === 'unknown'
      ? ['Check Again']
      : session.host
        ? [...(verb === 'return' && OFFERED.resumeOnHost(row) ? [resume] : []), 'Open with Remote-SSH']
        : parts.tabs.active?.key === session.key
          ? []
          : ['Open Here'];
  void showWarning(reason, ...offers).then(async (choice) => {
    if (choice === 'Open Here') await parts.tabs.show(session.key);
    else if (choice === 'Check Again') await vscode.commands.executeCommand('muster.checkAgain');
    else if (choice === resume) await goAndTell(parts, row, 'host');
    else if (choice) await openOverSsh(session);
  });
}

async function remove({ hub }: Parts, sessions: SessionRow[]): Promise<void> {
  if (!sessions.length) return;
  const refusal = sessions.map((row) => refusalOf(row, 'remove')).find(Boolean);
  if (refusal) throw new Error(refusal.reason);
  const [markers, cards] = [
    sessions.reduce((sum, each) => sum + (each.markers ?? 0), 0),
    sessions.reduce((sum, each) => sum + (each.links?.length ?? 0), 0),
  ];
  const owners = new Set(sessions.map(({ id }) => id));
  const findings = (await hub.call.allThreads()).filter(
    (thread) => thread.status === 'open' && goesWithSession(thread) && owners.has(thread.owners[0]!),
  ).length;
  const deleted = [
    findings && count(findings, 'open finding'),
    markers && count(markers, 'marker'),
    cards && count(cards, 'link card'),
    'any draft or queued prompt',
  ];
  const what = sessions.length === 1 ? `"${sessions[0]!.title}"` : count(sessions.length, 'session');
  const detail = `This deletes ${new Intl.ListFormat('en-GB').format(deleted.filter((each) => typeof each === 'string'))}. The agent's own transcript and your files are not touched.`;
  if (
    !(await vscode.window.showWarningMessage(inert(`Remove ${what} from Muster?`), { modal: true, detail }, 'Remove'))
  )
    return;
  for (const { key } of sessions) await hub.call.act(key, 'remove', {});
}

/** Returning to a session, moving it, and putting it away. */
export function returningCommands(parts: Parts): Commands {
  const verb = (question: string, which: Verb, fits?: Fits): Commands[string] =>
    onSession(parts, question, (session) => goAndTell(parts, session, which), fits);
  return {
    return: verb('Return to which session?', 'return'),
    continueInTerminal: verb('Continue which session in a terminal?', 'terminal', OFFERED.continueInTerminal),
    continueInMuster: verb('Continue which session in Muster?', 'muster', OFFERED.continueInMuster),
    resumeOnHost: verb('Resume which session on its host?', 'host', OFFERED.resumeOnHost),
    close: verb('Close which session?', 'close', OFFERED.close),
    remove: async (...args) => remove(parts, await sessionsFor(parts, args, 'Remove which session from Muster?')),
  };
}
