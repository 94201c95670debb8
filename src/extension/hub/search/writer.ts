import fs from 'node:fs';
import path from 'node:path';
import type { DatabaseSync, StatementSync } from 'node:sqlite';
import { filesOf } from '../agents/files.ts';
import type { Segment } from '../history/format.ts';
import { localSource } from '../history/localSource.ts';
import { continues } from '../history/progress.ts';
import { withZstd } from '../history/zstdSource.ts';
import { isDamage } from '../store/database.ts';
import { deleteIndex, IDS_PER_SECOND, openIndex, type SessionState } from './indexFile.ts';
import { type IndexedRecord, scan } from './scan.ts';

/** Words are held until there are this many characters, since FTS5 takes rows fastest in order of id. */
const HELD_CHARACTERS = 12_000_000;
const KEPT_CALLS = 200;

export interface IndexJob {
  key: string;
  agent: string;
  id: string;
  stamp: string;
  workdir: string;
  segments: Segment[];
}

export interface IndexerMethods {
  /** The stamp that each session had when it was indexed. */
  stamps(): [key: string, stamp: string][];
  /** Each batch is one transaction, so a crash costs only the batch. */
  index(jobs: IndexJob[]): void;
  drop(keys: string[]): void;
  /** Rewrites the file without the words of whatever was dropped, if anything was. */
  purge(): void;
  /** Starts again from nothing. */
  reset(): void;
}

/** The only writer of the search index. */
export class IndexWriter {
  private db: DatabaseSync;
  private readonly statements = new Map<string, StatementSync>();
  private readonly source = withZstd(localSource);
  private readonly realFolders = new Map<string, string>();
  private held: [id: number, text: string][] = [];
  private heldCharacters = 0;

  constructor(private readonly folder: string) {
    this.db = openIndex(folder);
  }

  stamps(): [string, string][] {
    return this.sql('SELECT key, stamp FROM sessions')
      .all()
      .map(({ key, stamp }) => [String(key), String(stamp)]);
  }

  index(jobs: IndexJob[]): Promise<void> {
    return this.transaction(async () => {
      for (const job of jobs) await this.indexOne(job);
      this.flush();
    });
  }

  drop(keys: string[]): Promise<void> {
    return this.transaction(() => {
      for (const key of keys) {
        this.clear(Number(this.sql('SELECT number FROM sessions WHERE key = ?').get(key)?.number ?? 0));
        this.sql('DELETE FROM sessions WHERE key = ?').run(key);
      }
      this.sql("INSERT OR IGNORE INTO flags VALUES ('dropped')").run();
    });
  }

  purge(): void {
    if (this.sql("SELECT 1 FROM flags WHERE name = 'dropped'").get())
      this.db.exec("INSERT INTO words (words) VALUES ('optimize'); VACUUM; DELETE FROM flags");
    this.db.exec('PRAGMA wal_checkpoint(TRUNCATE)');
  }

  reset(): void {
    this.db.close();
    this.statements.clear();
    deleteIndex(this.folder);
    this.db = openIndex(this.folder);
  }

  private sql(text: string): StatementSync {
    if (!this.statements.has(text)) this.statements.set(text, this.db.prepare(text));
    return this.statements.get(text)!;
  }

  private async transaction(work: () => unknown): Promise<void> {
    try {
      this.db.exec('BEGIN');
      await work();
      this.db.exec('COMMIT');
    } catch (error) {
      [this.held, this.heldCharacters] = [[], 0];
      if (this.db.isTransaction) this.db.exec('ROLLBACK');
      throw isDamage(error) ? new Error('damaged index') : error;
    }
  }

  private clear(session: number): void {
    this.flush();
    this.sql('DELETE FROM words WHERE rowid IN (SELECT id FROM records WHERE session = ?)').run(session);
    for (const table of ['records', 'edits']) this.sql(`DELETE FROM ${table} WHERE session = ?`).run(session);
  }

  private flush(): void {
    const insert = this.sql('INSERT INTO words (rowid, text) VALUES (?, ?)');
    for (const [id, text] of this.held.toSorted(([a], [b]) => a - b)) insert.run(BigInt(id), text);
    [this.held, this.heldCharacters] = [[], 0];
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
    if (!this.realFolders.has(folder))
      this.realFolders.set(folder, fs.existsSync(folder) ? fs.realpathSync(folder) : folder);
    return path.join(this.realFolders.get(folder)!, path.basename(file));
  }

  private async indexOne({ key, agent, id, stamp, workdir, segments }: IndexJob): Promise<void> {
    const { source } = this;
    const row = this.sql('SELECT number, state FROM sessions WHERE key = ?').get(key);
    const session = Number(
      row?.number ?? this.sql("INSERT INTO sessions (key, stamp, state) VALUES (?, '', '')").run(key).lastInsertRowid,
    );
    const added: { id: number; message: string }[] = [];
    let last = { second: -1, id: 0 };
    const take = (record: IndexedRecord): void => {
      const second = Math.floor(Math.min(Math.max(record.at, 0), Date.now() + 86_400_000) / 1000);
      last = { second, id: this.freeId(second === last.second ? last.id : second * IDS_PER_SECOND + 1) };
      this.sql('INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)').run(
        last.id,
        session,
        record.segment,
        record.offset,
        record.length,
        record.storesMessage ? record.message : null,
      );
      for (const file of record.edited)
        this.sql('INSERT INTO edits VALUES (?, ?, ?, ?)').run(
          this.realFile(workdir, file),
          session,
          record.message,
          record.at,
        );
      added.push({ id: last.id, message: record.message });
      this.held.push([last.id, record.text]);
      if ((this.heldCharacters += record.text.length) > HELD_CHARACTERS) this.flush();
    };
    const read = (state: SessionState): ReturnType<typeof scan> =>
      scan(source, filesOf(agent).format, state, segments, take).catch((error: unknown) => {
        if ((error as NodeJS.ErrnoException).code === 'ERR_SQLITE_ERROR') throw error;
        // One transcript that cannot be read must not hold up the others. The list reports it.
        return undefined;
      });

    let state = row && (JSON.parse(String(row.state)) as SessionState);
    const resumes = state?.id === id && (await continues(source, state.segments, segments).catch(() => false));
    if (!state || !resumes || (await read(state)) === 'branched') {
      if (row) this.clear(session);
      added.length = 0;
      const outline = await read((state = { agent, id, segments: [], calls: {} }));
      for (const each of typeof outline === 'object'
        ? added.filter(({ message }) => outline.positionOf(message) === undefined)
        : []) {
        this.flush();
        this.sql('DELETE FROM words WHERE rowid = ?').run(BigInt(each.id));
        this.sql('DELETE FROM records WHERE id = ?').run(each.id);
      }
    }
    state.calls = Object.fromEntries(Object.entries(state.calls).slice(-KEPT_CALLS));
    this.sql('UPDATE sessions SET stamp = ?, state = ? WHERE number = ?').run(stamp, JSON.stringify(state), session);
  }
}
