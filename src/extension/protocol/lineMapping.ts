// Follows lines from the text that a comment was made on to the text as it is now. Where in doubt, the line is gone.
import { diffArrays } from 'diff';
import type { LineRange } from './review.ts';

const MOST_EDITS = 3000;
/** A line that was typed in is still that line while it keeps this much of its two ends. */
const SIMILAR = 0.6;
/** A line this long is evidence enough by itself, wherever it turns up. */
const DISTINCTIVE = 25;

export const linesOf = (text: string): string[] => text.replace(/^\ufeff/, '').split(/\r\n?|\n/);

function similar(a: string, b: string): boolean {
  const most = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < most && a[head] === b[head]) head++;
  while (head + tail < most && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  return most > 0 && (head + tail >= Math.max(a.length, b.length) * SIMILAR || (head + tail === most && most >= 3));
}

/** How many lines above and below two places are the same. */
function agreement(a: string[], from: number, b: string[], to: number): [above: number, below: number] {
  const run = (step: number): number => {
    let count = 0;
    while (a[from + step * (count + 1)] !== undefined && a[from + step * (count + 1)] === b[to + step * (count + 1)])
      count++;
    return count;
  };
  return [run(-1), run(1)];
}

const placesIn = (lines: string[]): Map<string, number[]> => Map.groupBy(lines.keys(), (index) => lines[index]!);

export class LineMap {
  private readonly before: string[];
  private readonly after: string[];
  private aligned?: Map<number, number>;
  /** Where each text of a line is, in each of the two. */
  private places?: Map<string, number[]>[];

  constructor(base: string, current: string) {
    [this.before, this.after] = [base, current].map((text) => linesOf(text).map((line) => line.trim())) as [
      string[],
      string[],
    ];
  }

  /** Undefined once the first line is gone. The end follows by itself, or else the range is that one line. */
  range({ line, endLine }: LineRange): LineRange | undefined {
    const [start, end] = [this.follow(line - 1), this.follow(endLine - 1)];
    return start === undefined ? undefined : { line: start + 1, endLine: Math.max(start, end ?? start) + 1 };
  }

  /** Where a line that is gone used to be: just below the nearest line above it that is still there. */
  formerPlace(line: number): number {
    let above = line - 2;
    while (above >= 0 && !this.alignment.has(above)) above--;
    return Math.min((this.alignment.get(above) ?? -1) + 2, this.after.length);
  }

  private follow(from: number): number | undefined {
    const { before, after } = this;
    const text = before[from];
    if (text === undefined) return undefined;
    if (before.length === after.length && before.every((line, index) => line === after[index])) return from;
    const [placesBefore, placesAfter] = (this.places ??= [before, after].map(placesIn));
    const twins = placesBefore!
      .get(text)!
      .filter((index) => index !== from)
      .slice(0, 200);
    // A place counts only if its surroundings fit this line and could not as well be those of an identical one.
    const fitting = (placesAfter!.get(text) ?? [])
      .slice(0, 2000)
      .flatMap((to) => {
        const [above, below] = agreement(before, from, after, to);
        const rivals = twins.map((twin) => agreement(before, twin, after, to));
        return rivals.some(
          ([up, down]) => up + down >= above + below || (up > above && up > 1) || (down > below && down > 1),
        )
          ? []
          : [{ to, score: above + below }];
      })
      .toSorted((a, b) => b.score - a.score);
    const [best, second] = fitting;
    if (
      best &&
      best.score !== second?.score &&
      (best.score > 1 || text.length >= DISTINCTIVE || this.alignment.get(from) === best.to)
    )
      return best.to;
    const edited = this.alignment.get(from);
    return edited !== undefined && after[edited] !== text && !before.includes(after[edited]!) ? edited : undefined;
  }

  /** Lines that a diff keeps, and lines that were replaced by exactly one similar line. */
  private get alignment(): Map<number, number> {
    if (this.aligned) return this.aligned;
    const aligned = new Map<number, number>();
    const parts = diffArrays(this.before, this.after, { maxEditLength: MOST_EDITS }) ?? [];
    let [from, to] = [0, 0];
    parts.forEach(({ added, removed, value }, index) => {
      const replacement = removed && parts[index + 1]?.added && value.length <= 200 ? parts[index + 1]!.value : [];
      value.forEach((line, offset) => {
        if (!added && !removed) aligned.set(from + offset, to + offset);
        const like = replacement.flatMap((other, at) => (similar(line, other) ? [at] : []));
        if (like.length === 1 && value.filter((other) => similar(other, replacement[like[0]!]!)).length === 1)
          aligned.set(from + offset, to + like[0]!);
      });
      if (!added) from += value.length;
      if (!removed) to += value.length;
    });
    return (this.aligned = aligned);
  }
}
