import type { Cost } from '../../../protocol/usage.ts';
import { SEARCH_USD } from './newerPrices.ts';
import type { Periods } from './prices.ts';
import { type Kind, SLOT_MS } from './sums.ts';

export type PricedKind = Kind & { periods: Periods };

/** The dollars of the line that begins at `at`, or NaN if its model has no price. */
export function priceOf(lines: ArrayLike<number>, at: number, { periods, reported }: PricedKind): number {
  if (reported) return lines[at + 10]!;
  const ofDay = periods.find(({ from }) => from <= lines[at]!)?.rates;
  if (!ofDay) return Number.NaN;
  const rates = ofDay[Math.floor(lines[at]! / SLOT_MS) % ofDay.length]!;
  const hourWrite = lines[at + 6]!;
  return (
    lines[at + 2]! * rates.input +
    lines[at + 3]! * rates.output +
    lines[at + 4]! * rates.cacheRead +
    (lines[at + 5]! - hourWrite) * rates.cacheWrite +
    hourWrite * rates.cacheWrite1h +
    lines[at + 7]! * SEARCH_USD
  );
}

/** Adds up lines of sums, whose fields are in the order of `COUNTERS`. */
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
    this.skipped += lines[at + 9]!;
    const tokens = lines[at + 2]! + lines[at + 3]! + lines[at + 4]! + lines[at + 5]!;
    if (!tokens && !usd) return;
    this.input += lines[at + 2]!;
    this.output += lines[at + 3]!;
    this.cacheRead += lines[at + 4]!;
    this.cacheWrite += lines[at + 5]!;
    this.atLeast += lines[at + 8]!;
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
