// Reads as little of a transcript as its summary needs.
import type { ByteSource } from '../../base/source.ts';
import type { RecordFacts } from '../records.ts';
import type { Reading, SummaryRequest, Take } from '../store.ts';
import { fold, type Note, type Summary } from '../summary.ts';
import type { Segment, TranscriptFormat } from './format.ts';
import { readLines, type LineRange } from './lines.ts';
import { readRecords } from './readRecords.ts';

const FIRST_LOOK = 32 * 1024;
const LONGEST_LOOK = 32 * 1024 * 1024;

/** How far into which file a summary has read. */
interface End {
  path: string;
  offset: number;
}

class Summarizer {
  private readonly claimedTitles: NonNullable<RecordFacts['claimedTitle']>[] = [];

  constructor(
    private readonly source: ByteSource,
    private readonly format: TranscriptFormat,
    private readonly note?: Note,
  ) {}

  /** Returns the offset to go on from. */
  scan(
    into: Summary,
    segment: Segment,
    range: Omit<LineRange, 'path'>,
    wanted?: (line: Buffer) => boolean,
  ): Promise<number> {
    const take: Take = (record) => {
      if (record) fold(into, record, this.note);
      if (record?.facts?.claimedTitle) this.claimedTitles.push(record.facts.claimedTitle);
    };
    return readRecords(this.source, this.format, segment, range, take, wanted);
  }

  /** Reads until the first prompt and the folder are known. */
  async head(into: Summary, segment: Segment): Promise<number> {
    let offset = 0;
    for (let look = FIRST_LOOK; ; look *= 4) {
      offset = await this.scan(into, segment, { start: offset, end: Math.min(look, segment.end) });
      const most = Math.min(segment.end, into.preview ? FIRST_LOOK * 16 : LONGEST_LOOK);
      if ((into.firstPrompt && into.workdir) || look >= most) return offset;
    }
  }

  /** Reads back from the end until the last message and the state of its turn are known. `from` is where that began. */
  async tail(
    head: Summary,
    segment: Segment,
    start: number,
  ): Promise<{ summary: Summary; offset: number; from: number }> {
    for (let look = FIRST_LOOK; ; look *= 4) {
      const from = Math.max(start, segment.end - look);
      const partial = from > start;
      // How many prompts the middle has is unknown, and so is whether it answers a question of the head.
      const unknown = {
        preview: undefined,
        turn: undefined,
        questions: undefined,
        waiting: undefined,
        prompts: Number.MAX_SAFE_INTEGER,
      };
      const summary: Summary = partial ? { ...head, ...unknown, partial } : { ...head };
      const offset = await this.scan(summary, segment, { start: from, end: segment.end, ragged: partial });
      if (!partial || (summary.preview && summary.turn) || look >= LONGEST_LOOK)
        return { summary: { ...summary, preview: summary.preview ?? head.preview }, offset, from };
    }
  }

  /** Reads all from `start`, and parses only the landmarks before the tail. */
  async rest(summary: Summary, segment: Segment, start: number, tail: number): Promise<number> {
    const landmarks = (this.format.landmarks ?? []).map((text) => Buffer.from(text));
    const wanted = (line: Buffer): boolean => !summary.firstPrompt || landmarks.some((mark) => line.includes(mark));
    // The middle has the answer to whatever the head waits for.
    summary.waiting = undefined;
    const middleEnd = await this.scan(summary, segment, { start, end: tail }, wanted);
    return this.scan(summary, segment, { start: middleEnd, end: segment.end });
  }

  /** The last of the titles met so far that the file proves to be its own. */
  async provenTitle({ path, end }: Segment): Promise<string | undefined> {
    let last = -1;
    if (this.claimedTitles.length)
      await readLines(this.source, { path, start: 0, end }, (line) => {
        last = Math.max(
          last,
          this.claimedTitles.findLastIndex(({ proof }) => line?.includes(proof)),
        );
      });
    return this.claimedTitles[last]?.title;
  }
}

/**
 * Reads only what was appended since `previous`. Otherwise it reads the two ends, and the middle too if it is `whole`.
 */
export async function summarize(
  source: ByteSource,
  format: TranscriptFormat,
  segments: Segment[],
  { previous, whole, note }: SummaryRequest,
): Promise<Reading> {
  const last = segments.at(-1)!;
  const reader = new Summarizer(source, format, note);
  const end = previous?.cursor as End | undefined;
  const appended = end?.path === last.path && end.offset < last.end && last.end - end.offset < FIRST_LOOK * 64;
  let summary: Summary = appended ? { ...previous?.summary } : { workdir: last.workdir };
  let offset: number;
  if (appended) offset = await reader.scan(summary, last, { start: end.offset, end: last.end });
  else {
    const start = await reader.head(summary, last);
    if (segments.length > 1) {
      // A fork begins with its parent's prompts.
      const inherited: Summary = {};
      await reader.head(inherited, segments[0]!);
      summary.firstPrompt = inherited.firstPrompt ?? summary.firstPrompt;
      summary.preview ??= inherited.preview;
    }
    const tail = await reader.tail(summary, last, start);
    if (whole && tail.summary.partial) offset = await reader.rest(summary, last, start, tail.from);
    else ({ summary, offset } = tail);
  }
  if (!summary.title && !summary.partial) fold(summary, { facts: { title: await reader.provenTitle(last) } });
  return { summary, cursor: { path: last.path, offset } satisfies End };
}
