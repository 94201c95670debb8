// What an export has of a conversation, with its credentials masked. The window formats it.
import { isObject, type Json, str, strings } from '../../../protocol/json.ts';
import type { Message } from '../../../protocol/message.ts';
import { withoutEscapes } from '../../../protocol/text.ts';
import type { Mask } from '../../base/secrets/methods.ts';
import type { ConversationHistory } from '../../runtime/history.ts';
import type { Feature } from '../feature.ts';
import type { Markers } from '../markers/index.ts';

/** The fields that hold words of the person, an agent or a program. */
const WORDED = new Set(['title', 'text', 'context', 'input', 'output', 'name', 'body', 'excerpt']);

/** A copy of plain data with the credentials in its words masked. A hunk's lines are masked as one text. */
async function masked<T>(mask: Mask, data: T): Promise<T> {
  const texts: string[] = [];
  const fillers: ((safe: string) => void)[] = [];
  const copyOf = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(copyOf);
    if (!isObject(value)) return value;
    const copy: Json = {};
    for (const [name, part] of Object.entries(value)) {
      const text = name === 'lines' ? strings(part).join('\n') : WORDED.has(name) && str(part);
      if (!text) copy[name] = copyOf(part);
      else {
        texts.push(withoutEscapes(text));
        fillers.push((safe) => (copy[name] = name === 'lines' ? safe.split('\n') : safe));
      }
    }
    return copy;
  };
  const whole = copyOf(data) as T;
  (await mask(texts)).forEach((safe, index) => fillers[index]!(safe));
  return whole;
}

/**
 * What the default export has of a message. Anything that a program printed is left out, since it can hold a file's
 * secrets.
 */
export function inBrief(message: Message): Message {
  if (message.kind === 'tool') {
    const { input: _input, output: _output, todos: _todos, edits, ...call } = message;
    return { ...call, edits: edits?.map((edit) => ({ ...edit, hunks: [] })) };
  }
  const printed = message.kind === 'notice' && message.text !== 'Interrupted';
  return {
    ...message,
    context: undefined,
    text: printed || message.kind === 'thinking' || message.kind === 'context' ? '' : message.text,
  };
}

export function exportingFeature(history: ConversationHistory, markers: Markers, mask: Mask): Feature {
  /** A page has only the start of an output that the agent kept in a file. */
  const whole = async (key: string, message: Message): Promise<Message> =>
    message.kind === 'tool' && message.outputFile
      ? { ...(await history.message(key, message.id)), images: message.images }
      : message;
  return {
    methods: (_, publishRow) => ({
      exportHead: async (key) => masked(mask, { session: await publishRow(key), markers: await markers.of(key) }),
      async exportPage(key, page, full) {
        const { messages } = await history.page(key, page);
        return masked(mask, full ? await Promise.all(messages.map((each) => whole(key, each))) : messages.map(inBrief));
      },
    }),
  };
}
