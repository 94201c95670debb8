import { setImmediate as breathe } from 'node:timers/promises';
import type { HubMethods, ListChange } from '../../../protocol/hub.ts';
import {
  arrange,
  callsForYou,
  isOnMap,
  type Look,
  lookOf,
  needsYou,
  type Placed,
  searchTextOf,
  type Spans,
  wordsIn,
} from '../../../protocol/map.ts';
import type { SessionRow } from '../../../protocol/session.ts';
import { type Glance, type Status, STATUS_LABELS, STATUS_MOODS, statusOf } from '../../../protocol/status.ts';
import type { Database } from '../../base/database.ts';

/** The database stores a status as its index in this list, so add new ones only at the end. */
const STATUSES: Status[] = [
  'stopped',
  'idle',
  'active',
  'approval',
  'error',
  'launching',
  'running',
  'unavailable',
  'unknown',
];
const NEEDS_YOU = 32;
const MINUTE = 60_000;
export const BEAT_MS = 30_000;
/** Activity with no change of state is noted this seldom. It only decides what counted as recent. */
const ACTIVITY_MINUTES = 60;
const PAGE = 1000;

const TABLES = `
CREATE TABLE IF NOT EXISTS past_sessions (number INTEGER PRIMARY KEY, key TEXT UNIQUE NOT NULL);
CREATE TABLE IF NOT EXISTS past_looks (session INTEGER, at INTEGER, look TEXT NOT NULL, PRIMARY KEY (session, at)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS past_states (session INTEGER, at INTEGER, state INTEGER NOT NULL, active INTEGER NOT NULL, PRIMARY KEY (session, at)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS watched (start INTEGER PRIMARY KEY, end INTEGER NOT NULL);`;

const latest = (table: string, session: string): string =>
  `FROM ${table} WHERE session = ${session} AND at <= :at ORDER BY at DESC LIMIT 1`;

/** The words are in the past tense, so that none reads as a call on the person now. */
function pastGlance(status: Status, needed: boolean): Glance {
  if (needed)
    return status === 'error' ? { mood: 'failed', word: 'Had failed' } : { mood: 'waiting', word: 'Needed you' };
  if (status === 'error' || status === 'approval')
    return { mood: 'idle', word: status === 'error' ? 'Had failed' : 'Waited' };
  return { mood: STATUS_MOODS[status], word: `Was ${STATUS_LABELS[status].toLowerCase()}` };
}

/** The map's past: each change of a session, and the spans of time in which changes would have been seen. */
export class Timeline {
  private span?: { start: number; end: number };

  constructor(
    private readonly db: Database,
    private readonly now: () => number = Date.now,
  ) {
    db.define(TABLES);
  }

  readonly record = ({ rows = [], removed = [] }: ListChange): void =>
    this.db.note(() => {
      for (const row of rows) if (isOnMap(row)) this.note(row);
      for (const key of removed) this.forget(key);
    });

  /** Says that Muster is still watching. A long silence, as in sleep, starts a new span. */
  beat(): void {
    const now = this.now();
    const unbroken = this.span && now >= this.span.end && now - this.span.end < 2 * BEAT_MS;
    this.span = { start: unbroken ? this.span!.start : now, end: now };
    this.db.statement('INSERT OR REPLACE INTO watched VALUES (?, ?)').run(this.span.start, now);
  }

  close(): void {
    try {
      if (this.span) this.beat();
    } catch {
      // The span then ends at its last beat, and the hub must still end in good order.
    }
  }

  spans(): Spans {
    const now = this.now();
    const isOpen = (start: unknown): boolean => start === this.span?.start && now - (this.span?.end ?? 0) < 2 * BEAT_MS;
    return this.db
      .statement('SELECT start, end FROM watched ORDER BY start')
      .all()
      .map(({ start, end }) => [Number(start), isOpen(start) ? now : Number(end)]);
  }

  /** Null if Muster was not watching then. */
  async at(at: number, query: Parameters<HubMethods['past']>[1]): Promise<ReturnType<HubMethods['past']>> {
    if (!this.spans().some(([start, end]) => start <= at && at <= end)) return null;
    const page = this.db
      .statement(`SELECT number, key, (SELECT look ${latest('past_looks', 'number')}) AS look, (SELECT state + active * 64 ${latest('past_states', 'number')}) AS state
      FROM past_sessions WHERE number > :after ORDER BY number LIMIT ${PAGE}`);
    const sessions: Placed[] = [];
    for (
      let rows = page.all({ at, after: 0 });
      rows.length;
      rows = page.all({ at, after: Number(rows.at(-1)?.number) })
    ) {
      for (const { number, key, look, state } of rows.filter((row) => row.look !== null)) {
        const [code, active] = [Number(state) % 64, Math.floor(Number(state) / 64)];
        const status = STATUSES[code % NEEDS_YOU] ?? 'unknown';
        sessions.push({
          ...(JSON.parse(String(look)) as Look),
          ...pastGlance(status, code >= NEEDS_YOU),
          key: String(key),
          runs: ['working', 'idle', 'waiting'].includes(STATUS_MOODS[status]),
          createdAt: Number(number),
          updatedAt: active * MINUTE,
        });
      }
      await breathe();
    }
    const words = wordsIn(query.text);
    const found = sessions.filter((each) =>
      words.length ? words.every((word) => searchTextOf(each).includes(word)) : !each.archived || callsForYou(each),
    );
    const [needsMe, running] = [found.filter(callsForYou), found.filter(({ mood }) => mood === 'working')];
    const shown = query.quick === 'needsMe' ? needsMe : query.quick === 'running' ? running : found;
    return { ...arrange(shown, query, at), counts: { needsMe: needsMe.length, running: running.length } };
  }

  private numberOf(key: string): number | undefined {
    return this.db.statement('SELECT number FROM past_sessions WHERE key = ?').get(key)?.number as number | undefined;
  }

  private note(row: SessionRow): void {
    const { db } = this;
    const at = this.now();
    const session =
      this.numberOf(row.key) ??
      Number(db.statement('INSERT INTO past_sessions (key) VALUES (?)').run(row.key).lastInsertRowid);
    const [look, state, active] = [
      JSON.stringify(lookOf(row)),
      STATUSES.indexOf(statusOf(row)) + (needsYou(row) ? NEEDS_YOU : 0),
      Math.max(0, Math.round(row.updatedAt / MINUTE)),
    ];
    if (db.statement(`SELECT look ${latest('past_looks', ':session')}`).get({ session, at })?.look !== look)
      db.statement('INSERT OR REPLACE INTO past_looks VALUES (?, ?, ?)').run(session, at, look);
    const last = db.statement(`SELECT state, active ${latest('past_states', ':session')}`).get({ session, at });
    if (last?.state !== state || active - Number(last.active) >= ACTIVITY_MINUTES)
      db.statement('INSERT OR REPLACE INTO past_states VALUES (?, ?, ?, ?)').run(session, at, state, active);
  }

  /** A removed session takes its past with it. */
  private forget(key: string): void {
    const session = this.numberOf(key);
    if (session === undefined) return;
    for (const table of ['past_looks', 'past_states'])
      this.db.statement(`DELETE FROM ${table} WHERE session = ?`).run(session);
    this.db.statement('DELETE FROM past_sessions WHERE number = ?').run(session);
  }
}
