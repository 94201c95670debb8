// The same file holds OpenCode's credentials. It is opened read-only, never copied, and only these queries run on it.
import fs from 'node:fs';
import { DatabaseSync, type SQLInputValue, type StatementSync } from 'node:sqlite';
import { messageOf } from '../../../protocol/text.ts';
import { isDamage } from '../../base/database.ts';

const SESSIONS = `SELECT id, title, time_updated AS updated, revert, seq FROM session LEFT JOIN event_sequence ON aggregate_id = id`;
const MESSAGES = 'SELECT rowid AS number, id, time_created AS created, data FROM message WHERE session_id = ?';
const PARTS = 'SELECT rowid AS number, id, message_id AS message, data FROM part';

const QUERIES = {
  dataVersion: 'PRAGMA data_version',
  schemaVersion: 'PRAGMA schema_version',
  sessions: SESSIONS,
  oneSession: `${SESSIONS} WHERE id = ?`,
  sessionCount: 'SELECT count(*) AS count FROM session',
  about: 'SELECT directory, title, parent_id AS parent, time_created AS created, revert FROM session WHERE id = ?',
  lastEvent: 'SELECT rowid AS number, id FROM event ORDER BY rowid DESC LIMIT 1',
  eventAt: 'SELECT id FROM event WHERE rowid = ?',
  changedSince: 'SELECT DISTINCT +aggregate_id AS id FROM event WHERE rowid > ?',
  messageCount: 'SELECT count(*) AS count FROM message WHERE session_id = ?',
  messagesFrom: `${MESSAGES} AND (time_created, id) >= (?, ?) ORDER BY time_created, id LIMIT ?`,
  messagesBefore: `${MESSAGES} AND (time_created, id) < (?, ?) ORDER BY time_created DESC, id DESC LIMIT ?`,
  message: `${MESSAGES} AND id = ?`,
  messageAt: `${MESSAGES} AND rowid = ?`,
  partsOf: `${PARTS} WHERE message_id = ? ORDER BY id`,
  partAt: `${PARTS} WHERE +session_id = ? AND rowid = ?`,
  messageOfPart: 'SELECT message_id AS id FROM part WHERE +session_id = ? AND id = ?',
  messageIdAt: 'SELECT id FROM message WHERE rowid = ?',
  partIdAt: 'SELECT id FROM part WHERE rowid = ?',
  newerMessage: 'SELECT 1 FROM session_message WHERE session_id = ? LIMIT 1',
};

/** Reading waits for a writer only this long, because other agents' history is read on the same thread. */
const BUSY_MS = 20;
const SQLITE_BUSY = 5;

function explained(file: string, error: unknown): Error {
  const { errcode = 0 } = error as { errcode?: number };
  const reason = messageOf(error);
  if (errcode % 256 === SQLITE_BUSY) return new Error(`Another program has locked OpenCode's database, ${file}.`);
  if (isDamage(error)) return new Error(`OpenCode's database, ${file}, is damaged: ${reason}.`);
  return /^no such (column|table)/.test(reason)
    ? new Error(`OpenCode's database has a layout that Muster does not know (${reason}). Update Muster or OpenCode.`)
    : new Error(`OpenCode's database, ${file}, cannot be read: ${reason}.`);
}

/** Each query is a transaction of its own, so that OpenCode's checkpoints never wait for Muster. */
export class OpenCodeDatabase {
  /** How many connections have been closed. `data_version` can be compared only within one connection. */
  connections = 0;
  private open?: { db: DatabaseSync; inode: number; statements: Map<string, StatementSync> };

  constructor(private readonly file: string) {}

  /** Whether the file exists. If another has taken its place, later queries go to that. */
  exists(): boolean {
    const stats = fs.statSync(this.file, { throwIfNoEntry: false });
    if (stats?.ino !== this.open?.inode) this.close();
    return !!stats?.size;
  }

  all<Row>(name: keyof typeof QUERIES, ...values: SQLInputValue[]): Row[] {
    try {
      this.open ??= {
        inode: fs.statSync(this.file).ino,
        db: new DatabaseSync(this.file, { readOnly: true, timeout: BUSY_MS }),
        statements: new Map(),
      };
      const { db, statements } = this.open;
      if (!statements.has(name)) statements.set(name, db.prepare(QUERIES[name]));
      return statements.get(name)!.all(...values) as Row[];
    } catch (error) {
      this.close();
      throw explained(this.file, error);
    }
  }

  get<Row>(name: keyof typeof QUERIES, ...values: SQLInputValue[]): Row | undefined {
    return this.all<Row>(name, ...values)[0];
  }

  /** The one value of a query that has one. */
  value(name: keyof typeof QUERIES, ...values: SQLInputValue[]): unknown {
    return Object.values(this.get<object>(name, ...values) ?? {})[0];
  }

  close(): void {
    if (this.open) this.connections++;
    this.open?.db.close();
    this.open = undefined;
  }
}
