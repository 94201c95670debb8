// From evidence to facts. Pure, so that every combination can be tested.
import type { PendingRequest } from '../../protocol/requests.ts';
import { isBlocking, type SessionRow, type Wait } from '../../protocol/session.ts';
import { STALE_MS } from '../../protocol/status.ts';
import { oneLine } from '../../protocol/text.ts';
import type { Problem } from '../../protocol/view.ts';
import type { Holder } from '../history/liveness.ts';
import type { Entry } from './entry.ts';
import { openQuestions } from '../runtime/openQuestions.ts';
import { whereIs } from './whereabouts.ts';

export interface Observations {
  entry: Entry;
  /** Processes other than Muster's own that hold the conversation. */
  holders: Holder[];
  doubt?: string;
  launching?: boolean;
  /** The oldest request that Muster can answer, whoever runs the conversation. */
  request?: PendingRequest;
  /** Present while Muster runs it. */
  live?: { inTurn: boolean; at: number };
  /** Whatever ended before Muster first ran is not waiting for anyone. */
  watchingSince: number;
}

export type Facts = Pick<SessionRow, 'process' | 'activity' | 'owner' | 'inDaemon' | 'wait'> & { problem?: Problem };

export const isScripted = (entry: Entry): boolean => !entry.ours && !!entry.summary?.scripted;

function requestWait({ call, questions, title, reason, at }: PendingRequest): Wait {
  const [question] = questions ?? [];
  const asked = question && [question.text, question.options.map(({ label }) => label).join(' / ')].join(' ');
  const subject = asked ?? (call?.text ? `${call.name}: ${call.text}` : (reason ?? title));
  return { reason: questions ? 'question' : 'approval', text: oneLine(subject, 160), since: at };
}

/** Why the last turn did not finish, unless a later one has, or the person has dismissed it. */
function problemOf(
  { problem, summary, dismissedAt = 0, turnEndedAt = 0 }: Entry,
  stopped: boolean,
): Problem | undefined {
  const { turn, turnAt: at = 0, preview = '', abandonedAt = 0, promptAt = 0 } = summary ?? {};
  // An agent that has lost Muster refuses its own requests, so the end that it then reaches is no real one.
  const finishedSince = (since: number): boolean => turn === 'finished' && at > since && abandonedAt <= promptAt;
  if (problem && problem.at > dismissedAt && !finishedSince(problem.at)) return problem;
  // Muster's own record of a turn is ahead of the transcript.
  if (at <= Math.max(dismissedAt, turnEndedAt)) return undefined;
  if (turn === 'failed') return { reason: 'error', text: preview, at };
  return turn === 'open' && stopped
    ? { reason: 'interrupted', text: 'The agent ended in mid-turn. Continue to pick up where it stopped.', at }
    : undefined;
}

/** The facts of a conversation in which no turn is running. */
function atRest({ entry, watchingSince }: Observations, stopped: boolean): Omit<Facts, 'process'> {
  const problem = problemOf(entry, stopped);
  const { turn, turnAt = 0, preview = '' } = entry.summary ?? {};
  const at = Math.max(turnAt, entry.turnEndedAt ?? 0) || null;
  const counts = (since: number): boolean => since >= watchingSince && !isScripted(entry);
  // Whatever a conversation was doing when it was cleared, the person has moved on.
  if (entry.continuedIn && stopped && !entry.problem) return { activity: { value: 'idle', at } };
  if (problem && counts(problem.at)) {
    return {
      problem,
      activity: { value: 'error', at: problem.at },
      wait: entry.archived
        ? undefined
        : { reason: problem.reason, text: oneLine(problem.text, 160), since: problem.at },
    };
  }
  const unseen = turn === 'finished' && counts(turnAt) && turnAt > (entry.seenAt ?? 0) && !entry.archived;
  return {
    problem,
    activity: { value: 'idle', at },
    wait: unseen ? { reason: 'finished', text: preview, since: turnAt } : undefined,
  };
}

function heldElsewhere(observations: Observations, holder: Holder): Facts {
  const { summary } = observations.entry;
  const since = holder.since ?? summary?.turnAt ?? null;
  const held = {
    owner: 'other',
    ...(holder.kind === 'daemon' && { inDaemon: true }),
    process: { value: 'running', at: null, note: `Running in ${whereIs(holder)}` },
  } as const;
  if (holder.lineage[0]?.suspended && holder.activity !== 'approval')
    return { ...held, activity: { value: 'unknown', at: null, note: 'Suspended' } };
  if (holder.activity === 'approval') {
    const wait = observations.request
      ? requestWait(observations.request)
      : { reason: holder.waitsFor ?? 'approval', text: summary?.preview ?? '', since: since ?? 0 };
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
  return {
    ...held,
    ...atRest({ ...observations, entry: { ...observations.entry, problem: undefined } }, false),
    problem: undefined,
  };
}

/** A question that was asked without waiting needs the person, whatever the agent has gone on to do. */
export function factsOf(observations: Observations): Facts {
  const { entry, watchingSince } = observations;
  const facts = processFacts(observations);
  const asked = !isBlocking(facts.wait) && openQuestions(entry);
  if (!asked || entry.archived || entry.missing || entry.continuedIn || isScripted(entry)) return facts;
  const current = facts.process.value === 'running' || asked.at >= watchingSince - STALE_MS;
  return current ? { ...facts, wait: requestWait(asked) } : facts;
}

function processFacts(observations: Observations): Facts {
  const { entry, holders, doubt, launching, live, request } = observations;
  const unknown = (note: string): Facts => ({
    process: { value: 'unknown', at: null, note },
    activity: { value: 'unknown', at: null },
  });
  if (live) {
    const { inTurn, at } = live;
    const process: Facts['process'] = holders.length
      ? unknown(
          `It is open both in Muster and in ${holders.map(whereIs).join(' and ')}. Muster sends nothing until one of them closes.`,
        ).process
      : { value: 'running', at, note: 'Running in Muster' };
    if (request)
      return { owner: 'muster', process, activity: { value: 'approval', at: request.at }, wait: requestWait(request) };
    return {
      owner: 'muster',
      process,
      ...(inTurn ? { activity: { value: 'active', at } } : atRest(observations, false)),
    };
  }
  if (launching || entry.attempt)
    return { process: { value: 'launching', at: null }, activity: { value: 'unknown', at: null } };
  if (holders.length > 1) return unknown(`It is open in ${holders.map(whereIs).join(' and in ')}. Close all but one.`);
  if (holders[0]) return heldElsewhere(observations, holders[0]);
  if (doubt) return unknown(doubt);
  if (entry.missing)
    return {
      process: { value: 'unavailable', at: null, note: 'The agent has deleted its transcript.' },
      activity: { value: 'unknown', at: null },
    };
  return { process: { value: 'stopped', at: entry.nativeId ? null : entry.createdAt }, ...atRest(observations, true) };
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
