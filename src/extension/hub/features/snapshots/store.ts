// The snapshots' own database: contents by hash, and the documents that refer to them.
import { hash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import type { DatabaseSync, StatementSync } from 'node:sqlite';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { deleteDatabase, isDamage, openPrivately } from '../../base/database.ts';

const SCHEMA = `
PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 4000000; PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS blobs (id TEXT UNIQUE NOT NULL, data BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS documents (id TEXT UNIQUE NOT NULL, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS touched (file TEXT NOT NULL, document TEXT NOT NULL, PRIMARY KEY (file, document)) WITHOUT ROWID`;

function open(file: string): DatabaseSync {
  fs.mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
  const db = openPrivately(file);
  try {
    db.exec(SCHEMA);
    return db;
  } catch (error) {
    db.close();
    if (!isDamage(error)) throw error;
    deleteDatabase(file);
    return open(file);
  }
}

/** A content is kept for as long as some document has its id in a field named `blob`. */
export class Store {
  /** Rises whenever contents have been deleted, after which remembered ids may be stale. */
  generation = 0;
  private readonly db: DatabaseSync;
  private readonly statements = new Map<string, StatementSync>();
  private inTransaction = false;

  constructor(readonly file: string) {
    this.db = open(file);
    this.db.exec('PRAGMA synchronous = NORMAL');
  }

  get bytes(): number {
    return Number(this.sql('SELECT page_count * page_size AS n FROM pragma_page_count, pragma_page_size').get()!.n);
  }

  put(bytes: Buffer): string {
    const id = hash('sha256', bytes);
    if (!this.sql('SELECT 1 FROM blobs WHERE id = ?').get(id))
      this.sql('INSERT INTO blobs VALUES (?, ?)').run(id, deflateRawSync(bytes, { level: 1 }));
    return id;
  }

  read(id: string): Buffer {
    const row = this.sql('SELECT data FROM blobs WHERE id = ?').get(id);
    const bytes = row && inflateRawSync(row.data as Uint8Array);
    if (!bytes || hash('sha256', bytes) !== id)
      throw new Error('Muster no longer has this version of the file. Show the changes again.');
    return bytes;
  }

  get<T>(id: string): T | undefined {
    const row = this.sql('SELECT value FROM documents WHERE id = ?').get(id);
    return row && (JSON.parse(String(row.value)) as T);
  }

  has(id: string): boolean {
    return !!this.sql('SELECT 1 FROM documents WHERE id = ?').get(id);
  }

  /** Undefined deletes. `touching` finds the document by each of `files`. */
  set(id: string, value: object | undefined, files: string[] = []): void {
    this.transaction(() => {
      if (value) this.sql('INSERT OR REPLACE INTO documents VALUES (?, ?)').run(id, JSON.stringify(value));
      else this.sql('DELETE FROM documents WHERE id = ?').run(id);
      for (const file of files) this.sql('INSERT OR IGNORE INTO touched VALUES (?, ?)').run(file, id);
    });
  }

  touching(file: string): string[] {
    return this.sql('SELECT document FROM touched WHERE file = ?')
      .all(file)
      .map(({ document }) => String(document));
  }

  transaction<T>(work: () => T): T {
    if (this.inTransaction) return work();
    this.db.exec('BEGIN');
    this.inTransaction = true;
    try {
      const result = work();
      this.db.exec('COMMIT');
      return result;
    } catch (error) {
      this.generation++;
      try {
        this.db.exec('ROLLBACK');
      } catch {
        // After a full disk, SQLite has rolled back by itself.
      }
      throw error;
    } finally {
      this.inTransaction = false;
    }
  }

  /** Makes all that is stored outlast a power cut, and leaves nothing deleted in the write-ahead log. */
  flush(): void {
    this.db.exec('PRAGMA wal_checkpoint(TRUNCATE)');
  }

  /** Deletes every other document whose `at` is before `asOf`, and every content that no document then refers to. */
  keepOnly(ids: string[], asOf: number): void {
    this.transaction(() => {
      this.sql("DELETE FROM documents WHERE id NOT IN (SELECT value FROM json_each(?)) AND value ->> 'at' < ?").run(
        JSON.stringify(ids),
        asOf,
      );
      this.db.exec(`DELETE FROM touched WHERE document NOT IN (SELECT id FROM documents);
        DELETE FROM blobs WHERE id NOT IN
          (SELECT field.atom FROM documents, json_tree(documents.value) AS field WHERE field.key = 'blob' AND field.atom IS NOT NULL)`);
    });
    this.generation++;
    this.flush();
  }

  close(): void {
    this.db.close();
  }

  private sql(text: string): StatementSync {
    if (!this.statements.has(text)) this.statements.set(text, this.db.prepare(text));
    return this.statements.get(text)!;
  }
}
