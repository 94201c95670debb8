import { existsSync } from 'node:fs';
import path from 'node:path';
import { type CommentReply, Uri, window, workspace } from 'vscode';
import { obj, str } from '../../protocol/json.ts';
import type { PlacedThread, ThreadStatus } from '../../protocol/review.ts';
import { baseName, count, oneLine } from '../../protocol/text.ts';
import { isInside } from '../../system/paths.ts';
import { takesPrompts } from '../commands/availability.ts';
import { pickAgent } from '../commands/newSession.ts';
import { pickSession } from '../commands/pickSession.ts';
import type { Commands } from '../commands/register.ts';
import { realFile } from '../fileUris.ts';
import { inert, showError, showWarning } from '../notify.ts';
import type { Parts } from '../parts.ts';
import { pick } from '../quickInput.ts';
import { besideCode, besideConversation } from '../tabs/files.ts';
import { workspaceFolders } from '../windowContext.ts';
import type { CommentThreads, ShownComment } from './commentThreads.ts';

const DOUBLE_CLICK_MS = 1000;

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

  const roots = (): string[] => workspaceFolders().map((folder) => realFile(Uri.file(folder)));

  /** The innermost project or open folder that holds a file. */
  const homeOf = (file: string): string =>
    [...new Set([...roots(), ...store.all().flatMap((row) => (row.host ? [] : (row.worktree ?? row.project)))])]
      .filter((root) => isInside(root, file))
      .toSorted((a, b) => b.length - a.length)[0] ?? path.dirname(file);

  /** What each thread's box sent last, and when that was stored. */
  const submitted = new WeakMap<object, { text: string; at: number }>();

  async function addComment({ thread: widget, text }: CommentReply): Promise<void> {
    const id = threads.idOf(widget);
    if (id) return hub.call.replyToThread(id, text);
    const range = { line: (widget.range?.start.line ?? 0) + 1, endLine: (widget.range?.end.line ?? 0) + 1 };
    await hub.call.addThread(widget.uri.fsPath, (await workspace.openTextDocument(widget.uri)).getText(), range, text);
    return widget.dispose();
  }

  /** One visible prompt, which the person edits and sends. */
  async function send(open: PlacedThread[]): Promise<void> {
    if (!open.length) throw new Error('There are no open review comments in this window.');
    const groups = [...Map.groupBy(open, ({ file }) => homeOf(file))].map(([root, members]) => ({
      root,
      members,
      label: inert(baseName(root)),
      description: count(members.length, 'open comment'),
    }));
    const chosen = groups[1] ? await pick(groups, { placeHolder: 'Send the comments of which folder?' }) : groups[0];
    if (!chosen) return;
    const { root, members } = chosen;
    const session = await pickSession(
      parts,
      `Send ${chosen.description} to which session?`,
      (row) =>
        takesPrompts(row) && !row.readOnly && members.every(({ file }) => isInside(row.worktree ?? row.project, file)),
      async () => {
        const agent = await pickAgent(parts, 'Which agent?');
        return agent ? hub.call.createBlank({ agent, workdir: root }) : undefined;
      },
    );
    if (!session) return;
    const text = await hub.call.act(session.key, 'useFindings', { ids: members.map(({ id }) => id) });
    await tabs.show(session.key, { effect: { type: 'insert', text } });
  }

  return {
    async comment(argument) {
      const reply = argument as CommentReply;
      const last = submitted.get(reply.thread);
      // The second click of a double click comes with the same text.
      if (last?.text === reply.text && Date.now() - last.at < DOUBLE_CLICK_MS) return;
      submitted.set(reply.thread, { text: reply.text, at: Infinity });
      await addComment(reply).then(
        () => submitted.set(reply.thread, { text: reply.text, at: Date.now() }),
        (error: unknown) => {
          submitted.delete(reply.thread);
          throw error;
        },
      );
    },
    editComment: (comment) => threads.setEditing(comment as ShownComment, true),
    cancelEditComment: (comment) => threads.setEditing(comment as ShownComment, false),
    async saveComment(argument) {
      const comment = argument as ShownComment;
      const text = typeof comment.body === 'string' ? comment.body : comment.body.value;
      await hub.call.changeComment(comment.threadId, comment.at, text);
      threads.setEditing(Object.assign(comment, { text }), false);
    },
    async deleteComment(argument) {
      const { threadId, at, text } = argument as ShownComment;
      const sure = await window.showWarningMessage(
        'Delete this comment?',
        { modal: true, detail: oneLine(text, 300) },
        'Delete',
      );
      if (sure) await hub.call.changeComment(threadId, at, null);
    },
    resolveThread: setStatus('resolved'),
    dismissThread: setStatus('dismissed'),
    reopenThread: setStatus('open'),
    deleteThread: onThread(({ id }) => hub.call.deleteThread(id)),
    sendThread: onThread((thread) => send([thread])),
    sendThreads() {
      const folders = roots();
      const documents = new Set(workspace.textDocuments.map(({ uri }) => realFile(uri)));
      return send(
        [...threads.stored.values()].filter(
          ({ status, file }) =>
            status === 'open' && (documents.has(file) || folders.some((root) => isInside(root, file))),
        ),
      );
    },
    openThread(argument) {
      const thread = threads.stored.get(str(obj(argument).threadId) ?? '');
      if (!thread) throw new Error('That review thread has been deleted.');
      const reviewer = store.all().find(({ id }) => id === thread.comments[0]?.source?.owner);
      if (reviewer?.wait?.reason === 'finished') hub.call.act(reviewer.key, 'markSeen', {}).catch(showError);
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
