// What the person does in a composer: prompts, the queue, the controls, and stopping or continuing a turn.
import { randomUUID } from 'node:crypto';
import { terminalOnly } from '../../../protocol/commands.ts';
import type { Args } from '../../../protocol/intents.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import { mentionsIn } from '../../../protocol/mentions.ts';
import { oneLine } from '../../../protocol/text.ts';
import type { Database } from '../../base/database.ts';
import { logError } from '../../base/log.ts';
import type { AgentOptions } from '../../runtime/agentOptions.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import type { Drafts } from '../../runtime/drafts.ts';
import { blockerOf, isShown, nextOf, type QueueEvent } from '../../runtime/queue.ts';
import { checkPrompt, type Queues } from '../../runtime/queues.ts';
import type { States } from '../../runtime/states.ts';
import type { Turns } from '../../runtime/turns.ts';
import type { SessionList } from '../../sessions/list.ts';
import { SessionTable } from '../../sessions/sessionTable.ts';
import type { Caller } from '../../sessions/trust.ts';
import type { Mentions } from '../consulting/index.ts';
import type { Feature, IntentContext, SlashHandler } from '../feature.ts';
import { musterCommand } from '../slash.ts';

const CONTINUE = 'Continue from where you left off.';
const QUOTED_LENGTH = 200;

/** Takes up a turn that was cut off, failed or held back, and then the queue behind it. */
export type ContinueTurn = (key: string, caller: Caller) => Promise<void>;

interface Needs {
  db: Database;
  list: SessionList;
  states: States;
  conversations: Conversations;
  drafts: Drafts;
  queues: Queues;
  turns: Turns;
  options: AgentOptions;
  /** The slash commands of every other feature. */
  commands: Record<string, SlashHandler>;
  mentions: Mentions;
}

