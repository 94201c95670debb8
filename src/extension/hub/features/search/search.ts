import { kindOf } from '../../../protocol/markers.ts';
import type { Remote } from '../../../protocol/rpc.ts';
import { type Hit, MOST_HITS, parseQuery, type Query, type SearchResults } from '../../../protocol/search.ts';
import { folded, oneLine } from '../../../protocol/text.ts';
import type { Agents } from '../../agents/index.ts';
import { type Entry, titleOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Places } from '../../sessions/places.ts';
import type { RecordStore } from '../records/index.ts';
import { isIndexDamage } from './indexFile.ts';
import type { Indexing } from './indexing.ts';
import type { FileEditor, IndexReader } from './indexReader.ts';
import type { LookupMethods } from './lookup.ts';
import { matchesWords, wordLine } from './words.ts';

/** A query waits this long for the latest messages to be indexed. */
const FRESH_MS = 200;

export interface SearchNeeds {
  list: SessionList;
  places: Places;
  agents: Agents;
  records: RecordStore;
  indexing: Indexing;
  lookup: Remote<LookupMethods>;
}

const lines = new WeakMap<object, string>();
function lineOf(owner: object, text: () => string): string {
  if (!lines.has(owner)) lines.set(owner, wordLine(text()));
  return lines.get(owner)!;
}

/** A damaged index is built again, and until then has nothing. */
async function fromIndex<T>(
  { indexing }: SearchNeeds,
  read: () => Promise<T[]>,
): Promise<{ found: T[]; complete: boolean }> {
  await indexing.freshen(FRESH_MS);
  // What is indexed during the read may be missing from it.
  const { complete } = indexing;
  try {
    return { found: await read(), complete };
  } catch (error) {
    if (!isIndexDamage(error)) throw error;
    indexing.rebuild();
    return { found: [], complete: false };
  }
}

/** Titles and markers are Muster's own, and are matched in memory. */
function ownHits(
  { list, records, places }: SearchNeeds,
  { terms, kind }: Query,
  fits: (entry: Entry) => boolean,
): Hit[] {
  const markers = records.all().flatMap((record): Hit[] => {
    if (record.type !== 'marker' || !record.value || (kind && kindOf(record.value.kind) !== kind)) return [];
    const { name, body = '', messageId, createdAt } = record.value;
    const entry = matchesWords(
      terms,
      lineOf(record, () => `${name}\n${body}`),
    )
      ? list.owned(record.owner).find(fits)
      : undefined;
    return entry
      ? [
          {
            sessionKey: entry.key,
            messageId,
            markerId: record.id,
            where: 'marker',
            snippet: oneLine(`${name} ${body}`, 160),
            at: Date.parse(createdAt),
          },
        ]
      : [];
  });
  // A title that is only the first prompt is found as that prompt, if that is indexed.
  const titled = kind
    ? []
    : list
        .all()
        .filter(
          (entry) =>
            entry.name ??
            entry.summary?.name ??
            entry.summary?.title ??
            (entry.summary && (!entry.stamp || !places.hasFiles(entry.place) || !terms.length)),
        );
  const titles = titled.filter(
    (entry) =>
      fits(entry) &&
      matchesWords(
        terms,
        lineOf(entry, () => titleOf(entry)),
      ),
  );
  return [
    ...markers,
    ...titles.map((entry) => ({
      sessionKey: entry.key,
      messageId: entry.summary?.firstMessageId ?? '',
      where: 'title',
      snippet: titleOf(entry),
      at: entry.summary?.updatedAt ?? entry.createdAt,
    })),
  ];
}

/** The sessions that a query's filters allow. */
export function filterOf({ agents, places }: SearchNeeds, { agent, project }: Query): (entry: Entry) => boolean {
  const named = new Set(
    agents.infos
      .filter((info) => [info.name, info.label].some((name) => folded(name).startsWith(agent ?? '')))
      .map(({ name }) => name),
  );
  return (entry) =>
    (!entry.host || places.has(entry.place)) &&
    (!agent || named.has(entry.agent)) &&
    (!project || folded(entry.project).includes(project));
}

export async function search(
  needs: SearchNeeds,
  text: string,
  only?: (entry: Entry) => boolean,
): Promise<SearchResults> {
  const { list, lookup, indexing } = needs;
  const query = parseQuery(text);
  const { terms, agent, project, kind, after = 0, before = Infinity } = query;
  const filter = filterOf(needs, query);
  const fits = (entry: Entry): boolean => filter(entry) && (!only || (!entry.host && only(entry)));
  const keys =
    agent || project || only
      ? list
          .all()
          .filter(fits)
          .map(({ key }) => key)
      : undefined;
  const { found, complete } =
    terms.length && !kind
      ? await fromIndex(needs, () => lookup.search(query, keys))
      : { found: [], complete: indexing.complete };
  const own = Object.keys(query).length > 1 || terms.length ? ownHits(needs, query, fits) : [];

  // What a fork shares with its source counts once: for one that is not archived, for the source if that is known, and
  // else for the older file.
  const unique = new Map<string, Hit>();
  const age = ({ sessionKey }: Hit): number =>
    list.get(sessionKey).archived
      ? Infinity
      : list.get(sessionKey).forkOf
        ? Number.MAX_VALUE
        : (list.get(sessionKey).modifiedAt ?? 0);
  for (const hit of found.filter(({ sessionKey }) => list.find(sessionKey) && (!keys || fits(list.get(sessionKey))))) {
    const twin = unique.get(`${hit.messageId} ${hit.at}`);
    if (!twin || age(hit) < age(twin)) unique.set(`${hit.messageId} ${hit.at}`, hit);
  }
  const hits = [...own, ...unique.values()]
    .filter(({ at }) => at >= after && at < before)
    .toSorted((a, b) => Number(a.where === 'session') - Number(b.where === 'session') || b.at - a.at)
    .slice(0, MOST_HITS);
  return { complete, pending: indexing.pending, hits };
}

export const editsOf = async (needs: SearchNeeds, which: Parameters<IndexReader['edits']>[0]): Promise<FileEditor[]> =>
  (await fromIndex(needs, () => needs.lookup.indexedEdits(which))).found;
