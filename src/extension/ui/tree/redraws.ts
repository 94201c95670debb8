import * as vscode from '../vscode.ts';

/** VS Code acts on a tree's change at once only after 200 ms without one, and otherwise waits for such a pause. */
const PAUSE_MS = 215;

/** A tree's changes, spaced out so that a steady stream of them cannot hold up its drawing. */
export class Redraws<Node> {
  private readonly emitter = new vscode.EventEmitter<Node[] | undefined>();
  readonly event = this.emitter.event;
  private readonly nodes = new Set<Node>();
  private whole = false;
  private pause?: NodeJS.Timeout;

  all(): void {
    this.whole = true;
    this.flush();
  }

  only(nodes: Node[]): void {
    for (const node of nodes) this.nodes.add(node);
    this.flush();
  }

  /** After a pause this acts at once. A change that VS Code hears of while it first fills a view can leave that view empty. */
  private flush(): void {
    if (this.pause || !(this.whole || this.nodes.size)) return;
    const changed = this.whole ? undefined : [...this.nodes];
    this.whole = false;
    this.nodes.clear();
    this.pause = setTimeout(() => {
      this.pause = undefined;
      this.flush();
    }, PAUSE_MS);
    this.emitter.fire(changed);
  }
}
