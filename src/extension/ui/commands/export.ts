import * as vscode from 'vscode';
import type { Message } from '../../protocol/message.ts';
import type { SessionRow } from '../../protocol/session.ts';
import type { Parts } from '../parts.ts';

const PAGE = 500;

/** Opens Markdown as an unsaved document, for the person to save wherever they like. */
export async function showMarkdown(content: string): Promise<void> {
  await vscode.window.showTextDocument(await vscode.workspace.openTextDocument({ language: 'markdown', content }));
}

export async function exportConversation({ hub, store }: Parts, session: SessionRow): Promise<void> {
  await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Window, title: 'Exporting the conversation' },
    async () => {
      const messages: Message[] = [];
      for (let from = 0, total = 1; from < total; from += PAGE) {
        const page = await hub.call.messages(session.key, { from, count: PAGE });
        total = page.total;
        for (const message of page.messages) {
          messages.push(
            message.kind === 'tool' && message.outputFile
              ? await hub.call.act(session.key, 'message', { id: message.id })
              : message,
          );
        }
      }
      const { conversationMarkdown } = await import('../exportMarkdown.ts');
      await showMarkdown(
        conversationMarkdown(session, store.agent(session.agent).label, messages, await hub.call.markers(session.key)),
      );
    },
  );
}
