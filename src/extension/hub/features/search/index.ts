// Full-text search, and the index of which session edited which file.
import type { Remote } from '../../../protocol/rpc.ts';
import type { SearchResults } from '../../../protocol/search.ts';
import type { Agents } from '../../agents/index.ts';
import { logError } from '../../base/log.ts';
import type { Windows } from '../../runtime/windows.ts';
import type { Entry } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Places } from '../../sessions/places.ts';
import type { ReaderThread } from '../../sessions/readerThread.ts';
import type { Feature } from '../feature.ts';
import type { RecordStore } from '../records/index.ts';
import type { HostLookupMethods } from './hostLookup.ts';
import { searchHost } from './hostSearch.ts';
import { Indexing } from './indexing.ts';
import type { LookupMethods } from './lookup.ts';
import { editsOf, search } from './search.ts';

export type { IndexJob } from './indexer.ts';
export { explained, isIndexDamage } from './indexFile.ts';
export type { Indexing } from './indexing.ts';

export { scan } from './scan.ts';
export { snippetOf } from './snippet.ts';

/** Searches some of the sessions. */
export type SearchIn = (query: string, only: (entry: Entry) => boolean) => Promise<SearchResults>;

/** The ids of some of a session's messages that have the words of a text, as far as the index knows. */
export type LikelyIn = (key: string, text: string) => Promise<string[]>;

/** The edits that the index has, of one file or of some sessions. */
export type IndexedEdits = Remote<LookupMethods>['indexedEdits'];

export function searchFeature(
  list: SessionList,
  places: Places,
  agents: Agents,
  windows: Windows,
  records: RecordStore,
  thread: ReaderThread,
  ledger: string,
): Feature & { indexing: Indexing; indexedEdits: IndexedEdits; searchIn: SearchIn; likelyIn: LikelyIn } {
  const indexing = new Indexing(list, places, thread.indexFolder, ledger);
  const needs = { list, places, agents, records, indexing, lookup: thread.remote<LookupMethods>() };
  windows.on('ready', () => void indexing.start().catch(logError));

  return {
    indexing,
    indexedEdits: (which) => editsOf(needs, which),
    searchIn: (query, only) => search(needs, query, only),
    // The index only points the way, so a text that it cannot take is no failure.
    likelyIn: (key, text) => needs.lookup.likelyIn(key, text).catch(() => []),
    methods: () => ({
      search: (query) => search(needs, query),
      searchHost: (host, query) => searchHost(needs, thread.remote<HostLookupMethods>(), host, query),
    }),
    stop: () => indexing.dispose(),
  };
}
