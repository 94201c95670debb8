import { setImmediate as breathe } from 'node:timers/promises';
import { isObject, type Json, parseJson } from '../../../protocol/json.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import { type ByteSource, readRange } from '../../base/source.ts';

const CHUNK_BYTES = 1024 * 1024;

/** `line` is null when it was past the limit for one record. `offset` is where it began. */
export type LineHandler = (line: Buffer | null, offset: number) => void;

/** Splits on byte 0x0A alone, because U+2028 and U+2029 are legal inside JSON strings. */
export class LineSplitter {
  private pieces: Buffer[] = [];
  private pendingBytes = 0;

  /** `offset` stays just past the last complete line. */
  constructor(
    private readonly onLine: LineHandler,
    public offset = 0,
  ) {}

  push(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(0x0a); end >= 0; start = end + 1, end = chunk.indexOf(0x0a, start)) {
      const length = this.pendingBytes + end - start;
      const last = chunk.subarray(start, end);
      const tooLong = length > LIMITS.recordBytes;
      const line = tooLong ? null : this.pieces.length ? Buffer.concat([...this.pieces, last]) : last;
      this.pieces = [];
      this.pendingBytes = 0;
      this.offset += length + 1;
      if (length) this.onLine(line, this.offset - length - 1);
    }
    this.pendingBytes += chunk.length - start;
    if (this.pendingBytes > LIMITS.recordBytes) this.pieces = [];
    else if (start < chunk.length) this.pieces.push(chunk.subarray(start));
  }

  /** Takes an unterminated last line if it is a whole record, as in a file saved without a final newline. */
  finish(): void {
    const rest = Buffer.concat(this.pieces);
    if (rest.at(-1) !== 0x7d || !parseRecord(rest)) return;
    this.offset += rest.length;
    this.onLine(rest, this.offset - rest.length);
  }
}

const utf8 = new TextDecoder();

export function parseRecord(line: Buffer | null): Json | undefined {
  const value = line && parseJson(utf8.decode(line));
  return isObject(value) ? value : undefined;
}

export interface LineRange {
  path: string;
  start: number;
  end: number;
  /** `start` may lie inside a line, which is then left out. */
  ragged?: boolean;
}

/** Hands over each complete line of a stretch, in bounded memory. Returns the offset to go on from. */
export async function readLines(
  source: ByteSource,
  { path, start, end, ragged }: LineRange,
  onLine: LineHandler,
): Promise<number> {
  const from = ragged && start > 0 ? start - 1 : start;
  const splitter = new LineSplitter((line, offset) => offset >= start && onLine(line, offset), from);
  for (let at = from; at < end;) {
    const chunk = await readRange(source, path, at, Math.min(CHUNK_BYTES, end - at));
    if (!chunk.length) break;
    splitter.push(chunk);
    at += chunk.length;
    if (at < end) await breathe();
  }
  splitter.finish();
  return splitter.offset;
}

export async function readFirstRecord(source: ByteSource, path: string): Promise<Json | undefined> {
  for (let length = 32 * 1024; ; length *= 8) {
    const head = await readRange(source, path, 0, length);
    const end = head.indexOf(0x0a);
    if (end >= 0 || head.length < length || length > LIMITS.recordBytes / 8)
      return parseRecord(end < 0 ? head : head.subarray(0, end));
  }
}
