import { str, strings } from '../../protocol/json.ts';
import type { Message } from '../../protocol/message.ts';
import type { SessionRow } from '../../protocol/session.ts';
import { maskedNote, withoutEscapes } from '../../protocol/text.ts';
import { showInfo } from '../notify.ts';
import type { Parts } from '../parts.ts';
import * as vscode from '../vscode.ts';

const PAGE = 500;
/** The fields that hold words of the person, an agent or a program. */
const WORDED = new Set(['title', 'text', 'context', 'input', 'output', 'name', 'body', 'excerpt']);

/** A copy of plain data with the credentials in its words masked. A hunk's lines are masked as one text. */
async function masked<T>({ hub }: Parts, data: T): Promise<T> {
  const texts: string[] = [];
  const hollow = JSON.stringify(data, (name, value: unknown) => {
    const text = name === 'lines' ? strings(value).join('\n') : WORDED.has(name) && str(value);
    return text ? texts.push(withoutEscapes(text)) - 1 : value;
  });
  const safe = await hub.call.mask(texts);
  return JSON.parse(hollow, (name, value: unknown) => {
    if (typeof value !== 'number') return value;
    return name === 'lines' ? safe[value]!.split('\n') : WORDED.has(name) ? safe[value] : value;
  }) as T;
}

/** Opens Markdown as an unsaved document, for the person to save wherever they like. */
async function showMarkdown(content: string): Promise<void> {
  await vscode.window.showTextDocument(await vscode.workspace.openTextDocument({ language: 'markdown', content }));
  const note = maskedNote(content);
  if (note) void showInfo(`${note} Read the rest before you share it.`);
}

export async function exportMarkers(parts: Parts, session: SessionRow): Promise<void> {
  const [row, markers] = await masked(parts, [session, await parts.hub.call.markers(session.key)] as const);
  const { markersMarkdown } = await import('../exportMarkdown.ts');
  await showMarkdown(markersMarkdown(row, parts.store.agent(session.agent).label, markers));
}

/** `full` adds the thinking, and the inputs, diffs and output of tool calls. */
export async function exportConversation(parts: Parts, session: SessionRow, full: boolean): Promise<void> {
  const { hub, store } = parts;
  await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Window, title: 'Exporting the conversation' },
    async () => {
      const { conversationMarkdown, inBrief } = await import('../exportMarkdown.ts');
      const whole = async (message: Message): Promise<Message> =>
        message.kind === 'tool' && message.outputFile
          ? { ...(await hub.call.act(session.key, 'message', { id: message.id })), images: message.images }
          : message;
      const messages: Message[] = [];
      for (let from = 0, total = 1; from < total; from += PAGE) {
        const page = await hub.call.messages(session.key, { from, count: PAGE });
        total = page.total;
        messages.push(
          ...(await masked(parts, full ? await Promise.all(page.messages.map(whole)) : page.messages.map(inBrief))),
        );
      }
      const [row, markers] = await masked(parts, [session, await hub.call.markers(session.key)] as const);
      await showMarkdown(conversationMarkdown(row, store.agent(session.agent).label, messages, markers, full));
    },
  );
}
