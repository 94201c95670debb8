import path from 'node:path';
import { obj, str } from '../../protocol/json.ts';
import type { SessionRow } from '../../protocol/session.ts';
import { fenced } from '../../protocol/text.ts';
import { showInfo } from '../notify.ts';
import type { Parts } from '../parts.ts';
import { askText, withinTitleLimit } from '../quickInput.ts';
import { linkSessions } from '../tabs/drop.ts';
import type { Tab } from '../tabs/tab.ts';
import * as vscode from '../vscode.ts';
import { takesPrompts } from './availability.ts';
import { exportConversation } from './export.ts';
import { pickAgent } from './newSession.ts';
import { pickSession } from './pickSession.ts';
import { type Commands, keyIn, onSession } from './register.ts';
import { pickSessionAction } from './sessionActions.ts';

async function addSelection(parts: Parts): Promise<void> {
  const { tabs, store } = parts;
  const editor = vscode.window.activeTextEditor;
  if (!editor) throw new Error('Select some text in an editor first.');
  const inSight = tabs.visible.flatMap(({ key }) => store.get(key) ?? []).filter(takesPrompts);
  const session =
    inSight.length === 1 ? inSight[0] : await pickSession(parts, 'Add the selection to which session?', takesPrompts);
  if (!session) return;
  const { document, selections } = editor;
  const relative = path.relative(session.workdir, document.uri.fsPath);
  const file = relative.startsWith('..') ? document.uri.fsPath : relative;
  const quotes = selections.map((selection) => {
    const range = selection.isEmpty ? document.lineAt(selection.start.line).range : selection;
    const [first, last] = [
      range.start.line + 1,
      range.end.line + (range.end.character === 0 && !range.isSingleLine ? 0 : 1),
    ];
    return `${file}:${first === last ? first : `${first}-${last}`}\n${fenced(document.getText(range), document.languageId)}\n`;
  });
  await tabs.show(session.key, { effect: { type: 'insert', text: quotes.join('\n') } });
}

async function rename({ hub }: Parts, { key, title }: SessionRow): Promise<void> {
  const typed = await askText({
    title: 'Rename Session',
    value: title,
    prompt: "Leave it empty for the agent's own title",
    problemIn: withinTitleLimit('title'),
  });
  if (typed !== undefined) await hub.call.act(key, 'rename', { title: typed });
}

async function fork({ hub, tabs }: Parts, { key }: SessionRow, argument: unknown, worktree: boolean): Promise<void> {
  const { markerId, messageId } = obj(argument);
  const marker = markerId ? (await hub.call.markers(key)).find(({ id }) => id === markerId) : undefined;
  const forked = await vscode.window.withProgress({ location: vscode.ProgressLocation.Window, title: 'Forking' }, () =>
    hub.call.act(key, 'fork', { messageId: marker?.endMessageId ?? marker?.messageId ?? str(messageId), worktree }),
  );
  if (forked.note) void showInfo(forked.note);
  await tabs.show(forked.key, { effect: { type: 'focusComposer' } });
}

/** What can be done with a conversation. */
export function sessionCommands(parts: Parts): Commands {
  const { tabs, hub } = parts;
  async function openHolder(): Promise<Tab | undefined> {
    const holder = await pickSession(parts, 'Which session should get the card?');
    if (holder) await tabs.show(holder.key);
    return tabs.visible.find(({ key }) => key === holder?.key);
  }

  return {
    async openSession(argument) {
      const key = keyIn(argument) ?? (await pickSession(parts, 'Open which session?'))?.key;
      if (key) await tabs.show(key);
    },
    openBeside: onSession(parts, 'Open which session?', ({ key }) => tabs.show(key, { beside: true })),
    rename: onSession(parts, 'Rename which session?', (session) => rename(parts, session)),
    export: onSession(parts, 'Export which session?', (session) => exportConversation(parts, session, false)),
    exportFull: onSession(parts, 'Export which session?', (session) => exportConversation(parts, session, true)),
    sessionActions: onSession(parts, 'Which session?', (session) => pickSessionAction(parts, session)),
    find: () => tabs.active?.do({ type: 'find' }),
    addSelection: () => addSelection(parts),
    fork: onSession(parts, 'Fork which session?', (session, argument) => fork(parts, session, argument, false)),
    forkInWorktree: onSession(parts, 'Fork which session?', (session, argument) =>
      fork(parts, session, argument, true),
    ),
    handOff: onSession(parts, 'Hand off which session?', async ({ key, agent: from }) => {
      const agent = await pickAgent(
        parts,
        'Who should take over?',
        parts.store.agents.find(({ name }) => name !== from)?.name,
      );
      if (agent)
        await tabs.show((await hub.call.act(key, 'handOff', { agent })).key, { effect: { type: 'focusComposer' } });
    }),
    async linkSession(argument, selection) {
      const tab = tabs.active ?? tabs.visible[0] ?? (await openHolder());
      if (!tab) return;
      const rows = Array.isArray(selection) && selection.includes(argument) ? selection : [argument];
      const given = rows.flatMap((row) =>
        row instanceof vscode.Uri || obj(row).webviewSection ? [] : (keyIn(row) ?? []),
      );
      const picked = given.length
        ? undefined
        : await pickSession(parts, 'Link which session here?', ({ key }) => key !== tab.key);
      await linkSessions(parts, tab, picked ? [picked.key] : given, str(obj(argument).messageId));
    },
  };
}
