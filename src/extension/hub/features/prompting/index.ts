import { musterCommand, terminalOnly } from '../../../protocol/commands.ts';
import type { Handlers, SessionIntent } from '../../../protocol/intents.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { Prompt } from '../../../protocol/live.ts';
import type { Answer, PendingRequest } from '../../../protocol/requests.ts';
import { handThreads } from '../review/methods.ts';
import type { Services } from '../../app/wiring.ts';
import { runCommand } from '../../sessions/commands.ts';
import type { Conversation } from '../../runtime/conversation.ts';
import { checkedTitle, checkPrompt, loadLists } from '../starting/index.ts';
import { answerPrompt, openQuestions } from '../../runtime/openQuestions.ts';
import { checkedChoice } from '../../runtime/requests.ts';
import { previewRewind, resend } from './rewind.ts';
import type { Caller } from '../../sessions/trust.ts';
import { CONTINUE } from '../../runtime/turns.ts';
import { readOnlyReason } from '../../views/viewFields.ts';

export interface Acting {
  services: Services;
  caller: Caller;
  key: string;
  conversation: Conversation;
  /** A script asks, and not the composer. */
  unattended: boolean;
}

async function send(acting: Acting, { now, ...prompt }: Prompt & { now?: boolean }): Promise<string | void> {
  const { services, caller, key, conversation, unattended } = acting;
  checkPrompt(prompt);
  const command = musterCommand(prompt.text);
  if (command) return runCommand(acting, command, prompt);
  const { info } = services.agents.get(services.list.get(key).agent);
  const unsendable =
    terminalOnly(prompt.text, info, services.lists.of(info.name).commands) ??
    (prompt.images.length ? info.lacks.images : undefined);
  if (unsendable) throw new Error(unsendable);
  // A script gets a failed launch as its error. A person gets it beside their prompt, which stays queued.
  if (unattended) await conversation.ensureRunning(caller);
  const refusal = conversation.launching ? undefined : readOnlyReason(services.rows.of(services.list.get(key)));
  if (refusal) throw new Error(refusal);
  const steers = now && conversation.turns.running;
  const { id } = conversation.turns.submit(caller, { ...prompt, typed: !unattended }, { fromDraft: !unattended });
  if (steers) await conversation.turns.sendNow(caller, id);
}

/** The answer to a question that did not wait is a prompt, which joins the turn if one is running. */
async function answerRequest(
  { services, caller, key, conversation }: Acting,
  requestId: string,
  answer: Answer,
): Promise<void> {
  const { list, rows, launcher, daemons } = services;
  const open = (): PendingRequest | undefined => [openQuestions(list.get(key))].find((each) => each?.id === requestId);
  const asked = open();
  if (!asked) return conversation.answer(requestId, answer);
  const text = checkedChoice(asked, answer).allows && answerPrompt(asked, answer);
  if (text && rows.observations(list.get(key)).holders.some(({ kind }) => kind === 'daemon')) {
    await launcher.preflight(list.get(key), caller);
    await daemons.takeUp(list.get(key), caller);
    if (!open()) throw new Error('This question was already answered.');
  }
  const refusal = text && readOnlyReason(rows.of(list.get(key)));
  if (refusal) throw new Error(refusal);
  const steers = conversation.turns.running;
  const sent = text && conversation.turns.submit(caller, { text, images: [], typed: true }, { first: true });
  list.update(key, { dismissedAt: Math.max(Date.now(), asked.at) });
  if (sent && steers) await conversation.turns.sendNow(caller, sent.id);
}

export const sessionHandlers: Handlers<SessionIntent, Acting> = {
  send,
  saveDraft: ({ services, key }, { text, images }) =>
    services.prompts.saveDraft(key, {
      text: text?.slice(0, LIMITS.promptCharacters * 10),
      images: images?.slice(0, LIMITS.imagesPerPrompt),
    }),
  interrupt: ({ conversation }) => conversation.turns.interrupt(),
  continueTurn({ conversation: { turns }, caller }) {
    if (!turns.running) turns.submit(caller, { text: CONTINUE, images: [] }, { first: true });
  },
  dismissProblem: ({ services, key }) =>
    void services.list.update(key, { problem: undefined, dismissedAt: Date.now(), seenAt: Date.now() }),
  answer: (acting, { requestId, answer }) => answerRequest(acting, requestId, answer),

  editQueued({ services, key, conversation }, { id, text }) {
    checkPrompt({ ...conversation.turns.editable(id), text });
    services.prompts.patch(key, id, { text, failed: undefined });
  },
  removeQueued: ({ services, key, conversation }, { id }) =>
    services.prompts.remove(key, conversation.turns.editable(id).id),
  sendQueuedNow: ({ conversation, caller }, { id }) => conversation.turns.sendNow(caller, id),
  resumeQueue: ({ conversation, caller }) => conversation.turns.resume(caller),

  setControl({ services, key, conversation }, { id, value }) {
    const { controls } = conversation.agent ? conversation.status : services.lists.of(services.list.get(key).agent);
    const listed = controls.find((control) => control.id === id)?.options.some((option) => option.value === value);
    if (!listed) throw new Error(`The agent does not offer "${value}" for ${id}.`);
    return conversation.setControl(id, value);
  },
  async loadControls({ services, caller, key, conversation }) {
    const { agent } = services.list.get(key);
    await loadLists(services, caller, agent);
    conversation.changed();
    if (!services.lists.of(agent).controls.length)
      throw new Error(`${services.agents.get(agent).info.label} offers no choice of model or mode.`);
  },
  async stopTask({ conversation: { agent, status } }, { id }) {
    if (status.tasks.some((task) => task.id === id)) await agent?.stopTask?.(id);
  },
  previewRewind: (acting, { messageId }) => previewRewind(acting, messageId),
  resend(acting, { messageId, text, restoreFiles }) {
    checkPrompt({ text, images: [] });
    return resend(acting, messageId, text, restoreFiles);
  },
  rename: ({ services, key }, { title }) => void services.list.update(key, { name: checkedTitle(title) }),

  message: ({ services, key }, { id }) => services.history.message(key, id),
  earlierPrompt: ({ services, key }, { back }) => services.history.earlierPrompt(key, back),
  find({ services: { history, places }, key }, { query, from = 0 }) {
    const ref = history.ref(key);
    return ref ? places.reader.find(ref, query, from, key) : { found: [], more: false, total: 0 };
  },

  createMarker: ({ services, key }, fields) => services.markers.create(key, fields, 'user'),
  updateMarker: ({ services, key }, { id, patch }) => services.markers.update(key, id, patch),
  deleteMarker: ({ services, key }, { id }) => services.markers.delete(key, id),
  restoreMarker: ({ services, key }, { id }) => services.markers.restore(key, id),
  removeCard: ({ services, key }, { id }) => services.links.remove(key, id),
  answerCard(acting, { id, requestId, answer }) {
    const key = acting.services.links.targetKey(acting.key, id);
    return answerRequest({ ...acting, key, conversation: acting.services.conversations.of(key) }, requestId, answer);
  },
  retryCard: ({ services: { conversations, links }, key, caller }, { id }) =>
    conversations.of(links.targetKey(key, id)).turns.resume(caller),
  useFindings: ({ services, key }, { ids }) => handThreads(services, key, ids),
  cardAnswer: ({ services, key }, { id }) => services.links.finalAnswer(key, id),
};
