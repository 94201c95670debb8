// Reads the ledger. This runs in the reader thread.
import { defined } from '../../../protocol/json.ts';
import {
  type Cost,
  type SessionCost,
  tokensOf,
  type UsageQuery,
  type UsageReport,
  type UsageRow,
} from '../../../protocol/usage.ts';
import type { Family } from './costs.ts';
import { Calendar, isoDay } from './days.ts';
import { CELL, DAY, Digest, LAST_SLOT, USD } from './digest.ts';
import type { Ledger } from './ledger.ts';
import { type OwnPrices, periodsOf } from './prices.ts';
import { COUNTERS, type Kind, LINE, linesIn, SLOT_MS } from './sums.ts';
import { type PricedKind, priceOf, Total } from './total.ts';

type Session = { number: number; owner: string; sums: unknown };
type TakeLine = (lines: ArrayLike<number>, at: number, usd: number, model: string) => void;

const FIELDS = 'number, owner, sums';
const KEPT_ZONES = 2;
const FAMILY = `WITH RECURSIVE family (name) AS (SELECT ? UNION SELECT owner FROM sessions, family WHERE parent = name)
  SELECT ${FIELDS} FROM family JOIN sessions ON owner = name`;

/** What has no price comes after what has, by its tokens. */
const costliestFirst = (a: Cost, b: Cost): number => (b.usd ?? 0) - (a.usd ?? 0) || tokensOf(b) - tokensOf(a);

function cutsThrough(cells: number[], time: number): boolean {
  for (let at = 0; at < cells.length; at += CELL)
    if (cells[at]! < time && time < cells[at + LAST_SLOT]! + SLOT_MS) return true;
  return false;
}

function totalIn<K>(totals: Map<K, Total>, key: K): Total {
  let total = totals.get(key);
  if (!total) totals.set(key, (total = new Total()));
  return total;
}

const rowsOf = (totals: Map<string, Total>): UsageRow[] =>
  [...totals].flatMap(([key, total]) => (total.isEmpty ? [] : Object.assign(total.cost, { key })));

/** Call each method within a transaction of the ledger. */
export class Reports {
  /** By time zone, the latest last. */
  private readonly digests = new Map<string, Digest>();
  private readonly priced = new Map<string, PricedKind>();
  private kinds: PricedKind[] = [];

  constructor(
    private readonly ledger: Ledger,
    readonly prices: OwnPrices,
  ) {}

  /** Takes in a batch of what has changed, and says whether a report would now have none to take in. */
  advance(timeZone: string): boolean {
    if (!this.digests.has(timeZone)) this.digests.set(timeZone, new Digest(new Calendar(timeZone)));
    for (const zone of [...this.digests.keys()].slice(0, -KEPT_ZONES)) if (zone !== timeZone) this.digests.delete(zone);
    this.loadKinds();
    return this.digests.get(timeZone)!.advance(this.ledger, this.kinds);
  }

  /** A subagent counts for the session that started it. */
  report(query: UsageQuery): Omit<UsageReport, 'complete' | 'hosts'> {
    const { by, timeZone, only = {} } = query;
    while (!this.advance(timeZone));
    const digest = this.digests.get(timeZone)!;
    const [from, to] = digest.calendar.rangeOf(query);
    const [total, rows, days] = [new Total(), new Map<string, Total>(), new Map<number, Map<string, Total>>()];
    const rowsByDay = new Map<number, Total>();
    let [agent, key] = ['', ''];
    const take = (lines: ArrayLike<number>, at: number, usd: number, model: string, day: number): void => {
      if ((only.model ?? model) !== model) return;
      if (!days.has(day)) days.set(day, new Map());
      total.add(lines, at, usd, model);
      totalIn(days.get(day)!, agent).add(lines, at, usd, model);
      (by === 'day' ? totalIn(rowsByDay, day) : totalIn(rows, by === 'model' ? model : key)).add(lines, at, usd, model);
    };
    for (const session of digest.sessions.values()) {
      const [{ owner, project }, { cells }] = [digest.rootOf(session), session];
      agent = session.agent;
      if ((only.project ?? project) !== project || (only.agent ?? agent) !== agent) continue;
      key = by === 'project' ? project : by === 'agent' ? agent : owner;
      if (cutsThrough(cells, from) || cutsThrough(cells, to)) {
        const stored = this.ledger
          .sql(`SELECT ${FIELDS} FROM sessions WHERE number = ?`)
          .get(session.number) as Session;
        this.eachLine(stored, from, to, (lines, at, usd, model) =>
          take(lines, at, usd, model, digest.calendar.dayOf(lines[at]!)),
        );
        continue;
      }
      for (let at = 0; at < cells.length; at += CELL)
        if (cells[at]! >= from && cells[at]! < to)
          take(cells, at, cells[at + USD]!, this.kinds[cells[at + 1]!]!.model, cells[at + DAY]!);
    }
    for (const [day, each] of [...rowsByDay].toSorted(([a], [b]) => a - b)) rows.set(isoDay(day), each);
    return {
      rows: by === 'day' ? rowsOf(rows) : rowsOf(rows).toSorted(costliestFirst),
      total: total.cost,
      skipped: total.skipped,
      days: [...days]
        .toSorted(([a], [b]) => a - b)
        .map(([day, agents]) => ({ day: isoDay(day), agents: rowsOf(agents) })),
    };
  }

