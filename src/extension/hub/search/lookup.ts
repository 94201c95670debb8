// Reads the search index. This runs in the reader's thread, so that a query never waits for the indexer.
import fs from 'node:fs';
import { DatabaseSync } from 'node:sqlite';
import { type Hit, matchExpression, MOST_HITS, placeOf, type Query, type Term } from '../../protocol/search.ts';
import { cut, oneLine, plainLine } from '../../protocol/text.ts';
import { filesOf } from '../agents/files.ts';
import type { Decoded } from '../history/format.ts';
import { parseRecord, readLines } from '../history/lines.ts';
import { localSource } from '../history/localSource.ts';
import { withZstd } from '../history/zstdSource.ts';
import { explained, firstIdAt, type SessionState, shardFiles } from './indexFile.ts';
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

function snippetOf(terms: Term[], text: string, isMarkdown: boolean): string {
  const [at = 0] = placeOf(terms, text) ?? [];
  const lead = cut(text, Math.max(0, at - SNIPPET_LEAD)).length;
  const start = lead && lead + text.slice(lead, at).search(/\s/) + 1;
  return (start ? '…' : '') + (isMarkdown ? plainLine : oneLine)(text.slice(start), SNIPPET_LENGTH);
}

export class IndexLookup {
  private readonly open = new Map<string, { db: DatabaseSync; inode: number }>();
  private readonly source = withZstd(localSource);

  constructor(private readonly folder: string) {}

  /** Newest first. A message that several sessions share comes once for each. `keys` limits the sessions. */
  async search({ terms, after = 0, before = 2 ** 43 }: Query, keys: string[] | undefined): Promise<Hit[]> {
    const [from, to] = [after, before].map((time) => BigInt(firstIdAt(time)));
    const rows = this.rows(
      `SELECT id, key, state, segment, offset, length, message FROM words CROSS JOIN records ON id = words.rowid CROSS JOIN sessions ON number = session
       WHERE words MATCH ? AND words.rowid >= ? AND words.rowid < ? ${keys ? 'AND +session IN (SELECT number FROM sessions WHERE key IN (SELECT value FROM json_each(?)))' : ''}
       ORDER BY words.rowid DESC LIMIT ${RECORDS_READ}`,
      matchExpression(terms),
      from!,
      to!,
      ...(keys ? [JSON.stringify(keys)] : []),
    );
    rows.sort((a, b) => Number(b.id) - Number(a.id));
    const hits = new Map<string, Hit>();
    const messages = new Set<string>();
    for (const { key, state, segment, offset, length, message } of rows.slice(0, RECORDS_READ)) {
      const { agent, segments } = JSON.parse(String(state)) as SessionState;
      const { path, dialect } = segments[Number(segment)]!;
      // A transcript that has been deleted reads as nothing, and so leaves the results at once.
      const decoded: Decoded[] = [];
      await readLines(
        this.source,
        { path, start: Number(offset), end: Number(offset) + Number(length) + 1 },
        (line) => {
          decoded.push(filesOf(agent).format.decode(parseRecord(line) ?? {}, dialect) ?? {});
        },
      ).catch(() => {});
      const [pieces, at = ''] = [decoded.flatMap((each) => each.pieces ?? []), decoded[0]?.at];
      const texts = pieces.map(wordsOfPiece);
      const index =
        pieces.length > 1
          ? Math.max(
              0,
              texts.findIndex((text) => placeOf(terms, text)),
            )
          : 0;
      // A result is part of its call.
      const piece = [pieces[index], pieces[0]].find((each) => each && 'message' in each) ?? pieces[index];
      if (!piece) continue;
      const [messageId, where] =
        'message' in piece ? [piece.message.id, piece.message.kind] : [String(message ?? piece.callId), 'tool'];
      if (messages.add(messageId).size > MOST_HITS) break;
      if (!hits.has(`${key} ${messageId}`))
        hits.set(`${key} ${messageId}`, {
          sessionKey: String(key),
          messageId,
          where,
          snippet: snippetOf(terms, texts[index]!, where === 'assistant'),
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
    return (rows.map((row) => ({ ...row })) as unknown as FileEditor[]).toSorted((a, b) => b.at - a.at);
  }

  private rows(sql: string, ...values: (string | number | bigint)[]): Record<string, unknown>[] {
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
        // The indexer is only just making it.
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
