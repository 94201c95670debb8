// What one session may read of the others: mentions, and the tools that read and search.
import { mentionToken } from '../../../protocol/mentions.ts';
import type { Database } from '../../base/database.ts';
import type { Queues } from '../../runtime/queues.ts';
import { ownerOf } from '../../sessions/entry.ts';
import type { Feature } from '../feature.ts';
import { mentionables } from './completion.ts';
import { Grants } from './grants.ts';
import { type ReadNeeds, readTool } from './read.ts';
import { searchTool, type SearchToolNeeds } from './search.ts';

/** What sending a prompt needs to know of its mentions. */
export type Mentions = Pick<Grants, 'mentionedIn' | 'explain' | 'putInForce'>;

export function consultingFeature(
  needs: Omit<ReadNeeds, 'grants'> & SearchToolNeeds & { db: Database; queues: Queues },
): Feature & { mentions: Mentions } {
  const { db, list, records, queues, turns } = needs;
  const grants = new Grants(db, list, records, queues, turns);
  return {
    mentions: grants,
    tools: [readTool({ ...needs, grants }), searchTool(needs)],
    intents: {
      completeMention: ({ key }, { query }) => mentionables(list, records, list.get(key), query),
      mention({ key, caller }, { targetKey, markerId, span = 'after' }) {
        const [reader, target] = [list.get(key), list.get(targetKey)];
        const lack = caller.agents.get(reader.agent).info.lacks.tools;
        if (lack) throw new Error(lack);
        if (ownerOf(reader) === ownerOf(target) && !markerId) throw new Error('A session cannot mention itself.');
        if (!target.nativeId) throw new Error('That session has not begun, so there is nothing to read.');
        return mentionToken(
          grants.add(key, target, { markerId, span: markerId ? span : undefined, inDraft: true }).label,
        );
      },
      withdrawReading: ({ key }, { id }) => grants.withdraw(key, id),
    },
    page: ({ entry }) => ({ readable: grants.shown(entry.key) }),
  };
}
