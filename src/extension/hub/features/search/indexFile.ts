// The search index: contentless FTS5 tables, and where each indexed record lies. Disposable.
import fs from 'node:fs';
import path from 'node:path';
import type { DatabaseSync } from 'node:sqlite';
import { messageOf } from '../../../protocol/text.ts';
import { deleteDatabase, isDamage, openPrivately } from '../../base/database.ts';
import type { Place } from '../../history/placeId.ts';
import type { Cursor, Location } from '../../history/store.ts';

/** Raise this when the schema changes, or what is indexed. The index is then built again. */
export const VERSION = 6;
export const IDS_PER_SECOND = 16;
const EPOCH = Date.UTC(2024, 0);

/**
 * Ids follow time, so that newest first needs no sorting. They are kept small, since the index is largely made of
 * them.
 */
export const firstIdAt = (time: number): number => Math.floor(Math.max(time - EPOCH, 0) / 1000) * IDS_PER_SECOND;

/** A spare field of the file's header says whether it is worth rewriting. */
export const setUntidy = (untidy: boolean): string => `PRAGMA application_id = ${Number(untidy)}`;
export const isUntidy = (db: DatabaseSync): boolean => !!db.prepare('PRAGMA application_id').get()?.application_id;

/**
 * The words lie in parts of a limited size, each a table with a known range of ids. FTS5 reads all records of a prefix
 * before it gives the first, so in one table a query would cost as much as the history is long.
 */
export const wordsOf = (part: number): string => `words${part}`;

export const newPart = (part: number): string => `
CREATE VIRTUAL TABLE ${wordsOf(part)} USING fts5 (text, content = '', contentless_delete = 1, tokenize = 'ascii');
INSERT INTO ${wordsOf(part)} (${wordsOf(part)}, rank) VALUES ('hashsize', 67108864), ('automerge', 16), ('crisismerge', 32);
INSERT INTO parts (number) VALUES (${part})`;

const SCHEMA = `
CREATE TABLE sessions (number INTEGER PRIMARY KEY, key TEXT UNIQUE NOT NULL, stamp TEXT NOT NULL, state TEXT NOT NULL, first INTEGER, last INTEGER, parts TEXT NOT NULL DEFAULT '[]');
CREATE TABLE records (id INTEGER PRIMARY KEY, session INTEGER NOT NULL, address INTEGER NOT NULL, length INTEGER NOT NULL, message TEXT);
CREATE TABLE parts (number INTEGER PRIMARY KEY, first INTEGER, last INTEGER, bytes INTEGER NOT NULL DEFAULT 0);
${newPart(1)};
CREATE TABLE ledger (id TEXT NOT NULL);
CREATE TABLE edits (path TEXT NOT NULL, session INTEGER NOT NULL, message TEXT NOT NULL, at INTEGER NOT NULL);
CREATE INDEX edits_by_session ON edits (session);
${setUntidy(true)};
PRAGMA user_version = ${VERSION};`;

/** What is kept of a session between two readings. */
export interface SessionState {
  place: Place;
  location: Location;
  cursor?: Cursor;
  lastNode?: string;
  /** Tool calls without a result yet: the message of each, and the files that it would edit. */
  calls: Record<string, { message: string; files: string[] }>;
}

/** SQLite has one writer for a file, so it takes two files to read a large history on two cores. */
export const shardFiles = (folder: string): string[] =>
  ['search.db', 'search-2.db'].map((name) => path.join(folder, name));

/** Only an error's message reaches the hub, so damage gets one of its own. */
const DAMAGED = 'damaged index';
export const explained = (error: unknown): unknown => (isDamage(error) ? new Error(DAMAGED) : error);
export const isIndexDamage = (error: unknown): boolean => messageOf(error) === DAMAGED;

/**
 * An index that is damaged, or of another version, is replaced by an empty one. So is one that was built beside another
 * ledger of usage, since a new ledger needs every transcript read again.
 */
export function openIndex(file: string, ledgerId: string): DatabaseSync {
  fs.mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
  const db = openPrivately(file);
  try {
    const version = db.prepare('PRAGMA user_version').get()?.user_version;
    db.exec(
      'PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 4000000; PRAGMA cache_size = -8000; PRAGMA busy_timeout = 5000',
    );
    if (version === 0) {
      db.exec(`BEGIN; ${SCHEMA}`);
      db.prepare('INSERT INTO ledger VALUES (?)').run(ledgerId);
      db.exec('COMMIT');
    }
    db.prepare('SELECT count(*) FROM sessions').get();
    if ((version === 0 || version === VERSION) && db.prepare('SELECT id FROM ledger').get()?.id === ledgerId) return db;
  } catch (error) {
    if (!isDamage(error)) throw error;
  }
  db.close();
  deleteDatabase(file);
  return openIndex(file, ledgerId);
}
