import { randomUUID } from 'node:crypto';
import type { Problem, Turn } from '../../protocol/session.ts';
import { messageOf } from '../../protocol/text.ts';
import type { AgentSession, TurnEnd } from '../agents/contract.ts';
import type { Database } from '../base/database.ts';
import { logError } from '../base/log.ts';
import type { Caller } from '../sessions/trust.ts';
import { isShown, isWaiting, nextOf, type QueuedPrompt, type QueueEvent } from './queue.ts';
import type { Queues } from './queues.ts';
import { Held, type Turns } from './turns.ts';

/** An agent that is still running this long after it accepted a prompt has written that prompt to its transcript. */
const WRITTEN_MS = 2000;

/** What running a queue needs of its conversation. */
export interface RunnerHost {
  readonly agent: AgentSession | undefined;
  ensureRunning(caller: Caller): Promise<AgentSession>;
  /** Throws if another process has the conversation open too. */
  requireSoleWriter(): void;
  /** Returns the ids of those prompts that are in the transcript. */
  inTranscript(prompts: QueuedPrompt[]): Promise<string[]>;
  /** Shows a prompt among the messages, ahead of the transcript. */
  show(prompt: QueuedPrompt): void;
  /** Runs in the transaction that marks a prompt as sent. */
  sending(): void;
  /** Called when a turn has ended. The prompts with these ids must no longer show among the messages. */
  turnOver(ids: string[]): void;
}

interface Running {
  turn: Turn;
  /** Absent when the agent began the turn by itself. */
  prompt?: QueuedPrompt;
  /** The limit at which the session stood. A slash command can succeed while that still holds. */
  limit?: Problem;
  stage: 'preparing' | 'sent' | 'answering';
  /** A reply has begun. Until one is whole, a failure still sends the prompt again. */
  streams?: boolean;
  /** The person has asked to stop this turn. */
  cancelled: boolean;
  ending: AbortController;
  over: PromiseWithResolvers<Turn['outcome']>;
}

/** Runs one session's queue: each prompt as its own turn, once and in order. */
export class Runner {
  private current?: Running;
  /** The window that asked last. The queue goes on with its environment and trust after it has closed. */
  private caller?: Caller;

  constructor(
    private readonly key: string,
    private readonly host: RunnerHost,
    private readonly db: Database,
    private readonly queues: Queues,
    private readonly turns: Turns,
  ) {}

  get running(): boolean {
    return this.current !== undefined;
  }

  /** The model has begun to answer the running turn. */
  get answered(): boolean {
    return this.current?.stage === 'answering' || !!this.current?.streams;
  }

  /** Resolves with the running turn's outcome, once it has ended. */
  get over(): Promise<Turn['outcome']> | undefined {
    return this.current?.over.promise;
  }

  /** Aborts if the running turn ends without finishing. */
  get cutShort(): AbortSignal | undefined {
    return this.current?.ending.signal;
  }

  /** Begins a turn with the next prompt, if there is one and no turn is running. */
  run(caller = this.caller): void {
    this.caller = caller;
    const prompt = nextOf(this.queues.of(this.key));
    if (this.current || !prompt || !caller) return;
    const { problem } = this.turns.last(this.key) ?? {};
    const turn = this.db.transaction(() => {
      this.apply({ type: 'take', id: prompt.id });
      return this.turns.begin(this.key, { promptId: prompt.id, continues: prompt.continues });
    });
    const current = this.open(turn, 'preparing', prompt);
    if (prompt.text.startsWith('/') && problem?.reason === 'limit' && (problem.resetsAt ?? Infinity) > turn.startedAt)
      current.limit = problem;
    this.deliver(current, prompt, caller)
      .catch((error: unknown) => {
        if (this.current !== current) return;
        if (error instanceof Held) this.close('interrupted', error.problem);
        else this.close('failed', { reason: 'error', text: messageOf(error) });
      })
      .catch(logError);
  }

  /** Steers the running turn with a waiting prompt, or else runs it next. */
  async sendNow(caller: Caller, id: string): Promise<void> {
    const { current, host } = this;
    const prompt = this.requireWaiting(id);
    this.caller = caller;
    if (
      current &&
      current.stage !== 'preparing' &&
      !current.cancelled &&
      host.agent?.steer &&
      !prompt.lastTry &&
      !prompt.editing
    ) {
      host.requireSoleWriter();
      this.apply({ type: 'steer', id });
      try {
        return await host.agent.steer(id, prompt);
      } catch {
        // The turn has just ended, or is of a kind that cannot be steered.
        if (current.cancelled) return;
      }
    }
    this.apply({ type: 'putFirst', id });
    this.run(caller);
  }

  /**
   * Returns a prompt that waits in the queue. Throws if the prompt has gone to the agent and can no longer be changed.
   */
  requireWaiting(id: string): QueuedPrompt {
    const prompt = this.queues.of(this.key).find((each) => each.id === id && isWaiting(each) && isShown(each));
    if (!prompt) throw new Error('That prompt has already gone to the agent.');
    return prompt;
  }

  /** Pauses the queue and asks the agent to stop. The turn ends when the agent says so. */
  async interrupt(): Promise<void> {
    if (this.cancel()) await this.host.agent?.interrupt();
  }

  /**
   * Pauses the queue and marks the turn as stopped by the person, so that its end is not reported as a problem. Returns
   * whether the agent has a turn to stop. One whose prompt has not gone out yet simply ends.
   */
  cancel(): boolean {
    if (!this.current) return false;
    this.apply({ type: 'pause' });
    this.current.cancelled = true;
    if (this.current.stage !== 'preparing') return true;
    this.close('interrupted');
    return false;
  }

