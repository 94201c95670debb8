import * as z from 'zod';
import { CHANGED_PARTS, isTicked, type Part } from '../../../protocol/requests.ts';
import { type Hit, parseQuery, type Term } from '../../../protocol/search.ts';
import { baseName, fenced, oneLine, withoutEscapes } from '../../../protocol/text.ts';
import { QUOTE_NOTICE } from '../../agents/contract.ts';
import type { Mask } from '../../base/secrets/methods.ts';
import type { ConversationHistory } from '../../runtime/history.ts';
import { defineTool, type Tool } from '../../runtime/tools/host.ts';
import { type Entry, idOf, ownerOf, titleOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { RecordStore } from '../records/index.ts';
import { type SearchIn, snippetOf } from '../search/index.ts';
import { wordsFor } from './pages.ts';

/** Of this project, and as many again of all others. */
const MOST_SESSIONS = 8;
const SNIPPET_LEAD = 40;
/** Thinking, and what tools were given or printed, stay with their session. */
const SHARED = ['title', 'marker', 'user', 'assistant', 'relayed', 'session'];
const EVERYWHERE = {
  id: 'everywhere',
  label: 'Allow All Projects',
  detail: 'Also those of other projects, this once',
  allows: true,
};

export interface SearchToolNeeds {
  list: SessionList;
  history: ConversationHistory;
  records: RecordStore;
  searchIn: SearchIn;
  mask: Mask;
}

/** A hit's own snippet may have half of a credential, so the snippet is made again from the masked whole. */
async function partOf({ list, history, records, mask }: SearchToolNeeds, hit: Hit, terms: Term[]): Promise<Part[]> {
  const { sessionKey: key, messageId, markerId, where } = hit;
  const entry = list.get(key);
  const marker = records.markers(ownerOf(entry)).find(({ id }) => id === markerId)?.value;
  const whole = marker
    ? `${marker.name} ${marker.body ?? ''}`
    : where === 'title'
      ? ''
      : await history.message(key, messageId).then(wordsFor, () => undefined);
  if (whole === undefined) return [];
  const [title, text] = await mask([titleOf(entry), withoutEscapes(whole)]);
  const day = new Date(hit.at).toISOString().slice(0, 10);
  return [
    {
      id: idOf(entry),
      title: title!,
      detail: `${baseName(entry.project)}, ${day}`,
      text: snippetOf(terms, text!, false, SNIPPET_LEAD),
    },
  ];
}

export const searchTool = (needs: SearchToolNeeds): Tool =>
  defineTool({
    name: 'search_sessions',
    description: "Finds words in the user's other sessions, of any agent. Gives ids, titles and snippets.",
    input: { query: z.string() },
    annotates: true,
    async run({ entry, approve }, { query }) {
      const { terms } = parseQuery(query);
      if (!terms.length) throw new Error('The query has no words to find.');
      let complete = true;
      const find = async (fits: (other: Entry) => boolean): Promise<Part[]> => {
        const found = await needs.searchIn(query, (other) => other.key !== entry.key && fits(other));
        complete &&= found.complete;
        const best = [
          ...Map.groupBy(
            found.hits.filter(({ where }) => SHARED.includes(where)),
            ({ sessionKey }) => sessionKey,
          ).values(),
        ].map((hits) => hits.find(({ where }) => where === 'assistant' || where === 'user') ?? hits[0]!);
        return (await Promise.all(best.slice(0, MOST_SESSIONS).map((hit) => partOf(needs, hit, terms)))).flat();
      };
      const [here, elsewhere] = await Promise.all([
        find(({ project }) => project === entry.project),
        find(({ project }) => project !== entry.project),
      ]);
      const parts = [...here, ...elsewhere.map((part) => ({ ...part, off: true }))];
      const input = parts
        .map(({ title, text, off }) => `${off ? 'Another project: ' : ''}${title}\n  ${text}`)
        .join('\n');
      const asked = `It searched for "${oneLine(query, 200)}"`;
      const { choice, answers } = await approve(
        'Let it see what it found in other sessions?',
        { tool: 'other', name: 'Search', text: oneLine(query, 200), input: input || undefined },
        {
          parts,
          reason: parts.length
            ? `${asked}. It gets the ticked titles and snippets.`
            : `${asked}, and would learn that no session has that.`,
          wider: elsewhere.length ? EVERYWHERE : undefined,
        },
      );
      const shared = parts.filter(
        (part) => (part.off && choice === EVERYWHERE.id) || isTicked(part, answers?.[CHANGED_PARTS]),
      );
      const lines = shared.map(({ id, title, detail, text }) => `${id} ${title} (${detail})\n  ${text}`);
      return [
        ...(shared.length
          ? [QUOTE_NOTICE, fenced(lines.join('\n'))]
          : ['Nothing was found among what the user shares.']),
        ...(complete ? [] : ['Some sessions are not indexed yet.']),
      ].join('\n');
    },
  });
