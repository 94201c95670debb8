import { randomUUID } from 'node:crypto';
import type { Problem, Turn } from '../../protocol/session.ts';
import type { Database } from '../base/database.ts';
import { logError } from '../base/log.ts';
import { finishedSince } from '../sessions/facts.ts';
import type { SessionList } from '../sessions/list.ts';
import { SessionTable } from '../sessions/sessionTable.ts';

const CRASHED =
  "Muster's background process ended in mid-turn. The conversation is saved; continue to pick up where it stopped.";

interface Latest {
  turn?: Turn;
  /** When Muster last saw a turn end. Turns whose prompt never reached the agent do not count. */
  lastEndSeenAt?: number;
  /** The hub died during `turn`, so only the transcript can say whether the agent finished it. */
  endUnseen?: boolean;
}

/** Thrown by a `beforeTurn` hook to keep the prompt in the queue and ask the person, which is no failure. */
export class Held extends Error {
  constructor(readonly problem: Omit<Problem, 'at'>) {
    super(problem.text);
  }
}

type Hook<Result> = (key: string, turn: Turn) => Result;

/** The record of every turn that Muster runs, and the two moments at which features act. */
export class Turns {
  /** Each session's latest turn is in memory, since its row needs it. Earlier ones are only on disk. */
  private readonly latest: SessionTable<Latest>;
  private readonly before: Hook<unknown>[] = [];
  private readonly after: Hook<void>[] = [];

  constructor(
    private readonly db: Database,
    private readonly list: SessionList,
  ) {
    this.latest = new SessionTable(db, 'last_turns', list, 'tab');
    db.define(`CREATE TABLE IF NOT EXISTS turns (session TEXT NOT NULL, turn TEXT NOT NULL);
      CREATE INDEX IF NOT EXISTS turns_by_session ON turns (session)`);
    list.on('deleted', (key) => db.statement('DELETE FROM turns WHERE session = ?').run(key));
    list.on('split', (key, former, why) => {
      if (why === 'cleared') db.statement('UPDATE turns SET session = ? WHERE session = ?').run(former.key, key);
    });
    list.on('transcript', (key) => this.learnEnd(key));
  }

  /**
   * The prompt waits for `hook`, and the turn fails if that throws. A turn that the agent began by itself cannot be held up.
   * A turn whose agent never starts gets no call.
   */
  beforeTurn(hook: Hook<unknown>, place?: 'first'): void {
    if (place) this.before.unshift(hook);
    else this.before.push(hook);
  }

  /**
   * `hook` runs in the transaction that stores the end. It runs again for a turn that turns out to have outlived a
   * crash.
   */
  turnEnded(hook: Hook<void>): void {
    this.after.push(hook);
  }

  last(key: string): Turn | undefined {
    return this.latest.get(key)?.turn;
  }

  lastEndSeenAt(key: string): number {
    return this.latest.get(key)?.lastEndSeenAt ?? 0;
  }

  /** The sessions that have had a turn. */
  keys(): string[] {
    return this.latest.keys();
  }

  /** All turns of a session, the oldest first. */
  of(key: string): Turn[] {
    const earlier = this.db.statement('SELECT turn FROM turns WHERE session = ? ORDER BY rowid').all(key);
    return [...earlier.map(({ turn }) => JSON.parse(String(turn)) as Turn), this.last(key) ?? []].flat();
  }

  begin(key: string, fields: Pick<Turn, 'promptId' | 'continues'>): Turn {
    const turn: Turn = { ...fields, id: randomUUID(), startedAt: Date.now(), endedAt: null, outcome: 'running' };
    this.db.transaction(() => {
      // The previous turn still reads as running if its end could not be stored, as on a full disk.
      if (this.last(key)?.outcome === 'running') this.end(key, 'interrupted');
      const last = this.last(key);
      if (last) this.db.statement('INSERT INTO turns VALUES (?, ?)').run(key, JSON.stringify(last));
      this.latest.update(key, { turn, endUnseen: undefined });
    });
    return turn;
  }

  async prepare(key: string, turn: Turn): Promise<void> {
    for (const hook of this.before) await hook(key, turn);
  }

  sent(key: string, promptId?: string): void {
    this.change(key, { sentAt: Date.now(), promptId });
  }

  end(key: string, outcome: Turn['outcome'], problem?: Omit<Problem, 'at'>): void {
    const now = Date.now();
    this.db.transaction(() => {
      if (this.last(key)?.sentAt) this.latest.update(key, { lastEndSeenAt: now });
      this.close(key, { outcome, endedAt: now, ...(problem && { problem: { ...problem, at: now } }) });
    });
  }

  /** Something went wrong that the agent reports apart from the turn's end. */
  addProblem(key: string, text: string): void {
    this.change(key, { problem: { reason: 'error', text, at: Date.now() } });
  }

  /** Ends the turns that the last hub left running. */
  recover(): void {
    const at = Date.now();
    for (const key of this.keys().filter((each) => this.last(each)?.outcome === 'running')) {
      this.latest.update(key, { endUnseen: true });
      this.close(key, { outcome: 'interrupted', endedAt: at, problem: { reason: 'interrupted', text: CRASHED, at } });
      this.learnEnd(key);
    }
  }

  /** An agent can outlive the hub, and finish its turn alone. */
  private learnEnd(key: string): void {
    const { turn, endUnseen } = this.latest.get(key) ?? {};
    const summary = endUnseen ? this.list.find(key)?.summary : undefined;
    if (!summary || !turn?.sentAt || !finishedSince(summary, turn.sentAt)) return;
    // After a later prompt, the end that the transcript shows is another turn's.
    if ((summary.promptAt ?? 0) > turn.endedAt!) return;
    this.db.transaction(() => {
      this.latest.update(key, { endUnseen: undefined });
      this.close(key, { outcome: 'finished', endedAt: summary.turnAt, problem: undefined });
    });
  }

  private change(key: string, patch: Partial<Turn>): void {
    const turn = this.last(key);
    if (turn) this.latest.update(key, { turn: { ...turn, ...patch } });
  }

  private close(key: string, patch: Partial<Turn>): void {
    this.change(key, patch);
    const turn = this.last(key);
    for (const hook of turn ? this.after : []) {
      try {
        hook(key, turn!);
      } catch (error) {
        logError(error);
      }
    }
  }
}