  /** Drops the prompts that the transcript has. With `conclude`, those that it lacks are shown again. */
  async reconcile(conclude: boolean): Promise<void> {
    const prompts = this.queues.of(this.key).filter(isWaiting);
    const ids = prompts.map(({ id }) => id);
    if (!ids.length) return;
    try {
      for (const id of await this.host.inTranscript(prompts)) this.apply({ type: 'written', id });
    } finally {
      if (conclude) this.apply({ type: 'checked', ids });
      this.run();
    }
  }

  agentStarted(): void {
    if (this.current) return;
    const turn = this.db.transaction(() => {
      const begun = this.turns.begin(this.key, {});
      this.turns.sent(this.key);
      return begun;
    });
    this.open(turn, 'sent');
    this.turns.prepare(this.key, turn).catch(logError);
  }

  agentStreams(): void {
    if (this.current) this.current.streams = true;
  }

  agentSpoke(): void {
    if (this.current?.stage === 'sent') this.current.stage = 'answering';
  }

  /**
   * The agent has accepted a prompt. With `unwritten`, the prompt stays stored until the agent has had time to write
   * it.
   */
  agentAccepted(id: string, unwritten = false): void {
    const stateOf = (): QueuedPrompt | undefined => this.queues.of(this.key).find((each) => each.id === id);
    if (stateOf()?.state === 'joining') this.host.show(stateOf()!);
    if (!unwritten || !this.current || !stateOf() || isWaiting(stateOf()!)) return this.apply({ type: 'written', id });
    this.apply({ type: 'confirm', id });
    setTimeout(() => stateOf()?.state === 'confirmed' && this.apply({ type: 'written', id }), WRITTEN_MS).unref();
  }

  agentEnded(end: TurnEnd): void {
    this.agentStarted();
    const { prompt, stage, turn, limit } = this.current!;
    // The turn that ended is one that the agent began by itself, because the current turn's prompt is not sent yet.
    if (stage === 'preparing') return;
    const written = this.queues
      .of(this.key)
      .filter(({ id, state }) => state === 'confirmed' || (id === prompt?.id && end.outcome === 'finished'));
    const events: QueueEvent[] = written.map(({ id }) => ({ type: 'written', id }));
    const failed = end.outcome === 'failed';
    if (prompt && end.outcome !== 'finished' && (end.erased || (failed && stage === 'sent')))
      events.push({ type: 'unanswered', prompt, newId: randomUUID(), turnId: turn.id });
    if (failed && end.limit) this.close('interrupted', { reason: 'limit', text: end.problem, ...end.limit }, events);
    else this.close(end.outcome, failed ? { reason: 'error', text: end.problem } : limit, events);
  }

  /** The agent's process is gone, or Muster has let go of it. */
  cutOff(how: string): void {
    const problem = { reason: 'interrupted', text: `${how} The turn did not finish.` } as const;
    if (this.current) this.close('interrupted', this.current.cancelled ? undefined : problem);
  }

  private apply(event: QueueEvent): void {
    this.queues.apply(this.key, event);
  }

  private open(turn: Turn, stage: Running['stage'], prompt?: QueuedPrompt): Running {
    return (this.current = {
      turn,
      stage,
      prompt,
      cancelled: false,
      ending: new AbortController(),
      over: Promise.withResolvers(),
    });
  }

  private async deliver(current: Running, taken: QueuedPrompt, caller: Caller): Promise<void> {
    const { host } = this;
    const doubtful = taken.lastTry === 'unconfirmed';
    if (!doubtful) host.show(taken);
    const agent = await host.ensureRunning(caller);
    // The agent now runs here, so no earlier process can still write the prompt, and the transcript's answer is final.
    const arrived = doubtful && (await host.inTranscript([taken])).length > 0;
    if (this.current !== current) return;
    if (arrived) return this.close('interrupted', undefined, [{ type: 'written', id: taken.id }]);
    await this.turns.prepare(this.key, current.turn);
    if (this.current !== current) return;
    host.requireSoleWriter();
    if (agent !== host.agent) throw new Error('The agent stopped before it got the prompt.');
    // A hook may have added to the prompt.
    const { text } = this.queues.of(this.key).find(({ id }) => id === taken.id) ?? taken;
    const prompt = { ...taken, text, id: doubtful ? randomUUID() : taken.id };
    this.db.transaction(() => {
      this.apply({ type: 'send', id: taken.id, newId: prompt.id });
      this.turns.sent(this.key, prompt.id);
      host.sending();
    });
    [current.prompt, current.stage] = [prompt, 'sent'];
    if (doubtful || text !== taken.text) host.show(prompt);
    await agent.send(prompt.id, prompt);
  }

  private close(outcome: Turn['outcome'], problem?: Omit<Problem, 'at'>, events: QueueEvent[] = []): void {
    const { turn, prompt, over, cancelled, ending } = this.current!;
    this.current = undefined;
    if (outcome !== 'finished') ending.abort();
    over.resolve(outcome);
    this.db.transaction(() => {
      for (const event of events) this.apply(event);
      this.apply({ type: 'turnOver', hold: cancelled || outcome !== 'finished', turnId: turn.id });
      if (problem) this.apply({ type: 'pause' });
      this.turns.end(this.key, outcome, problem);
    });
    const queue = this.queues.of(this.key);
    // A prompt that the agent never took is back under another id.
    const untaken =
      prompt && queue.some(({ continues, lastTry }) => continues === turn.id && !lastTry) ? [prompt.id] : [];
    this.host.turnOver([...untaken, ...queue.map(({ id }) => id)]);
    if (queue.some(({ lastTry }) => lastTry === 'checking')) this.reconcile(true).catch(logError);
    else this.run();
  }
}
