import fs from 'node:fs';
import { DatabaseSync, type StatementSync } from 'node:sqlite';
import { dayAndTime, messageOf } from '../../protocol/text.ts';
import { copiesOf, copyDatabase, restoreCopy } from './copies.ts';
import { renameSync } from './rename.ts';

const SQLITE_CORRUPT = 11;
const SQLITE_NOTADB = 26;
const LAST_PLAUSIBLE_FORMAT = 255;
/** SQLite takes a file of one byte for an empty database. */
const SMALLEST_PAGE = 512;

export const isDamage = (error: unknown): boolean =>
  [SQLITE_CORRUPT, SQLITE_NOTADB].includes(((error as { errcode?: number }).errcode ?? 0) & 0xff) ||
  messageOf(error) === 'unsupported file format';

/** SQLite would make the file readable to all, and gives its journal the same mode. */
export function openPrivately(file: string): DatabaseSync {
  if (!fs.existsSync(file)) fs.writeFileSync(file, '', { mode: 0o600, flag: 'a' });
  return new DatabaseSync(file);
}

export function deleteDatabase(file: string): void {
  for (const suffix of ['', '-wal', '-shm']) fs.rmSync(file + suffix, { force: true });
}

/** Takes the stored data from one format to the next. The first step starts from format 1. */
export type Migration = (db: Database) => void;

export const damage = (what: string): Error => Object.assign(new Error(what), { errcode: SQLITE_CORRUPT });

/** Muster's own facts. A call that returns has reached the disk, except for `note`. */
export class Database {
  private readonly statements = new Map<string, StatementSync>();
  private undo?: (() => void)[];
  /** Called after each write to a table of documents. */
  onWrite?: () => void;

  private constructor(
    private readonly sqlite: DatabaseSync,
    readonly file: string,
    readonly notices: string[],
  ) {}

  /**
   * A damaged or lost file gives way to its latest good copy, and is kept. One from a newer version is left as it is.
   */
  static open(file: string, migrations: readonly Migration[] = []): Database {
    const copies = copiesOf(file);
    const aside = `${file}.damaged-${Date.now()}`;
    for (let notice: string | undefined; ;) {
      try {
        if (copies.length && (fs.statSync(file, { throwIfNoEntry: false })?.size ?? 0) < SMALLEST_PAGE)
          throw damage('no data');
        return Database.migrated(file, migrations, notice ? [notice] : []);
      } catch (error) {
        if (!isDamage(error)) throw error;
        for (const suffix of ['', '-wal', '-shm'])
          if (notice) fs.rmSync(file + suffix, { force: true });
          else if (fs.existsSync(file + suffix)) renameSync(file + suffix, aside + suffix);
        const copy = copies.shift();
        if (copy) restoreCopy(copy.file, file);
        const outcome = copy
          ? `Its copy of ${dayAndTime(copy.at)} is in use, which lacks any later drafts, queued prompts and comments.`
          : 'Sessions, markers and cards are being restored, but no drafts, queued prompts or comments.';
        notice = `Muster's database was ${fs.existsSync(aside) ? `damaged, and is kept as ${aside}` : 'missing'}. ${outcome}`;
      }
    }
  }

  private static migrated(file: string, migrations: readonly Migration[], notices: string[]): Database {
    const sqlite = openPrivately(file);
    try {
      const [found, format] = [
        Number(sqlite.prepare('PRAGMA user_version').get()?.user_version),
        migrations.length + 1,
      ];
      if (found < 0 || found > LAST_PLAUSIBLE_FORMAT) throw damage('no format');
      if (found > format)
        throw new Error(`A newer Muster wrote ${file}, and this one has left it untouched. Update Muster.`);
      const check = String(sqlite.prepare('PRAGMA quick_check(1)').get()?.quick_check);
      if (check !== 'ok') throw damage(check);
      sqlite.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST');
      // A file that cannot be written must show now, and not at the first marker.
      sqlite.exec(`BEGIN; PRAGMA user_version = ${format}; ROLLBACK`);
      const db = new Database(sqlite, file, notices);
      if (found === format) return db;
      if (found) copyDatabase(file, `format-${found}`);
      db.transaction(() => {
        for (const step of found ? migrations.slice(found - 1) : []) step(db);
        db.define(`PRAGMA user_version = ${format}`);
      });
      return db;
    } catch (error) {
      sqlite.close();
      const unusable = (error as NodeJS.ErrnoException).code === 'ERR_SQLITE_ERROR' && !isDamage(error);
      throw unusable
        ? new Error(
            `${file} cannot be used: ${messageOf(error)}. Check its permissions and the free space. If those are in order, move the file away, and its latest copy takes its place.`,
            {
              cause: error,
            },
          )
        : error;
    }
  }

  /** Runs statements that create or drop tables. */
  define(sql: string): void {
    this.sqlite.exec(sql);
  }

  statement(sql: string): StatementSync {
    if (!this.statements.has(sql)) this.statements.set(sql, this.sqlite.prepare(sql));
    return this.statements.get(sql)!;
  }

  /** All of `work` is stored or none of it. If none, memory is put back as well. Calls may nest. */
  transaction<T>(work: () => T): T {
    if (this.undo) return work();
    const undo: (() => void)[] = [];
    try {
      this.undo = undo;
      this.sqlite.exec('BEGIN');
      const result = work();
      this.sqlite.exec('COMMIT');
      return result;
    } catch (error) {
      if (this.sqlite.isTransaction) this.sqlite.exec('ROLLBACK');
      for (const step of undo.toReversed()) step();
      if ((error as NodeJS.ErrnoException).code !== 'ERR_SQLITE_ERROR') throw error;
      throw new Error(`Muster could not save to ${this.file}: ${messageOf(error)}. Nothing was changed.`, {
        cause: error,
      });
    } finally {
      this.undo = undefined;
    }
  }

  /**
   * A transaction that does not wait for the disk, for what Muster only observed. A power cut can take back the last
   * of these, but none that came before an ordinary transaction.
   */
  note(work: () => void): void {
    if (this.undo) return work();
    this.sqlite.exec('PRAGMA synchronous = NORMAL');
    try {
      this.transaction(work);
    } finally {
      this.sqlite.exec('PRAGMA synchronous = FULL');
    }
  }

  /** Moves all that is in the write-ahead log into the database's own file. */
  emptyLog(): void {
    this.sqlite.exec('PRAGMA wal_checkpoint(TRUNCATE)');
  }

  onRollback(step: () => void): void {
    this.undo?.push(step);
  }

  close(): void {
    this.sqlite.close();
  }
}
