// A session's state as the tree and the overview put it: at a glance, and as its four facts.
import { type Fact, isBlocking, type SessionRow, type Wait } from '../protocol/session.ts';
import { type Glance, STALE_MS, STATUS_LABELS, STATUS_MOODS, statusOf } from '../protocol/status.ts';
import { ago } from '../protocol/text.ts';

const WAIT_GLANCES: Record<Wait['reason'], Glance> = {
  approval: { mood: 'waiting', word: 'Approval' },
  question: { mood: 'waiting', word: 'Question' },
  paused: { mood: 'waiting', word: 'Paused' },
  limit: { mood: 'waiting', word: 'Limit' },
  budget: { mood: 'waiting', word: 'Budget' },
  error: { mood: 'failed', word: 'Error' },
  interrupted: { mood: 'failed', word: 'Interrupted' },
  hung: { mood: 'failed', word: 'No response' },
  finished: { mood: 'finished', word: 'Finished' },
};

export function glanceOf(row: SessionRow): Glance {
  const { wait, work, startsLater, activity } = row;
  if (wait?.snoozed) return { mood: 'later', word: 'Snoozed' };
  if (wait?.continues) return { mood: 'later', word: 'At reset' };
  if (wait?.lastSeen && statusOf(row) === 'approval') return { mood: 'waiting', word: 'Was waiting' };
  if (isBlocking(wait)) return WAIT_GLANCES[wait!.reason];
  if (startsLater) return { mood: 'later', word: 'Queued' };
  const status = statusOf(row);
  if (row.awaits && status === 'active') return { mood: 'working', word: 'Delegating' };
  if (work.value === 'needs-you' && STATUS_MOODS[status] !== 'working') return { mood: 'waiting', word: 'Task' };
  if (wait) return WAIT_GLANCES.finished;
  // What an archived or a scripted session met is no call on the person.
  if (status === 'error' || status === 'approval') return { mood: 'idle', word: WAIT_GLANCES[status].word };
  return activity.note === 'Suspended'
    ? { mood: 'idle', word: activity.note }
    : { mood: STATUS_MOODS[status], word: STATUS_LABELS[status] };
}

/** The four facts, each with the age of its evidence. */
export function factLines(row: SessionRow, now: number): string[] {
  const line = (name: string, { value, at, note }: Fact<string>): string =>
    `${name}: ${value.replace('-', ' ')}${at ? `, ${ago(at, now)}` : ''}${note ? `. ${note}` : ''}`;
  const hasWork = row.work.at !== null || row.work.note !== undefined;
  return [
    `Last observed: ${ago(row.observedAt, now)}${now - row.observedAt > STALE_MS ? ' (stale)' : ''}`,
    line('Process', row.process),
    line('Activity', row.activity),
    ...(hasWork ? [line('Work', row.work)] : []),
  ];
}