export function promptingFeature({
  db,
  list,
  states,
  conversations,
  drafts,
  queues,
  turns,
  options,
  commands,
  mentions,
}: Needs): Feature & { continueTurn: ContinueTurn } {
  /** The sends that have no outcome yet, by the id that their page gave them. */
  const underWay = new Map<string, Promise<unknown>>();

  /** Prompts that the agent has in its conversation without an answer, and that the person has since removed or edited. */
  const withdrawn = new SessionTable<string[]>(db, 'withdrawn_prompts', list, 'conversation', Array.isArray);
  turns.beforeTurn((key) => {
    const texts = withdrawn.get(key);
    if (!texts) return;
    queues.addNotes(key, ({ text: sent }) => {
      withdrawn.set(key, undefined);
      return texts
        .filter((text) => text !== oneLine(sent, QUOTED_LENGTH))
        .map((text) => `I have withdrawn my earlier message "${text}", so do not act on it.`);
    });
  });

  /** Changes the queue, which may let a prompt run. */
  function change({ key, caller }: IntentContext, event: QueueEvent): void {
    if ('id' in event) conversations.of(key).runner.requireWaiting(event.id);
    const { text = '', lastTry } = queues.of(key).find(({ id }) => 'id' in event && id === event.id) ?? {};
    const takesBack = event.type === 'remove' || (event.type === 'endEdit' && (event.text ?? text) !== text);
    db.transaction(() => {
      queues.apply(key, event);
      if (takesBack && lastTry === 'unanswered')
        withdrawn.set(key, [...(withdrawn.get(key) ?? []), oneLine(text, QUOTED_LENGTH)]);
    });
    conversations.of(key).runner.run(caller);
  }

  /** A prompt that steers a turn gets no turn of its own, so its mentions count from here. */
  function sendNow(key: string, caller: Caller, id: string): Promise<void> {
    const sending = conversations.of(key).runner.sendNow(caller, id);
    mentions.putInForce(key);
    return sending;
  }

  async function send(
    context: IntentContext,
    { now, sendId, keepsDraft, text, images }: Args<'send'>,
  ): Promise<string | void> {
    const { caller, key, unattended } = context;
    const prompt = { text, images, typed: !unattended };
    checkPrompt(prompt);
    const clearDraft = unattended || keepsDraft ? (): void => {} : drafts.clearAfterSend(key, sendId);
    const command = musterCommand(text);
    if (command && mentions.mentionedIn(key, text).length)
      throw new Error(`/${command.name} takes no mention. One works only in a prompt to this session.`);
    if (command) return commands[command.name]!(context, { ...prompt, text: command.rest }, clearDraft);

    const { entry, problem } = states.require(key, 'prompt');
    const { info } = caller.agents.get(entry.agent);
    // At a limit it waits behind the prompt that was refused, and must not take its place.
    const hasReset = (problem?.resetsAt ?? 0) <= Date.now();
    const atLimit =
      problem?.reason === 'limit' && !conversations.of(key).runner.running && (!hasReset || queues.of(key).length > 0);
    const unsendable =
      terminalOnly(text, info, options.of(info.name).commands) ?? (images.length ? info.lacks.images : undefined);
    if (unsendable) throw new Error(unsendable);
    // A script gets a failed launch as its error. A person gets it beside their prompt, which stays queued.
    if (unattended) await conversations.of(key).ensureRunning(caller);
    const conversation = conversations.of(key);
    const id = db.transaction(() => {
      clearDraft();
      return conversation.enqueue(
        { ...prompt, text: unattended ? text : mentions.explain(key, text) },
        { held: atLimit },
      );
    });
    if (now) return sendNow(key, caller, id);
    if (atLimit && hasReset) return continueTurn(key, caller);
    conversation.runner.run(caller);
    if (problem?.reason === 'budget' && !conversation.runner.running)
      return 'This prompt waits in the queue, since the budget is used up. Go On releases it.';
    if (atLimit) return 'This prompt waits in the queue, since the limit has not reset. Send Now tries it anyway.';
    const held = queues.of(key).find((each) => each.id === id)?.state === 'held';
    return held ? 'The queue is paused, so this prompt waits its turn. Resume the queue, or use Send Now.' : undefined;
  }

  /** A lone prompt that the person stopped before the agent kept it goes back to the composer, to be corrected. */
  async function handBack(key: string): Promise<void> {
    if (queues.of(key).some(({ lastTry }) => lastTry === 'checking'))
      await conversations.of(key).runner.reconcile(true);
    const [[prompt, ...others], turn] = [queues.of(key), turns.last(key)];
    const isIts = turn?.outcome === 'interrupted' && (prompt?.id === turn.promptId || prompt?.continues === turn.id);
    if (!isIts || turn.problem || !prompt?.typed || prompt.editing || others.length || drafts.has(key)) return;
    db.transaction(() => {
      drafts.save(key, prompt);
      queues.apply(key, { type: 'remove', id: prompt.id });
    });
  }

  async function continueTurn(key: string, caller: Caller): Promise<void> {
    const last = turns.last(key);
    const conversation = conversations.of(key);
    // The turn has already been continued, as by a second click or from another window.
    if (conversation.runner.running || !states.require(key, 'prompt').problem) return;
    await conversation.ensureRunning(caller);
    await conversation.runner.reconcile(true);
    // Someone else has continued it meanwhile.
    if (turns.last(key)?.id !== last?.id) return;
    // A prompt that never reached the agent, or got no reply, is still there and is simply sent again.
    const [first] = queues.of(key);
    const isUnanswered = first?.id === last?.promptId || first?.lastTry === 'unanswered';
    const isContinuation =
      !!first?.continues && (last?.outcome === 'finished' || (first.continues === last?.id && !first.lastTry));
    // There is nothing to continue of a prompt that the person has withdrawn.
    const isLeft = last && first && (isUnanswered || isContinuation || withdrawn.get(key));
    db.transaction(() => {
      if (!isLeft) conversation.enqueue({ text: CONTINUE, images: [] }, { first: true, continues: last?.id });
      queues.apply(key, { type: 'resume' });
    });
    conversation.runner.run(caller);
  }

  return {
    continueTurn,
    intents: {
      send(context, args) {
        const sending = send(context, args);
        const { sendId } = args;
        if (sendId)
          underWay.set(
            sendId,
            sending.catch(() => {}).finally(() => underWay.delete(sendId)),
          );
        return sending;
      },
      continueTurn: ({ key, caller }) => continueTurn(key, caller),
      async wasSent({ key }, { sendId }) {
        if (!drafts.wasSent(key, sendId)) await underWay.get(sendId);
        return drafts.wasSent(key, sendId);
      },
      saveDraft: ({ key }, { text, images }) =>
        drafts.save(key, {
          text: text?.slice(0, LIMITS.promptCharacters * 10),
          images: images?.slice(0, LIMITS.imagesPerPrompt),
        }),
      async interrupt({ key, unattended }) {
        const conversation = conversations.of(key);
        const { over } = conversation.runner;
        // A prompt can be queued with no turn running, as one of many that start together.
        if (!over && nextOf(queues.of(key))) queues.apply(key, { type: 'pause' });
        if (!unattended) over?.then(() => handBack(key)).catch(logError);
        await conversation.interrupt();
      },
      startEdit: (context, { id }) => change(context, { type: 'startEdit', id }),
      endEdit(context, { id, text: typed }) {
        const prompt = conversations.of(context.key).runner.requireWaiting(id);
        if (typed !== undefined) checkPrompt({ ...prompt, text: typed });
        const text = typed && prompt.typed ? mentions.explain(context.key, mentionsIn(typed).rest) : typed;
        change(context, { type: 'endEdit', id, text, newId: randomUUID() });
      },
      removeQueued: (context, { id }) => change(context, { type: 'remove', id }),
      resumeQueue(context) {
        states.require(context.key, 'prompt');
        change(context, { type: 'resume' });
      },
      sendQueuedNow({ key, caller }, { id }) {
        states.require(key, 'prompt');
        return sendNow(key, caller, id);
      },
      setControl({ key }, { id, value }) {
        const conversation = conversations.of(key);
        const { controls } = conversation.agent ? conversation.status : options.of(list.get(key).agent);
        const listed = controls.find((control) => control.id === id)?.options.some((option) => option.value === value);
        if (!listed) throw new Error(`The agent does not offer "${value}" for ${id}.`);
        return conversation.setControl(id, value);
      },
      async stopTask({ key }, { id }) {
        const { agent, status, process } = conversations.of(key);
        if (agent?.stopTask && status.tasks.some((task) => task.id === id))
          await process.watchForHang(agent.stopTask(id));
      },
    },
    row: ({ entry }) => (blockerOf(queues.of(entry.key))?.state === 'held' ? { queuePaused: true } : undefined),
    page({ entry: { key } }) {
      const { text: draftText, images: draftImages } = drafts.of(key);
      const queue = queues
        .of(key)
        .filter(isShown)
        .map(({ id, text, images, state, editing = false }) => ({
          id,
          text,
          editing,
          imageCount: images.length,
          held: state === 'held',
          joining: state === 'joining',
        }));
      return { draftText, draftImages, queue };
    },
    hasContent: ({ key }) => drafts.has(key) || queues.of(key).length > 0,
  };
}
