import type { Json } from '../../../protocol/json.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import { baseName } from '../../../protocol/text.ts';
import { type ByteSource, readRange } from '../../base/source.ts';
import type { Decoded } from '../records.ts';
import type { Tally } from '../spending.ts';
import type {
  AgentHistory,
  Cursor,
  HistoryStore,
  Location,
  Reading,
  ScanOptions,
  Span,
  SummaryRequest,
  Take,
} from '../store.ts';
import { fold } from '../summary.ts';
import { Folder } from './folder.ts';
import type { Segment, TranscriptFormat } from './format.ts';
import { parseRecord, readLines, type LineRange } from './lines.ts';
import { continues, nameOf, type Progress, progressAt } from './progress.ts';
import { decoding, readRecords } from './readRecords.ts';
import { summarize } from './summarize.ts';
import { unpacked } from './unpacked.ts';

/** An address is `segment * SEGMENT_SPAN + offset in the file`. */
const SEGMENT_SPAN = 2 ** 42;

interface Files extends Location {
  segments: Segment[];
  /** The conversation's files other than the one that grows. */
  others: string[];
}
interface ScanCursor extends Cursor {
  progress: Progress[];
  /** What the meter remembers of each file, and how far it has read those beside the transcript. */
  metered?: Record<string, { memory: Json; offset?: number }>;
}

/** History that lies in files of one JSON record a line, which the agent appends to. */
class FileStore implements HistoryStore<Files, ScanCursor> {
  private readonly content: ByteSource;
  private readonly folder: Folder;

  constructor(
    source: ByteSource,
    private readonly format: TranscriptFormat,
    home: string,
  ) {
    this.content = unpacked(source, format);
    this.folder = new Folder(source, this.content, format, home);
  }

  readonly list: HistoryStore['list'] = () => this.folder.list();
  readonly changes: HistoryStore['changes'] = (ids) => this.folder.changes(ids);
  readonly watch: HistoryStore['watch'] = (changed, missed) => this.folder.watch(changed, missed);

  async locate(id: string): Promise<Files | undefined> {
    const segments = await this.format.segments(this.content, id, this.folder.filesOf);
    const last = segments.at(-1);
    if (!last) return undefined;
    const file = this.folder.filesOf(id).find(({ path }) => path === last.path);
    last.file = file && { size: file.size, mtime: file.mtime };
    const others = this.folder.allOf(id).flatMap(({ path }) => (path === last.path ? [] : path));
    return { id, segments, others, file: last.path, size: segments.reduce((sum, { end }) => sum + end, 0) };
  }

  async scan(
    location: Files,
    take: Take,
    { after, ownOnly, tally }: ScanOptions<ScanCursor>,
  ): Promise<ScanCursor | undefined> {
    const { id, segments } = location;
    const progress = [...(after?.progress ?? [])];
    if (!(await continues(this.content, progress, segments))) return undefined;
    const metered = { ...after?.metered };
    let leftOut: true | undefined;
    for (const [index, segment] of segments.entries()) {
      const known = progress[index];
      if (known && (known.offset === segment.end || index < progress.length - 1)) continue;
      if (!known && segment.afterGap) take({ gap: nameOf(segment) }, index * SEGMENT_SPAN, 0);
      const grows = index === segments.length - 1;
      const inherited = !grows && this.format.identify(segment.path) !== id;
      if (ownOnly && inherited) leftOut = true;
      const start = ownOnly && inherited ? segment.end : (known?.offset ?? 0);
      const format =
        tally && grows ? this.metering(id, tally, (metered[nameOf(segment)] ??= { memory: {} }).memory) : this.format;
      progress[index] = await progressAt(
        this.content,
        segment,
        await this.scanSegment(segments, index, { start }, take, format),
      );
    }
    if (tally) await this.meterAsides(location, tally, metered);
    return {
      progress,
      leftOut,
      metered: tally && metered,
      size: progress.reduce((sum, { offset }) => sum + offset, 0),
    };
  }

  async scanEnd({ segments }: Files, take: Take, size: number): Promise<boolean> {
    const start = Math.max(0, segments.at(-1)!.end - size);
    await this.scanSegment(segments, segments.length - 1, { start, ragged: true }, take);
    return start > 0;
  }

