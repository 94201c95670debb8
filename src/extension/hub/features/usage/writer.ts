// Writes requests to the ledger, each once and for the session that paid. Writing the same again changes nothing.
import { hash } from 'node:crypto';
import { DAY_MS } from '../../../protocol/time.ts';
import type { Ledger } from './ledger.ts';
import { COUNTERS, type Counts, type Kind, Sums } from './sums.ts';
import { type Counted, isBetter, type SessionTally } from './tally.ts';

const PUT = `INSERT OR REPLACE INTO requests VALUES (?, ?, ?, ?, ?, ?, ${COUNTERS.map(() => '?').join(', ')})`;

/** A row of `requests`. `copied` means that only a fork's copy has said whose it is. */
type Stored = Counts & Record<'day' | 'id' | 'session' | 'copied' | 'at' | 'kind', number>;

class Writing {
  private readonly kinds = new Map<string, number>();
  private readonly sums = new Map<number, Sums>();

  constructor(private readonly ledger: Ledger) {}

  take(tally: SessionTally): void {
    const { agent, nativeId, parentId, project, createdAt } = tally.entry;
    if (!tally.requests.size && !tally.prompts.size && !parentId) return;
    const session = this.sessionOf(`${agent}:${nativeId}`, tally);
    this.sumsOf(session);
    // A file that is moved or compressed is made anew, so the earliest time stays.
    this.ledger
      .sql('UPDATE sessions SET parent = ?, project = ?, began = min(began, ?), born = min(born, ?) WHERE number = ?')
      .run(parentId ? `${agent}:${parentId}` : null, project, createdAt, tally.born, session);
    for (const [id, at] of tally.prompts)
      this.ledger.sql('INSERT OR IGNORE INTO prompts VALUES (?, ?, ?)').run(session, at, id);
    for (const [id, request] of tally.requests)
      this.put(
        `${agent} ${id}`,
        request,
        request.paidBy ? this.sessionOf(`${agent}:${request.paidBy}`, tally) : session,
      );
  }

  finish(): void {
    const save = this.ledger.sql(
      'UPDATE sessions SET sums = ?, revision = (SELECT max(revision) + 1 FROM sessions) WHERE number = ?',
    );
    for (const [session, sums] of this.sums) save.run(sums.packed(), session);
  }

  private put(name: string, request: Counted, session: number): void {
    const [day, id] = [
      Math.floor((request.sharedTime ?? request.at) / DAY_MS),
      Number.parseInt(hash('md5', name).slice(0, 13), 16),
    ];
    const old = this.ledger.sql('SELECT * FROM requests WHERE day IN (?1 - 1, ?1, ?1 + 1) AND id = ?2').get(day, id) as
      | Stored
      | undefined;
    let row: Stored = {
      ...request,
      day,
      id,
      session,
      copied: Number(!!request.paidBy),
      kind: this.kindOf(request.kind),
    };
    if (old) {
      const [moves, grows] = [this.takesOver(row, old), isBetter(row, old)];
      if (!moves && !grows) return;
      const payer = moves ? row : old;
      row = { ...(grows ? row : old), day: old.day, session: payer.session, copied: payer.copied, at: payer.at };
      this.sumsOf(old.session).add(old, -1);
    }
    this.ledger
      .sql(PUT)
      .run(row.day, id, row.session, row.copied, row.at, row.kind, ...COUNTERS.map((counter) => row[counter]));
    this.sumsOf(row.session).add(row, 1);
  }

  /** A session's own record counts for more than a copy's word. Of two that both claim a request, the older paid. */
  private takesOver(claim: Stored, old: Stored): boolean {
    if (claim.copied !== old.copied) return !claim.copied;
    if (claim.session === old.session) return false;
    const first = this.ledger.sql('SELECT number FROM sessions WHERE number IN (?, ?) ORDER BY began, born, owner');
    return first.get(claim.session, old.session)?.number === claim.session;
  }

  /** A session that is known only from its fork is in the fork's project until its own transcript is read. */
  private sessionOf(owner: string, { entry }: SessionTally): number {
    const found = this.ledger.sql('SELECT number FROM sessions WHERE owner = ?').get(owner)?.number;
    const insert = this.ledger.sql('INSERT INTO sessions (owner, project, began, born) VALUES (?, ?, 9e15, 9e15)');
    return Number(found ?? insert.run(owner, entry.project).lastInsertRowid);
  }

  private kindOf(kind: Kind): number {
    const text = JSON.stringify(kind);
    if (!this.kinds.has(text)) {
      this.ledger.sql('INSERT OR IGNORE INTO kinds (kind) VALUES (?)').run(text);
      this.kinds.set(text, Number(this.ledger.sql('SELECT number FROM kinds WHERE kind = ?').get(text)?.number));
    }
    return this.kinds.get(text)!;
  }

  private sumsOf(session: number): Sums {
    if (!this.sums.has(session))
      this.sums.set(
        session,
        new Sums(this.ledger.sql('SELECT sums FROM sessions WHERE number = ?').get(session)?.sums),
      );
    return this.sums.get(session)!;
  }
}

export function writeTallies(ledger: Ledger, tallies: SessionTally[]): void {
  ledger.transaction('write', () => {
    const writing = new Writing(ledger);
    for (const tally of tallies) writing.take(tally);
    writing.finish();
  });
}
