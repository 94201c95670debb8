import type { Findings } from '../../protocol/intents.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { matchesIn } from '../../protocol/message.ts';
import type { Transcript } from './transcript.ts';

/** A first look covers this many of the latest messages. */
const FIRST_LOOK = 1000;

export interface FindRequest {
  query: string;
  from: number;
  /** Asks only for a first look: at the latest messages, and at these, which may well match. */
  likely?: string[];
}

/** The messages that hold `query`, in order, from a position on. Past the limit, the earliest are left out. */
export async function findIn(
  transcript: Transcript,
  { query, from, likely }: FindRequest,
  cancelled: () => boolean,
): Promise<Findings> {
  const outline = await transcript.whole();
  const total = outline.branch.length;
  const start = likely ? Math.max(from, total - FIRST_LOOK) : from;
  const earlier = new Set(likely?.flatMap((id) => outline.positionOf(id) ?? []).filter((position) => position < start));
  const positions = [
    ...Array.from({ length: total - start }, (_, back) => total - 1 - back),
    ...[...earlier].toSorted((a, b) => b - a),
  ];
  const found: Findings['found'] = [];
  let room: number = LIMITS.findHits;
  let next = 0;
  for await (const message of transcript.read(
    outline,
    positions.map((position) => outline.branch[position]!),
  )) {
    if (cancelled() || !room) break;
    const [position, matches] = [positions[next++]!, Math.min(room, matchesIn(message, query))];
    if (matches) found.push({ id: message.id, position, matches });
    room -= matches;
  }
  return { found: found.toReversed(), more: !room, partial: start > from || cancelled(), total };
}
