// The queries of the search index, over both of its files and all of their parts.
import fs from 'node:fs';
import { DatabaseSync } from 'node:sqlite';
import type { Query, Term } from '../../../protocol/search.ts';
import { explained, firstIdAt, shardFiles, VERSION, wordsOf } from './indexFile.ts';
import { matchExpression } from './words.ts';

const COLUMNS = 'id, key, state, address, length, message';

export type Row = Record<string, unknown>;

export interface FileEditor {
  sessionKey: string;
  path: string;
  messageId: string;
  at: number;
}

/** The first id of a query's stretch of time, and the last. */
const idRange = ({ after = 0, before = 2 ** 43 }: Query): [number, number] => [firstIdAt(after), firstIdAt(before) - 1];

const newestFirst = (a: Row, b: Row): number => Number(b.id) - Number(a.id);

export class IndexReader {
  private readonly files: string[];
  private readonly open = new Map<string, { db: DatabaseSync; inode: number }>();

  constructor(folder: string) {
    this.files = shardFiles(folder);
  }

  /** The newest records that have all terms. It reads no part that could add only older ones. `keys` limits the sessions. */
  matches(query: Query, keys: string[] | undefined, limit: number, columns = COLUMNS): Row[] {
    let [from, to] = idRange(query);
    const parts = this.files.flatMap((file) => {
      const mask = keys && this.maskOf(file, keys);
      return this.rows(file, 'SELECT number, last FROM parts WHERE last >= ? AND first <= ?', from, to).map(
        ({ number, last }) => ({ file, mask, words: wordsOf(Number(number)), last: Number(last) }),
      );
    });
    let found: Row[] = [];
    for (const { file, mask, words, last } of parts.toSorted((a, b) => b.last - a.last)) {
      if (last < from) break;
      const rows = this.rows(
        file,
        `SELECT ${columns} FROM ${words} CROSS JOIN records ON id = ${words}.rowid CROSS JOIN sessions ON number = session
         WHERE ${words} MATCH ? AND ${words}.rowid >= ? AND ${words}.rowid <= ? ${mask ? "AND substr(?, session, 1) = x'01'" : ''}
         ORDER BY ${words}.rowid DESC LIMIT ${limit}`,
        matchExpression(query.terms),
        BigInt(from),
        BigInt(to),
        ...(mask ? [mask] : []),
      );
      found = [...found, ...rows].toSorted(newestFirst).slice(0, limit);
      if (found.length === limit) from = Number(found.at(-1)!.id);
    }
    return found;
  }

  /** One record of a session that has a term: its first, or its `latest`. */
  oneIn(key: string, term: Term, query: Query, latest = false): Row | undefined {
    for (const file of this.files) {
      const [session] = this.rows(file, 'SELECT parts FROM sessions WHERE key = ?', key);
      // A session's records go into the parts in the order of its transcript.
      const parts = JSON.parse(String(session?.parts ?? '[]')) as number[];
      for (const words of (latest ? parts.toReversed() : parts).map(wordsOf)) {
        const [row] = this.rows(
          file,
          `SELECT ${COLUMNS} FROM sessions CROSS JOIN ${words} CROSS JOIN records ON id = ${words}.rowid
           WHERE key = ? AND ${words} MATCH ? AND ${words}.rowid >= max(first, ?) AND ${words}.rowid <= min(last, ?) AND +session = number
           ${latest ? `ORDER BY ${words}.rowid DESC` : ''} LIMIT 1`,
          key,
          matchExpression([term]),
          ...idRange(query).map(BigInt),
        );
        if (row) return row;
      }
    }
    return undefined;
  }

  /** The edits of one file, or all that some sessions have made since a time. Newest first. */
  edits(which: { file: string } | { keys: string[]; since: number }): FileEditor[] {
    const select =
      'SELECT key AS sessionKey, path, message AS messageId, at FROM edits JOIN sessions ON number = session';
    const rows = this.files.flatMap((file) =>
      'file' in which
        ? this.rows(file, `${select} WHERE path = ? ORDER BY at DESC LIMIT 1000`, which.file)
        : this.rows(
            file,
            `${select} WHERE key IN (SELECT value FROM json_each(?)) AND at >= ? ORDER BY at DESC`,
            JSON.stringify(which.keys),
            which.since,
          ),
    );
    return (rows.map((row) => ({ ...row })) as unknown as FileEditor[]).toSorted((a, b) => b.at - a.at);
  }

  /** A byte for each session of a file, which is 1 for these. It is made once, where a list of keys would be looked up again in every part. */
  private maskOf(file: string, keys: string[]): Uint8Array {
    const select = 'SELECT number FROM sessions WHERE key IN (SELECT value FROM json_each(?)) ORDER BY number';
    const numbers = this.rows(file, select, JSON.stringify(keys)).map(({ number }) => Number(number));
    const mask = new Uint8Array(numbers.at(-1) ?? 1);
    for (const number of numbers) mask[number - 1] = 1;
    return mask;
  }

  private rows(file: string, sql: string, ...values: (string | number | bigint | Uint8Array)[]): Row[] {
    const inode = fs.statSync(file, { throwIfNoEntry: false })?.ino;
    if (inode !== this.open.get(file)?.inode) this.close(file);
    if (!inode) return [];
    try {
      return (
        this.opened(file, inode)
          ?.prepare(sql)
          .all(...values) ?? []
      );
    } catch (error) {
      // Damage has both files replaced, and Windows deletes none that is open.
      for (const each of this.files) this.close(each);
      // The indexer has just dropped an empty part.
      if (/no such table/.test(String(error))) return [];
      throw explained(error);
    }
  }

  /** Undefined until the indexer has made the file's tables, or replaced a file of another version. */
  private opened(file: string, inode: number): DatabaseSync | undefined {
    if (!this.open.has(file)) {
      const db = new DatabaseSync(file, { readOnly: true, timeout: 2000 });
      this.open.set(file, { inode, db });
      if (db.prepare('PRAGMA user_version').get()?.user_version !== VERSION) this.close(file);
    }
    return this.open.get(file)?.db;
  }

  private close(file: string): void {
    this.open.get(file)?.db.close();
    this.open.delete(file);
  }
}
