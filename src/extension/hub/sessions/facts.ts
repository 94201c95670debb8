// From evidence to facts. Pure, so that every combination can be tested.
import { isHeldBack, type Problem, type SessionRow, type Wait } from '../../protocol/session.ts';
import { oneLine } from '../../protocol/text.ts';
import type { Holder } from '../history/liveness.ts';
import type { Summary } from '../history/summary.ts';
import type { Entry } from './entry.ts';
import type { SeenTimes } from './seen.ts';
import { whereIs } from './whereabouts.ts';

export interface Observations {
  entry: Entry;
  /** Processes other than Muster's own that hold the conversation. */
  holders: Holder[];
  doubt?: string;
  /** Those that were last seen, on a host that is lost. */
  lastHolders?: Holder[];
  seen: SeenTimes;
  firstRunAt: number;
  /** Why the last turn that Muster ran did not finish. */
  problem?: Problem;
  /** When Muster last saw a turn end. Up to then, its own record is ahead of the transcript. */
  lastEndSeenAt: number;
}

/** A provider can go on refusing for a little while after the time that it gave. */
const STALE_RESET_MS = 600_000;

export type Facts = Pick<SessionRow, 'process' | 'activity' | 'owner' | 'inDaemon' | 'wait'> & { problem?: Problem };

export const isScripted = (entry: Entry): boolean => !entry.ours && !!entry.summary?.scripted;

/** An agent that has lost Muster refuses its own requests, so the end that it then reaches is no real one. */
export const finishedSince = (
  { turn, turnAt = 0, abandonedAt = 0, promptAt = 0 }: Summary = {},
  since: number,
): boolean => turn === 'finished' && turnAt > since && abandonedAt <= promptAt;

/** The sessions of one account that wait for one reset are a group. A reset that was already past is an earlier limit's. */
export const limitProblem = ({ place }: Entry, { at, resetsAt = 0 }: Pick<Problem, 'at' | 'resetsAt'>): Problem => ({
  reason: 'limit',
  text: 'The plan had no allowance left.',
  at,
  resetsAt: resetsAt > at - STALE_RESET_MS ? resetsAt : undefined,
  group: `limit ${place} ${Math.round(resetsAt / 3_600_000)}`,
});

export const waitOf = ({ at, text, ...problem }: Problem): Wait => ({
  ...problem,
  text: oneLine(text, 160),
  since: at,
});

/** Why the last turn did not finish, unless a later one has, or the person has dismissed it. */
function problemOf(
  { entry, problem, seen: { dismissedAt = 0 }, lastEndSeenAt }: Observations,
  stopped: boolean,
): Problem | undefined {
  const { turn, turnAt: at = 0, preview = '', limited, resetsAt } = entry.summary ?? {};
  if (problem && problem.at > dismissedAt && !finishedSince(entry.summary, problem.at))
    return problem.reason === 'limit' ? limitProblem(entry, problem) : problem;
  if (at <= Math.max(dismissedAt, lastEndSeenAt)) return undefined;
  if (limited) return limitProblem(entry, { at, resetsAt });
  if (turn === 'failed') return { reason: 'error', text: preview, at };
  return turn === 'open' && stopped
    ? { reason: 'interrupted', text: 'The agent ended in mid-turn. Continue to pick up where it stopped.', at }
    : undefined;
}

/** The facts of a conversation in which no turn is running. */
export function atRest(observations: Observations, stopped: boolean): Omit<Facts, 'process'> {
  const { entry, seen, firstRunAt, lastEndSeenAt } = observations;
  const problem = problemOf(observations, stopped);
  const { turn, turnAt = 0, preview = '' } = entry.summary ?? {};
  const at = Math.max(turnAt, lastEndSeenAt) || null;
  const counts = (since: number): boolean => since >= firstRunAt && !isScripted(entry);
  // Whatever a conversation was doing when it was cleared, the person has moved on.
  if (entry.continuedIn && stopped && !observations.problem) return { activity: { value: 'idle', at } };
  if (problem && counts(problem.resetsAt ?? problem.at)) {
    return {
      problem,
      activity: { value: isHeldBack(problem) ? 'idle' : 'error', at: problem.at },
      wait: entry.archived ? undefined : waitOf(problem),
    };
  }
  const unseen = turn === 'finished' && counts(turnAt) && turnAt > (seen.seenAt ?? 0) && !entry.archived;
  return {
    problem,
    activity: { value: 'idle', at },
    wait: unseen ? { reason: 'finished', text: preview, since: turnAt } : undefined,
  };
}

