// Finds hits through the search index. This runs in the reader's thread, so that a query never waits for the indexer.
import { setImmediate as breathe } from 'node:timers/promises';
import type { Local } from '../../../protocol/rpc.ts';
import { type Hit, MOST_HITS, parseQuery, type Query, type Term } from '../../../protocol/search.ts';
import { oneLine } from '../../../protocol/text.ts';
import { hitIn, SNIPPET_LEAD } from './hit.ts';
import type { SessionState } from './indexFile.ts';
import { type FileEditor, IndexReader, type Row } from './indexReader.ts';
import { SNIPPET_LENGTH } from './snippet.ts';
import { storeOf } from './stores.ts';

/** A message can match in several records, and a fork repeats them. */
const RECORDS_READ = MOST_HITS * 5;
/** Terms in different messages are looked for in the sessions of this many of the rarest term's latest records. */
const CANDIDATE_RECORDS = 1000;
const CANDIDATE_SESSIONS = 200;
const SCATTERED_LEAD = 16;

/** A transcript that has been deleted reads as nothing, and so leaves the results at once. */
async function hitOf(
  { key, state, address, length, message }: Row,
  terms: Term[],
  lead = SNIPPET_LEAD,
): Promise<Hit | undefined> {
  const { place, location } = JSON.parse(String(state)) as SessionState;
  const span = { address: Number(address), length: Number(length) };
  const [decoded = []] = await storeOf(place)
    .read(location, [span])
    .catch(() => []);
  const hit = hitIn(decoded, terms, lead, message === null ? undefined : String(message));
  return hit && { ...hit, sessionKey: String(key) };
}

class IndexLookup {
  constructor(private readonly index: IndexReader) {}

  /** Newest first. A message that several sessions share comes once for each. `keys` limits the sessions. */
  async search(query: Query, keys: string[] | undefined): Promise<Hit[]> {
    const hits = new Map<string, Hit>();
    const messages = new Set<string>();
    for (const row of this.index.matches(query, keys, RECORDS_READ)) {
      const hit = await hitOf(row, query.terms);
      if (!hit) continue;
      if (messages.add(hit.messageId).size > MOST_HITS) break;
      if (!hits.has(`${hit.sessionKey} ${hit.messageId}`)) hits.set(`${hit.sessionKey} ${hit.messageId}`, hit);
    }
    const room = MOST_HITS - messages.size;
    const found = new Set([...hits.values()].map(({ sessionKey }) => sessionKey));
    return [
      ...hits.values(),
      ...(query.terms.length > 1 && room > 0 ? await this.scattered(query, keys, found, room) : []),
    ];
  }

  /** The id of the latest message of one session that has `text` as a phrase. The quote stays open, so its last word may go on. */
  async likelyIn(key: string, text: string): Promise<string[]> {
    const { terms } = parseQuery(`"${text.replace(/["“”„]/g, ' ').trim()}`);
    const hits = await Promise.all(
      terms.map((term) => this.index.oneIn(key, term, { terms }, true)).map((row) => row && hitOf(row, terms)),
    );
    return hits.flatMap((hit) => hit?.messageId ?? []);
  }

  /** One hit for each session, other than those `found`, that has every term but in different messages. */
  private async scattered(query: Query, keys: string[] | undefined, found: Set<string>, room: number): Promise<Hit[]> {
    // The rarest term names the sessions that are worth asking about the others.
    const lists = query.terms
      .map((term) => ({
        term,
        rows: this.index.matches({ ...query, terms: [term] }, keys, CANDIDATE_RECORDS, 'id, key'),
      }))
      .toSorted((a, b) => a.rows.length - b.rows.length);
    let candidates = [...new Set(lists[0]!.rows.map(({ key }) => String(key)))].filter((key) => !found.has(key));
    // A list that is shorter than its limit has every session of its term.
    for (const { rows } of lists.filter((list) => list.rows.length < CANDIDATE_RECORDS)) {
      const listed = new Set(rows.map(({ key }) => key));
      candidates = candidates.filter((key) => listed.has(key));
    }
    const hits: Hit[] = [];
    for (const key of candidates.slice(0, CANDIDATE_SESSIONS)) {
      await breathe();
      const rows: Row[] = [];
      for (const { term } of lists) {
        const row = this.index.oneIn(key, term, query);
        if (!row) break;
        rows.push(row);
      }
      if (rows.length < lists.length) continue;
      const ofTerms = await Promise.all(rows.map((row, index) => hitOf(row, [lists[index]!.term], SCATTERED_LEAD)));
      if (!ofTerms.every((hit) => hit !== undefined)) continue;
      const shown = [...new Map(ofTerms.map((hit) => [hit.messageId, hit.snippet])).values()].slice(0, 3);
      const snippet = shown.map((text) => oneLine(text, SNIPPET_LENGTH / Math.max(shown.length, 2))).join(' | ');
      if (hits.push({ ...ofTerms[0]!, where: 'session', snippet }) >= room) break;
    }
    return hits;
  }
}

/** What search adds to the reader's thread. */
export interface LookupMethods {
  search(query: Query, keys: string[] | undefined): Hit[];
  likelyIn(key: string, text: string): string[];
  indexedEdits(which: Parameters<IndexReader['edits']>[0]): FileEditor[];
}

export function lookupMethods(folder: string): Local<LookupMethods> {
  const index = new IndexReader(folder);
  const lookup = new IndexLookup(index);
  return {
    search: (query, keys) => lookup.search(query, keys),
    likelyIn: (key, text) => lookup.likelyIn(key, text),
    indexedEdits: (which) => index.edits(which),
  };
}
