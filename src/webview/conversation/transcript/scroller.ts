import { signal } from '@preact/signals';
import { type VirtualItem, Virtualizer } from '@tanstack/virtual-core';
import { messageIdOf, type Row } from './rows.ts';

const OVERSCAN_ROWS = 6;
/** Rows are mounted this far beyond the view, so that a fast wheel meets no blank. */
const RESERVE_PX = 600;

/** The view's top edge is `offset` pixels below the top of the row that has `id`. */
export interface Anchor {
  id: string;
  offset: number;
  /** A message at that row, for finding the place again once it is no longer loaded. */
  messageId?: string;
}

function estimate(row: Row): number {
  if (row.type === 'cards') return 20 + 32 * row.cards.length;
  return row.type === 'message' && (row.message.kind === 'assistant' || row.message.kind === 'user')
    ? 36 + row.message.text.length / 4
    : 28;
}

/**
 * The one owner of the transcript's scroll position, with two states: following the end, or anchored to a row. The
 * virtualizer only keeps sizes and picks the rows to mount. After every change `settle` puts the position back where
 * the state says, and whatever else moved it was the person.
 */
export class Scroller {
  readonly following = signal(true);
  anchor: Anchor | null = null;
  rows: Row[] = [];
  /** Asks for the rows to be rendered again. */
  onChange: () => void = () => {};
  onSettled: () => void = () => {};
  /** Whether the loaded rows reach the end of the conversation. */
  atEnd = true;
  private element?: HTMLElement;
  private indexes = new Map<string, number>();
  private mounted = '';
  private top = 0;
  /** The first paint has only the rows in view. */
  private painted = false;
  private readonly sizes = new Virtualizer<HTMLElement, HTMLElement>(this.options());
  private readonly observer = new ResizeObserver(() => this.settle());
  private readonly observed = new Set<Element>();

  constructor(anchor: Anchor | null) {
    this.sizes.shouldAdjustScrollPositionOnItemSizeChange = () => false;
    if (anchor) this.holdAt(anchor);
  }

  attach(element: HTMLElement): void {
    this.element = element;
    this.observer.observe(element);
    const mountReserve = (): void => {
      this.painted = true;
      this.sizes.setOptions(this.options());
      this.onChange();
    };
    requestAnimationFrame(() => requestIdleCallback(mountReserve, { timeout: 100 }));
    element.addEventListener('scroll', () => this.absorb() && this.settle(), { passive: true });
    // The wheel is heard before the scroll that it causes, and a token may come between the two.
    element.addEventListener(
      'wheel',
      ({ deltaY, ctrlKey }) => deltaY < 0 && !ctrlKey && element.scrollTop > 0 && this.hold(),
      { passive: true },
    );
  }

  follow(): void {
    this.anchor = null;
    this.following.value = true;
    this.restart();
  }

  /** Stays where the view is now. */
  hold(): void {
    if (!this.following.peek()) return;
    this.anchor = this.anchorInView();
    this.following.value = false;
  }

  /** The row need not be loaded yet. */
  holdAt(anchor: Anchor): void {
    this.anchor = anchor;
    this.following.value = false;
    this.restart();
  }

  indexOf(id: string): number | undefined {
    return this.indexes.get(id);
  }

  elementOf(id: string): HTMLElement | null | undefined {
    return this.element?.querySelector<HTMLElement>(`[data-index="${this.indexes.get(id)}"]`);
  }

  get height(): number {
    return this.element?.clientHeight ?? window.innerHeight;
  }

  /** How far the view is from each end of the loaded rows. */
  get margins(): { above: number; below: number } {
    const { scrollTop = 0, scrollHeight = 0, clientHeight = 0 } = this.element ?? {};
    return { above: scrollTop, below: scrollHeight - scrollTop - clientHeight };
  }

  /** The rows that are at least partly in view, with their edges relative to the view's top. */
  inView(): { row: Row; top: number; bottom: number }[] {
    const edge = this.element?.getBoundingClientRect().top ?? 0;
    return this.rowElements().flatMap((element) => {
      const { top, bottom } = element.getBoundingClientRect();
      const row = this.rows[Number(element.dataset.index)];
      return row && bottom - edge > 1 && top - edge < this.height
        ? [{ row, top: top - edge, bottom: bottom - edge }]
        : [];
    });
  }

  /** Call while rendering. Gives the rows to mount, and the space to leave for the others. */
  layout(rows: Row[]): { items: VirtualItem[]; before: number; after: number } {
    this.absorb();
    if (rows !== this.rows) {
      const sameKeys =
        rows.length === this.rows.length && rows.every(({ key }, index) => key === this.rows[index]!.key);
      this.rows = rows;
      this.indexes = new Map(rows.flatMap((row, index) => idsOf(row).map((id) => [id, index] as const)));
      if (!sameKeys) this.sizes.setOptions(this.options());
    }
    const items = this.wanted();
    this.mounted = rangeOf(items);
    return { items, before: items[0]?.start ?? 0, after: this.sizes.getTotalSize() - (items.at(-1)?.end ?? 0) };
  }

