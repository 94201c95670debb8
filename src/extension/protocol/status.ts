import type { SessionRow, Wait } from './session.ts';
import { clockTime, count, oneLine } from './text.ts';
import { DAY_MS } from './time.ts';

export const STALE_MS = DAY_MS;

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
  if (wait?.lastSeen && wait.reason === 'approval') return 'approval';
  if (wait?.reason === 'hung') return 'error';
  if (process.value === 'running') return activity.value === 'unknown' ? 'running' : activity.value;
  return process.value === 'stopped' && activity.value === 'error' ? 'error' : process.value;
}

export const STATUS_LABELS: Record<Status, string> = {
  approval: 'Needs approval',
  error: 'Error',
  active: 'Working',
  launching: 'Starting',
  idle: 'Idle',
  running: 'Running',
  stopped: 'Stopped',
  unavailable: 'Unavailable',
  unknown: 'Unknown',
};

export function statusLabel(row: SessionRow): string {
  const status = statusOf(row);
  if (row.startsLater) return 'Queued to start';
  if (row.awaits && status === 'active') return `Waiting for ${count(row.awaits, 'task')}`;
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
  hung: 'No response',
  finished: 'Finished',
};

export function waitLabel(
  { reason, resetsAt, continues, lastSeen }: Pick<Wait, 'reason' | 'resetsAt' | 'continues' | 'lastSeen'>,
  now = Date.now(),
): string {
  if (lastSeen && (reason === 'approval' || reason === 'question')) return 'Last seen waiting';
  if (!resetsAt) return WAIT_LABELS[reason];
  if (resetsAt <= now) return continues ? 'About to continue' : 'Limit has reset';
  return `${WAIT_LABELS[reason]}, ${continues ? 'continues' : 'resets'} ${clockTime(resetsAt, now)}`;
}

/** What one notification says of sessions that have begun to wait. */
export function waitsNotice(rows: SessionRow[]): { title: string; text: string } {
  const [{ title, wait }] = rows as [SessionRow & { wait: Wait }];
  if (rows.length === 1) return { title: `${waitLabel(wait)}: ${title}`, text: wait.text };
  if (wait.group && rows.every((row) => row.wait?.group === wait.group))
    return { title: `${waitLabel(wait)}: several sessions`, text: wait.text };
  const named = rows.slice(0, 3).map((row) => oneLine(row.title, 40));
  return {
    title: `${count(rows.length, 'session')} need you`,
    text: named.join(', ') + (rows.length > named.length ? ', …' : ''),
  };
}

/** The few states that differ at a glance, the most pressing first. Each has a shape of its own. */
export const MOODS = {
  waiting: 'bell-dot',
  failed: 'error',
  working: 'play-circle',
  finished: 'check',
  later: 'clock',
  idle: 'circle-large-outline',
  unknown: 'question',
  stopped: 'debug-stop',
} as const;
export type Mood = keyof typeof MOODS;

/** A state as one shape and one word. */
export interface Glance {
  mood: Mood;
  word: string;
}

export const STATUS_MOODS: Record<Status, Mood> = {
  approval: 'waiting',
  error: 'failed',
  active: 'working',
  launching: 'working',
  running: 'working',
  idle: 'idle',
  stopped: 'stopped',
  unavailable: 'unknown',
  unknown: 'unknown',
};
