// VS Code keeps some 230 bytes for every tree item that it is ever given, so a row is drawn again only to show something new.
import { throttled } from '../../system/throttled.ts';

/** The rows whose agents are talking share one redraw this often. More often, a resting pointer would get no tooltip. */
const WORDS_MS = 5000;
/** A redraw closes a row's tooltip, so new words wait this long after one has opened. */
const READING_MS = 15_000;

/** What a row shows. */
export interface Shown {
  /** What a working agent is saying, which changes all the time. */
  words?: string | null;
  /** Everything else, in a form that can be compared. */
  rest: string;
}

/** The rows that VS Code has, and what each showed when it was drawn. */
export class DrawnRows<Row extends object> {
  private drawn = new WeakMap<Row, Shown & { tooltipAt?: number }>();
  /** The rows that lack only their latest words, in the order in which they fell behind. */
  private readonly behind = new Set<Row>();
  private readonly catchUpSoon: () => void;

  constructor(
    private readonly shownBy: (row: Row) => Shown,
    private readonly redraw: (rows: Row[]) => void,
    wordsMs = WORDS_MS,
  ) {
    this.catchUpSoon = throttled(wordsMs, () => this.catchUp());
  }

  /** VS Code has been given this row. */
  add(row: Row): void {
    this.drawn.set(row, this.shownBy(row));
    this.behind.delete(row);
  }

  /** VS Code keeps a row's tooltip until the row is drawn again, so once that has been read, a check draws it whatever has changed. */
  noteTooltip(row: Row, now = performance.now()): void {
    const shown = this.drawn.get(row);
    if (shown) shown.tooltipAt = now;
    this.behind.delete(row);
  }

  clear(): void {
    this.drawn = new WeakMap();
    this.behind.clear();
  }

  /** Redraws those that would look different now. */
  check(rows: Row[], now = performance.now()): void {
    const changed: Row[] = [];
    for (const row of rows) {
      const before = this.drawn.get(row);
      if (!before) continue;
      const { words, rest } = this.shownBy(row);
      if (rest !== before.rest || now - (before.tooltipAt ?? now) > READING_MS) changed.push(row);
      else if (words !== before.words && before.tooltipAt === undefined) this.behind.add(row);
    }
    if (changed.length) this.redraw(changed);
    if (this.behind.size) this.catchUpSoon();
  }

  private catchUp(): void {
    const [row] = this.behind;
    if (!row) return;
    this.behind.delete(row);
    this.redraw([row]);
    this.catchUpSoon();
  }
}
