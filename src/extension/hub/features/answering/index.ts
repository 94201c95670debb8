// Answers to an agent's requests.
import type { Answer, PendingRequest } from '../../../protocol/requests.ts';
import { isBlocking } from '../../../protocol/session.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import type { Daemons } from '../../runtime/daemons.ts';
import type { Launcher } from '../../runtime/launcher.ts';
import { answerPrompt } from '../../runtime/openQuestions.ts';
import { checkedChoice } from '../../runtime/requests.ts';
import type { States } from '../../runtime/states.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Seen } from '../../sessions/seen.ts';
import type { Caller } from '../../sessions/trust.ts';
import type { Feature } from '../feature.ts';

export type AnswerRequest = (caller: Caller, key: string, requestId: string, answer: Answer) => Promise<void>;

interface Needs {
  list: SessionList;
  seen: Seen;
  states: States;
  conversations: Conversations;
  launcher: Launcher;
  daemons: Daemons;
}

export function answeringFeature({
  list,
  seen,
  states,
  conversations,
  launcher,
  daemons,
}: Needs): Feature & { answer: AnswerRequest } {
  /** The answer to a question that did not wait is a prompt, which joins the turn if one is running. */
  const answer: AnswerRequest = async (caller, key, requestId, given) => {
    const open = (): PendingRequest | undefined =>
      [states.questions(list.get(key))].find((each) => each?.id === requestId);
    const asked = open();
    if (!asked) return conversations.of(key).answer(requestId, given);
    const dismiss = (): void => seen.update(key, { dismissedAt: Math.max(Date.now(), asked.at) });
    if (!checkedChoice(asked, given).allows) return dismiss();
    const text = answerPrompt(asked, given);
    if (states.of(key).holders.some(({ kind }) => kind === 'daemon')) {
      await launcher.preflight(list.get(key), caller);
      await daemons.takeUp(list.get(key), caller);
      if (!open()) throw new Error('This question was already answered.');
    }
    states.require(key, 'prompt');
    const conversation = conversations.of(key);
    const id = conversation.enqueue({ text, images: [], typed: true }, { first: true });
    dismiss();
    await conversation.runner.sendNow(caller, id);
  };

  return {
    answer,
    methods: () => ({
      request: (key, requestId) => conversations.of(key).requests.get(requestId),
      requests: () =>
        list
          .all()
          .filter(({ key, summary }) => summary?.questions ?? conversations.peek(key))
          .map(({ key }) => states.of(key))
          .filter(({ wait }) => isBlocking(wait))
          .flatMap(({ entry: { key }, requests }) => requests.map((request) => ({ key, request })))
          .toSorted((a, b) => a.request.at - b.request.at),
    }),
    intents: { answer: ({ caller, key }, args) => answer(caller, key, args.requestId, args.answer) },
  };
}
