import type { Message } from '../../protocol/message.ts';
import { oneLine, plainLine } from '../../protocol/text.ts';
import { claimIn } from '../tasks/claims.ts';
import type { Decoded, Facts, Segment, TranscriptFormat } from './format.ts';
import { parseRecord, readLines, type Stretch } from './lines.ts';
import type { ByteSource } from './source.ts';

const FIRST_LOOK = 32 * 1024;
const LONGEST_LOOK = 32 * 1024 * 1024;
export const TITLE_LENGTH = 80;
const PREVIEW_LENGTH = 160;

/** What the list shows of a conversation, from the two ends of its transcript. */
export interface Summary extends Facts {
  firstMessageId?: string;
  firstPrompt?: string;
  /** The opening slash command, which titles a conversation only until there is a real prompt. */
  firstCommand?: string;
  preview?: string;
  /** The task that it last claimed. */
  claimed?: string;
  createdAt?: number;
  updatedAt?: number;
  /** When `turn` last changed. */
  turnAt?: number;
}

/** A summary, and how far into which file it has read. */
export interface Reading {
  summary: Summary;
  path: string;
  offset: number;
}

export function previewOf(message: Message): string | undefined {
  if (message.kind === 'tool')
    return oneLine(
      message.tool === 'command' ? `$ ${message.text}` : `${message.name} ${message.text}`,
      PREVIEW_LENGTH,
    );
  const speaks = message.kind === 'assistant' || message.kind === 'user' || message.kind === 'error';
  return speaks ? plainLine(message.text, PREVIEW_LENGTH) || undefined : undefined;
}

function fold(summary: Summary, { facts = {}, pieces = [], at }: Decoded): void {
  const time = (at && Date.parse(at)) || undefined;
  // The folder is the one that the conversation began in, wherever its commands went later.
  summary.workdir ??= facts.workdir;
  summary.parentId ??= facts.parentId;
  summary.forkedFrom ??= facts.forkedFrom;
  // A scripted run that a person has taken up is theirs from then on.
  if (summary.scripted !== false) summary.scripted = facts.scripted ?? summary.scripted;
  summary.createdAt ??= time;
  if (facts.branch) summary.branch = oneLine(facts.branch, TITLE_LENGTH);
  if (facts.name) summary.name = oneLine(facts.name, TITLE_LENGTH);
  if (facts.title) summary.title = oneLine(facts.title, TITLE_LENGTH);
  if (facts.turn) [summary.turn, summary.turnAt] = [facts.turn, time];
  for (const piece of pieces) {
    if (!('message' in piece)) continue;
    const { message } = piece;
    summary.firstMessageId ??= message.id;
    summary.updatedAt = time ?? summary.updatedAt;
    summary.preview = previewOf(message) ?? summary.preview;
    if (message.kind === 'tool' && message.tool === 'command')
      summary.claimed = claimIn(message.text) ?? summary.claimed;
    if (message.kind !== 'user') continue;
    summary[/^\/[\w:-]+(\s|$)/.test(message.text) ? 'firstCommand' : 'firstPrompt'] ??=
      plainLine(message.text, TITLE_LENGTH) || 'Image';
  }
}

/** Reads only what was appended since `previous`, or else a bounded head and tail. */
export async function summarize(
  source: ByteSource,
  format: TranscriptFormat,
  segments: Segment[],
  previous?: Reading,
): Promise<Reading | undefined> {
  const last = segments.at(-1);
  if (!last) return undefined;
  const scan = (into: Summary, segment: Segment, stretch: Omit<Stretch, 'path'>): Promise<number> =>
    readLines(source, { path: segment.path, ...stretch }, (line) => {
      const record = line && !format.ignores?.(line) && parseRecord(line);
      const decoded = record && format.decode(record, segment.dialect);
      if (decoded) fold(into, decoded);
    });
  const readHead = async (into: Summary, segment: Segment): Promise<number> => {
    let offset = 0;
    for (let look = FIRST_LOOK; ; look *= 4) {
      offset = await scan(into, segment, { start: offset, end: Math.min(look, segment.end) });
      if (
        (into.firstPrompt && into.workdir) ||
        look >= Math.min(segment.end, into.preview ? FIRST_LOOK * 16 : LONGEST_LOOK)
      )
        return offset;
    }
  };

  const appended =
    previous?.path === last.path && previous.offset < last.end && last.end - previous.offset < FIRST_LOOK * 64;
  const head: Summary = appended ? { ...previous.summary } : { workdir: last.workdir };
  const start = appended ? previous.offset : await readHead(head, last);
  if (!appended && segments.length > 1) {
    // A fork begins with its parent's prompts.
    const inherited: Summary = {};
    await readHead(inherited, segments[0]!);
    head.firstPrompt = inherited.firstPrompt ?? head.firstPrompt;
    head.preview ??= inherited.preview;
  }
  for (let look = appended ? Infinity : FIRST_LOOK; ; look *= 4) {
    const from = Math.max(start, last.end - look);
    const summary = from > start ? { ...head, preview: undefined, turn: undefined } : head;
    const offset = await scan(summary, last, { start: from, end: last.end, ragged: from > start });
    if (from === start || (summary.preview && summary.turn) || look >= LONGEST_LOOK) {
      return { summary: { ...summary, preview: summary.preview ?? head.preview }, path: last.path, offset };
    }
  }
}