  /** Null for a session that has spent nothing. */
  costs(families: Family[]): (SessionCost | null)[] {
    this.loadKinds();
    return families.map(({ own, side: others }) => {
      const [all, side] = [new Total(), new Total()];
      for (const [index, owner] of [...own, ...others].entries())
        for (const session of this.familyOf(owner))
          this.eachLine(session, 0, Infinity, (...line) => {
            all.add(...line);
            if (index >= own.length) side.add(...line);
          });
      return all.isEmpty ? null : defined({ ...all.cost, side: side.isEmpty ? undefined : side.cost });
    });
  }

  /** What a session and its subagents spent from a prompt until the next. */
  turn(owner: string, promptId: string): Cost | null {
    this.loadKinds();
    const family = this.familyOf(owner);
    const found = this.ledger
      .sql(
        `SELECT at, (SELECT min(at) FROM prompts WHERE session = ?1 AND at > own.at) AS next FROM prompts own WHERE session = ?1 AND id = ?2`,
      )
      .get(family.find((each) => each.owner === owner)?.number ?? 0, promptId);
    const total = new Total();
    for (const { number } of found ? family : [])
      this.eachRequest(number, Number(found!.at), Number(found!.next ?? Infinity), (...line) => total.add(...line));
    return total.isEmpty ? null : total.cost;
  }

  /** The ids of the prompts of a session's costliest turns in a range, the costliest first. */
  costliestTurns(owner: string, range: Omit<UsageQuery, 'by'>, most: number): string[] {
    const [from, to] = new Calendar(range.timeZone).rangeOf(range);
    const prompts = this.ledger
      .sql('SELECT at, id FROM prompts JOIN sessions ON session = number WHERE owner = ? ORDER BY at')
      .all(owner) as { at: number; id: string }[];
    const turns = new Map<string, Total>();
    this.loadKinds();
    for (const { number } of prompts.length ? this.familyOf(owner) : []) {
      let index = 0;
      this.eachRequest(number, from, to, (lines, at, ...rest) => {
        while ((prompts[index + 1]?.at ?? Infinity) <= lines[at]!) index++;
        totalIn(turns, prompts[index]!.id).add(lines, at, ...rest);
      });
    }
    return rowsOf(turns)
      .toSorted(costliestFirst)
      .slice(0, most)
      .map(({ key }) => key);
  }

  private loadKinds(): void {
    this.kinds = [];
    for (const { number, kind: text } of this.ledger.sql('SELECT * FROM kinds').all() as {
      number: number;
      kind: string;
    }[]) {
      if (!this.priced.has(text)) {
        const kind = JSON.parse(text) as Kind;
        this.priced.set(text, { ...kind, periods: periodsOf(kind, this.prices) });
      }
      this.kinds[number] = this.priced.get(text)!;
    }
  }

  private familyOf(owner: string): Session[] {
    return this.ledger.sql(FAMILY).all(owner) as Session[];
  }

  /** A quarter hour that the range cuts through is read from its requests. */
  private eachLine({ number, sums }: Session, from: number, to: number, take: TakeLine): void {
    const lines = linesIn(sums);
    let cut: Set<number> | undefined;
    for (let at = 0; at < lines.length; at += LINE) {
      const [slot, kind] = [lines[at]!, this.kinds[lines[at + 1]!]!];
      if (slot >= from && slot + SLOT_MS <= to) take(lines, at, priceOf(lines, at, kind), kind.model);
      else if (slot < to && slot + SLOT_MS > from) (cut ??= new Set()).add(slot);
    }
    for (const slot of cut ?? []) this.eachRequest(number, Math.max(from, slot), Math.min(to, slot + SLOT_MS), take);
  }

  /** In the order of time. */
  private eachRequest(session: number, from: number, to: number, take: TakeLine): void {
    const requests = this.ledger.sql(
      `SELECT at, kind, ${COUNTERS.join(', ')} FROM requests WHERE session = ? AND at >= ? AND at < ? ORDER BY at`,
    );
    for (const request of requests.all(session, from, to)) {
      const line = Object.values(request) as number[];
      const kind = this.kinds[line[1]!]!;
      take(line, 0, priceOf(line, 0, kind), kind.model);
    }
  }
}
