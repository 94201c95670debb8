// VS Code keeps some 230 bytes for every tree item that it is ever given, so a row is drawn again only to show something new.
import { throttled } from '../../system/throttled.ts';

/** The rows whose agents are talking share one redraw this often, so a hundred cost no more than one. */
const WORDS_MS = 1000;

/** What a row shows. */
export interface Drawing {
  /** Everything but `words`. */
  facts: string;
  /** What a working agent is saying, which changes all the time. */
  words?: string | null;
}

/** The rows that VS Code has, and what each showed when it was drawn. */
export class DrawnRows {
  private readonly drawn = new Map<string, Drawing>();
  /** The rows that lack only their latest words, longest first. */
  private readonly behind = new Set<string>();

  constructor(
    private readonly drawingOf: (key: string) => Drawing,
    private readonly redraw: (keys: string[]) => void,
  ) {}

  /** VS Code has been given this row. */
  add(key: string): void {
    this.drawn.set(key, this.drawingOf(key));
    this.behind.delete(key);
  }

  /** VS Code keeps a row's tooltip until the row is drawn again, so the next check draws it whatever has changed. */
  noteTooltip(key: string): void {
    this.drawn.set(key, { facts: '' });
  }

  clear(): void {
    this.drawn.clear();
    this.behind.clear();
  }

  /** Redraws those that would look different now. Without `keys`, it looks at all. */
  check(keys: Iterable<string> = this.drawn.keys()): void {
    const changed: string[] = [];
    for (const key of keys) {
      const before = this.drawn.get(key);
      if (!before) continue;
      const { facts, words } = this.drawingOf(key);
      if (facts !== before.facts) changed.push(key);
      else if (words !== before.words) this.behind.add(key);
    }
    if (changed.length) this.redraw(changed);
    if (this.behind.size) this.catchUp();
  }

  private readonly catchUp = throttled(WORDS_MS, () => {
    const [key] = this.behind;
    if (key === undefined) return;
    this.behind.delete(key);
    this.redraw([key]);
    this.catchUp();
  });
}
