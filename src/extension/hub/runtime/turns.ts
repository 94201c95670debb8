import { randomUUID } from 'node:crypto';
import type { Prompt, QueuedPrompt } from '../../protocol/live.ts';
import { messageOf, plainLine } from '../../protocol/text.ts';
import type { Problem } from '../../protocol/view.ts';
import type { TurnEnd } from '../agents/contract.ts';
import { TITLE_LENGTH } from '../history/summary.ts';
import { logError } from '../base/log.ts';
import type { Conversation } from './conversation.ts';
import type { ConversationServices } from './conversations.ts';
import { refOf } from '../sessions/entry.ts';
import type { Caller } from '../sessions/trust.ts';
import { whereIs } from '../sessions/whereabouts.ts';

export const CONTINUE = 'Continue from where you left off.';

/** An agent that lives this long after taking a prompt has written it. */
const WRITTEN_MS = 2000;

interface Placement {
  first?: boolean;
  /** The prompt was the draft, which is now spent. */
  fromDraft?: boolean;
}

interface Turn {
  /** Absent when the agent began the turn by itself. */
  prompt?: QueuedPrompt;
  delivered?: boolean;
  cancelled?: boolean;
  hasOutput?: boolean;
}

/**
 * Runs one conversation's queue: each prompt as its own turn, once and in order. A prompt leaves the stored queue only
 * when the agent has accepted it. If one was sent and never confirmed, the transcript says whether it arrived.
 */
export class Turns {
  private turn?: Turn;
  private caller?: Caller;
  /** Prompts on their way into the running turn. */
  private readonly steering = new Set<string>();
  /** Prompts that the agent has taken and would still lose if it were killed, each with the timer that lets it go. */
  private readonly unwritten = new Map<string, NodeJS.Timeout>();
  /** Prompts that an earlier hub sent. They show as queued only once the transcript is known to lack them. */
  private readonly inherited: Set<string>;
  private readonly key: string;

  constructor(
    private readonly conversation: Conversation,
    private readonly services: ConversationServices,
  ) {
    this.key = conversation.key;
    this.inherited = new Set(services.prompts.queue(this.key).flatMap(({ id, sent }) => (sent ? [id] : [])));
  }

  get running(): boolean {
    return this.turn !== undefined;
  }

  /** The queue as the person sees it. The running turn's own prompt shows in the transcript instead. */
  get waiting(): (QueuedPrompt & { steering: boolean })[] {
    const others = this.services.prompts
      .queue(this.key)
      .filter(({ id }) => id !== this.turn?.prompt?.id && !this.unwritten.has(id) && !this.inherited.has(id));
    return others.map((prompt) => ({ ...prompt, steering: this.steering.has(prompt.id) }));
  }

  /** Once this returns, the prompt is stored. */
  submit(caller: Caller, prompt: Prompt, options?: Placement): QueuedPrompt {
    const queued = this.store(prompt, options);
    this.run(caller);
    return queued;
  }

  /** Queues a prompt without running it, as part of a larger transaction. */
  store(prompt: Prompt, options: Placement = {}): QueuedPrompt {
    const { db, list, prompts } = this.services;
    return db.transaction(() => {
      if (options.fromDraft) prompts.saveDraft(this.key, { text: '', images: [] });
      const opening = list.get(this.key).opening ?? (plainLine(prompt.text, TITLE_LENGTH) || 'Image');
      if (!prompt.text.startsWith('/')) list.update(this.key, { opening, writtenAt: Date.now() });
      return prompts.enqueue(this.key, prompt, options);
    });
  }

  /** Steers the running turn with a queued prompt, or else runs it next. */
  async sendNow(caller: Caller, id: string): Promise<void> {
    const { prompts } = this.services;
    const { agent } = this.conversation;
    const prompt = this.editable(id);
    if (this.turn?.delivered && !this.turn.cancelled && agent?.steer && !prompt.sent) {
      this.requireSoleWriter();
      prompts.patch(this.key, id, { sent: true });
      this.steering.add(id);
      // The turn may just have ended, or be of a kind that cannot be steered.
      if (
        await agent.steer(id, prompt).then(
          () => true,
          () => false,
        )
      )
        return;
      this.steering.delete(id);
    }
    prompts.putFirst(this.key, id);
    this.run(caller);
  }

  editable(id: string): QueuedPrompt {
    const prompt = this.waiting.find((each) => each.id === id);
    if (!prompt || prompt.steering) throw new Error('That prompt has already gone to the agent.');
    return prompt;
  }

  resume(caller: Caller): void {
    this.services.prompts.holdAll(this.key, false);
    this.run(caller);
  }

  async interrupt(): Promise<void> {
    if (!this.turn) return;
    this.turn.cancelled = true;
    this.services.prompts.holdAll(this.key, true);
    if (this.turn.delivered) await this.conversation.agent?.interrupt();
  }

  /** Drops unconfirmed prompts that the transcript shows to have arrived. */
  async reconcile(): Promise<void> {
    for (const { id, sent } of this.services.prompts.queue(this.key))
      if (sent && id !== this.turn?.prompt?.id && !this.steering.has(id) && (await this.arrived(id))) this.letGo(id);
  }

  /** Shows those of an earlier hub's prompts that never arrived. Every transcript must have been found by now. */
  async takeOver(): Promise<void> {
    await this.reconcile().finally(() => {
      this.inherited.clear();
      this.conversation.changed();
    });
  }

  started(): void {
    if (this.turn) return;
    this.turn = { delivered: true };
    this.services.list.update(this.key, { turnStartedAt: Date.now(), problem: undefined });
  }

