// A conversation's messages, outside the stretch that a page has loaded.
import type { Mask } from '../../base/secrets/methods.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import type { ConversationHistory } from '../../runtime/history.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Places } from '../../sessions/places.ts';
import type { Feature } from '../feature.ts';

export function readingFeature(
  list: SessionList,
  places: Places,
  conversations: Conversations,
  history: ConversationHistory,
  mask: Mask,
): Feature {
  return {
    methods: (_, publishRow) => ({
      messages: (key, page) => history.page(key, page),
      mask,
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
      message: ({ key }, { id }) => history.message(key, id),
      earlierPrompt: ({ key }, { back }) => history.earlierPrompt(key, back),
      find({ key }, { query, from = 0, page }) {
        const ref = places.ref(key);
        return ref ? places.reader.find(ref, query, from, page) : { found: [], more: false, total: 0 };
      },
    },
  };
}
