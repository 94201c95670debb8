// JSON documents by key. Whoever makes a table owns it, and it is created on first use.
import { parseJson } from '../../protocol/json.ts';
import { documentInCopy } from './copies.ts';
import type { Database } from './database.ts';
import { log } from './log.ts';

/** Read from the disk each time. */
export class Table<T> {
  constructor(
    private readonly db: Database,
    private readonly name: string,
  ) {
    db.define(`CREATE TABLE IF NOT EXISTS ${name} (key TEXT PRIMARY KEY, value TEXT NOT NULL)`);
  }

  get(key: string): T | undefined {
    const row = this.db.statement(`SELECT value FROM ${this.name} WHERE key = ?`).get(key);
    return row && this.parsed(key, row.value);
  }

  /** The rows as they were at the start, so that a caller may write to the table meanwhile. */
  *all(): Generator<[string, T]> {
    for (const { key, value } of this.db.statement(`SELECT key, value FROM ${this.name}`).all()) {
      const document = this.parsed(String(key), value);
      if (document !== undefined) yield [String(key), document];
    }
  }

  /** Undefined deletes. */
  set(key: string, value: T | undefined): void {
    this.db.transaction(() => {
      if (value === undefined) this.db.statement(`DELETE FROM ${this.name} WHERE key = ?`).run(key);
      else this.db.statement(`INSERT OR REPLACE INTO ${this.name} VALUES (?, ?)`).run(key, JSON.stringify(value));
    });
    this.db.onWrite?.();
  }

  /** A damaged document comes back from the database's copy, and otherwise costs only itself. */
  private parsed(key: string, value: unknown): T | undefined {
    const document = parseJson(String(value));
    if (document !== undefined) return document as T;
    const restored = documentInCopy(this.db.file, this.name, key) as T | undefined;
    log(`${restored === undefined ? 'Passed over' : 'Restored'} a damaged row of ${this.name}`);
    if (restored !== undefined) this.set(key, restored);
    const outcome =
      restored === undefined ? 'could not be restored' : 'was restored from a copy, which may be minutes old';
    const notice = `A record in Muster's database (${this.name}) was damaged, and ${outcome}.`;
    if (!this.db.notices.includes(notice)) this.db.notices.push(notice);
    return restored;
  }
}

/** A table that is also held in memory, with any number of indexes. The two never differ, even after a failed write. */
export class Collection<T> {
  private readonly table: Table<T>;
  private readonly items = new Map<string, T>();
  private readonly indexes = new Map<string, string[]>();

  /** `termsOf` gives the terms under which `find` returns a document. */
  constructor(
    private readonly db: Database,
    name: string,
    private readonly termsOf: (item: T) => string[] = () => [],
    valid: (item: T) => boolean = () => true,
  ) {
    this.table = new Table(db, name);
    for (const [key, item] of this.table.all()) if (item && valid(item)) this.hold(key, item);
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
    return (this.indexes.get(term) ?? []).map((key) => this.items.get(key)!);
  }

  set(key: string, item: T | undefined): void {
    const before = this.items.get(key);
    this.table.set(key, item);
    this.hold(key, item);
    this.db.onRollback(() => this.hold(key, before));
  }

  private hold(key: string, item: T | undefined): void {
    const before = this.items.get(key);
    const [had, has] = [new Set(before && this.termsOf(before)), new Set(item && this.termsOf(item))];
    if (item === undefined) this.items.delete(key);
    else this.items.set(key, item);
    for (const term of had.difference(has)) {
      const others = this.indexes.get(term)!.filter((each) => each !== key);
      if (others.length) this.indexes.set(term, others);
      else this.indexes.delete(term);
    }
    for (const term of has.difference(had)) if (!this.indexes.get(term)?.push(key)) this.indexes.set(term, [key]);
  }
}
