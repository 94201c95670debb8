// A conversation's messages, outside the stretch that a page has loaded.
import { cut } from '../../../protocol/text.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import type { ConversationHistory } from '../../runtime/history.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Places } from '../../sessions/places.ts';
import type { Feature } from '../feature.ts';
import type { LikelyIn } from '../search/index.ts';

/** A last reply is looked for among this many messages, and cut to this many characters. */
const LAST_MESSAGES = 30;
const LONGEST_WORDS = 20_000;

export function readingFeature(
  list: SessionList,
  places: Places,
  conversations: Conversations,
  history: ConversationHistory,
  likelyIn: LikelyIn,
): Feature {
  return {
    methods: (_, publishRow) => ({
      messages: (key, page) => history.page(key, page),
      async subagentKey(key, nativeId) {
        // A call that is still running knows its subagent only through the live agent.
        const child = list.byNativeId(
          list.get(key),
          conversations.peek(key)?.agent?.subagentOf?.(nativeId) ?? nativeId,
        );
        if (!child) throw new Error('The agent has not written a transcript for this subagent.');
        return (await publishRow(child.key)).key;
      },
    }),
    intents: {
      async lastWords({ key }) {
        const { messages } = await history.page(key, { count: LAST_MESSAGES });
        const asked = messages.findLastIndex(({ kind }) => kind === 'user');
        const prompt = messages[asked]?.text ?? (await history.earlierPrompt(key, 0)) ?? '';
        const answer = messages.findLast(({ kind }, index) => kind === 'assistant' && index > asked)?.text ?? '';
        const shortened = (text: string): string =>
          text.length > LONGEST_WORDS ? `${cut(text, LONGEST_WORDS)}…` : text;
        return { prompt: shortened(prompt), answer: shortened(answer) };
      },
      message: ({ key }, { id }) => history.message(key, id),
      earlierPrompt: ({ key }, { back }) => history.earlierPrompt(key, back),
      async find({ key }, { query, from = 0, firstLook, page }) {
        const [ref, likely] = [places.ref(key), firstLook ? await likelyIn(key, query) : undefined];
        return ref ? places.reader.find(ref, { query, from, likely }, page) : { found: [], more: false, total: 0 };
      },
    },
  };
}
