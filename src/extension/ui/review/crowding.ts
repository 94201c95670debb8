import type { LineRange, PlacedThread } from '../../protocol/review.ts';
import * as vscode from '../vscode.ts';
import { MOST_DRAWN, nearby } from './nearby.ts';

export type Drawn = [thread: PlacedThread, document: vscode.Uri];

/** Follows where the person looks in documents that have more threads than are drawn. */
export class Crowding implements vscode.Disposable {
  /** The id of the thread that was last gone to, which is drawn wherever it is. */
  revealed?: string;
  private crowded = new Set<string>();
  /** Editors that have taken in their threads. One that is made before that would be drawn twice. */
  private readonly ready = new WeakSet<vscode.TextEditor>();
  private readonly marks = vscode.window.createTextEditorDecorationType({
    overviewRulerColor: new vscode.ThemeColor('editorOverviewRuler.commentUnresolvedForeground'),
    overviewRulerLane: vscode.OverviewRulerLane.Center,
  });
  private readonly listeners: vscode.Disposable[];

  constructor(private readonly redraw: () => void) {
    this.listeners = [
      vscode.window.onDidChangeVisibleTextEditors(() => this.crowded.size && redraw()),
      vscode.window.onDidChangeTextEditorVisibleRanges(
        ({ textEditor }) => this.crowded.has(String(textEditor.document.uri)) && redraw(),
      ),
    ];
  }

  /** An editor asks where comments may go just after it has taken in the threads. */
  editorHasThreads(uri: vscode.Uri): void {
    for (const editor of vscode.window.visibleTextEditors)
      if (String(editor.document.uri) === String(uri)) this.ready.add(editor);
    if (this.crowded.has(String(uri))) this.redraw();
  }

  /** Leaves out the threads that are far from view, and marks them in the scroll bar. */
  thinOut(wanted: Drawn[], isDrawn: (id: string, uri: string) => boolean): Drawn[] {
    const byDocument = Map.groupBy(wanted, ([, uri]) => String(uri));
    const before = this.crowded;
    this.crowded = new Set([...byDocument].flatMap(([uri, own]) => (own.length > MOST_DRAWN ? uri : [])));
    const inView = new Map<string, LineRange[]>();
    for (const editor of vscode.window.visibleTextEditors.filter((each) => this.ready.has(each))) {
      const uri = String(editor.document.uri);
      const lines = editor.visibleRanges.map(({ start, end }) => ({ line: start.line + 1, endLine: end.line + 1 }));
      inView.set(uri, [...(inView.get(uri) ?? []), ...lines]);
      const open = this.crowded.has(uri) ? byDocument.get(uri)!.filter(([{ status }]) => status === 'open') : [];
      if (open.length || before.has(uri))
        editor.setDecorations(
          this.marks,
          open.map(([{ line }]) => new vscode.Range(line - 1, 0, line - 1, 0)),
        );
    }
    // A box for a comment is a document too. Nothing tells whose it is, so no thread goes while one holds text.
    const isTyping = vscode.workspace.textDocuments.some((each) => each.uri.scheme === 'comment' && each.getText());
    return [...byDocument].flatMap(([uri, own]) => {
      const has = ({ id }: PlacedThread): boolean => isDrawn(id, uri);
      const near = new Set(
        nearby(
          own.map(([thread]) => thread),
          inView.get(uri) ?? [],
          has,
        ),
      );
      return own.filter(([thread]) => near.has(thread) || thread.id === this.revealed || (isTyping && has(thread)));
    });
  }

  dispose(): void {
    for (const each of [this.marks, ...this.listeners]) each.dispose();
  }
}
