import type { Coverage, Fact, SessionRow, Wait } from './session.ts';
import { ago } from './text.ts';

/** Live records are read far more often than this, so older evidence means that nobody was looking. */
const FRESH_MS = 90_000;
export const STALE_MS = 24 * 3_600_000;

/**
 * A row with the times of the latest reading. Rows cross the socket only when they change, so "still so at 10:05"
 * comes from the coverage. Evidence that was not renewed, as after sleep, no longer counts as running or active.
 */
export function withCoverage(row: SessionRow, coverage: Coverage | undefined, now: number): SessionRow {
  if (row.owner === 'muster') return { ...row, observedAt: now, process: { ...row.process, at: now } };
  const at = coverage?.checkedAt ?? null;
  const observedAt = row.missing ? row.observedAt : Math.max(row.observedAt, coverage?.listedAt ?? 0);
  if (row.process.value === 'running' && now - (at ?? 0) > FRESH_MS) {
    const note = 'It was running at the last check, which is no longer recent.';
    return {
      ...row,
      observedAt,
      process: { value: 'unknown', at, note },
      activity: { value: 'unknown', at },
      wait: undefined,
    };
  }
  return { ...row, observedAt, process: { ...row.process, at: row.process.at ?? at } };
}

export type Status =
  | 'approval'
  | 'error'
  | 'active'
  | 'launching'
  | 'idle'
  | 'running'
  | 'stopped'
  | 'unavailable'
  | 'unknown';

/** The one word for a chip or an icon. The facts behind it stay separate. */
export function statusOf({ process, activity, wait }: Pick<SessionRow, 'process' | 'activity' | 'wait'>): Status {
  if (wait?.reason === 'question') return 'approval';
  if (process.value === 'running') return activity.value === 'unknown' ? 'running' : activity.value;
  return process.value === 'stopped' && activity.value === 'error' ? 'error' : process.value;
}

export const STATUS_LABELS: Record<Status, string> = {
  approval: 'Needs approval',
  error: 'Error',
  active: 'Active',
  launching: 'Starting',
  idle: 'Idle',
  running: 'Running',
  stopped: 'Stopped',
  unavailable: 'Unavailable',
  unknown: 'Unknown',
};

export function statusLabel(row: SessionRow): string {
  const status = statusOf(row);
  if ((status === 'approval' || status === 'error') && row.wait) return WAIT_LABELS[row.wait.reason];
  return status === 'running' ? (row.activity.note ?? STATUS_LABELS.running) : STATUS_LABELS[status];
}

export const WAIT_LABELS: Record<Wait['reason'], string> = {
  approval: 'Needs approval',
  question: 'Needs an answer',
  error: 'Error',
  interrupted: 'Interrupted',
  finished: 'Finished',
};

/** What needs the person: blocking waits first, the longest waiting at the top, and then finished turns, the latest first. */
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

/** The four facts, each with the age of its evidence. */
export function factLines(row: SessionRow, now: number): string[] {
  const line = (name: string, { value, at, note }: Fact<string>): string =>
    `${name}: ${value.replace('-', ' ')}${at ? `, ${ago(at, now)}` : ''}${note ? ` (${note})` : ''}`;
  const hasWork = row.work.at !== null || row.work.note !== undefined;
  return [
    `Last observed: ${ago(row.observedAt, now)}${now - row.observedAt > STALE_MS ? ' (stale)' : ''}`,
    line('Process', row.process),
    line('Activity', row.activity),
    ...(hasWork ? [line('Work', row.work)] : []),
  ];
}
