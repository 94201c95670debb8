// Edit and Resend, on the agent's own rewind.
import type { AgentSession } from '../../agents/contract.ts';
import { poll } from '../../base/timing.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import { type ConversationHistory, isForkPoint } from '../../runtime/history.ts';
import { checkPrompt } from '../../runtime/queues.ts';
import type { States } from '../../runtime/states.ts';
import type { Turns } from '../../runtime/turns.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Places } from '../../sessions/places.ts';
import type { Changes } from '../changes/index.ts';
import type { Feature, IntentContext } from '../feature.ts';
import type { Undoer } from '../undoing/index.ts';
import { restoreTo } from './restore.ts';

export function rewindingFeature(
  list: SessionList,
  places: Places,
  states: States,
  conversations: Conversations,
  history: ConversationHistory,
  turns: Turns,
  changes: Changes,
  undoer: Undoer,
): Feature {
  async function prepare(
    { caller, key }: IntentContext,
    messageId: string,
  ): Promise<{ agent: AgentSession; prompts: string[] }> {
    const lacks = caller.agents.get(states.require(key, 'prompt').entry.agent).info.lacks.rewind;
    if (lacks) throw new Error(lacks);
    const conversation = conversations.of(key);
    const agent = await conversation.ensureRunning(caller);
    const ref = places.ref(key);
    // The transcript runs a moment behind the agent, and the agent must be told of every prompt that it takes back.
    const unwritten = conversation.output.messages.findLast(({ kind }) => kind === 'user')?.id;
    if (ref && unwritten) await poll(2000, async () => (await places.reader.locate(ref, [unwritten])).found.length);
    const prompts = ref ? await places.reader.promptsFrom(ref, messageId) : [];
    if (prompts[0] !== (await history.locate(key, [messageId])).get(messageId)?.id || !prompts.length)
      throw new Error('Only a prompt of this conversation can be edited.');
    if (conversation.runner.running) throw new Error('The agent is in a turn. Interrupt it first.');
    return { agent, prompts };
  }

  /** Where the agent cannot rewind as far as a prompt, the session goes on in a fork that ends just before it. */
  async function goOnAsFork(key: string, promptId: string): Promise<void> {
    const end = (await history.locate(key, [promptId])).get(promptId)!.position;
    const { messages } = await history.page(key, { from: Math.max(0, end - 500), count: Math.min(end, 500) });
    const reply = messages.findLast(isForkPoint);
    if (!reply && messages.some(({ kind }) => kind === 'tool'))
      throw new Error('The agent can no longer go back to that prompt.');
    if (conversations.of(key).status.tasks.length)
      throw new Error('Going back that far ends the background tasks. Stop them first.');
    await conversations.of(key).release();
    list.forkInPlace(key, reply?.id);
  }

  return {
    intents: {
      async previewRewind(context, { messageId }) {
        const { agent, prompts } = await prepare(context, messageId);
        const restore = await restoreTo(changes, undoer, context, prompts[0]!);
        if (restore) return restore.preview();
        const { files = null } = (await agent.previewRewind?.(prompts[0]!)) ?? {};
        return { files, notes: files?.length ? ['Changes made by commands are not undone.'] : undefined };
      },
      async resend(context, { messageId, text, restoreFiles }) {
        const { caller, key } = context;
        checkPrompt({ text, images: [] });
        const { agent, prompts } = await prepare(context, messageId);
        const { images: shown = [] } = await history.message(key, messageId);
        const restore = restoreFiles ? await restoreTo(changes, undoer, context, prompts[0]!) : undefined;
        const rewind = async (): Promise<boolean> => {
          const done = !!(await agent.rewind?.(prompts, restoreFiles && !restore));
          if (!done) await goOnAsFork(key, messageId);
          return done;
        };
        const rewound = await (restore ? restore.around(rewind) : rewind());
        const conversation = conversations.of(key);
        conversation.output.clear();
        const ref = places.ref(key);
        if (ref) await places.reader.exists(ref);
        list.emit('transcript', key);
        const images = shown.flatMap(({ mediaType, data }) => (data ? [{ mediaType, data }] : []));
        const continues = turns.of(key).findLast(({ promptId }) => promptId === prompts[0])?.id;
        conversation.enqueue({ text, images, typed: true }, { first: true, continues });
        conversation.runner.run(caller);
        return rewound
          ? undefined
          : 'The agent could not rewind that far, so this goes on under a new id. The session as it was is archived.';
      },
    },
  };
}
