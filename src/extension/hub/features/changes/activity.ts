// Who was at work in which checkout, and when: agents' turns, and the person's saves.
import { isInside } from '../../../system/paths.ts';

export interface Period {
  key: string;
  root: string;
  from: number;
  to?: number;
}

/** One save in the editor, with the hashes of the file before and after it. */
export interface Save {
  file: string;
  before: string | null;
  after: string;
  at: number;
}

/** The past is kept for a turn that has ended and is still being recorded. */
const KEEP_MS = 600_000;

export class Activity {
  private periods: Period[] = [];
  private saves: Save[] = [];

  isAtWork(key: string): boolean {
    return this.periods.some((period) => period.key === key && !period.to);
  }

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
    if (this.periods.some(({ root, to }) => !to && isInside(root, save.file)))
      this.saves.push({ ...save, at: Date.now() });
  }

  /** The periods of work in a checkout, or in one inside it, that reach into a stretch of time. */
  during(root: string, from: number, to: number): Period[] {
    return this.periods.filter((each) => isInside(root, each.root) && each.from <= to && (each.to ?? Infinity) > from);
  }

  savesSince(from: number): Save[] {
    return this.saves.filter(({ at }) => at >= from);
  }
}
