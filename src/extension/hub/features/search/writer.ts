import path from 'node:path';
import type { DatabaseSync, StatementSync } from 'node:sqlite';
import { DAY_MS } from '../../../protocol/time.ts';
import { realPathSync } from '../../../system/paths.ts';
import {
  firstIdAt,
  IDS_PER_SECOND,
  isUntidy,
  newPart,
  openIndex,
  type SessionState,
  setUntidy,
  wordsOf,
} from './indexFile.ts';
import type { IndexedRecord } from './scan.ts';
import { indexable } from './words.ts';

/**
 * Words are held back, since FTS5 takes rows fastest in order of id. As bytes they cost the garbage collector nothing.
 */
const HELD_BYTES = 24_000_000;
/** A part of the index takes this much text. Smaller ones would repeat more of one another's words. */
const PART_BYTES = 120_000_000;

/** The only writer of one shard of the search index. */
export class IndexWriter {
  private readonly db: DatabaseSync;
  private readonly statements = new Map<string, StatementSync>();
  private readonly realFolders = new Map<string, string>();
  private readonly held = new Map<number, Buffer>();
  private readonly space = Buffer.allocUnsafe(HELD_BYTES);
  private used = 0;
  private session = { number: 0, workdir: '', first: Infinity, last: 0, parts: new Set<number>() };
  /** The part that takes new words. */
  private part: number;
  private last = { second: -1, id: 0 };

  constructor(
    file: string,
    ledgerId: string,
    private readonly partBytes = PART_BYTES,
  ) {
    this.db = openIndex(file, ledgerId);
    this.part = Number(this.sql('SELECT max(number) AS latest FROM parts').get()!.latest);
  }

  /** The stamp that each session had when it was indexed. */
  stamps(): [key: string, stamp: string][] {
    return this.sql('SELECT key, stamp FROM sessions')
      .all()
      .map(({ key, stamp }) => [String(key), String(stamp)]);
  }

  async transaction(work: () => Promise<void>): Promise<void> {
    this.db.exec('BEGIN');
    await work();
    this.flush();
    this.db.exec('COMMIT');
  }

  /** The calls that follow are about this session. Returns what was saved of it. */
  open(key: string, workdir: string): SessionState | undefined {
    this.sql("INSERT OR IGNORE INTO sessions (key, stamp, state) VALUES (?, '', '')").run(key);
    const { number, state, first, last, parts } = this.sql('SELECT * FROM sessions WHERE key = ?').get(key)!;
    this.session = {
      workdir,
      number: Number(number),
      first: Number(first ?? Infinity),
      last: Number(last),
      parts: new Set(JSON.parse(String(parts)) as number[]),
    };
    this.last = { second: 0, id: this.session.last };
    return state ? (JSON.parse(String(state)) as SessionState) : undefined;
  }

  /** Returns the id of the record. */
  add({ at, address, length, message, storesMessage, edited, ...record }: IndexedRecord): number {
    const text = indexable(record.text);
    const { number, workdir } = this.session;
    const second = firstIdAt(Math.min(at, Date.now() + DAY_MS));
    const insert = this.sql('INSERT OR IGNORE INTO records VALUES (?, ?, ?, ?, ?)');
    // A crowded second spills into the next.
    let id = second >= this.last.second ? Math.max(second, this.last.id + 1) : second;
    while (!insert.run(id, number, address, length, storesMessage ? message : null).changes) id = this.freeId(id);
    this.last = { second, id };
    [this.session.first, this.session.last] = [Math.min(this.session.first, id), Math.max(this.session.last, id)];
    for (const file of edited)
      this.sql('INSERT INTO edits VALUES (?, ?, ?, ?)').run(this.realFile(workdir, file), number, message, at);
    if (this.used + text.length * 3 > HELD_BYTES) this.flush();
    this.session.parts.add(this.part);
    this.held.set(id, this.space.subarray(this.used, (this.used += this.space.write(text, this.used))));
    return id;
  }

