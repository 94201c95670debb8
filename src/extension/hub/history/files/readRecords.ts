import type { ByteSource } from '../../base/source.ts';
import type { Take } from '../store.ts';
import type { Segment, TranscriptFormat } from './format.ts';
import { type LineHandler, parseRecord, readLines, type LineRange } from './lines.ts';

/**
 * Decodes each record in a range of one segment. `wanted` spares parsing the others. Returns the offset to go on
 * from.
 */
export function readRecords(
  source: ByteSource,
  format: Pick<TranscriptFormat, 'decode' | 'ignores'>,
  { path, dialect }: Pick<Segment, 'path' | 'dialect'>,
  range: Omit<LineRange, 'path'>,
  take: Take,
  wanted?: (line: Buffer) => boolean,
): Promise<number> {
  return readLines(source, { path, ...range }, decoding(format, dialect, take, wanted));
}

/** Turns lines into records. Blank lines and records of unknown types are passed over. */
export const decoding =
  (
    format: Pick<TranscriptFormat, 'decode' | 'ignores'>,
    dialect: string,
    take: Take,
    wanted?: (line: Buffer) => boolean,
  ): LineHandler =>
  (line, offset) => {
    if (line && (format.ignores?.(line) || (line.length < 8 && !line.toString().trim()) || wanted?.(line) === false))
      return;
    const record = parseRecord(line);
    const decoded = record && format.decode(record, dialect);
    if (decoded || !record) take(decoded, offset, line?.length ?? 0);
  };
