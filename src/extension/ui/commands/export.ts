import fs from 'node:fs/promises';
import path from 'node:path';
import { Readable } from 'node:stream';
import { nanoid } from 'nanoid';
import { isObject, type Json, str, strings } from '../../protocol/json.ts';
import type { Message } from '../../protocol/message.ts';
import type { SessionRow } from '../../protocol/session.ts';
import { maskedNote, masksIn, withoutEscapes } from '../../protocol/text.ts';
import { showInfo } from '../notify.ts';
import type { Parts } from '../parts.ts';
import * as vscode from '../vscode.ts';

const PAGE = 500;
/** A longer export goes to a file, since the editor would freeze on it. */
const MOST_SHOWN = 4_000_000;
/** The fields that hold words of the person, an agent or a program. */
const WORDED = new Set(['title', 'text', 'context', 'input', 'output', 'name', 'body', 'excerpt']);

/** A copy of plain data with the credentials in its words masked. A hunk's lines are masked as one text. */
async function masked<T>({ hub }: Parts, data: T): Promise<T> {
  const texts: string[] = [];
  const fillers: ((safe: string) => void)[] = [];
  const copyOf = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(copyOf);
    if (!isObject(value)) return value;
    const copy: Json = {};
    for (const [name, part] of Object.entries(value)) {
      const text = name === 'lines' ? strings(part).join('\n') : WORDED.has(name) && str(part);
      if (!text) copy[name] = copyOf(part);
      else {
        texts.push(withoutEscapes(text));
        fillers.push((safe) => (copy[name] = name === 'lines' ? safe.split('\n') : safe));
      }
    }
    return copy;
  };
  const whole = copyOf(data) as T;
  (await hub.call.mask(texts)).forEach((safe, index) => fillers[index]!(safe));
  return whole;
}

const sharingNote = (masks: number): string | undefined =>
  masks ? `${maskedNote(masks)} Read the rest before you share it.` : undefined;

/** Opens Markdown as an unsaved document, for the person to save wherever they like. */
async function showMarkdown(content: string): Promise<void> {
  await vscode.window.showTextDocument(await vscode.workspace.openTextDocument({ language: 'markdown', content }));
  const note = sharingNote(masksIn(content));
  if (note) void showInfo(note);
}

export async function exportMarkers(parts: Parts, session: SessionRow): Promise<void> {
  const [row, markers] = await masked(parts, [session, await parts.hub.call.markers(session.key)] as const);
  const { markersMarkdown } = await import('../exportMarkdown.ts');
  await showMarkdown(markersMarkdown(row, parts.store.agent(session.agent).label, markers));
}

/** The export in parts, each with the share of the conversation that it covers. */
async function* exportOf(
  parts: Parts,
  session: SessionRow,
  full: boolean,
): AsyncGenerator<[text: string, share: number]> {
  const { hub, store } = parts;
  const { inBrief, markersMarkdown, messagesMarkdown } = await import('../exportMarkdown.ts');
  const { label } = store.agent(session.agent);
  const whole = async (message: Message): Promise<Message> =>
    message.kind === 'tool' && message.outputFile
      ? { ...(await hub.call.act(session.key, 'message', { id: message.id })), images: message.images }
      : message;
  const [row, markers] = await masked(parts, [session, await hub.call.markers(session.key)] as const);
  const unresolved = markers.filter(({ position }) => position === null);
  yield [markersMarkdown(row, label, unresolved), 0];
  const { total } = await hub.call.messages(session.key, { count: 0 });
  const read = async (from: number): Promise<Message[]> => {
    const { messages } = await hub.call.messages(session.key, { from, count: PAGE });
    return masked(parts, full ? await Promise.all(messages.map(whole)) : messages.map(inBrief));
  };
  const starts = Array.from({ length: Math.ceil(total / PAGE) }, (_, page) => page * PAGE);
  // The hub reads the next pages while this one is formatted.
  for await (const messages of Readable.from(starts).map(read, { concurrency: 3 }) as AsyncIterable<Message[]>)
    yield [messagesMarkdown(label, messages, markers, full), messages.length / total];
}

/** The file appears only once it is whole, so a failure or a cancel leaves whatever was there. */
async function writeExport(file: vscode.Uri, texts: AsyncIterable<[text: string, share: number]>): Promise<void> {
  if (file.scheme !== 'file') throw new Error('Choose a file on the machine that has the conversation.');
  const partial = path.join(path.dirname(file.fsPath), `.muster-export-${nanoid(6)}`);
  const options = { location: vscode.ProgressLocation.Notification, title: 'Exporting', cancellable: true };
  let masks = 0;
  const finished = await vscode.window.withProgress(options, async (progress, token) => {
    const output = await fs.open(partial, 'w');
    try {
      for await (const [text, share] of texts) {
        if (token.isCancellationRequested) return false;
        await output.appendFile(text);
        masks += masksIn(text);
        progress.report({ increment: share * 100 });
      }
      await output.close();
      await fs.rename(partial, file.fsPath);
      return true;
    } finally {
      await output.close();
      await fs.rm(partial, { force: true });
    }
  });
  if (!finished) return;
  void showInfo([`Exported to ${file.fsPath}.`, sharingNote(masks) ?? []].flat().join(' '), 'Open').then(
    (choice) => choice && vscode.commands.executeCommand('vscode.open', file),
  );
}

/** `full` adds the thinking, and the inputs, diffs and output of tool calls. */
export async function exportConversation(parts: Parts, session: SessionRow, full: boolean): Promise<void> {
  const rest = exportOf(parts, session, full);
  let [head, covered] = ['', 0];
  const isShort = await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Window, title: 'Exporting' },
    async () => {
      while (head.length <= MOST_SHOWN) {
        const { done, value } = await rest.next();
        if (done) return true;
        [head, covered] = [head + value[0], covered + value[1]];
      }
      return false;
    },
  );
  if (isShort) return showMarkdown(head);
  const [folder] = vscode.workspace.workspaceFolders ?? [];
  const file = await vscode.window.showSaveDialog({
    title: 'Export a Long Conversation',
    defaultUri: folder && vscode.Uri.joinPath(folder.uri, 'conversation.md'),
    filters: { Markdown: ['md'] },
  });
  async function* all(): AsyncGenerator<[string, number]> {
    yield [head, covered];
    yield* rest;
  }
  try {
    if (file) await writeExport(file, all());
  } finally {
    await rest.return(undefined);
  }
}
