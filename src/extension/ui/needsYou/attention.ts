import type { WindowMethods } from '../../protocol/hub.ts';
import type { Local } from '../../protocol/rpc.ts';
import type { SessionRow } from '../../protocol/session.ts';
import { waitLabel } from '../../protocol/status.ts';
import { count } from '../../protocol/text.ts';
import { canBeSeen, OFFERED } from '../commands/availability.ts';
import { type Commands, onSession, sessionsFor } from '../commands/register.ts';
import { go } from '../commands/returning.ts';
import { inert, showError, showInfo, showWarning } from '../notify.ts';
import type { Parts } from '../parts.ts';
import * as vscode from '../vscode.ts';
import { answerRequest } from './answer.ts';
import type { NeedsYouView } from './needsYouView.ts';

/** Goes to where a wait can be dealt with: the session's terminal if only that can answer, and otherwise its tab. */
async function attend(parts: Parts, { key, owner, host, request, wait }: SessionRow): Promise<void> {
  if (owner === 'other' && !host && !request) {
    const { outcome, reason = '' } = await go(parts, key, 'return');
    if (outcome === 'resumed') return;
    if (outcome === 'focused') return wait?.reason === 'finished' ? parts.hub.call.act(key, 'markSeen', {}) : undefined;
    vscode.window.setStatusBarMessage(inert(reason), 10_000);
  }
  await parts.tabs.show(key, { effect: { type: 'focusComposer' } });
}

export function attentionCommands(parts: Parts, view: NeedsYouView): Commands {
  const { hub, store, tabs } = parts;
  let visited: string | undefined;
  /** The conversation that was in front after that visit, which a visit to a terminal or a task does not change. */
  let leftInFront: string | undefined;
  return {
    attend: onSession(parts, 'Go to which session?', (session) => attend(parts, session)),
    async nextNeedsYou() {
      const stops = new Map(
        view.getChildren().flatMap((entry) => {
          // A group is one stop, and what goes on by itself is none.
          const [node = entry] = view.getChildren(entry);
          return store.get(node.sessionKey ?? '')?.wait?.continues && !('project' in node)
            ? []
            : [[node.sessionKey ?? JSON.stringify(node), node] as const];
        }),
      );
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
    markAllSeen: () => hub.actOnAll(view.entries.flat().filter(canBeSeen), 'markSeen', {}),
  };
}

export function announcements(parts: Parts): Local<Pick<WindowMethods, 'announceWait' | 'announceExpiry'>> {
  const { store } = parts;
  return {
    async announceWait(key) {
      const row = store.get(key);
      if (!row?.wait) return;
      const show = row.activity.value === 'error' ? showWarning : showInfo;
      const { group } = row.wait;
      const sharing = store.all().filter(({ wait }) => group && wait?.group === group && !wait.continues);
      const choice = await show(
        `${waitLabel(row.wait)}: ${sharing.length > 1 ? count(sharing.length, 'session') : row.title}. ${row.wait.text}`,
        'Show',
        ...(row.request ? ['Answer…'] : []),
        ...(sharing.some(OFFERED.continueAtReset) ? ['Continue at Reset'] : []),
        'Silence',
      );
      const now = store.get(key);
      if (choice === 'Silence')
        await vscode.commands.executeCommand('workbench.action.openSettings', 'muster.notifications');
      else if (choice === 'Continue at Reset') {
        // More may have reached the limit since.
        const sessionKeys = store.all().flatMap((each) => (each.wait?.group === group ? each.key : []));
        await vscode.commands.executeCommand('muster.continueAtReset', { sessionKeys: [key, ...sessionKeys] });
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
