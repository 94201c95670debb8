import type { Remote } from '../../../protocol/rpc.ts';
import { type Hit, type HostResults, MOST_HITS, parseQuery } from '../../../protocol/search.ts';
import { messageOf } from '../../../protocol/text.ts';
import { newestFirst, recencyOf } from '../../sessions/entry.ts';
import type { HostLookupMethods } from './hostLookup.ts';
import { filterOf, type SearchNeeds } from './search.ts';

/** The newest sessions are searched first, a few and then more at a time, until there are enough hits. */
const FIRST_BATCH = 25;
const LARGEST_BATCH = 400;

export async function searchHost(
  needs: SearchNeeds,
  lookup: Remote<HostLookupMethods>,
  host: string,
  text: string,
): Promise<HostResults> {
  const { list, places } = needs;
  const query = parseQuery(text);
  const { terms, kind, after = 0, before = Infinity } = query;
  if (!terms.length || kind) return { hits: [] };
  const fits = filterOf(needs, query);
  const entries = newestFirst(
    list.all().filter((entry) => entry.host === host && fits(entry) && recencyOf(entry) >= after),
  );
  const coverage = places.coverage().filter((each) => each.host === host);
  const hits = new Map<string, Hit>();
  let problem = coverage.some(({ listedAt, pending }) => !listedAt || pending)
    ? `${host} has not been listed yet.`
    : undefined;
  try {
    for (let size = FIRST_BATCH; entries.length && hits.size < MOST_HITS; size = Math.min(size * 2, LARGEST_BATCH))
      for (const [place, batch] of Map.groupBy(entries.splice(0, size), (entry) => entry.place!)) {
        const found = await lookup.searchPlace(
          place,
          batch.map(({ nativeId }) => nativeId!),
          text,
        );
        if (found.cut) problem = `${host} has too many matches to fetch. Add a word.`;
        for (const { id, ...hit } of found.hits.filter(({ at }) => at >= after && at < before)) {
          const sessionKey = batch.find(({ nativeId }) => nativeId === id)!.key;
          if (!hits.has(`${sessionKey} ${hit.messageId}`))
            hits.set(`${sessionKey} ${hit.messageId}`, { ...hit, sessionKey });
        }
      }
  } catch (error) {
    problem = messageOf(error);
  }
  return {
    hits: [...hits.values()].toSorted((a, b) => b.at - a.at).slice(0, MOST_HITS),
    problem: coverage.flatMap(({ problems }) => problems)[0] ?? (hits.size < MOST_HITS ? problem : undefined),
  };
}
