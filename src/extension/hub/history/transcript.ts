import { setImmediate as breathe } from 'node:timers/promises';
import { chunks, coalesced } from '../../protocol/async.ts';
import type { Findings } from '../../protocol/intents.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { matchesIn, type Message } from '../../protocol/message.ts';
import { baseName } from '../../protocol/text.ts';
import { logError } from '../base/log.ts';
import { assemble } from './assemble.ts';
import type { Piece, Segment, TranscriptFormat } from './files/format.ts';
import { parseRecord, readLines, type Stretch } from './files/lines.ts';
import { Outline } from './outline.ts';
import type { OutlineCache } from './outlineCache.ts';
import { continues, nameOf, type Progress, progressAt } from './files/progress.ts';
import { type ByteSource, readRange } from '../base/source.ts';

/** An outline's offsets are `segment * SEGMENT_SPAN + offset in the file`. */
const SEGMENT_SPAN = 2 ** 42;
/** With more than this left to outline, the tail is shown first, and the outline is worth storing. */
const LARGE_BYTES = 2 * 1024 * 1024;
const TAIL_BYTES = 128 * 1024;
const TAIL_MESSAGES = 20;
const BATCH_BYTES = 8 * 1024 * 1024;

export interface Unsaved {
  message: Message;
  /** An earlier message of the same turn. */
  afterId: string;
}

/** One conversation's files: outlined once, followed as they grow, and read a few messages at a time. */
export class Transcript {
  private outline = new Outline();
  private progress: Progress[] = [];
  private segments: Segment[] = [];
  private triedCache = false;
  /** Rises when the files were replaced and not merely extended, so that nothing read before still counts. */
  generation = 0;
  /** Replies that were cut off and that the files lack, by id. */
  unsaved: ReadonlyMap<string, Unsaved> = new Map();

  constructor(
    private readonly source: ByteSource,
    private readonly format: TranscriptFormat,
    private readonly locate: () => Promise<Segment[]>,
    private readonly cache?: Pick<OutlineCache, 'load' | 'save'>,
  ) {}

  /** The outline of everything written so far. */
  async whole(): Promise<Outline> {
    await this.catchUp();
    return this.withUnsaved(this.outline);
  }

  /** The whole outline if that is quick, and otherwise one of the tail alone. */
  async quick(): Promise<{ outline: Outline; partial: boolean }> {
    const segments = await this.locate();
    const unread = segments.reduce(
      (sum, { end }, index) => sum + Math.max(0, end - (this.progress[index]?.offset ?? 0)),
      0,
    );
    if (unread <= LARGE_BYTES) return { outline: await this.whole(), partial: false };
    this.segments = segments;
    const { path, end } = segments.at(-1)!;
    for (let length = TAIL_BYTES; ; length *= 4) {
      const outline = new Outline(undefined, false);
      await this.scan(outline, segments.length - 1, { path, start: Math.max(0, end - length), end, ragged: true });
      const enough = outline.branch.length >= (length < LARGE_BYTES ? TAIL_MESSAGES : 1);
      if (enough || length >= Math.min(end, LIMITS.recordBytes))
        return { outline: this.withUnsaved(outline), partial: true };
    }
  }

  get bytes(): number {
    return this.segments.reduce((sum, { end }) => sum + end, 0);
  }

  /** Reads messages by their numbers in `outline`, a bounded batch at a time. */
  async *read(outline: Outline, numbers: number[]): AsyncGenerator<Message> {
    const { ids, spans } = outline.data;
    for (let next = 0; next < numbers.length;) {
      const batch: number[] = [];
      const lengths = new Map<number, number>();
      for (let bytes = 0; next < numbers.length && bytes < BATCH_BYTES && batch.length < 500; next++) {
        batch.push(numbers[next]!);
        for (const [offset, length] of chunks(spans[numbers[next]!]!, 2) as [number, number][]) {
          lengths.set(offset, length);
          bytes += length;
        }
      }
      const pieces = await this.piecesAt(lengths);
      for (const number of batch) {
        const unsaved = spans[number]!.length ? undefined : this.unsaved.get(ids[number]!);
        yield (
          unsaved?.message ??
          assemble(
            ids[number]!,
            spans[number]!.flatMap((offset, index) => (index % 2 ? [] : (pieces.get(offset) ?? []))),
          )
        );
      }
      if (next < numbers.length) await breathe();
    }
  }

