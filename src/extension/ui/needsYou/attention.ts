import type { WindowMethods } from '../../protocol/hub.ts';
import type { Local } from '../../protocol/rpc.ts';
import type { SessionRow } from '../../protocol/session.ts';
import { waitsNotice } from '../../protocol/status.ts';
import type { WaitingTask } from '../../protocol/tasks.ts';
import { canBeSeen, OFFERED } from '../commands/availability.ts';
import { type Commands, onSession, sessionsFor } from '../commands/register.ts';
import { go } from '../commands/returning.ts';
import { inert, showError, showInfo, showWarning } from '../notify.ts';
import type { Parts } from '../parts.ts';
import type { SessionNode } from '../tree/sessionTree.ts';
import * as vscode from '../vscode.ts';
import { openSetting } from '../workbench.ts';
import { answerRequest } from './answer.ts';

/** Goes to where a wait can be dealt with: the session's terminal if only that can answer, and otherwise its tab. */
async function attend(parts: Parts, { key, owner, request, wait }: SessionRow): Promise<void> {
  if (owner === 'other' && !request) {
    const { outcome, reason = '' } = await go(parts, key, 'return');
    if (outcome === 'resumed') return;
    if (outcome === 'focused') return wait?.reason === 'finished' ? parts.hub.call.act(key, 'markSeen', {}) : undefined;
    vscode.window.setStatusBarMessage(inert(reason), 10_000);
  }
  await parts.tabs.show(key, { effect: { type: 'focusComposer' } });
}

export function attentionCommands(parts: Parts): Commands {
  const { hub, waits, tabs } = parts;
  let visited: string | undefined;
  /** The conversation that was in front after that visit, which a visit to a terminal or a task does not change. */
  let leftInFront: string | undefined;
  return {
    attend: onSession(parts, 'Go to which session?', (session) => attend(parts, session)),
    async nextNeedsYou() {
      const { blocking, tasks, finished } = waits;
      // A group is one stop.
      const nodes: (SessionNode | WaitingTask)[] = [
        ...blocking.map(([row]) => ({ sessionKey: row!.key })),
        ...tasks,
        ...finished.map(({ key }) => ({ sessionKey: key })),
      ];
      const stops = new Map(nodes.map((node) => [node.sessionKey ?? JSON.stringify(node), node]));
      const keys = [...stops.keys()];
      const inFront = tabs.active?.key;
      const from = inFront && inFront !== leftInFront ? inFront : visited;
      visited = keys[(keys.indexOf(from ?? '') + 1) % keys.length];
      const next = stops.get(visited ?? '');
      if (next) await vscode.commands.executeCommand('project' in next ? 'muster.attendTask' : 'muster.attend', next);
      else vscode.window.setStatusBarMessage('Nothing needs you', 3000);
      leftInFront = tabs.active?.key;
    },
    answer: onSession(
      parts,
      'Answer which session?',
      (session) => answerRequest(parts, session),
      ({ request }) => !!request,
    ),
    markSeen: async (...args) =>
      hub.actOnAll(await sessionsFor(parts, args, 'Mark which session as seen?', canBeSeen), 'markSeen', {}),
    markAllSeen: () => hub.actOnAll([...waits.blocking.flat(), ...waits.finished].filter(canBeSeen), 'markSeen', {}),
  };
}

export function announcements(parts: Parts): Local<Pick<WindowMethods, 'announceWait' | 'announceExpiry'>> {
  const { store } = parts;
  return {
    async announceWait(keys) {
      const rows = keys.flatMap((key) => store.get(key) ?? []).filter(({ wait }) => wait);
      const [row] = rows;
      if (!row) return;
      const { title, text } = waitsNotice(rows);
      const show = rows.every(({ activity }) => activity.value === 'error') ? showWarning : showInfo;
      const choice = await show(
        `${title}. ${text}`,
        ...(rows.length > 1 ? ['Open Inbox'] : row.request ? ['Show', 'Answer…'] : ['Show']),
        ...(rows.every(OFFERED.continueAtReset) ? ['Continue at Reset'] : []),
        'Turn Off…',
      );
      const [now, run] = [store.get(row.key), vscode.commands.executeCommand];
      if (choice === 'Turn Off…') await openSetting('muster.notifications');
      else if (choice === 'Open Inbox') await run('muster.openInbox');
      else if (choice === 'Continue at Reset') {
        // More may have reached the limit since.
        const groups = new Set(rows.map(({ wait }) => wait!.group));
        const sharing = store.all().filter(({ wait }) => wait && groups.has(wait.group));
        await run('muster.continueAtReset', { sessionKeys: [...keys, ...sharing.map(({ key }) => key)] });
      } else if (choice && now)
        await (choice === 'Show' ? attend(parts, now) : answerRequest(parts, now)).catch(showError);
    },
    async announceExpiry(key, at) {
      const row = store.get(key);
      const when =
        at < Date.now()
          ? 'at any time now'
          : `around ${new Date(at).toLocaleDateString(undefined, { dateStyle: 'long' })}`;
      const text =
        row &&
        `${store.agent(row.agent).label} will delete the transcript of "${row.title}" ${when}. Its markers stay, with only an excerpt each.`;
      if (text && (await showWarning(text, 'Export as Markdown')))
        await vscode.commands.executeCommand('muster.exportFull', { sessionKey: key });
    },
  };
}
