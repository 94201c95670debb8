// Takes back a hunk whose surrounding lines have been edited since.
import type { Hunk } from '../../protocol/message.ts';

const CONTEXT = 3;
/** Lines this long are evidence enough by themselves, if they are in only one place. */
const DISTINCTIVE = 20;

/** Some lines of one side of a hunk, from `start` up to `end`. */
interface Run {
  side: string[];
  start: number;
  end: number;
}

/** Where a run's lines are in the file, the place with the most of its surrounding lines first. */
function placesOf(file: string[], { side, start, end }: Run): { at: number; score: number }[] {
  const around = [...side.keys()].filter((line) => line >= start - CONTEXT && line < end + CONTEXT);
  const [own, context] = [
    around.filter((line) => line >= start && line < end),
    around.filter((line) => line < start || line >= end),
  ];
  const places = [];
  for (let at = 0; at <= file.length; at++) {
    const isThere = (line: number): boolean => file[at + line - start] === side[line];
    // A gap has no lines of its own, so only a line right beside it can show where it is.
    const fits = own.length ? own.every(isThere) : [start - 1, end].some((line) => line in side && isThere(line));
    if (fits) places.push({ at, score: context.filter((line) => side[line]!.trim() && isThere(line)).length });
  }
  return places.toSorted((a, b) => b.score - a.score);
}

/** Whether a run has some of its surrounding lines close above it and close below it, if not where they were. */
function isFlanked(file: string[], at: number, { side, start, end }: Run): boolean {
  const below = at + end - start;
  const shares = (context: string[], near: string[]): boolean =>
    context.some((line) => line.trim() && near.includes(line));
  return (
    shares(side.slice(Math.max(0, start - CONTEXT), start), file.slice(Math.max(0, at - 2 * CONTEXT), at)) &&
    shares(side.slice(end, end + CONTEXT), file.slice(below, below + 2 * CONTEXT))
  );
}

/** All lines keep their endings. Undefined unless each run of changed lines has one best place, and is not yet put back. */
export function takeBackLoosely(
  file: string[],
  { lines }: Hunk,
  before: string[],
  after: string[],
): { start: number; end: number; lines: string[] } | undefined {
  let start: number | undefined;
  const result: string[][] = [];
  let [inBefore, inAfter, done] = [0, 0, 0];
  for (const [marks] of lines
    .map((line) => line[0])
    .join('')
    .matchAll(/ +|[-+]+/g)) {
    const was = { side: before, start: inBefore, end: (inBefore += marks.replaceAll('+', '').length) };
    const is = { side: after, start: inAfter, end: (inAfter += marks.replaceAll('-', '').length) };
    if (marks.startsWith(' ')) continue;
    const [[best, second], [back]] = [placesOf(file, is), placesOf(file, was)];
    const isDistinct = !second && after.slice(is.start, is.end).join('').trim().length >= DISTINCTIVE;
    const isAlone = !!best && !second && !back && is.end > is.start && isFlanked(file, best.at, is);
    if (!best || best.at < done || best.score === second?.score || (back && back.score >= best.score)) return undefined;
    if (best.score < (is.start === is.end ? 2 : 1) && !isDistinct && !isAlone) return undefined;
    result.push(start === undefined ? [] : file.slice(done, best.at), before.slice(was.start, was.end));
    start ??= best.at;
    done = best.at + is.end - is.start;
  }
  return start === undefined ? undefined : { start, end: done, lines: result.flat() };
}
