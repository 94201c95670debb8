import { isBlocking, type SessionRow, type Wait } from '../../protocol/session.ts';

export type Waiting = SessionRow & { wait: Wait };

/**
 * What needs the person, with the sessions that have one cause as one entry. Blocking waits come first, the longest
 * waiting at the top, and then the rest, the latest first.
 */
export function needingYou(rows: SessionRow[]): Waiting[][] {
  const waiting = rows.filter((row): row is Waiting => row.wait !== undefined);
  const ordered = [
    ...waiting.filter(({ wait }) => isBlocking(wait)).toSorted((a, b) => a.wait.since - b.wait.since),
    ...waiting.filter(({ wait }) => !isBlocking(wait)).toSorted((a, b) => b.wait.since - a.wait.since),
  ];
  return [...Map.groupBy(ordered, ({ key, wait }) => (wait.group ? `${wait.group} ${wait.continues}` : key)).values()];
}
