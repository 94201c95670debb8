import fs from 'node:fs';
import { DatabaseSync, type StatementSync } from 'node:sqlite';
import { parseJson } from '../../protocol/json.ts';
import { messageOf } from '../../protocol/text.ts';
import { log } from './log.ts';
import { MIGRATIONS } from '../app/migrations.ts';

const SQLITE_CORRUPT = 11;
const SQLITE_NOTADB = 26;

export const isDamage = (error: unknown): boolean =>
  [SQLITE_CORRUPT, SQLITE_NOTADB].includes(((error as { errcode?: number }).errcode ?? 0) & 0xff);

/** SQLite would make the file readable to all, and gives its journal the same mode. */
export function openPrivately(file: string): DatabaseSync {
  if (!fs.existsSync(file)) fs.writeFileSync(file, '', { mode: 0o600, flag: 'a' });
  return new DatabaseSync(file);
}

/** Muster's own facts. A call that returns has reached the disk. */
export class Database {
  private readonly statements = new Map<string, StatementSync>();
  private undo?: (() => void)[];

  private constructor(
    private readonly sqlite: DatabaseSync,
    private readonly file: string,
    readonly notices: string[],
  ) {}

  /** A damaged file is set aside, never overwritten. One from a newer version is left as it is. */
  static open(file: string, migrations = MIGRATIONS): Database {
    try {
      return Database.migrated(file, migrations, []);
    } catch (error) {
      if (!isDamage(error)) throw error;
      const aside = `${file}.damaged-${Date.now()}`;
      for (const suffix of ['', '-wal', '-shm'])
        if (fs.existsSync(file + suffix)) fs.renameSync(file + suffix, aside + suffix);
      const notice = `Muster's database was damaged, and is kept as ${aside}. Sessions, markers and cards are being restored; drafts and queued prompts are only in that file.`;
      return Database.migrated(file, migrations, [notice]);
    }
  }

  private static migrated(file: string, migrations: readonly string[], notices: string[]): Database {
    const sqlite = openPrivately(file);
    try {
      const version = Number(sqlite.prepare('PRAGMA user_version').get()?.user_version);
      if (version > migrations.length)
        throw new Error(`A newer Muster wrote ${file}, and this one has left it untouched. Update Muster.`);
      const check = String(sqlite.prepare('PRAGMA quick_check(1)').get()?.quick_check);
      if (check !== 'ok') throw Object.assign(new Error(check), { errcode: SQLITE_CORRUPT });
      sqlite.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST');
      for (const [from, step] of migrations.entries()) {
        if (from >= version) sqlite.exec(`BEGIN; ${step} PRAGMA user_version = ${from + 1}; COMMIT`);
      }
      // A file that cannot be written must show now, and not at the first marker.
      sqlite.exec(`BEGIN; PRAGMA user_version = ${migrations.length}; ROLLBACK`);
      return new Database(sqlite, file, notices);
    } catch (error) {
      sqlite.close();
      const unusable = (error as NodeJS.ErrnoException).code === 'ERR_SQLITE_ERROR' && !isDamage(error);
      throw unusable
        ? new Error(`${file} cannot be used: ${messageOf(error)}. Check its permissions and the free space.`, {
            cause: error,
          })
        : error;
    }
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

  onRollback(step: () => void): void {
    this.undo?.push(step);
  }

  close(): void {
    this.sqlite.close();
  }
}

/** JSON documents by key. */
export class Table<T> {
  constructor(
    private readonly db: Database,
    private readonly name: string,
  ) {}

  get(key: string): T | undefined {
    const row = this.db.statement(`SELECT value FROM ${this.name} WHERE key = ?`).get(key);
    return row && (parseJson(String(row.value)) as T | undefined);
  }

  /** A damaged document costs only itself. */
  *all(): Generator<[string, T]> {
    for (const { key, value } of this.db.statement(`SELECT key, value FROM ${this.name}`).all()) {
      const document = parseJson(String(value));
      if (document) yield [String(key), document as T];
      else log(`Passed over a damaged row of ${this.name}`);
    }
  }

  /** Undefined deletes. */
  set(key: string, value: T | undefined): void {
    this.db.transaction(() => {
      if (value === undefined) this.db.statement(`DELETE FROM ${this.name} WHERE key = ?`).run(key);
      else this.db.statement(`INSERT OR REPLACE INTO ${this.name} VALUES (?, ?)`).run(key, JSON.stringify(value));
    });
  }
}

/** A table that is also held in memory, with any number of indexes. The two never differ, even after a failed write. */
export class Collection<T> {
  private readonly table: Table<T>;
  private readonly items = new Map<string, T>();
  private readonly indexes = new Map<string, Set<string>>();

  /** `termsOf` gives the terms under which `find` returns a document. */
  constructor(
    private readonly db: Database,
    name: string,
    private readonly termsOf: (item: T) => string[] = () => [],
    valid: (item: T) => boolean = () => true,
  ) {
    this.table = new Table(db, name);
    for (const [key, item] of this.table.all()) if (valid(item)) this.hold(key, item);
  }

  get(key: string): T | undefined {
    return this.items.get(key);
  }

  all(): T[] {
    return [...this.items.values()];
  }

  keys(): string[] {
    return [...this.items.keys()];
  }

  find(term: string): T[] {
    return [...(this.indexes.get(term) ?? [])].map((key) => this.items.get(key)!);
  }

  set(key: string, item: T | undefined): void {
    const before = this.items.get(key);
    this.table.set(key, item);
    this.hold(key, item);
    this.db.onRollback(() => this.hold(key, before));
  }

  private hold(key: string, item: T | undefined): void {
    const before = this.items.get(key);
    for (const term of before ? this.termsOf(before) : []) {
      if (this.indexes.get(term)?.delete(key) && !this.indexes.get(term)?.size) this.indexes.delete(term);
    }
    if (item === undefined) return void this.items.delete(key);
    this.items.set(key, item);
    for (const term of this.termsOf(item))
      this.indexes.set(term, (this.indexes.get(term) ?? new Set<string>()).add(key));
  }
}
