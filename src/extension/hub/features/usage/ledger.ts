// The ledger: every request that was paid for. Unlike an index it is kept, because agents delete their old transcripts.
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import type { DatabaseSync, StatementSync } from 'node:sqlite';
import { damage, isDamage, openPrivately } from '../../base/database.ts';
import { log } from '../../base/log.ts';
import { COUNTERS } from './sums.ts';
import { renameSync } from '../../base/rename.ts';

const FORMAT = 1;
const COPY_MS = 3_600_000;

/**
 * A request is found by a hash of its id, within a day of `day`, so that those of one time lie together on the disk.
 * A kind is all that decides the price of a token, other than the date. The session that changed last has the highest revision.
 */
const SCHEMA = `
CREATE TABLE ledger (id TEXT NOT NULL);
CREATE TABLE kinds (number INTEGER PRIMARY KEY, kind TEXT UNIQUE NOT NULL);
CREATE TABLE sessions (number INTEGER PRIMARY KEY, owner TEXT UNIQUE NOT NULL, parent TEXT, project TEXT NOT NULL, began REAL NOT NULL, born REAL NOT NULL, revision INTEGER NOT NULL DEFAULT 0, sums BLOB);
CREATE INDEX sessions_by_parent ON sessions (parent) WHERE parent IS NOT NULL;
CREATE INDEX sessions_by_revision ON sessions (revision);
CREATE TABLE requests (day INTEGER, id INTEGER, session INTEGER, copied INTEGER, at INTEGER, kind INTEGER, ${COUNTERS.map((name) => `${name} NUMERIC`).join(', ')}, PRIMARY KEY (day, id)) WITHOUT ROWID;
CREATE INDEX requests_by_session ON requests (session, at);
CREATE TABLE prompts (session INTEGER, at INTEGER, id TEXT, PRIMARY KEY (session, at, id)) WITHOUT ROWID;
PRAGMA user_version = ${FORMAT};`;

const formatOf = (db: DatabaseSync): number => Number(db.prepare('PRAGMA user_version').get()?.user_version);

export const ledgerIn = (storageFolder: string): string => path.join(storageFolder, 'usage.db');

/** One connection to the ledger. Both indexers and the reader thread have one. */
export class Ledger {
  private open?: { db: DatabaseSync; inode?: bigint; statements: Map<string, StatementSync> };

  constructor(private readonly file: string) {}

  /** Differs once the ledger has been replaced by a new one. */
  get id(): string {
    const read = (): string => this.transaction('read', () => String(this.sql('SELECT id FROM ledger').get()?.id));
    try {
      return read();
    } catch (error) {
      if (!isDamage(error)) throw error;
      return read();
    }
  }

  /** Only within a transaction. */
  sql(text: string): StatementSync {
    const { db, statements } = this.open!;
    if (!statements.has(text)) statements.set(text, db.prepare(text));
    return statements.get(text)!;
  }

  /** A ledger that is damaged or gone fails once, as damage, and then starts from its copy. A damaged file is kept aside. */
  transaction<T>(access: 'read' | 'write', work: () => T): T {
    try {
      if (this.open && this.open.inode !== this.inode) throw damage('The ledger was replaced.');
      const db = this.open?.db ?? this.connect();
      db.exec(access === 'read' ? 'BEGIN' : 'BEGIN IMMEDIATE');
      const result = work();
      db.exec('COMMIT');
      return result;
    } catch (error) {
      if (isDamage(error) && this.open?.inode === this.inode) this.setAside();
      this.open?.db.close();
      this.open = undefined;
      throw error;
    }
  }

  /** Renews the copy from which a lost ledger starts, unless that is recent. */
  keepCopy(): void {
    if (Date.now() - (fs.statSync(this.copy, { throwIfNoEntry: false })?.mtimeMs ?? 0) < COPY_MS) return;
    // Reading opens the ledger, and replaces one that is damaged.
    void this.id;
    const part = `${this.copy}.${process.pid}`;
    try {
      fs.writeFileSync(part, '', { mode: 0o600 });
      this.open!.db.prepare('VACUUM INTO ?').run(part);
      renameSync(part, this.copy);
    } finally {
      fs.rmSync(part, { force: true });
    }
  }

  private get copy(): string {
    return `${this.file}.copy`;
  }

  /** Under a new id, so that whatever has been added since is counted again from the transcripts. */
  private restore(): void {
    const part = `${this.copy}.${randomUUID()}`;
    try {
      fs.copyFileSync(this.copy, part);
      const db = openPrivately(part);
      try {
        if (!formatOf(db) || db.prepare('PRAGMA quick_check(1)').get()?.quick_check !== 'ok')
          throw damage('The copy is damaged too.');
        db.exec(`UPDATE ledger SET id = '${randomUUID()}'; PRAGMA journal_mode = WAL`);
      } finally {
        db.close();
      }
      if (this.isEmpty) for (const suffix of ['-wal', '-shm', '']) fs.rmSync(this.file + suffix, { force: true });
      // This fails if another process has restored it first.
      fs.linkSync(part, this.file);
    } catch (error) {
      if (!isDamage(error) && (error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    } finally {
      fs.rmSync(part, { force: true });
    }
  }

  private get isEmpty(): boolean {
    return !fs.statSync(this.file, { throwIfNoEntry: false })?.size;
  }

  private get inode(): bigint | undefined {
    return fs.statSync(this.file, { bigint: true, throwIfNoEntry: false })?.ino;
  }

  private connect(): DatabaseSync {
    if (this.isEmpty && fs.existsSync(this.copy)) this.restore();
    const db = openPrivately(this.file);
    this.open = { db, inode: this.inode, statements: new Map() };
    db.exec('PRAGMA busy_timeout = 20000; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 4000000');
    if (formatOf(db) > FORMAT)
      throw new Error(`A newer Muster wrote ${this.file}, and this one has left it untouched. Update Muster.`);
    if (formatOf(db) === FORMAT) return db;
    db.exec('PRAGMA journal_mode = WAL; BEGIN IMMEDIATE');
    if (!formatOf(db)) db.exec(`${SCHEMA} INSERT INTO ledger VALUES ('${randomUUID()}')`);
    db.exec('COMMIT');
    return db;
  }

  private setAside(): void {
    const aside = `${this.file}.damaged-${Date.now()}`;
    for (const suffix of ['-wal', '-shm', ''])
      if (fs.existsSync(this.file + suffix)) renameSync(this.file + suffix, aside + suffix);
    log(`The ledger of usage was damaged, and is kept as ${aside}`);
  }
}
