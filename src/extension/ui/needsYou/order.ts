import type { SessionRow, Wait } from '../../protocol/session.ts';

/**
 * What needs the person: blocking waits first, the longest waiting at the top, and then finished turns, the latest
 * first.
 */
export function needingYou(rows: SessionRow[]): (SessionRow & { wait: Wait })[] {
  const waiting = rows.filter((row): row is SessionRow & { wait: Wait } => row.wait !== undefined);
  const [blocking, finished] = [
    waiting.filter(({ wait }) => wait.reason !== 'finished'),
    waiting.filter(({ wait }) => wait.reason === 'finished'),
  ];
  return [
    ...blocking.toSorted((a, b) => a.wait.since - b.wait.since),
    ...finished.toSorted((a, b) => b.wait.since - a.wait.since),
  ];
}
