// What Codex and its clients wrap around the words of the person and of the model.
import { type Json, obj, objects, parseJson, str, strings } from '../../../protocol/json.ts';
import type { TextMessage } from '../../../protocol/message.ts';
import type { Question } from '../../../protocol/requests.ts';
import { answerLine } from '../choices.ts';
import { envelopeOf } from '../content.ts';

const REQUEST_HEADING = /^## My request(?: for Codex)?:[ \t]*\r?\n?/m;
const REPLY_TAG = 'send_user_message_question_reply';

/** Scripts and older clients also send a prompt without an id, so a tag must look like one of Codex's own as well. */
const OWN_TAGS =
  /^(codex|turn|subagent|heartbeat)|_(notification|context|instructions|action|reminder|warning|delegation|command)$/;

type Said = Pick<TextMessage, 'kind' | 'text' | 'from' | 'context'>;

/** Who a text in the user's role is from. `typed` means that a client sent it as a prompt, under an id of its own. */
export function userText(whole: string, { typed, inSubagent }: { typed: boolean; inSubagent: boolean }): Said {
  const envelope = envelopeOf(whole.trim());
  const answers = envelope?.name === REPLY_TAG ? objects(parseJson(envelope.body)) : [];
  if (answers.length)
    return {
      kind: 'user',
      text: answers.map(({ question, answer }) => answerLine(str(question), str(answer))).join('\n'),
    };
  if (envelope && !typed && OWN_TAGS.test(envelope.name)) return { kind: 'context', from: 'Codex', text: whole.trim() };
  if (inSubagent) return { kind: 'relayed', from: 'the parent session', text: whole };
  // The IDE extension and the app put open files and the like before the prompt.
  const heading = /^\s*[#<]/.test(whole) ? REQUEST_HEADING.exec(whole) : null;
  if (!heading) return { kind: 'user', text: whole };
  const context = whole.slice(0, heading.index).trim() || undefined;
  return { kind: 'user', text: whole.slice(heading.index + heading[0].length).trim(), context };
}

/** A reply, without the sources of Codex's memory that can end it. */
export const replyText = (text: string): string =>
  text.includes('<oai-mem-citation>')
    ? text.replace(/\s*<oai-mem-citation>(?:(?!<oai-mem-citation>)[^])*<\/oai-mem-citation>\s*$/, '')
    : text;

/** The questions of a message that asks without waiting. */
export function questionsOf({ id, questions }: Json): Question[] | undefined {
  const all = objects(questions).map(({ title, options }, index) => ({
    id: `${str(id)} ${index}`,
    text: str(title) ?? '',
    options: strings(options).map((label) => ({ label })),
    freeText: true,
  }));
  return all.length ? all : undefined;
}

export const COMPACTED = 'Conversation compacted';

/** An error's message is often the provider's whole reply, in JSON. */
export function errorText({ message }: Json): string | undefined {
  const reply = obj(parseJson(str(message) ?? ''));
  return str(obj(reply.error).message) ?? str(reply.detail) ?? str(message);
}
