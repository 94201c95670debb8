import { existsSync } from 'node:fs';
import { type CommentReply, Uri, workspace } from 'vscode';
import { obj, str } from '../../protocol/json.ts';
import type { PlacedThread, ThreadStatus } from '../../protocol/review.ts';
import { count, oneLine } from '../../protocol/text.ts';
import { isInside } from '../../system/paths.ts';
import { pickSession } from '../commands/pickSession.ts';
import type { Commands } from '../commands/register.ts';
import { takesPrompts } from '../commands/sessions.ts';
import { showError, showWarning } from '../notify.ts';
import type { Parts } from '../parts.ts';
import { besideCode, besideConversation } from '../tabs/files.ts';
import { workspaceFolders } from '../windowContext.ts';
import { type CommentThreads, realFile } from './commentThreads.ts';

export function threadCommands(parts: Parts, threads: CommentThreads): Commands {
  const { hub, tabs, store } = parts;
  const onThread =
    (work: (thread: PlacedThread) => unknown) =>
    (widget: unknown): unknown => {
      const thread = threads.stored.get(threads.idOf(widget) ?? '');
      return thread && work(thread);
    };
  const setStatus = (status: ThreadStatus): Commands[string] =>
    onThread(({ id }) => hub.call.setThreadStatus(id, status));

  /** One visible prompt, which the person edits and sends. */
  async function send(open: PlacedThread[]): Promise<void> {
    if (!open.length) throw new Error('There are no open review comments in this window.');
    const fits = (root: string): PlacedThread[] => open.filter(({ file }) => isInside(root, file));
    const session = await pickSession(
      parts,
      `Send ${count(open.length, 'open comment')} to which session?`,
      (row) => takesPrompts(row) && !row.readOnly && fits(row.worktree ?? row.project).length > 0,
    );
    if (!session) return;
    const text = await hub.call.handThreads(
      session.key,
      fits(session.worktree ?? session.project).map(({ id }) => id),
    );
    await tabs.show(session.key, { effect: { type: 'insert', text } });
  }

  return {
    async comment(argument) {
      const { thread: widget, text } = argument as CommentReply;
      const id = threads.idOf(widget);
      if (id) return hub.call.replyToThread(id, text);
      const range = { line: (widget.range?.start.line ?? 0) + 1, endLine: (widget.range?.end.line ?? 0) + 1 };
      await hub.call.addThread(
        widget.uri.fsPath,
        (await workspace.openTextDocument(widget.uri)).getText(),
        range,
        text,
      );
      return widget.dispose();
    },
    resolveThread: setStatus('resolved'),
    dismissThread: setStatus('dismissed'),
    reopenThread: setStatus('open'),
    deleteThread: onThread(({ id }) => hub.call.deleteThread(id)),
    sendThread: onThread((thread) => send([thread])),
    sendThreads() {
      const roots = workspaceFolders().map((folder) => realFile(Uri.file(folder)));
      const documents = new Set(workspace.textDocuments.map(({ uri }) => realFile(uri)));
      return send(
        [...threads.stored.values()].filter(
          ({ status, file }) =>
            status === 'open' && (documents.has(file) || roots.some((root) => isInside(root, file))),
        ),
      );
    },
    openThread(argument) {
      const thread = threads.stored.get(str(obj(argument).threadId) ?? '');
      if (!thread) throw new Error('That review thread has been deleted.');
      if (existsSync(thread.file)) return threads.reveal(thread, besideConversation());
      const said = showWarning(
        `${thread.file} is gone. Its thread said: ${oneLine(thread.comments[0]?.body ?? '', 300)}`,
        'Resolve',
        'Dismiss',
      );
      return void said
        .then(
          (choice) => choice && hub.call.setThreadStatus(thread.id, choice === 'Resolve' ? 'resolved' : 'dismissed'),
        )
        .catch(showError);
    },
    showThreadMessage: onThread(async ({ comments }) => {
      const { owner = '', messageId } = comments.find(({ source }) => source)?.source ?? {};
      const { key } = await store.require(owner);
      await tabs.show(key, {
        column: tabs.editorTabs(key).length ? undefined : besideCode(),
        effect: messageId ? { type: 'jump', messageId } : undefined,
      });
    }),
  };
}
