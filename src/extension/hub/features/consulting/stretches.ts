// Which messages of a conversation may be read. Pure, so that every combination can be tested.
import type { PlacedMarker } from '../../../protocol/markers.ts';
import type { Span } from '../../../protocol/mentions.ts';

/** The positions from the first up to, and without, the second. */
export type Stretch = [from: number, to: number];

export const WHOLE: Stretch = [0, Infinity];

/** Undefined if either end of the marker is no longer in the conversation. */
export function stretchOf(marker: PlacedMarker | undefined, span: Span): Stretch | undefined {
  const [start, end] = [marker?.position, marker?.endMessageId ? marker.endPosition : marker?.position];
  if (typeof start !== 'number' || typeof end !== 'number') return undefined;
  return span === 'marked' ? [start, end + 1] : [end + 1, Infinity];
}

export const isWithin = (stretches: Stretch[], position: number | null | undefined): boolean =>
  typeof position === 'number' && stretches.some(([from, to]) => from <= position && position < to);

/** The first positions from `start` on that lie in one of the stretches and follow one another. */
export function nextStretch(stretches: Stretch[], start: number, total: number): Stretch | undefined {
  const ahead = stretches
    .map(([from, to]): Stretch => [Math.max(from, start), Math.min(to, total)])
    .filter(([from, to]) => from < to);
  return ahead.toSorted(([a], [b]) => a - b)[0];
}
