// The editor takes tens of milliseconds to draw a thread, and again to move it. So a crowded file shows only some at a time.
import type { LineRange } from '../../protocol/review.ts';

export const MOST_DRAWN = 8;

/**
 * The threads to draw: all that are in view, and the next ones up to `MOST_DRAWN`. Those above the view stay as they are,
 * since adding or removing one there would move the text. With nothing in view, they are the first of the file.
 */
export function nearby<T extends LineRange>(threads: T[], inView: LineRange[], isDrawn: (thread: T) => boolean): T[] {
  if (threads.length <= MOST_DRAWN) return threads;
  const top = inView.length ? Math.min(...inView.map(({ line }) => line)) : 0;
  const isSeen = ({ line, endLine }: T): boolean => inView.some((view) => line <= view.endLine && endLine >= view.line);
  const { above = [], rest = [] } = Object.groupBy(threads, ({ endLine }) => (endLine < top ? 'above' : 'rest'));
  const next = rest.toSorted((a, b) => a.line - b.line).filter((thread, index) => index < MOST_DRAWN || isSeen(thread));
  return [...above.filter(isDrawn), ...next];
}
