import { throttled } from '../../system/throttled.ts';
import * as vscode from '../vscode.ts';

/** VS Code acts on a tree's change at once only after 200 ms without one, and otherwise waits for such a pause. */
const PAUSE_MS = 215;

/** A tree's changes, spaced out so that a steady stream of them cannot hold up its drawing. */
export class Redraws<Node> {
  private readonly emitter = new vscode.EventEmitter<Node[] | undefined>();
  readonly event = this.emitter.event;
  private readonly nodes = new Set<Node>();
  private whole = false;
  private readonly soon = throttled(PAUSE_MS, () => this.flush());

  all(): void {
    this.whole = true;
    this.soon();
  }

  only(nodes: Node[]): void {
    for (const node of nodes) this.nodes.add(node);
    if (nodes.length) this.soon();
  }

  private flush(): void {
    const changed = this.whole ? undefined : [...this.nodes];
    this.whole = false;
    this.nodes.clear();
    if (!changed || changed.length) this.emitter.fire(changed);
  }
}
