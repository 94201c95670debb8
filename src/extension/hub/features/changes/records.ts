import type { Totals } from '../../../protocol/changes.ts';
import type { Turn } from '../../../protocol/session.ts';
import type { Database } from '../../base/database.ts';
import type { SessionList } from '../../sessions/list.ts';
import { SessionTable } from '../../sessions/sessionTable.ts';
import type { Counts } from '../snapshots/index.ts';

const CACHED_SESSIONS = 200;
/** A transcript can date a call a moment after Muster saw its turn end. */
const LATE_MS = 100;

/** What the hub knows of a turn in a repository. Its files are in the snapshot store, under the same id. */
export interface TurnRecord {
  id: string;
  key: string;
  /** The top folder of the checkout. */
  root: string;
  /** The turn ran outside Muster. */
  outside?: boolean;
  /** How a turn that ran outside Muster ended. */
  outcome?: Turn['outcome'];
  startedAt: number;
  endedAt?: number;
  /** The snapshot before it was complete before the agent could do anything. */
  inTime?: boolean;
  promptId?: string;
  /** Its last tool call, or else its last message. */
  messageId?: string;
  /** It has one of these two, once it is settled. `problem` is why there is no snapshot. */
  counts?: Counts;
  problem?: string;
  /** What its snapshots do not cover, in sentences. */
  notes?: string[];
}

export const isSettled = ({ counts, problem }: TurnRecord): boolean => !!(counts ?? problem);

/** Its snapshots say what it has changed, even if it is still running. */
export const hasSnapshot = ({ counts, problem, inTime }: TurnRecord): boolean => !problem && !!(counts ?? inTime);

/** Whether one of these turns' snapshots covers an edit call. One without a time was replayed by its agent. */
export const covers = (records: TurnRecord[], at: number | undefined): boolean =>
  records.some(
    (record) =>
      hasSnapshot(record) && (!at || (at >= record.startedAt && at <= (record.endedAt ?? Infinity) + LATE_MS)),
  );

export class TurnRecords {
  /** What each session's turns come to, for its row. */
  readonly totals: SessionTable<Totals>;
  private readonly cache = new Map<string, TurnRecord[]>();

  constructor(
    private readonly db: Database,
    private readonly list: SessionList,
  ) {
    this.totals = new SessionTable(db, 'change_totals', list, 'conversation');
    db.define(`CREATE TABLE IF NOT EXISTS turn_changes (id TEXT PRIMARY KEY, session TEXT NOT NULL, started INTEGER NOT NULL, settled INTEGER NOT NULL, record TEXT NOT NULL);
      CREATE INDEX IF NOT EXISTS turn_changes_by_session ON turn_changes (session, started);
      CREATE INDEX IF NOT EXISTS turn_changes_by_age ON turn_changes (settled, started)`);
    list.on('split', (key, former, why) => {
      if (why !== 'cleared') return;
      for (const record of this.of(key)) if (record.endedAt) this.save({ ...record, key: former.key });
      this.cache.delete(key);
    });
  }

  /** A session's records, the oldest first. */
  of(key: string): TurnRecord[] {
    if (this.cache.size > CACHED_SESSIONS) this.cache.clear();
    if (!this.cache.has(key)) this.cache.set(key, this.select('session = ? ORDER BY started, rowid', key));
    return this.cache.get(key)!;
  }

  find(id: string): TurnRecord | undefined {
    return this.select('id = ?', id)[0];
  }

  unsettled(): TurnRecord[] {
    return this.select('settled = 0');
  }

  /** Every record in brief, the latest first. */
  ages(): { id: string; key: string; startedAt: number; settled: boolean }[] {
    return this.db
      .statement('SELECT id, session, started, settled FROM turn_changes ORDER BY started DESC')
      .all()
      .map((row) => ({
        id: String(row.id),
        key: String(row.session),
        startedAt: Number(row.started),
        settled: !!row.settled,
      }));
  }

  save(record: TurnRecord): void {
    const { id, key, startedAt } = record;
    this.db
      .statement('INSERT OR REPLACE INTO turn_changes VALUES (?, ?, ?, ?, ?)')
      .run(id, key, startedAt, Number(isSettled(record)), JSON.stringify(record));
    this.changed(key);
  }

  /** Does nothing if the record has been deleted meanwhile. */
  update(id: string, patch: Partial<TurnRecord>): void {
    const record = this.find(id);
    if (record) this.save({ ...record, ...patch });
  }

  delete({ id, key }: Pick<TurnRecord, 'id' | 'key'>): void {
    this.db.statement('DELETE FROM turn_changes WHERE id = ?').run(id);
    this.changed(key);
  }

  private changed(key: string): void {
    this.cache.delete(key);
    this.db.onRollback(() => this.cache.delete(key));
    if (!this.list.find(key)) return;
    this.list.touch(key);
    this.list.touch(key, 'anchors');
  }

  private select(where: string, ...values: string[]): TurnRecord[] {
    const rows = this.db.statement(`SELECT record FROM turn_changes WHERE ${where}`).all(...values);
    return rows.map(({ record }) => JSON.parse(String(record)) as TurnRecord);
  }
}
