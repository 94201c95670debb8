import { sharing } from '../../../system/sharing.ts';
import type { Calendar } from './days.ts';
import type { Ledger } from './ledger.ts';
import { LINE, linesIn } from './sums.ts';
import { type PricedKind, priceOf } from './total.ts';

/** Between two batches the thread can do other work. */
const BATCH = 1000;

/** A cell is a line of sums for a whole local day, followed by these. Its own time is its first quarter hour. */
export const LAST_SLOT = LINE;
export const DAY = LINE + 1;
export const USD = LINE + 2;
export const CELL = LINE + 3;

export interface Digested {
  number: number;
  owner: string;
  agent: string;
  parent: string | null;
  project: string;
  cells: number[];
}

/** Every session's usage by local day and model, priced and in memory. It follows the ledger by what has changed. */
export class Digest {
  readonly sessions = new Map<string, Digested>();
  private revision = 0;
  private readonly shared = sharing();

  constructor(readonly calendar: Calendar) {}

  /** Takes in a batch of changes, and says whether that was all. */
  advance(ledger: Ledger, kinds: PricedKind[]): boolean {
    const changed = ledger
      .sql(
        'SELECT number, owner, parent, project, revision, sums FROM sessions WHERE revision > ? ORDER BY revision LIMIT ?',
      )
      .all(this.revision, BATCH);
    for (const row of changed) {
      const { number, owner, parent, project } = row as unknown as Digested;
      const cells = this.cellsOf(linesIn(row.sums), kinds);
      this.sessions.set(owner, {
        number,
        owner,
        parent,
        cells,
        project: this.shared(project),
        agent: this.shared(owner.slice(0, owner.indexOf(':'))),
      });
      this.revision = Number(row.revision);
    }
    return changed.length < BATCH;
  }

  /** The session that a subagent counts for. One that is not in the ledger is known only by its name. */
  rootOf(session: Digested): Pick<Digested, 'owner' | 'project'> {
    for (let steps = this.sessions.size; session.parent && steps > 0; steps--) {
      const parent = this.sessions.get(session.parent);
      if (!parent) return { owner: session.parent, project: session.project };
      session = parent;
    }
    return session;
  }

  private cellsOf(lines: Float64Array, kinds: PricedKind[]): number[] {
    const cells = new Map<string, number[]>();
    for (let at = 0; at < lines.length; at += LINE) {
      const [slot, kind] = [lines[at]!, lines[at + 1]!];
      const [day, usd] = [this.calendar.dayOf(slot), priceOf(lines, at, kinds[kind]!)];
      const name = `${day} ${kinds[kind]!.model} ${Number.isNaN(usd)}`;
      const cell = cells.get(name);
      if (!cell) {
        cells.set(name, [...lines.subarray(at, at + LINE), slot, day, usd]);
        continue;
      }
      for (let field = 2; field < LINE; field++) cell[field]! += lines[at + field]!;
      [cell[0], cell[LAST_SLOT], cell[USD]] = [
        Math.min(cell[0]!, slot),
        Math.max(cell[LAST_SLOT]!, slot),
        cell[USD]! + usd,
      ];
    }
    return Array.from(Float64Array.from([...cells.values()].flat()));
  }
}