  save(stamp: string, state: SessionState | undefined): void {
    const { number, first, last, parts } = this.session;
    this.sql('UPDATE sessions SET stamp = ?, state = ?, first = ?, last = ?, parts = ? WHERE number = ?').run(
      stamp,
      state ? JSON.stringify(state) : '',
      first,
      last,
      JSON.stringify([...parts]),
      number,
    );
  }

  clear(): void {
    const { number, first, last } = this.session;
    const own = this.sql('SELECT id FROM records WHERE id BETWEEN ? AND ? AND session = ?').all(first, last, number);
    this.remove(own.map(({ id }) => Number(id)));
    this.session.parts.clear();
    this.sql('DELETE FROM edits WHERE session = ?').run(number);
    this.last = { second: 0, id: 0 };
  }

  remove(ids: number[]): void {
    for (const id of ids) {
      for (const part of this.held.delete(id) ? [] : this.session.parts)
        this.sql(`DELETE FROM ${wordsOf(part)} WHERE rowid = ?`).run(BigInt(id));
      this.sql('DELETE FROM records WHERE id = ?').run(id);
    }
  }

  drop(key: string): void {
    this.open(key, '');
    this.clear();
    this.sql('DELETE FROM sessions WHERE key = ?').run(key);
    this.db.exec(setUntidy(true));
  }

  /** Rewrites the file in one piece: after its first filling, and without the words of whatever was dropped. */
  tidy(): void {
    if (isUntidy(this.db)) {
      const parts = this.sql(
        'SELECT number, number IN (SELECT value FROM sessions, json_each(sessions.parts)) AS used FROM parts',
      ).all() as { number: number; used: number }[];
      for (const { number, used } of parts) {
        const words = wordsOf(number);
        this.db.exec(
          used || number === this.part
            ? `INSERT INTO ${words} (${words}) VALUES ('optimize')`
            : `BEGIN; DROP TABLE ${words}; DELETE FROM parts WHERE number = ${number}; COMMIT`,
        );
      }
      this.db.exec(`VACUUM; ${setUntidy(false)}`);
    }
    this.db.exec('PRAGMA wal_checkpoint(TRUNCATE)');
  }

  private sql(text: string): StatementSync {
    if (!this.statements.has(text)) this.statements.set(text, this.db.prepare(text));
    return this.statements.get(text)!;
  }

  private flush(): void {
    const insert = this.sql(`INSERT INTO ${wordsOf(this.part)} (rowid, text) VALUES (?, ?)`);
    const ids = Float64Array.from(this.held.keys()).toSorted();
    for (const id of ids) insert.run(BigInt(id), this.held.get(id)!);
    if (ids.length) {
      const { bytes } = this.sql(
        'UPDATE parts SET first = min(ifnull(first, ?1), ?1), last = max(ifnull(last, ?2), ?2), bytes = bytes + ?3 WHERE number = ?4 RETURNING bytes',
      ).get(ids[0]!, ids.at(-1)!, this.used, this.part)!;
      if (Number(bytes) >= this.partBytes) this.db.exec(newPart(++this.part));
    }
    this.held.clear();
    this.used = 0;
  }

  /** The first free id of a second, or of the next second that has one. */
  private freeId(from: number): number {
    for (let start = from; ; start += IDS_PER_SECOND - (start % IDS_PER_SECOND)) {
      const end = start + IDS_PER_SECOND - (start % IDS_PER_SECOND);
      const last = Number(
        this.sql('SELECT max(id) AS id FROM records WHERE id >= ? AND id < ?').get(start, end)?.id ?? start - 1,
      );
      if (last + 1 < end) return last + 1;
    }
  }

  private realFile(workdir: string, file: string): string {
    const folder = path.dirname(path.resolve(workdir, file));
    if (!this.realFolders.has(folder)) this.realFolders.set(folder, realPathSync(folder));
    return path.join(this.realFolders.get(folder)!, path.basename(file));
  }
}
