// A three-way merge of lines. Unlike git's, it takes changes to neighbouring lines, and refuses only those that overlap.
import { diffArrays } from 'diff';

/** Comparing takes time by the square of this. */
const MOST_EDITS = 2000;

/** Replaces the lines from `start` up to `end` of the base. */
interface Splice {
  start: number;
  end: number;
  lines: string[];
}

/** Each byte is one character, and each line keeps its ending, so any encoding comes back as it was. */
const linesIn = (bytes: Buffer): string[] => bytes.toString('latin1').match(/[^\n]*\n|[^\n]+/g) ?? [];

/** What turns `base` into `other`. Past the limit, all between the first difference and the last is one splice. */
export function splicesOf(base: string[], other: string[]): Splice[] {
  const shorter = Math.min(base.length, other.length);
  let [at, tail] = [0, 0];
  while (at < shorter && base[at] === other[at]) at++;
  while (at + tail < shorter && base.at(-1 - tail) === other.at(-1 - tail)) tail++;
  const [from, to] = [base.slice(at, base.length - tail), other.slice(at, other.length - tail)];
  const parts = diffArrays(from, to, { maxEditLength: MOST_EDITS });
  if (!parts) return [{ start: at, end: at + from.length, lines: to }];
  const splices: Splice[] = [];
  for (const { added, removed, value } of parts) {
    if ((added || removed) && splices.at(-1)?.end !== at) splices.push({ start: at, end: at, lines: [] });
    if (!added) at += value.length;
    if (added) splices.at(-1)!.lines = splices.at(-1)!.lines.concat(value);
    if (removed) splices.at(-1)!.end = at;
  }
  return splices;
}

/** Whether one line may be an edit of another: a third of it is the same, at its two ends. */
function resembles(...pair: [string, string]): boolean {
  const [a = '', b = ''] = pair.map((line) => line.trim().toLowerCase());
  const shorter = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < shorter && a[head] === b[head]) head++;
  while (head + tail < shorter && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  return 3 * (head + tail) >= shorter;
}

/**
 * Lines cannot be put into a gap if a change beside it has put in other lines, rather than edited those that were there. They
 * may be the same ones, or may belong on either side.
 */
function isUnclear(base: string[], added: Splice, { start, end, lines }: Splice): boolean {
  if (added.start !== added.end || (start !== added.start && end !== added.start) || !lines.length) return false;
  if (lines.length > end - start || lines.some((line) => line.trim() && added.lines.includes(line))) return true;
  const beside = (start === added.start ? lines[0] : lines.at(-1))!;
  return !base.slice(start, end).some((line) => resembles(line, beside));
}

/** `base` with the changes that lead to `ours` and those that lead to `theirs`. Undefined if they conflict. */
export function mergeLines(base: Buffer, ours: Buffer, theirs: Buffer): Buffer | undefined {
  const lines = linesIn(base);
  const [mine, others] = [splicesOf(lines, linesIn(ours)), splicesOf(lines, linesIn(theirs))];
  const isTwin = (a: Splice, b: Splice): boolean =>
    a.start === b.start && a.end === b.end && a.lines.join('') === b.lines.join('');
  if (mine.some((one) => others.some((other) => !isTwin(one, other) && isUnclear(lines, one, other)))) return undefined;
  const splices = [...mine, ...others].toSorted((a, b) => a.start - b.start || a.end - b.end);
  const pieces: string[][] = [];
  let last: Splice | undefined;
  for (const splice of splices) {
    const samePlace = last?.start === splice.start && last.end === splice.end;
    if (last && isTwin(last, splice)) continue;
    if (samePlace || splice.start < (last?.end ?? 0)) return undefined;
    pieces.push(lines.slice(last?.end ?? 0, splice.start), splice.lines);
    last = splice;
  }
  const merged = [...pieces, lines.slice(last?.end ?? 0)].flat();
  // A last line without an ending gets one, if lines now follow it.
  const ended = merged.map((line, index) =>
    line.endsWith('\n') || index === merged.length - 1 ? line : line + (lines[0]?.endsWith('\r\n') ? '\r\n' : '\n'),
  );
  return Buffer.from(ended.join(''), 'latin1');
}
