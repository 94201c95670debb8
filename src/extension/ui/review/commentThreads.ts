import { obj, parseJson } from '../../protocol/json.ts';
import { LineMap } from '../../protocol/lineMapping.ts';
import type { PlacedThread, ReviewComment } from '../../protocol/review.ts';
import { capitalized, oneLine } from '../../protocol/text.ts';
import { realFile, uriInWindow } from '../fileUris.ts';
import { log } from '../log.ts';
import type { Parts } from '../parts.ts';
import * as vscode from '../vscode.ts';
import { Crowding, type Drawn } from './crowding.ts';

const TYPING_MS = 120;

/** A file, or its staged text, which is the right side of a staged diff. */
const takesComments = ({ scheme, query }: vscode.Uri): boolean =>
  scheme === 'file' || (scheme === 'git' && obj(parseJson(query)).ref === '');

/** A Markdown string that is not trusted runs no command and shows no HTML. This keeps it from loading images too. */
const bodyOf = (text: string): vscode.MarkdownString => new vscode.MarkdownString(text.replaceAll('![', '!\u200b['));

/** A comment, as the commands in its menus get it. */
export interface ShownComment extends vscode.Comment {
  threadId: string;
  at: number;
  /** As it is stored. `body` is what the person has typed, once they save an edit. */
  text: string;
}

const commentOf = (threadId: string, { author, body, at, source }: ReviewComment): ShownComment => ({
  threadId,
  at,
  text: body,
  author: { name: author },
  body: bodyOf(body),
  timestamp: new Date(at),
  mode: vscode.CommentMode.Preview,
  contextValue: source ? undefined : 'own',
});

/** Review threads as VS Code's own comment threads: the open ones of this workspace, and all those of open files. */
export class CommentThreads implements vscode.Disposable {
  private readonly controller = vscode.comments.createCommentController('muster', 'Muster');
  readonly stored = new Map<string, PlacedThread>();
  /** By thread and document. */
  private readonly shown = new Map<string, { id: string; widget: vscode.CommentThread; drawn: string }>();
  private readonly texts = new Map<string, string>();
  private timer?: NodeJS.Timeout;
  private round = 0;
  private readonly crowding = new Crowding(() => this.drawSoon());

  constructor(private readonly parts: Parts) {
    const { hub, context } = parts;
    this.controller.options = {
      prompt: 'Comment for an agent',
      placeHolder: 'Send open comments with "Muster: Send Open Comments to a Session"',
    };
    this.controller.commentingRangeProvider = {
      provideCommentingRanges: ({ uri, lineCount }) => {
        this.crowding.editorHasThreads(uri);
        return takesComments(uri) ? [new vscode.Range(0, 0, lineCount - 1, 0)] : [];
      },
    };
    hub.offline.event((reason) => reason === null && void this.load().catch(log.error));
    const touched = ({ uri }: vscode.TextDocument): void =>
      void (takesComments(uri) && this.stored.size && this.drawSoon());
    context.subscriptions.push(
      vscode.workspace.onDidOpenTextDocument(touched),
      vscode.workspace.onDidCloseTextDocument(touched),
      vscode.workspace.onDidChangeTextDocument(({ document }) => touched(document)),
      this.crowding,
      vscode.workspace.onDidRenameFiles(({ files }) => {
        for (const { oldUri, newUri } of this.stored.size ? files : []) {
          const from = vscode.Uri.joinPath(
            vscode.Uri.file(realFile(vscode.Uri.joinPath(oldUri, '..'))),
            oldUri.path.split('/').at(-1)!,
          );
          hub.call.moveThreads(from.fsPath, realFile(newUri)).catch(log.error);
        }
      }),
    );
  }

  changed(id: string, thread: PlacedThread | null): void {
    if (thread) this.stored.set(id, thread);
    else this.stored.delete(id);
    this.drawSoon();
  }

  idOf(widget: unknown): string | undefined {
    return [...this.shown.values()].find((each) => each.widget === widget)?.id;
  }

  /** Opens or closes the editor of one of the person's own comments. */
  setEditing(comment: ShownComment, editing: boolean): void {
    for (const { id, widget } of this.shown.values()) {
      if (id !== comment.threadId) continue;
      const body = editing ? comment.text : bodyOf(comment.text);
      const mode = editing ? vscode.CommentMode.Editing : vscode.CommentMode.Preview;
      widget.comments = widget.comments.map((each) => (each === comment ? Object.assign(each, { body, mode }) : each));
    }
  }

  /** The file as this window spells it, which may be through a symlink. */
  uriOf(file: string): vscode.Uri {
    const open = vscode.workspace.textDocuments.find(({ uri }) => uri.scheme === 'file' && realFile(uri) === file);
    return open?.uri ?? uriInWindow(file);
  }

