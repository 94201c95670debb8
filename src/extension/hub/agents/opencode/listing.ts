import path from 'node:path';
import { hash } from 'node:crypto';
import type { ByteSource, Watch } from '../../base/source.ts';
import type { HistoryStore, Listed } from '../../history/store.ts';
import type { OpenCodeDatabase } from './database.ts';

/** A commit shows only a moment after the write that a watch reports, so the database is looked at again. */
const AGAIN_MS = [60, 1000];

interface SessionRow {
  id: string;
  title: string;
  updated: number;
  revert: string | null;
  /** Counts the session's events. `updated` misses some changes. */
  seq: number | null;
}

interface Event {
  number: number;
  id: string;
}

/** Which sessions the database has, and which of them have changed. */
export class Listing {
  private listed = new Map<string, Listed>();
  private seen?: { data: unknown; schema: unknown; event?: Event };
  /** The last look failed, so that the next must be a whole one. */
  private failed = false;

  constructor(
    private readonly db: OpenCodeDatabase,
    private readonly source: ByteSource,
    private readonly file: string,
  ) {}

  async list(): ReturnType<HistoryStore['list']> {
    this.seen = undefined;
    await this.changes();
    this.failed = false;
    return { conversations: new Map(this.listed), problems: [] };
  }

  async changes(): ReturnType<HistoryStore['changes']> {
    try {
      return this.look();
    } catch (error) {
      [this.failed, this.seen] = [true, undefined];
      throw error;
    }
  }

  watch(changed: () => void, missed: () => void): Watch {
    const report = (): void => (this.failed ? missed() : changed());
    const timers = AGAIN_MS.map((ms) => setTimeout(report, ms));
    const watch = this.source.watch({ path: path.dirname(this.file), depth: 0 }, (file) => {
      // Readers write to the file that ends in "-shm".
      if (file && (!file.startsWith(this.file) || file.endsWith('-shm'))) return;
      report();
      for (const timer of timers) timer.refresh();
    });
    return {
      stop: () => {
        watch.stop();
        timers.forEach(clearTimeout);
        this.db.close();
      },
      verify() {
        watch.verify?.();
        report();
      },
      renew: () => watch.renew?.(),
      failure: () => watch.failure?.(),
    };
  }

  private look(): Map<string, Listed | undefined> {
    const { db, seen } = this;
    if (!db.exists()) {
      this.seen = undefined;
      return this.take([], [...this.listed.keys()]);
    }
    const data = `${db.connections} ${String(db.value('dataVersion'))}`;
    if (data === seen?.data) return new Map();
    const [schema, event] = [db.value('schemaVersion'), db.get<Event>('lastEvent')];
    this.seen = { data, schema, event };
    const last = schema === seen?.schema ? seen?.event : undefined;
    // A deletion takes its session's events with it, and leaves none of its own.
    const ids =
      last && db.value('eventAt', last.number) === last.id
        ? db.all<Event>('changedSince', last.number).map(({ id }) => id)
        : [];
    const changed = this.take(
      ids.flatMap((id) => db.all<SessionRow>('oneSession', id)),
      ids,
    );
    if (ids.length && db.value('sessionCount') === this.listed.size) return changed;
    return new Map([...changed, ...this.take(db.all<SessionRow>('sessions'), [...this.listed.keys()])]);
  }

  /** Notes `rows`, and that any other of `asked` is gone. Returns what that has changed. */
  private take(rows: SessionRow[], asked: string[]): Map<string, Listed | undefined> {
    const changed = new Map<string, Listed | undefined>();
    const found = new Set(rows.map(({ id }) => id));
    for (const id of asked) if (!found.has(id) && this.listed.delete(id)) changed.set(id, undefined);
    for (const { id, title, updated, revert, seq } of rows) {
      // A VACUUM changes the schema's version, and may number the rows anew.
      const stamp = `${String(this.seen?.schema)} ${seq} ${updated} ${hash('md5', title + revert, 'base64url').slice(0, 6)}`;
      if (stamp === this.listed.get(id)?.stamp) continue;
      const listed = { stamp, modifiedAt: updated, size: 0 };
      this.listed.set(id, listed);
      changed.set(id, listed);
    }
    return changed;
  }
}
