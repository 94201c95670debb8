// Reads the search index. This runs in the reader's thread, so that a query never waits for the indexer.
import fs from 'node:fs';
import { DatabaseSync } from 'node:sqlite';
import type { Local } from '../../../protocol/rpc.ts';
import { type Hit, MOST_HITS, parseQuery, type Query, type Term } from '../../../protocol/search.ts';
import { oneLine } from '../../../protocol/text.ts';
import { hitIn, SNIPPET_LEAD } from './hit.ts';
import { explained, firstIdAt, type SessionState, shardFiles } from './indexFile.ts';
import { SNIPPET_LENGTH } from './snippet.ts';
import { storeOf } from './stores.ts';
import { matchExpression } from './words.ts';

/** A message can match in several records, and a fork repeats them. */
const RECORDS_READ = MOST_HITS * 5;
/** Terms in different messages are looked for in the sessions of this many of the rarest term's latest records. */
const CANDIDATE_RECORDS = 1000;
const CANDIDATE_SESSIONS = 200;
const SCATTERED_LEAD = 16;
const COLUMNS = 'id, key, state, address, length, message';

type Row = Record<string, unknown>;

const idRange = ({ after = 0, before = 2 ** 43 }: Query): bigint[] =>
  [after, before].map((time) => BigInt(firstIdAt(time)));

export interface FileEditor {
  sessionKey: string;
  path: string;
  messageId: string;
  at: number;
}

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

export class IndexLookup {
  private readonly open = new Map<string, { db: DatabaseSync; inode: number }>();

  constructor(private readonly folder: string) {}

  /** Newest first. A message that several sessions share comes once for each. `keys` limits the sessions. */
  async search(query: Query, keys: string[] | undefined): Promise<Hit[]> {
    const hits = new Map<string, Hit>();
    const messages = new Set<string>();
    for (const row of this.matches(query, keys, RECORDS_READ).slice(0, RECORDS_READ)) {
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
      terms.flatMap((term) => this.firstIn(key, term, { terms }, true)).map((row) => hitOf(row, terms)),
    );
    return hits.flatMap((hit) => hit?.messageId ?? []);
  }

  /** One hit for each session, other than those `found`, that has every term but in different messages. */
  private async scattered(query: Query, keys: string[] | undefined, found: Set<string>, room: number): Promise<Hit[]> {
    // The rarest term names the sessions that are worth asking about the others.
    const lists = query.terms
      .map((term) => ({ term, rows: this.matches({ ...query, terms: [term] }, keys, CANDIDATE_RECORDS, 'id, key') }))
      .toSorted((a, b) => a.rows.length - b.rows.length);
    let candidates = [...new Set(lists[0]!.rows.map(({ key }) => String(key)))].filter((key) => !found.has(key));
    // A list that is shorter than its limit has every session of its term.
    for (const { rows } of lists.filter((list) => list.rows.length < CANDIDATE_RECORDS)) {
      const has = new Set(rows.map(({ key }) => key));
      candidates = candidates.filter((key) => has.has(key));
    }
    const hits: Hit[] = [];
    for (const key of candidates.slice(0, CANDIDATE_SESSIONS)) {
      const rows: Row[] = [];
      if (!lists.every(({ term }) => this.firstIn(key, term, query).some((row) => rows.push(row)))) continue;
      const parts = await Promise.all(rows.map((row, index) => hitOf(row, [lists[index]!.term], SCATTERED_LEAD)));
      if (!parts.every((part) => part !== undefined)) continue;
      const shown = [...new Map(parts.map((part) => [part.messageId, part.snippet])).values()].slice(0, 3);
      const snippet = shown.map((text) => oneLine(text, SNIPPET_LENGTH / Math.max(shown.length, 2))).join(' | ');
      if (hits.push({ ...parts[0]!, where: 'session', snippet }) >= room) break;
    }
    return hits;
  }

  /** The newest records that have all terms, up to `limit` from each file of the index. */
  private matches(query: Query, keys: string[] | undefined, limit: number, columns = COLUMNS): Row[] {
    return this.rows(
      `SELECT ${columns} FROM words CROSS JOIN records ON id = words.rowid CROSS JOIN sessions ON number = session
       WHERE words MATCH ? AND words.rowid >= ? AND words.rowid < ? ${keys ? 'AND +session IN (SELECT number FROM sessions WHERE key IN (SELECT value FROM json_each(?)))' : ''}
       ORDER BY words.rowid DESC LIMIT ${limit}`,
      matchExpression(query.terms),
      ...idRange(query),
      ...(keys ? [JSON.stringify(keys)] : []),
    ).toSorted((a, b) => Number(b.id) - Number(a.id));
  }

  private firstIn(key: string, term: Term, query: Query, latest = false): Row[] {
    return this.rows(
      `SELECT ${COLUMNS} FROM sessions CROSS JOIN words CROSS JOIN records ON id = words.rowid
       WHERE key = ? AND words MATCH ? AND words.rowid >= max(first, ?) AND words.rowid <= min(last, ? - 1) AND +session = number
       ${latest ? 'ORDER BY words.rowid DESC' : ''} LIMIT 1`,
      key,
      matchExpression([term]),
      ...idRange(query),
    );
  }

  /** The edits of one file, or all that some sessions have made since a time. Newest first. */
  edits(which: { file: string } | { keys: string[]; since: number }): FileEditor[] {
    const select =
      'SELECT key AS sessionKey, path, message AS messageId, at FROM edits JOIN sessions ON number = session';
    const rows =
      'file' in which
        ? this.rows(`${select} WHERE path = ? ORDER BY at DESC LIMIT 1000`, which.file)
        : this.rows(
            `${select} WHERE key IN (SELECT value FROM json_each(?)) AND at >= ? ORDER BY at DESC`,
            JSON.stringify(which.keys),
            which.since,
          );
    return (rows.map((row) => ({ ...row })) as unknown as FileEditor[]).toSorted((a, b) => b.at - a.at);
  }

  private rows(sql: string, ...values: (string | number | bigint)[]): Row[] {
    return shardFiles(this.folder).flatMap((file) => {
      const inode = fs.statSync(file, { throwIfNoEntry: false })?.ino;
      if (inode !== this.open.get(file)?.inode) this.close(file);
      if (!inode) return [];
      try {
        if (!this.open.has(file))
          this.open.set(file, { inode, db: new DatabaseSync(file, { readOnly: true, timeout: 2000 }) });
        return this.open
          .get(file)!
          .db.prepare(sql)
          .all(...values);
      } catch (error) {
        this.close(file);
        // The indexer has not created the tables of this index file yet.
        if (/no such table/.test(String(error))) return [];
        throw explained(error);
      }
    });
  }

  private close(file: string): void {
    this.open.get(file)?.db.close();
    this.open.delete(file);
  }
}

/** What search adds to the reader's thread. */
export interface LookupMethods {
  search(query: Query, keys: string[] | undefined): Hit[];
  likelyIn(key: string, text: string): string[];
  indexedEdits(which: Parameters<IndexLookup['edits']>[0]): FileEditor[];
}

export function lookupMethods(folder: string): Local<LookupMethods> {
  const index = new IndexLookup(folder);
  return {
    search: (query, keys) => index.search(query, keys),
    likelyIn: (key, text) => index.likelyIn(key, text),
    indexedEdits: (which) => index.edits(which),
  };
}