  /** Opens a thread's file, with the thread expanded. */
  async reveal({ id, file }: PlacedThread, viewColumn: vscode.ViewColumn): Promise<void> {
    this.crowding.revealed = id;
    await this.draw();
    const editor = await vscode.window.showTextDocument(this.uriOf(file), { viewColumn });
    await this.draw();
    const widget = this.shown.get(`${id} ${editor.document.uri}`)?.widget;
    const start = widget?.range?.start ?? new vscode.Position(0, 0);
    if (widget) widget.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    editor.selection = new vscode.Selection(start, start);
    editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenter);
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.controller.dispose();
  }

  private async load(): Promise<void> {
    const all = await this.parts.hub.call.allThreads();
    this.stored.clear();
    for (const thread of all) this.stored.set(thread.id, thread);
    await this.draw();
  }

  private drawSoon(): void {
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      this.draw().catch(log.error);
    }, TYPING_MS);
  }

  /** An open document may be ahead of the disk, so its threads are placed from its own text. */
  private async draw(): Promise<void> {
    const round = ++this.round;
    const wanted: Drawn[] = [];
    for (const [file, threads] of Map.groupBy(this.stored.values(), (thread) => thread.file)) {
      const uri = this.uriOf(file);
      const documents = vscode.workspace.textDocuments.filter(
        (each) => each.uri.path === uri.path && takesComments(each.uri),
      );
      for (const [hash, sharing] of Map.groupBy(threads, ({ base }) => base.hash)) {
        for (const document of documents) {
          const map = new LineMap(await this.baseText(hash), document.getText());
          for (const thread of sharing) {
            const range = map.range(thread.base);
            // A staged text that never had the line does not get the thread.
            if (!range && document.uri.scheme !== 'file' && !this.shown.has(`${thread.id} ${document.uri}`)) continue;
            const line = range?.line ?? map.formerPlace(thread.base.line);
            const endLine = range?.endLine ?? map.formerPlace(thread.base.endLine);
            wanted.push([{ ...thread, line, endLine, outdated: !range }, document.uri]);
          }
        }
      }
      if (documents.some((each) => each.uri.scheme === 'file') || !vscode.workspace.getWorkspaceFolder(uri)) continue;
      for (const thread of threads) if (thread.status === 'open') wanted.push([thread, uri]);
    }
    if (round !== this.round) return;
    const drawn = this.crowding.thinOut(wanted, (id, uri) => this.shown.has(`${id} ${uri}`));
    const names = new Set(drawn.map(([{ id }, uri]) => `${id} ${uri}`));
    for (const [name, { widget }] of this.shown) if (!names.has(name) && this.shown.delete(name)) widget.dispose();
    for (const each of drawn) this.drawOne(...each);
  }

  private async baseText(hash: string): Promise<string> {
    if (!this.texts.has(hash)) this.texts.set(hash, await this.parts.hub.call.threadText(hash));
    return this.texts.get(hash)!;
  }

  /**
   * An outdated thread stays where its line was. Moving it away, or making it anew, would lose a reply that is being
   * typed.
   */
  private drawOne(
    { id, status, severity, comments, quote, base, line, endLine, outdated }: PlacedThread,
    uri: vscode.Uri,
  ): void {
    const { Collapsed, Expanded } = vscode.CommentThreadCollapsibleState;
    const range = new vscode.Range(line - 1, 0, endLine - 1, 0);
    // A thread that is made without comments opens its box for a reply.
    const shown = this.shown.get(`${id} ${uri}`) ?? {
      id,
      widget: this.controller.createCommentThread(
        uri,
        range,
        comments.map((each) => commentOf(id, each)),
      ),
      drawn: '',
    };
    this.shown.set(`${id} ${uri}`, shown);
    const { widget } = shown;
    if (!widget.range?.isEqual(range)) widget.range = range;
    const drawn = `${status} ${outdated} ${JSON.stringify(comments)}`;
    if (drawn === shown.drawn) return;
    if (!shown.drawn.startsWith(status)) widget.collapsibleState = status === 'open' ? Expanded : Collapsed;
    shown.drawn = drawn;
    widget.label = [
      severity && capitalized(severity),
      capitalized(status),
      outdated && `Outdated, was line ${base.line}: ${oneLine(quote, 80)}`,
    ]
      .filter(Boolean)
      .join(' · ');
    widget.state = status === 'open' ? vscode.CommentThreadState.Unresolved : vscode.CommentThreadState.Resolved;
    widget.contextValue = `${status}${comments.some(({ source }) => source) ? ' sourced' : ''}`;
    // A comment that is made anew takes the focus from a reply that is being typed, and closes its own editor.
    const known = widget.comments as ShownComment[];
    const next = comments.map(
      (comment) =>
        known.find(
          (each) => each.at === comment.at && (each.text === comment.body || each.mode === vscode.CommentMode.Editing),
        ) ?? commentOf(id, comment),
    );
    if (next.length !== known.length || next.some((each, index) => each !== known[index])) widget.comments = next;
  }
}
