// Reads the search index. This runs in the reader's thread, so that a query never waits for the indexer.
import fs from 'node:fs';
import { DatabaseSync } from 'node:sqlite';
import { type Hit, matchExpression, MOST_HITS, placeOf, type Query, type Term } from '../../protocol/search.ts';
import { cut, oneLine } from '../../protocol/text.ts';
import { filesOf } from '../agents/files.ts';
import { parseRecord } from '../history/lines.ts';
import { localSource } from '../history/localSource.ts';
import { readRange } from '../history/source.ts';
import { withZstd } from '../history/zstdSource.ts';
import { isDamage } from '../store/database.ts';
import { IDS_PER_SECOND, indexPath, type SessionState } from './indexFile.ts';
import { wordsOfPiece } from './pieces.ts';

const SNIPPET_LENGTH = 160;
const SNIPPET_LEAD = 40;
/** A message can match in several records, and a fork repeats them. */
const RECORDS_READ = MOST_HITS * 5;

export interface FileEditor {
  sessionKey: string;
  path: string;
  messageId: string;
  at: number;
}

export function snippetOf(terms: Term[], text: string): string {
  const lead = cut(text, Math.max(0, placeOf(terms, text) - SNIPPET_LEAD));
  return (lead ? '…' : '') + oneLine(text.slice(lead.length), SNIPPET_LENGTH);
}

export class IndexLookup {
  private db?: DatabaseSync;
  private inode = 0;
  private readonly source = withZstd(localSource);

  constructor(private readonly folder: string) {}

  /** Newest first. A message that several sessions share comes once for each. `keys` limits the sessions. */
  async search({ terms, after = 0, before = 2 ** 43 }: Query, keys: string[] | undefined): Promise<Hit[]> {
    const [from, to] = [after, before].map((time) => BigInt(Math.floor(time / 1000) * IDS_PER_SECOND));
    const rows = this.rows(
      `SELECT key, state, segment, offset, length, message FROM words CROSS JOIN records ON id = words.rowid CROSS JOIN sessions ON number = session
       WHERE words MATCH ? AND words.rowid >= ? AND words.rowid < ? ${keys ? 'AND +session IN (SELECT number FROM sessions WHERE key IN (SELECT value FROM json_each(?)))' : ''}
       ORDER BY words.rowid DESC LIMIT ${RECORDS_READ}`,
      matchExpression(terms),
      from!,
      to!,
      ...(keys ? [JSON.stringify(keys)] : []),
    );
    const hits = new Map<string, Hit>();
    const messages = new Set<string>();
    for (const { key, state, segment, offset, length, message } of rows) {
      const { agent, segments } = JSON.parse(String(state)) as SessionState;
      const { path, dialect } = segments[Number(segment)]!;
      // A transcript that has been deleted reads as nothing, and so leaves the results at once.
      const record = parseRecord(await readRange(this.source, path, Number(offset), Number(length)).catch(() => null));
      const { pieces = [], at = '' } = (record && filesOf(agent).format.decode(record, dialect)) ?? {};
      const texts = pieces.map(wordsOfPiece);
      const index =
        pieces.length > 1
          ? Math.max(
              0,
              texts.findIndex((text) => placeOf(terms, text) >= 0),
            )
          : 0;
      const piece = pieces[index];
      if (!piece) continue;
      const [messageId, where] =
        'message' in piece ? [piece.message.id, piece.message.kind] : [String(message ?? piece.callId), 'tool'];
      if (messages.add(messageId).size > MOST_HITS) break;
      if (!hits.has(`${key} ${messageId}`))
        hits.set(`${key} ${messageId}`, {
          sessionKey: String(key),
          messageId,
          where,
          snippet: snippetOf(terms, texts[index]!),
          at: Date.parse(at) || 0,
        });
    }
    return [...hits.values()];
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
    return rows.map((row) => ({ ...row })) as unknown as FileEditor[];
  }

  close(): void {
    this.db?.close();
    this.db = undefined;
  }

  private rows(sql: string, ...values: (string | number | bigint)[]): Record<string, unknown>[] {
    const inode = fs.statSync(indexPath(this.folder), { throwIfNoEntry: false })?.ino;
    if (inode !== this.inode) this.close();
    if (!inode) return [];
    try {
      this.db ??= new DatabaseSync(indexPath(this.folder), { readOnly: true, timeout: 2000 });
      this.inode = inode;
      return this.db.prepare(sql).all(...values);
    } catch (error) {
      this.close();
      if (isDamage(error)) throw new Error('damaged index', { cause: error });
      // The indexer is only just making it.
      if (/no such table/.test(String(error))) return [];
      throw error;
    }
  }
}
