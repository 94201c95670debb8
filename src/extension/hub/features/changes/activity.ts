// Who was at work in which checkout, and when: agents' turns, and the person's saves.
import { isInside } from '../../../system/paths.ts';
import { shareFiles } from './folders.ts';

export interface Period {
  key: string;
  root: string;
  from: number;
  to?: number;
}

/** One save in the editor, with the hashes of the file before and after it. Any other change there has no hashes. */
export interface Save {
  file: string;
  before: string | null;
  after: string;
  at: number;
}

/** The past is kept for a turn that has ended and is still being recorded. */
const KEEP_MS = 600_000;

export class Activity {
  /** An undo that is writing files. No prompt goes out until it has ended. */
  undoing?: Promise<unknown>;
  private periods: Period[] = [];
  private saves: Save[] = [];

  begin(key: string, root: string): void {
    this.end(key);
    this.periods.push({ key, root, from: Date.now() });
  }

  end(key: string): void {
    const now = Date.now();
    for (const period of this.periods) if (period.key === key) period.to ??= now;
    const needed = this.periods.reduce(
      (first, { from, to = now }) => (to > now - KEEP_MS ? Math.min(first, from) : first),
      now,
    );
    this.periods = this.periods.filter(({ to = now }) => to >= needed);
    this.saves = this.saves.filter(({ at }) => at >= needed);
  }

  saved(save: Omit<Save, 'at'>): void {
    // A turn's second snapshot comes a moment after its end, so an ended period counts too.
    if (this.periods.some(({ root, to = Infinity }) => to > Date.now() - KEEP_MS && isInside(root, save.file)))
      this.saves.push({ ...save, at: Date.now() });
  }

  /** The periods of work on a checkout's files that reach into a stretch of time. */
  async during(root: string, from: number, to: number): Promise<Period[]> {
    const periods = this.periods.filter((each) => each.from <= to && (each.to ?? Infinity) > from);
    const roots = new Set<string>();
    for (const other of new Set(periods.map((each) => each.root))) if (await shareFiles(root, other)) roots.add(other);
    return periods.filter((each) => roots.has(each.root));
  }

  savesSince(from: number): Save[] {
    return this.saves.filter(({ at }) => at >= from);
  }
}
