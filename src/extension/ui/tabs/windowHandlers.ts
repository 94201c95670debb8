import type { Handlers, WindowIntent } from '../../protocol/intents.ts';
import type { SessionRow } from '../../protocol/session.ts';
import type { Parts } from '../parts.ts';
import { revertHunk } from '../review/revert.ts';
import { linkSessions } from './drop.ts';
import { completeFile, openReference } from './files.ts';
import type { Tab } from './tab.ts';
import { keyOfUri } from './uris.ts';
import * as vscode from '../vscode.ts';

type Context = Parts & { tab: Tab };

function sessionOf({ store, tab }: Context): SessionRow {
  const row = store.get(tab.key);
  if (!row) throw new Error('Muster does not have this session.');
  return row;
}

/** The session of one of the page's cards, or else the page's own. */
const linkedOrOwn = (context: Context, linkedKey: string | undefined): SessionRow =>
  (linkedKey && sessionOf(context).links?.includes(linkedKey) && context.store.get(linkedKey)) || sessionOf(context);

/** The page's intents that need the editor. */
export const windowHandlers: Handlers<WindowIntent, Context> = {
  subscribe: ({ tab }, { anchorId }) => tab.subscribe(anchorId),
  move: ({ hub, tab }, move) => (tab.epoch ? hub.call.move(tab.epoch, move) : null),
  report: ({ tab }, position) => void (tab.position = position),
  used: ({ tabs }) => tabs.used.fire(),
  async passFocus({ tab, tabs }) {
    if (tab.panel.visible) return;
    await vscode.commands.executeCommand('workbench.action.focusActiveEditorGroup');
    // VS Code stops at the frame around a page, if it hears only now that the page had lost the focus.
    if (tabs.active?.epoch) tabs.active.do({ type: 'takeFocus' });
  },
  openReference: (context, reference) => openReference(sessionOf(context), reference),
  openLink: async (_, { url }) => void (await vscode.env.openExternal(vscode.Uri.parse(url, true))),
  async openDiff(context, { messageId, requestId, linkedKey, index }) {
    const { hub, tab, documents } = context;
    const session = linkedOrOwn(context, linkedKey);
    const call = requestId
      ? (await hub.call.request(session.key, requestId)).call
      : await hub.call.act(tab.key, 'message', { id: messageId ?? '' });
    const edit = call && 'edits' in call ? call.edits?.[index] : undefined;
    if (!edit) throw new Error('That call changed no such file.');
    await documents.showEdit(session, edit, !!call && 'status' in call && call.status === 'done');
  },
  async revertHunk(context, { messageId, index, hunk }) {
    const message = await context.hub.call.act(context.tab.key, 'message', { id: messageId });
    const edit = message.kind === 'tool' && message.status === 'done' ? message.edits?.[index] : undefined;
    if (!edit) throw new Error('That call changed no such file.');
    await revertHunk(sessionOf(context), edit, hunk);
  },
  async openOutput({ hub, tab, documents }, { messageId }) {
    const message = await hub.call.act(tab.key, 'message', { id: messageId });
    await documents.showText(
      'Output.txt',
      (message.kind === 'tool' && (message.output || message.input)) || message.text,
    );
  },
  async openSession({ store, tabs }, { key, beside }) {
    if (!store.get(key)) throw new Error('Muster does not have that session.');
    await tabs.show(key, { beside });
  },
  openSubagent: async ({ hub, tab, tabs }, { id }) => tabs.show(await hub.call.subagentKey(tab.key, id)),
  handOffTo: async ({ hub, tab, tabs }, { agent }) =>
    tabs.show((await hub.call.act(tab.key, 'handOff', { agent, send: true })).key),
  async landCards(context, { keys }) {
    const nodes = keys.filter((key) => sessionOf(context).links?.includes(key)).map((sessionKey) => ({ sessionKey }));
    if (nodes.length) await vscode.commands.executeCommand('muster.land', nodes[0], nodes);
  },
  completeFile: (context, { query }) => completeFile(sessionOf(context), query),
  copy: async (_, { text }) => vscode.env.clipboard.writeText(text),
  dropSessions: (context, { uris, afterId }) =>
    linkSessions(
      context,
      context.tab,
      uris.flatMap((uri) => keyOfUri(vscode.Uri.parse(uri)) ?? []),
      afterId,
    ),
  run: async (context, { action, linkedKey, ...ids }) =>
    void (await vscode.commands.executeCommand(`muster.${action}`, {
      ...ids,
      sessionKey: linkedOrOwn(context, linkedKey).key,
    })),
};
