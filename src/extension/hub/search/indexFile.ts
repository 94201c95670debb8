// The search index: a contentless FTS5 table, and where each indexed record lies. Disposable.
import fs from 'node:fs';
import path from 'node:path';
import type { DatabaseSync } from 'node:sqlite';
import type { Segment } from '../history/format.ts';
import type { Progress } from '../history/progress.ts';
import { isDamage, openPrivately } from '../store/database.ts';

/** Raise this when the schema changes, or what is indexed. The index is then built again. */
const VERSION = 1;
/** A record's id is its time in seconds times this, plus a count, so that newest first needs no sorting. */
export const IDS_PER_SECOND = 256;

const SCHEMA = `
CREATE TABLE sessions (number INTEGER PRIMARY KEY, key TEXT UNIQUE NOT NULL, stamp TEXT NOT NULL, state TEXT NOT NULL);
CREATE TABLE records (id INTEGER PRIMARY KEY, session INTEGER NOT NULL, segment INTEGER NOT NULL, offset INTEGER NOT NULL, length INTEGER NOT NULL, message TEXT);
CREATE INDEX records_by_session ON records (session);
CREATE VIRTUAL TABLE words USING fts5 (text, content = '', contentless_delete = 1, tokenize = 'ascii');
INSERT INTO words (words, rank) VALUES ('hashsize', 33554432), ('automerge', 16), ('crisismerge', 32);
CREATE TABLE edits (path TEXT NOT NULL, session INTEGER NOT NULL, message TEXT NOT NULL, at INTEGER NOT NULL);
CREATE INDEX edits_by_path ON edits (path);
CREATE INDEX edits_by_session ON edits (session);
CREATE TABLE flags (name TEXT PRIMARY KEY);
PRAGMA user_version = ${VERSION};`;

/** What is kept of a session between two readings of its files. */
export interface SessionState {
  agent: string;
  id: string;
  segments: (Segment & Progress)[];
  lastNode?: string;
  /** Tool calls without a result yet: the message of each, and the files that it would edit. */
  calls: Record<string, { message: string; files: string[] }>;
}

export const indexPath = (folder: string): string => path.join(folder, 'search.db');

export function deleteIndex(folder: string): void {
  for (const suffix of ['', '-wal', '-shm']) fs.rmSync(indexPath(folder) + suffix, { force: true });
}

/** An index that is damaged, or of another version, is replaced by an empty one. */
export function openIndex(folder: string): DatabaseSync {
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
  const db = openPrivately(indexPath(folder));
  try {
    const version = db.prepare('PRAGMA user_version').get()?.user_version;
    db.exec(
      'PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 4000000; PRAGMA cache_size = -8000; PRAGMA busy_timeout = 5000',
    );
    if (version === 0) db.exec(`BEGIN; ${SCHEMA} COMMIT`);
    db.prepare('SELECT count(*) FROM sessions').get();
    if (version === 0 || version === VERSION) return db;
  } catch (error) {
    if (!isDamage(error)) throw error;
  }
  db.close();
  deleteIndex(folder);
  return openIndex(folder);
}
