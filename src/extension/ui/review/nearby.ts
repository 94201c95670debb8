// The editor takes tens of milliseconds to draw a thread, and again to move it. So a crowded file shows only some at a time.
import type { LineRange } from '../../protocol/review.ts';

export const MOST_DRAWN = 8;
/** This many are drawn above the view, so that none pushes the text down as it scrolls in. */
const ABOVE = 2;

/**
 * The threads to draw: all that are in view, and the next ones up to `MOST_DRAWN`. Those further above the view stay as they
 * are, since removing one there would move the text. With nothing in view, they are the first of the file.
 */
export function nearby<T extends LineRange>(threads: T[], inView: LineRange[], isDrawn: (thread: T) => boolean): T[] {
  if (threads.length <= MOST_DRAWN) return threads;
  const top = inView.length ? Math.min(...inView.map(({ line }) => line)) : 0;
  const isSeen = ({ line, endLine }: T): boolean => inView.some((view) => line <= view.endLine && endLine >= view.line);
  const { above = [], rest = [] } = Object.groupBy(
    threads.toSorted((a, b) => a.line - b.line),
    ({ endLine }) => (endLine < top ? 'above' : 'rest'),
  );
  const next = rest.filter((thread, index) => index < MOST_DRAWN || isSeen(thread));
  return [...above.filter((thread, index) => index >= above.length - ABOVE || isDrawn(thread)), ...next];
}
