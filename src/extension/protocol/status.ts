import type { Fact, SessionRow, Wait } from './session.ts';
import { ago, clockTime } from './text.ts';

export const STALE_MS = 24 * 3_600_000;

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
  if (wait?.continues) return 'idle';
  if (wait && ['question', 'paused', 'limit', 'budget'].includes(wait.reason)) return 'approval';
  if (wait?.reason === 'hung') return 'error';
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
  if (row.wait && (status === 'approval' || status === 'error' || row.wait.continues)) return waitLabel(row.wait);
  return status === 'running' ? (row.activity.note ?? STATUS_LABELS.running) : STATUS_LABELS[status];
}

const WAIT_LABELS: Record<Wait['reason'], string> = {
  approval: 'Needs approval',
  question: 'Needs an answer',
  error: 'Error',
  interrupted: 'Interrupted',
  limit: 'Limit reached',
  budget: 'Over budget',
  paused: 'Queue paused',
  hung: 'Not responding',
  finished: 'Finished',
};

export function waitLabel(
  { reason, resetsAt, continues }: Pick<Wait, 'reason' | 'resetsAt' | 'continues'>,
  now = Date.now(),
): string {
  if (!resetsAt) return WAIT_LABELS[reason];
  if (resetsAt <= now) return continues ? 'About to continue' : 'Limit has reset';
  return `${WAIT_LABELS[reason]}, ${continues ? 'continues' : 'resets'} ${clockTime(resetsAt, now)}`;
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
