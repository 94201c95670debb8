// Works out how to take one hunk back, or that it cannot be done exactly.
import type { FileEdit, Hunk } from '../../protocol/message.ts';
import { linesAfter, linesBefore } from './hunks.ts';
import { takeBackLoosely } from './takeBackLoosely.ts';

/** Replaces `start` to `end` of a text. */
export interface Replacement {
  start: number;
  end: number;
  text: string;
}

/** One side of a hunk as it stands in a file, with line feeds alone. */
function sideText(hunk: Hunk, side: 'before' | 'after'): string {
  const text = (side === 'before' ? linesBefore : linesAfter)(hunk)
    .map((line) => `${line.replace(/\r$/, '')}\n`)
    .join('');
  return hunk.unended === side || hunk.unended === 'both' ? text.slice(0, -1) : text;
}

/**
 * The offsets at which one side stands in `text`. A hunk that has no context on one side was at that end of its file.
 * Only a hunk without line numbers may be a fragment of a line, and it says nothing of the file's ends.
 */
function placesOf(text: string, wanted: string, { lines, oldStart, newStart, unended }: Hunk): number[] {
  const numbered = oldStart + newStart > 0;
  const [atStart, atEnd] = [
    numbered && !lines[0]!.startsWith(' '),
    numbered && (!!unended || !lines.at(-1)!.startsWith(' ')),
  ];
  if (!wanted) return numbered && !text ? [0] : [];
  const places: number[] = [];
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + 1)) {
    const beginsLine = at === 0 || text[at - 1] === '\n';
    if ((beginsLine || !numbered) && (!atStart || at === 0) && (!atEnd || at + wanted.length === text.length))
      places.push(at);
  }
  return places;
}

/**
 * Undefined unless `text`, with line feeds alone, has what the hunk wrote in just one place and has not been put back
 * there.
 */
function takeBackExactly(text: string, hunk: Hunk): Replacement | undefined {
  const [before, after] = [sideText(hunk, 'before'), sideText(hunk, 'after')];
  const places = placesOf(text, after, hunk);
  const ownLine = text.split('\n', Math.max(0, hunk.newStart - 1)).reduce((sum, line) => sum + line.length + 1, 0);
  const inPlace = hunk.newStart > 0 && places.includes(ownLine);
  const start = inPlace ? ownLine : places.length === 1 ? places[0] : undefined;
  if (start === undefined) return undefined;
  const end = start + after.length;
  const oldPlaces = placesOf(text, before, hunk);
  // With the old lines at their own place, a match elsewhere is only other lines that look alike.
  if (!inPlace && hunk.newStart > 0 && oldPlaces.includes(ownLine)) return undefined;
  // What was written can still be found inside what was put back, as among equal lines.
  const isBack = (at: number): boolean =>
    before.length > after.length
      ? at <= start && at + before.length >= end
      : !inPlace && hunk.newStart > 0 && at < end && at + before.length > start;
  return oldPlaces.some(isBack) ? undefined : { start, end, text: before };
}

const linesIn = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

/** How to take a hunk back in `text`, which has line feeds alone. Undefined if that cannot be done with certainty. */
export function takeBack(text: string, hunk: Hunk): Replacement | undefined {
  const exact = takeBackExactly(text, hunk);
  const [before, after] = [sideText(hunk, 'before'), sideText(hunk, 'after')];
  // Looser matching is only for a hunk of whole lines, neither side of which is still there.
  if (exact || !(hunk.oldStart + hunk.newStart) || [before, after].some((side) => placesOf(text, side, hunk).length))
    return exact;
  const file = linesIn(text);
  const found = takeBackLoosely(file, hunk, linesIn(before), linesIn(after));
  const offsetOf = (line: number): number => file.slice(0, line).join('').length;
  return found && { start: offsetOf(found.start), end: offsetOf(found.end), text: found.lines.join('') };
}

/** The whole text that an added file was given, or that a deleted file had. */
export const wholeText = ({ change, hunks: [hunk] }: FileEdit): string =>
  hunk!.lines
    .map((line) => `${line.slice(1)}\n`)
    .join('')
    .slice(0, hunk!.unended === (change === 'add' ? 'after' : 'before') ? -1 : undefined);