  sawOutput(): void {
    if (this.turn) this.turn.hasOutput = true;
  }

  accepted(id: string, unwritten = false): void {
    const prompt = this.services.prompts.queue(this.key).find((each) => each.id === id);
    if (prompt && this.steering.delete(id)) this.show(prompt);
    if (!unwritten || !this.turn) this.letGo(id);
    else if (!this.unwritten.has(id))
      this.unwritten.set(
        id,
        setTimeout(() => this.letGo(id), WRITTEN_MS),
      );
  }

  private letGo(id: string): void {
    clearTimeout(this.unwritten.get(id));
    this.unwritten.delete(id);
    this.services.prompts.remove(this.key, id);
  }

  ended(end: TurnEnd): void {
    const { prompts, list } = this.services;
    for (const id of this.unwritten.keys()) this.letGo(id);
    const { prompt, hasOutput } = this.turn ?? {};
    if (end.outcome === 'finished' && prompt) {
      prompts.remove(this.key, prompt.id);
      // A review is complete once its own prompt has run to the end, or has been continued to it.
      const { review, opening } = list.get(this.key);
      if (review && (prompt.text === CONTINUE || plainLine(prompt.text, TITLE_LENGTH) === opening))
        list.update(this.key, { review: { ...review, completed: true } });
    }
    if (end.outcome === 'failed' && prompt && !hasOutput) {
      // Nothing came of it, so it waits to be tried again.
      const failed = !prompts.queue(this.key).some(({ id }) => id === prompt.id);
      prompts.remove(this.key, prompt.id);
      prompts.enqueue(this.key, prompt, { first: true, held: true, failed });
    }
    this.close(end.outcome === 'failed' ? { reason: 'error', text: end.problem } : undefined);
  }

  /** The agent's process is gone. */
  cutOff(how: string): void {
    if (this.turn?.delivered) this.close({ reason: 'interrupted', text: `${how} The turn did not finish.` });
  }

  private close(problem?: Omit<Problem, 'at'>): void {
    const { list, prompts } = this.services;
    const { overlay } = this.conversation;
    this.turn = undefined;
    this.steering.clear();
    const unconfirmed = prompts.queue(this.key);
    overlay.drop(({ id }) => unconfirmed.some((prompt) => prompt.id === id));
    this.conversation
      .endStream()
      .then(() => this.reconcile())
      .catch(logError);
    if (problem) prompts.holdAll(this.key, true);
    list.update(this.key, {
      turnStartedAt: undefined,
      turnEndedAt: Date.now(),
      problem: problem && { ...problem, at: Date.now() },
    });
    if (problem) this.recoverUnwritten().catch(logError);
    const caller = this.caller ?? this.conversation.caller;
    if (caller) this.run(caller);
  }

  /** Whatever the agent took and never wrote comes back into the queue. */
  private async recoverUnwritten(): Promise<void> {
    const doubtful = [...this.unwritten];
    for (const [, timer] of doubtful) clearTimeout(timer);
    await this.reconcile().finally(() => {
      for (const [id] of doubtful) this.unwritten.delete(id);
      this.conversation.changed();
    });
  }

  /** Runs the next prompt that is not held, unless a turn is running. */
  run(caller: Caller): void {
    this.caller = caller;
    const prompt = this.services.prompts.queue(this.key).find(({ held }) => !held);
    if (this.turn || !prompt) return;
    const turn: Turn = { prompt };
    this.turn = turn;
    this.deliver(caller, turn, prompt)
      .catch((error: unknown) => this.turn === turn && this.close({ reason: 'error', text: messageOf(error) }))
      .catch(logError);
  }

  private async deliver(caller: Caller, turn: Turn, queued: QueuedPrompt): Promise<void> {
    const { prompts, list, db } = this.services;
    let prompt = queued;
    if (!prompt.sent) this.show(prompt);
    const agent = await this.conversation.ensureRunning(caller);
    if (prompt.sent) {
      if (await this.arrived(prompt.id)) return this.ended({ outcome: 'finished' });
      // An agent ignores an id that it has met before.
      turn.prompt = prompt = { ...prompt, id: randomUUID() };
      prompts.patch(this.key, queued.id, { id: prompt.id });
      this.show(prompt);
    }
    if (turn.cancelled) return this.close();
    this.requireSoleWriter();
    if (agent !== this.conversation.agent) throw new Error('The agent stopped before it got the prompt.');
    db.transaction(() => {
      prompts.patch(this.key, prompt.id, { sent: true });
      list.update(this.key, {
        turnStartedAt: Date.now(),
        sentAt: Date.now(),
        problem: undefined,
        archived: undefined,
        continuedIn: undefined,
      });
    });
    turn.delivered = true;
    await agent.send(prompt.id, prompt);
  }

  private show({ id, text, images }: QueuedPrompt): void {
    this.conversation.overlay.put({
      id,
      kind: 'user',
      text,
      images: images.length ? images : undefined,
      at: new Date().toISOString(),
    });
    this.conversation.changed();
  }

  private async arrived(id: string): Promise<boolean> {
    const { list, places } = this.services;
    const ref = refOf(list.get(this.key));
    return !!ref && places.has(ref.place) && (await places.reader.locate(ref, [id])).found.length > 0;
  }

  private requireSoleWriter(): void {
    const { list, places } = this.services;
    const rival = places.evidence(list.get(this.key)).holders.find((holder) => !this.conversation.isOurs(holder));
    if (rival)
      throw new Error(
        `This conversation is now also open in ${whereIs(rival)}, so Muster has stopped sending. Close one of the two.`,
      );
  }
}