  async read({ segments }: Files, spans: Span[]): Promise<Decoded[][]> {
    const ranges = spans.map(({ address, length }) => {
      const { path = '', dialect = '' } = segments[Math.floor(address / SEGMENT_SPAN)] ?? {};
      return { path, dialect, start: address % SEGMENT_SPAN, length };
    });
    return (await this.content.read(ranges)).map((bytes, index) => {
      const records: Decoded[] = [];
      const onLine = decoding(this.format, ranges[index]!.dialect, (record) => record && records.push(record));
      for (let start = 0, end = 0; start < bytes.length; start = end + 1) {
        end = bytes.indexOf(0x0a, start);
        if (end < 0) end = bytes.length;
        onLine(bytes.subarray(start, end), start);
      }
      return records;
    });
  }

  async summarize({ id, segments }: Files, request: SummaryRequest): Promise<Reading> {
    const { summary, cursor } = await summarize(this.content, this.format, segments, request);
    if (this.format.about) fold(summary, { facts: await this.format.about(this.content, segments.at(-1)!.path) });
    const name = this.folder.names.get(id) ?? summary.name;
    return { cursor, summary: { ...summary, name, parentId: this.format.parentOf?.(id) ?? summary.parentId } };
  }

  async narrow(
    source: ByteSource,
    ids: string[],
    needles: string[][],
  ): Promise<{ records: [string, Decoded][]; cut: boolean }> {
    const owners = new Map(ids.flatMap((id) => this.folder.filesOf(id).map(({ path }) => [path, id] as const)));
    const { lines, cut } = owners.size ? await source.grep!([...owners.keys()], needles) : { lines: [], cut: false };
    const found = [...Map.groupBy(lines, ({ path }) => path)].map(async ([path, ofFile]) => {
      const [id, records] = [owners.get(path)!, [] as [string, Decoded][]];
      const segment = (await this.format.segments(this.content, id, this.folder.filesOf)).find(
        (each) => each.path === path,
      );
      const onLine =
        segment && decoding(this.format, segment.dialect, (record) => record && records.push([id, record]));
      for (const { line } of ofFile) onLine?.(line, 0);
      return records;
    });
    return { records: (await Promise.all(found)).flat(), cut };
  }

  async output({ segments }: Files, name: string): Promise<string | undefined> {
    const path = this.format.outputPath?.(segments.at(-1)!.path, baseName(name));
    const [file] = path ? await this.content.stat([path]) : [];
    if (!file) return undefined;
    const output = await readRange(this.content, file.path, 0, Math.min(file.size, LIMITS.outputBytes));
    return output.toString() + (file.size > output.length ? `\n… The rest is in ${file.path}` : '');
  }

  /** The format, with the meter looking at each record as it is decoded. */
  private metering(id: string, tally: Tally, memory: Json): Pick<TranscriptFormat, 'decode' | 'ignores'> {
    const { meter, decode, ignores } = this.format;
    return {
      ignores,
      decode(record, dialect) {
        meter(record, tally, memory, id);
        return decode(record, dialect);
      },
    };
  }

  private async meterAsides(
    { id, others }: Files,
    tally: Tally,
    metered: NonNullable<ScanCursor['metered']>,
  ): Promise<void> {
    for (const path of others) {
      // One that is damaged must not cost the conversation its own count.
      const [file] = await this.content.stat([path]).catch(() => []);
      if (!file) continue;
      const { memory, offset: start = 0 } =
        (metered[path]?.offset ?? 0) <= file.size ? (metered[path] ?? { memory: {} }) : { memory: {} };
      const offset = await readLines(this.content, { path, start, end: file.size }, (line) =>
        this.format.meter(parseRecord(line) ?? {}, tally, memory, id),
      );
      metered[path] = { memory, offset };
    }
  }

  private scanSegment(
    segments: Segment[],
    index: number,
    from: Pick<LineRange, 'start' | 'ragged'>,
    take: Take,
    format: Pick<TranscriptFormat, 'decode' | 'ignores'> = this.format,
  ): Promise<number> {
    const segment = segments[index]!;
    return readRecords(this.content, format, segment, { ...from, end: segment.end }, (record, offset, length) =>
      take(record, index * SEGMENT_SPAN + offset, length),
    );
  }
}

/** The history of an agent whose files have this format. */
export const inFiles =
  (format: TranscriptFormat): AgentHistory['open'] =>
  (source, home) =>
    new FileStore(source, format, home);
