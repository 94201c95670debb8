import { setImmediate as breathe } from 'node:timers/promises';
import { coalesced } from '../../protocol/async.ts';
import { LIMITS } from '../../protocol/limits.ts';
import type { Message } from '../../protocol/message.ts';
import { logError } from '../base/log.ts';
import { chunks } from '../base/timing.ts';
import { assemble } from './assemble.ts';
import { Outline } from './outline.ts';
import { type CacheSlot, LARGE_BYTES } from './outlineCache.ts';
import type { ReadableOutline } from './readableOutline.ts';
import type { Piece } from './records.ts';
import type { Cursor, HistoryStore, Location, Take } from './store.ts';

const TAIL_BYTES = 128 * 1024;
const TAIL_MESSAGES = 20;
const BATCH_BYTES = 8 * 1024 * 1024;

export interface Unsaved {
  message: Message;
  /** An earlier message of the same turn. */
  afterId: string;
}

let generations = 0;

const into =
  (outline: Outline): Take =>
  (record, address, length) =>
    outline.add(record, address, length);

/** One conversation: outlined once, followed as it grows, and read a few messages at a time. */
export class Transcript {
  private outline = new Outline();
  /** Takes the place of `outline` for as long as the conversation is as it was stored. */
  private packed?: ReadableOutline;
  private cursor?: Cursor;
  private location?: Location;
  /** The location that the outline is of. A catalog gives the same one again only if nothing has changed. */
  private outlinedAt?: Location;
  private triedCache = false;
  /** Changes when the history was rewritten and not merely extended, so that nothing read before still counts. */
  generation = ++generations;
  /** Replies that were cut off and that the files lack, by id. */
  unsaved: ReadonlyMap<string, Unsaved> = new Map();

  constructor(
    private readonly store: HistoryStore,
    private readonly locate: () => Promise<Location | undefined>,
    private readonly cache?: CacheSlot,
  ) {}

  /** The outline of everything written so far. */
  async whole(): Promise<ReadableOutline> {
    await this.catchUp();
    return this.packed ?? this.withUnsaved(this.outline);
  }

  /** The whole outline if that is quick, and otherwise one of the tail alone. */
  async quick(): Promise<{ outline: ReadableOutline; partial: boolean }> {
    const location = await this.locate();
    if (!location || !this.store.scanEnd || location.size - (this.cursor?.size ?? 0) <= LARGE_BYTES)
      return { outline: await this.whole(), partial: false };
    this.location = location;
    for (let length = TAIL_BYTES; ; length *= 4) {
      const outline = new Outline(undefined, false);
      const hasMore = await this.store.scanEnd(location, into(outline), length);
      const enough = outline.branch.length >= (length < LARGE_BYTES ? TAIL_MESSAGES : 1);
      if (enough || !hasMore || length >= LIMITS.recordBytes)
        return { outline: this.withUnsaved(outline), partial: true };
    }
  }

  get bytes(): number {
    return this.location?.size ?? 0;
  }

  /** Reads messages by their numbers in `outline`, a bounded batch at a time. */
  async *read(outline: ReadableOutline, numbers: number[]): AsyncGenerator<Message> {
    for (let next = 0; next < numbers.length;) {
      const batch: number[] = [];
      const lengths = new Map<number, number>();
      for (let bytes = 0; next < numbers.length && bytes < BATCH_BYTES && batch.length < 500; next++) {
        batch.push(numbers[next]!);
        for (const [offset, length] of chunks(outline.spansOf(numbers[next]!), 2) as [number, number][]) {
          lengths.set(offset, length);
          bytes += length;
        }
      }
      const pieces = await this.piecesAt(lengths);
      for (const number of batch) {
        const [id, spans] = [outline.idOf(number), outline.spansOf(number)];
        const unsaved = spans.length ? undefined : this.unsaved.get(id);
        yield (
          unsaved?.message ??
          assemble(
            id,
            spans.flatMap((offset, index) => (index % 2 ? [] : (pieces.get(offset) ?? []))),
          )
        );
      }
      if (next < numbers.length) await breathe();
    }
  }

  /** The whole of one message, with any output or image that the agent keeps elsewhere. */
  async full(id: string): Promise<Message | undefined> {
    let { outline } = await this.quick();
    if (outline.numberOf(id) === undefined) outline = await this.whole();
    const number = outline.numberOf(id);
    const [message] = number === undefined ? [] : await Array.fromAsync(this.read(outline, [number]));
    for (const image of message?.images ?? [])
      if (image.storedAs && image.storedAs !== id) image.data = (await this.full(image.storedAs))?.images?.[0]?.data;
    if (message?.kind !== 'tool' || !message.outputFile || !this.location) return message;
    return { ...message, output: (await this.store.output?.(this.location, message.outputFile)) ?? message.output };
  }

  private withUnsaved(outline: Outline): Outline {
    for (const [id, { afterId }] of this.unsaved) outline.addUnsaved(id, afterId);
    return outline;
  }

  private async piecesAt(lengths: Map<number, number>): Promise<Map<number, Piece[]>> {
    const spans = [...lengths].map(([address, length]) => ({ address, length }));
    const records = this.location ? await this.store.read(this.location, spans) : [];
    return new Map(spans.map(({ address }, index) => [address, records[index]?.[0]?.pieces ?? []]));
  }

  private startOver(): void {
    [this.outline, this.packed, this.cursor, this.generation] = [new Outline(), undefined, undefined, ++generations];
  }

  /** Whether the stored outline is still true of the conversation. If it is not, goes on from the form that can grow. */
  private async keepsPacked(location: Location): Promise<boolean> {
    let changed = this.unsaved.size > 0 || location.size !== this.cursor?.size;
    if (!changed && (await this.store.scan(location, () => (changed = true), { after: this.cursor })) && !changed)
      return true;
    const stored = await this.cache?.growing();
    this.startOver();
    if (stored) [this.outline, this.cursor] = [stored.outline, stored.cursor];
    return false;
  }

  private readonly catchUp = coalesced(async () => {
    const location = (this.location = await this.locate());
    if (!location) return void (this.cursor && this.startOver());
    if (this.cursor && location === this.outlinedAt) return;
    if (!this.triedCache && location.size > LARGE_BYTES) {
      this.triedCache = true;
      const stored = this.cursor ? undefined : await this.cache?.packed();
      if (stored) [this.packed, this.cursor] = [stored.outline, stored.cursor];
    }
    if (this.packed && (await this.keepsPacked(location))) return void (this.outlinedAt = location);
    let [before, cursor] = [0, undefined as Cursor | undefined];
    while (!cursor) {
      before = this.cursor?.size ?? 0;
      try {
        cursor = await this.store.scan(location, into(this.outline), { after: this.cursor });
      } finally {
        // After a failure too, since what was read before it must not be counted twice.
        if (!cursor) this.startOver();
      }
    }
    [this.cursor, this.outlinedAt] = [cursor, location];
    if (cursor.size - before > LARGE_BYTES) await this.cache?.save(this.outline, cursor).catch(logError);
  });
}
