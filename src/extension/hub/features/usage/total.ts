import type { Cost } from '../../../protocol/usage.ts';
import { SEARCH_USD } from './newerPrices.ts';
import type { Periods } from './prices.ts';
import { FIELD, type Kind, SLOT_MS } from './sums.ts';

export type PricedKind = Kind & { periods: Periods };

/** The dollars of the line that begins at `at`, or NaN if its model has no price. */
export function priceOf(lines: ArrayLike<number>, at: number, { periods, reported }: PricedKind): number {
  if (reported) return lines[at + FIELD.usd]!;
  const ofDay = periods.find(({ from }) => from <= lines[at]!)?.rates;
  if (!ofDay) return Number.NaN;
  const rates = ofDay[Math.floor(lines[at]! / SLOT_MS) % ofDay.length]!;
  const hourWrite = lines[at + FIELD.hourWrite]!;
  return (
    lines[at + FIELD.input]! * rates.input +
    lines[at + FIELD.output]! * rates.output +
    lines[at + FIELD.cacheRead]! * rates.cacheRead +
    (lines[at + FIELD.cacheWrite]! - hourWrite) * rates.cacheWrite +
    hourWrite * rates.cacheWrite1h +
    lines[at + FIELD.searches]! * SEARCH_USD
  );
}

/** Adds up lines of sums. */
export class Total {
  skipped = 0;
  private input = 0;
  private output = 0;
  private cacheRead = 0;
  private cacheWrite = 0;
  private atLeast = 0;
  private usd: number | null = null;
  private unpriced?: Set<string>;

  /** Nothing but skipped requests has been added. */
  get isEmpty(): boolean {
    return this.usd === null && !this.unpriced;
  }

  add(lines: ArrayLike<number>, at: number, usd: number, model: string): void {
    this.skipped += lines[at + FIELD.skipped]!;
    const tokens =
      lines[at + FIELD.input]! +
      lines[at + FIELD.output]! +
      lines[at + FIELD.cacheRead]! +
      lines[at + FIELD.cacheWrite]!;
    if (!tokens && !usd) return;
    this.input += lines[at + FIELD.input]!;
    this.output += lines[at + FIELD.output]!;
    this.cacheRead += lines[at + FIELD.cacheRead]!;
    this.cacheWrite += lines[at + FIELD.cacheWrite]!;
    this.atLeast += lines[at + FIELD.atLeast]!;
    if (Number.isNaN(usd)) (this.unpriced ??= new Set()).add(model);
    else this.usd = (this.usd ?? 0) + usd;
  }

  get cost(): Cost {
    const { input, output, cacheRead, cacheWrite, usd } = this;
    const cost: Cost = { input, output, cacheRead, cacheWrite, usd: usd && Math.round(usd * 1e9) / 1e9 };
    if (this.unpriced) cost.unpriced = [...this.unpriced].toSorted();
    if (this.atLeast) cost.atLeast = true;
    return cost;
  }
}
