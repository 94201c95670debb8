import fs from 'node:fs/promises';
import path from 'node:path';
import { Readable } from 'node:stream';
import { nanoid } from 'nanoid';
import type { Message } from '../../protocol/message.ts';
import type { SessionRow } from '../../protocol/session.ts';
import { maskedNote, masksIn } from '../../protocol/text.ts';
import { showInfo } from '../notify.ts';
import type { Parts } from '../parts.ts';
import * as vscode from '../vscode.ts';

const PAGE = 500;
/** A longer export goes to a file, since the editor would freeze on it. */
const MOST_SHOWN = 4_000_000;

const sharingNote = (masks: number): string | undefined =>
  masks ? `${maskedNote(masks)} Read the rest before you share it.` : undefined;

/** Opens Markdown as an unsaved document, for the person to save wherever they like. */
async function showMarkdown(content: string): Promise<void> {
  await vscode.window.showTextDocument(await vscode.workspace.openTextDocument({ language: 'markdown', content }));
  const note = sharingNote(masksIn(content));
  if (note) void showInfo(note);
}

export async function exportMarkers(parts: Parts, session: SessionRow): Promise<void> {
  const { session: row, markers } = await parts.hub.call.exportHead(session.key);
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
  const { markersMarkdown, messagesMarkdown } = await import('../exportMarkdown.ts');
  const { label } = store.agent(session.agent);
  const { session: row, markers } = await hub.call.exportHead(session.key);
  const unresolved = markers.filter(({ position }) => position === null);
  yield [markersMarkdown(row, label, unresolved), 0];
  const { total } = await hub.call.messages(session.key, { count: 0 });
  const read = (from: number): Promise<Message[]> => hub.call.exportPage(session.key, { from, count: PAGE }, full);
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
