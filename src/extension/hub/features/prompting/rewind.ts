// Edit and Resend, on the agent's own rewind.
import type { RewindPreview } from '../../../protocol/intents.ts';
import { isForkPoint } from '../../../protocol/message.ts';
import type { AgentSession } from '../../agents/contract.ts';
import { poll } from '../../base/timing.ts';
import type { Acting } from './index.ts';

async function prepare(
  { services, caller, key, conversation }: Acting,
  messageId: string,
): Promise<{ agent: AgentSession; prompts: string[] }> {
  const { history, places, agents, list } = services;
  const lacks = agents.get(list.get(key).agent).info.lacks.rewind;
  if (lacks) throw new Error(lacks);
  const agent = await conversation.ensureRunning(caller);
  const ref = history.ref(key);
  // The transcript runs a moment behind the agent, and the agent must be told of every prompt that it takes back.
  const unwritten = conversation.overlay.entries.findLast(({ message }) => message.kind === 'user')?.message.id;
  if (ref && unwritten) await poll(2000, async () => (await places.reader.locate(ref, [unwritten])).found.length);
  const prompts = ref ? await places.reader.promptsFrom(ref, messageId) : [];
  if (prompts[0] !== (await history.locate(key, [messageId])).get(messageId)?.id || !prompts.length)
    throw new Error('Only a prompt of this conversation can be edited.');
  if (conversation.turns.running) throw new Error('The agent is in a turn. Interrupt it first.');
  return { agent, prompts };
}

export async function previewRewind(acting: Acting, messageId: string): Promise<RewindPreview> {
  const { agent, prompts } = await prepare(acting, messageId);
  return (await agent.previewRewind?.(prompts[0]!)) ?? { files: null };
}

/** Where the agent cannot rewind as far as a prompt, the session goes on in a fork that ends just before it. */
async function goOnAsFork({ services: { history, list }, key, conversation }: Acting, promptId: string): Promise<void> {
  const end = (await history.locate(key, [promptId])).get(promptId)!.position;
  const { messages } = await history.page(key, { from: Math.max(0, end - 500), count: Math.min(end, 500) });
  const reply = messages.findLast(isForkPoint);
  if (!reply && messages.some(({ kind }) => kind === 'tool'))
    throw new Error('The agent can no longer go back to that prompt.');
  if (conversation.status.tasks.length)
    throw new Error('Going back that far ends the background tasks. Stop them first.');
  await conversation.release();
  list.forkInPlace(key, reply?.id);
}

export async function resend(
  acting: Acting,
  messageId: string,
  text: string,
  restoreFiles: boolean,
): Promise<string | void> {
  const { services, caller, key, conversation } = acting;
  const { agent, prompts } = await prepare(acting, messageId);
  const { images = [] } = await services.history.message(key, messageId);
  const rewound = await agent.rewind?.(prompts, restoreFiles);
  if (!rewound) await goOnAsFork(acting, messageId);
  conversation.overlay.drop(() => true);
  services.changes.emit('transcript', key);
  conversation.turns.submit(
    caller,
    { text, typed: true, images: images.flatMap(({ mediaType, data }) => (data ? [{ mediaType, data }] : [])) },
    { first: true },
  );
  return rewound
    ? undefined
    : 'The agent could not rewind that far, so this goes on under a new id. The conversation as it was is archived.';
}
