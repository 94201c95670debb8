import type { PendingRequest } from '../../protocol/requests.ts';
import { type Action, type Refusal, refusalOf } from '../../protocol/session.ts';
import type { Agents } from '../agents/index.ts';
import type { Holder } from '../history/liveness.ts';
import { type Entry, quotedTitle } from '../sessions/entry.ts';
import { type Facts, type Observations, subagentFacts } from '../sessions/facts.ts';
import type { SessionList } from '../sessions/list.ts';
import type { Places } from '../sessions/places.ts';
import type { Seen } from '../sessions/seen.ts';
import { cannotRun, refusalsOf } from './actions.ts';
import type { Conversations } from './conversations.ts';
import { type Live, liveFacts } from './facts.ts';
import type { Launcher } from './launcher.ts';
import { openQuestions, type PromptTimes } from './openQuestions.ts';
import { blockerOf } from './queue.ts';
import type { Queues } from './queues.ts';
import type { Turns } from './turns.ts';

/** All that is true of a session now, whoever runs it. */
export interface State extends Facts {
  entry: Entry;
  /** Processes other than Muster's own that hold the conversation. */
  holders: Holder[];
  /** The requests that can be answered in Muster: those that the agent waits on, and then its open questions. */
  requests: PendingRequest[];
  refusals: Refusal[];
}

/** Works out each session's state from the evidence and from what Muster runs. */
export class States {
  constructor(
    private readonly list: SessionList,
    private readonly places: Places,
    private readonly agents: Agents,
    private readonly seen: Seen,
    private readonly launcher: Launcher,
    private readonly conversations: Conversations,
    private readonly queues: Queues,
    private readonly turns: Turns,
    private readonly promptTimes: PromptTimes,
  ) {
    // A subagent's facts follow its parent's.
    list.on('changed', (key) => {
      const entry = list.find(key);
      for (const child of entry && !entry.summary?.parentId ? list.children(entry) : [])
        if (child.summary?.turn === 'open') list.touch(child.key);
    });
  }

  /** Why a session's turn keeps Muster from changing files in `place`, and what the person can do about it. */
  inTheWay(key: string, place: string): Error {
    const title = quotedTitle(this.list.get(key));
    return new Error(
      this.of(key).activity.value === 'approval'
        ? `${title} is waiting for you in ${place}. Answer it, or interrupt it.`
        : `${title} is at work in ${place}. Wait for it, or interrupt it.`,
    );
  }

  of(key: string): State {
    const entry = this.list.get(key);
    const conversation = this.conversations.peek(key);
    const observations = this.observations(entry);
    const live = this.live(observations);
    const { holders } = observations;
    const facts = entry.summary?.parentId ? this.subagentFacts(entry) : liveFacts(observations, live);
    const pending = conversation?.requests.pending ?? [];
    // If a terminal or another program runs the conversation, its questions must be answered there.
    const answerable = !cannotRun(entry) && !entry.missing && holders.every(({ kind }) => kind === 'daemon');
    const refusals = refusalsOf({
      entry,
      process: facts.process,
      owner: facts.owner,
      lacks: this.agents.find(entry.agent)?.info.lacks ?? {},
      watched: this.places.has(entry.place),
      own: conversation?.runByMuster
        ? { hung: live.hung, isChild: conversation.process.role?.is === 'owner' }
        : undefined,
    });
    return {
      ...facts,
      entry,
      holders,
      refusals,
      requests: live.questions && answerable ? [...pending, live.questions] : pending,
    };
  }

  /** Throws with the reason unless the action is allowed now. */
  require(key: string, action: Action): State {
    const state = this.of(key);
    const refusal = refusalOf(state, action);
    if (refusal) throw new Error(refusal.reason);
    return state;
  }

  /** The questions that the agent asked without pausing its work, whether or not they can be answered in Muster. */
  questions(entry: Entry): PendingRequest | undefined {
    return (
      entry.summary?.questions && openQuestions(entry, this.seen.get(entry.key) ?? {}, this.promptTimes.get(entry.key))
    );
  }

  private subagentFacts(entry: Entry): Facts {
    const parent = this.list.byNativeId(entry, entry.summary!.parentId!);
    const observations = parent && this.observations(parent);
    return subagentFacts(entry, observations && liveFacts(observations, this.live(observations)));
  }

  private observations(entry: Entry): Observations {
    const { holders, doubt, lastHolders } = this.places.evidence(entry);
    // After /clear, the live records can name the old conversation for a moment longer.
    const keys = [entry.key, entry.continuedIn && this.list.owned(entry.continuedIn)[0]?.key];
    return {
      entry,
      doubt,
      lastHolders,
      holders: holders.filter(
        (holder) => !keys.some((key) => key && this.conversations.peek(key)?.isOwnProcess(holder)),
      ),
      seen: this.seen.get(entry.key) ?? {},
      firstRunAt: this.seen.firstRunAt,
      problem: this.turns.last(entry.key)?.problem,
      lastEndSeenAt: this.turns.lastEndSeenAt(entry.key),
    };
  }

  private live({ entry }: Observations): Live {
    const conversation = this.conversations.peek(entry.key);
    const own = conversation?.runByMuster ? conversation.process : undefined;
    return {
      process: own?.state ?? (this.launcher.isAttempting(entry.key) ? 'starting' : 'none'),
      hung: !!own?.hung,
      waitsUntil: conversation?.status.waitsUntil,
      inTurn: !!conversation?.runner.running,
      at: conversation?.activeAt || (this.turns.last(entry.key)?.startedAt ?? 0),
      request: conversation?.requests.pending[0],
      questions: this.questions(entry),
      blocker: blockerOf(this.queues.of(entry.key)),
    };
  }
}