  /** Call after the rows have changed in the document. */
  settle(): void {
    const { element } = this;
    if (!element?.clientHeight) return;
    this.absorb();
    this.measure();
    const row = this.anchor && this.elementOf(this.anchor.id);
    let target = element.scrollTop;
    if (this.following.peek()) target = element.scrollHeight - element.clientHeight;
    else if (row) target += row.getBoundingClientRect().top - element.getBoundingClientRect().top + this.anchor!.offset;
    // Writing cancels a smooth scroll, so it is done only when something really moved.
    if (Math.abs(target - element.scrollTop) > 0.5) element.scrollTop = target;
    this.top = element.scrollTop;
    if (rangeOf(this.wanted()) !== this.mounted) this.onChange();
    else this.onSettled();
  }

  private restart(): void {
    this.top = this.element?.scrollTop ?? 0;
    this.onChange();
  }

  /** Takes in any scrolling that the person has done since `settle`. */
  private absorb(): boolean {
    const { element } = this;
    if (!element?.clientHeight || element.scrollTop === this.top) return false;
    const moved = element.scrollTop - this.top;
    const atBottom = this.margins.below < 1.5;
    this.top = element.scrollTop;
    // The browser pulls the position back when the content shrinks.
    if (atBottom && moved < 0) return true;
    if (atBottom && this.atEnd) this.anchor = null;
    else if (moved < 0 || !this.following.peek()) this.anchor = this.movedAnchor(moved);
    this.following.value = !this.anchor;
    return true;
  }

  /** Rows may have changed size since the last `settle`, so the move counts from the old anchor where there is one. */
  private movedAnchor(moved: number): Anchor | null {
    const old = this.anchor && this.elementOf(this.anchor.id);
    const drift = old
      ? old.getBoundingClientRect().top - this.element!.getBoundingClientRect().top + this.anchor!.offset + moved
      : 0;
    const anchor = this.anchorInView();
    return anchor && { ...anchor, offset: anchor.offset + drift };
  }

  private anchorInView(): Anchor | null {
    const inView = this.inView();
    // The first loaded row can change shape when older messages arrive.
    const first =
      inView.find(({ row }) => row !== this.rows[0]) && inView[0]?.row === this.rows[0] ? inView[1] : inView[0];
    const item = first ? undefined : this.sizes.getVirtualItemForOffset(this.top);
    const row = first?.row ?? this.rows[item?.index ?? -1];
    return row
      ? { id: idsOf(row).at(-1)!, offset: first ? -first.top : this.top - item!.start, messageId: messageIdOf(row) }
      : null;
  }

  private rowElements(): HTMLElement[] {
    return [...(this.element?.querySelectorAll<HTMLElement>('[data-index]') ?? [])];
  }

  private measure(): void {
    for (const element of this.observed) {
      if (!element.isConnected && this.observed.delete(element)) this.observer.unobserve(element);
    }
    for (const element of this.rowElements()) {
      this.sizes.resizeItem(Number(element.dataset.index), element.getBoundingClientRect().height);
      if (this.observed.has(element)) continue;
      this.observed.add(element);
      // Observing from within the observer's own callback would be reported as a loop.
      requestAnimationFrame(() => this.observed.has(element) && this.observer.observe(element));
    }
  }

  private wanted(): VirtualItem[] {
    const total = this.sizes.getTotalSize();
    const start = this.sizes.measurementsCache[this.indexes.get(this.anchor?.id ?? '') ?? -1]?.start;
    const offset = this.following.peek()
      ? total - this.height
      : start === undefined
        ? this.top
        : start + this.anchor!.offset;
    const reserve = this.painted ? RESERVE_PX : 0;
    this.sizes.scrollRect = { width: 0, height: this.height + 2 * reserve };
    this.sizes.scrollOffset = Math.max(0, offset - reserve);
    return this.sizes.getVirtualItems();
  }

  private options(): Virtualizer<HTMLElement, HTMLElement>['options'] {
    const { rows } = this;
    const detached = {
      getScrollElement: () => null,
      observeElementRect() {},
      observeElementOffset() {},
      scrollToFn() {},
    };
    const sizing = {
      count: rows.length,
      overscan: this.painted ? OVERSCAN_ROWS : 0,
      getItemKey: (index: number) => rows[index]!.key,
      estimateSize: (index: number) => estimate(rows[index]!),
    };
    return { ...detached, ...sizing } as unknown as Virtualizer<HTMLElement, HTMLElement>['options'];
  }
}

const rangeOf = (items: VirtualItem[]): string => `${items[0]?.index} ${items.length}`;

/** Every id that leads to a row. The last is the one that best survives a reload. */
function idsOf(row: Row): string[] {
  if (row.type === 'message') return [row.key, row.message.id];
  if (row.type === 'changes') return [row.key];
  if (row.type === 'cards') return [...row.cards.map(({ id }) => id), row.key];
  return [...row.messages.flatMap(({ id }) => (row.open ? [`fold:${id}`] : [id, `fold:${id}`])), row.key];
}