  /** The whole of one message, with any output that the agent moved to a file of its own. */
  async full(id: string): Promise<Message | undefined> {
    let { outline } = await this.quick();
    if (!outline.data.numbers.has(id)) outline = await this.whole();
    const number = outline.data.numbers.get(id);
    const [message] = number === undefined ? [] : await Array.fromAsync(this.read(outline, [number]));
    if (message?.kind !== 'tool' || !message.outputFile || !this.format.outputPath) return message;
    const [file] = await this.source.stat([
      this.format.outputPath(this.segments.at(-1)!.path, baseName(message.outputFile)),
    ]);
    if (!file) return message;
    const output = await readRange(this.source, file.path, 0, Math.min(file.size, LIMITS.outputBytes));
    return {
      ...message,
      output: output.toString() + (file.size > output.length ? `\n… The rest is in ${file.path}` : ''),
    };
  }

  /** The messages that hold `query`, in order, from a position on. Past the limit, the earliest are left out. */
  async find(query: string, from: number, cancelled: () => boolean): Promise<Findings> {
    const outline = await this.whole();
    const found: Findings['found'] = [];
    let room: number = LIMITS.findHits;
    let position = outline.branch.length;
    const total = position;
    for await (const message of this.read(outline, outline.branch.slice(from).toReversed())) {
      position--;
      if (cancelled() || !room) break;
      const matches = Math.min(room, matchesIn(message, query));
      if (matches) found.push({ id: message.id, position, matches });
      room -= matches;
    }
    return { found: found.toReversed(), more: !room, total };
  }

  private withUnsaved(outline: Outline): Outline {
    for (const [id, { afterId }] of this.unsaved) outline.addUnsaved(id, afterId);
    return outline;
  }

  private async piecesAt(lengths: Map<number, number>): Promise<Map<number, Piece[]>> {
    const records = [...lengths].flatMap(([offset, length]) => {
      const segment = this.segments[Math.floor(offset / SEGMENT_SPAN)];
      return segment
        ? [{ offset, dialect: segment.dialect, path: segment.path, start: offset % SEGMENT_SPAN, length }]
        : [];
    });
    const lines = await this.source.read(records);
    return new Map(
      records.map(({ offset, dialect }, index) => {
        const record = parseRecord(lines[index] ?? null);
        return [offset, (record && this.format.decode(record, dialect)?.pieces) ?? []];
      }),
    );
  }

  private scan(outline: Outline, index: number, stretch: Stretch): Promise<number> {
    const { dialect } = this.segments[index]!;
    return readLines(this.source, stretch, (line, offset) => {
      if (line && (this.format.ignores?.(line) || (line.length < 8 && !line.toString().trim()))) return;
      const record = parseRecord(line);
      if (!line || !record) return void outline.data.skipped++;
      const decoded = this.format.decode(record, dialect);
      if (decoded) outline.add(decoded, index * SEGMENT_SPAN + offset, line.length);
    });
  }

  private readonly catchUp = coalesced(async () => {
    const segments = await this.locate();
    this.segments = segments;
    const cacheName = segments.at(-1)?.path ?? '';
    if (!this.triedCache && this.bytes > LARGE_BYTES) {
      this.triedCache = true;
      const stored = await this.cache?.load(cacheName);
      if (stored) [this.outline, this.progress] = [new Outline(stored.data), stored.progress];
    }
    if (!(await continues(this.source, this.progress, segments))) {
      [this.outline, this.progress] = [new Outline(), []];
      this.generation++;
    }
    let read = 0;
    for (const [index, segment] of segments.entries()) {
      const start = this.progress[index]?.offset ?? 0;
      if (this.progress[index] && (start === segment.end || index < this.progress.length - 1)) continue;
      if (!this.progress[index] && segment.afterGap) this.outline.addGap(nameOf(segment));
      try {
        const offset = await this.scan(this.outline, index, { path: segment.path, start, end: segment.end });
        this.progress[index] = await progressAt(this.source, segment, offset);
        read += offset - start;
      } catch (error) {
        // What was read before the failure must not be counted twice.
        [this.outline, this.progress] = [new Outline(), []];
        this.generation++;
        throw error;
      }
    }
    if (read > LARGE_BYTES)
      await this.cache?.save(cacheName, { data: this.outline.data, progress: this.progress }).catch(logError);
  });
}