/** A holder with the activity that its transcript tells, where that records the waits. */
function withRecordedActivity(holder: Holder, { waiting: [wait] = [], turn, promptAt }: Summary = {}): Holder {
  if (!holder.recordsWaits) return holder;
  if (wait) return { ...holder, activity: 'approval', waitsFor: wait.for, since: wait.at };
  return turn === 'open' ? { ...holder, activity: 'active', since: promptAt } : holder;
}

function heldElsewhere(observations: Observations, found: Holder): Facts {
  const { summary } = observations.entry;
  const holder = withRecordedActivity(found, summary);
  const since = holder.since ?? summary?.turnAt ?? null;
  const held = {
    owner: 'other',
    ...(holder.kind === 'daemon' && { inDaemon: true }),
    process: { value: 'running', at: null, note: `Running in ${whereIs(holder)}` },
  } as const;
  if (holder.lineage[0]?.suspended && holder.activity !== 'approval')
    return { ...held, activity: { value: 'unknown', at: null, note: 'Suspended' } };
  if (holder.activity === 'approval') {
    const wait = { reason: holder.waitsFor ?? 'approval', text: summary?.preview ?? '', since: since ?? 0 };
    return {
      ...held,
      activity: { value: 'approval', at: since },
      // A request in a terminal or a daemon is for a person, however the conversation began.
      wait: holder.kind === 'headless' && isScripted(observations.entry) ? undefined : wait,
    };
  }
  if (holder.activity === 'active') return { ...held, activity: { value: 'active', at: since } };
  if (!holder.activity && summary?.turn === 'open')
    return { ...held, activity: { value: 'unknown', at: since, note: 'In a turn; may be waiting' } };
  const { activity, wait } = atRest({ ...observations, problem: undefined }, false);
  return {
    ...held,
    activity,
    wait: wait?.reason === 'limit' && summary?.goesOn ? { ...wait, continues: 'agent' } : wait,
  };
}

/** A subagent lives in its parent's process, and what it needs shows on the parent. */
export function subagentFacts({ summary, missing }: Entry, parent: Facts | undefined): Facts {
  const at = summary?.turnAt ?? null;
  if (missing) return { process: { value: 'unavailable', at: null }, activity: { value: 'unknown', at: null } };
  if (parent?.process.value === 'unknown') return { process: parent.process, activity: { value: 'unknown', at } };
  if (parent?.process.value === 'running' && summary?.turn === 'open')
    return { process: parent.process, owner: parent.owner, activity: { value: 'active', at } };
  return { process: { value: 'stopped', at: null }, activity: { value: 'idle', at } };
}

/** The facts of a conversation, from its transcript and the processes that hold it. */
export function factsOf(observations: Observations): Facts {
  const { entry, holders, doubt, lastHolders } = observations;
  const unknown = (note: string): Facts => ({
    process: { value: 'unknown', at: null, note },
    activity: { value: 'unknown', at: null },
  });
  if (holders.length > 1) return unknown(`It is open in ${holders.map(whereIs).join(' and in ')}. Close all but one.`);
  if (holders[0]) return heldElsewhere(observations, holders[0]);
  if (doubt) {
    const { wait } = lastHolders ? factsOf({ ...observations, holders: lastHolders, doubt: undefined }) : {};
    return wait ? { ...unknown(doubt), wait: { ...wait, lastSeen: true } } : unknown(doubt);
  }
  if (entry.missing)
    return {
      process: { value: 'unavailable', at: null, note: 'The agent has deleted its transcript.' },
      activity: { value: 'unknown', at: null },
    };
  return { process: { value: 'stopped', at: entry.nativeId ? null : entry.createdAt }, ...atRest(observations, true) };
}
