// Adds what Muster knows at first hand to the facts from evidence. Pure, so that every combination can be tested.
import { mentionsIn } from '../../protocol/mentions.ts';
import type { PendingRequest } from '../../protocol/requests.ts';
import { isBlocking, type Wait } from '../../protocol/session.ts';
import { STALE_MS, waitLabel } from '../../protocol/status.ts';
import { oneLine } from '../../protocol/text.ts';
import { atRest, type Facts, factsOf, isScripted, limitProblem, type Observations, waitOf } from '../sessions/facts.ts';
import { whereIs } from '../sessions/whereabouts.ts';
import type { Process } from './process.ts';
import type { QueuedPrompt } from './queue.ts';

export interface Live {
  /** The state of Muster's own process. It is also `starting` while Muster launches the session in a terminal. */
  process: Process['state'];
  inTurn: boolean;
  hung: boolean;
  /** When the agent last began or ended something. */
  at: number;
  /** The agent is itself waiting for a limit to reset at this time. */
  waitsUntil?: number | null;
  /** The oldest request that Muster can answer, whoever runs the conversation. */
  request?: PendingRequest;
  /** What the agent asked without waiting. */
  questions?: PendingRequest;
  /** The prompt at which the queue has stopped. */
  blocker?: QueuedPrompt;
}

function requestWait({ call, questions, title, reason, at }: PendingRequest): Wait {
  const [question] = questions ?? [];
  const asked = question && [question.text, question.options.map(({ label }) => label).join(' / ')].join(' ');
  const subject = asked ?? (call?.text ? `${call.name}: ${call.text}` : (reason ?? title));
  return { reason: questions ? 'question' : 'approval', text: oneLine(subject, 160), since: at };
}

function processFacts(
  observations: Observations,
  { process: state, inTurn, hung, at, request, waitsUntil }: Live,
): Facts {
  const { holders } = observations;
  if (state === 'none') {
    const facts = factsOf(observations);
    return request && facts.activity.value === 'approval' ? { ...facts, wait: requestWait(request) } : facts;
  }
  if (state === 'starting' && !hung)
    return {
      ...(!inTurn && atRest(observations, false)),
      process: { value: 'launching', at: null },
      activity: { value: 'unknown', at: null },
    };
  const process: Facts['process'] = holders.length
    ? {
        value: 'unknown',
        at: null,
        note: `It is open both in Muster and in ${holders.map(whereIs).join(' and ')}. Muster sends nothing until one of them closes.`,
      }
    : { value: 'running', at, note: state === 'stopping' ? 'Closing' : 'Running in Muster' };
  const own = { owner: 'muster', process } as const;
  if (hung)
    return {
      ...own,
      activity: { value: 'unknown', at, note: waitLabel({ reason: 'hung' }) },
      wait: { reason: 'hung', text: 'The agent does not answer.', since: at },
    };
  if (request) return { ...own, activity: { value: 'approval', at: request.at }, wait: requestWait(request) };
  if (inTurn && waitsUntil) {
    const limit = limitProblem(observations.entry, { at, resetsAt: waitsUntil });
    return { ...own, activity: { value: 'active', at }, wait: { ...waitOf(limit), continues: 'agent' } };
  }
  return { ...own, ...(inTurn ? { activity: { value: 'active', at } } : atRest(observations, false)) };
}

export function liveFacts(observations: Observations, live: Live): Facts {
  const { entry, firstRunAt, seen } = observations;
  const { questions, blocker, inTurn } = live;
  const facts = processFacts(observations, live);
  if (isBlocking(facts.wait) || facts.wait?.continues || entry.archived) return facts;
  // A question that was asked without waiting needs the person, whatever the agent has gone on to do.
  const asks = questions && !entry.missing && !entry.continuedIn && !isScripted(entry);
  if (asks && (facts.process.value === 'running' || questions.at >= firstRunAt - STALE_MS))
    return { ...facts, wait: requestWait(questions) };
  const since = blocker?.since ?? 0;
  return blocker && !inTurn && facts.owner !== 'other' && since > (seen.dismissedAt ?? 0)
    ? { ...facts, wait: { reason: 'paused', text: oneLine(mentionsIn(blocker.text).rest, 160) || 'Image', since } }
    : facts;
}
