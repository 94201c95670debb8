// What the reader thread does with the ledger. The table of prices loads at the first question.
import { setImmediate as breathe } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Local } from '../../../protocol/rpc.ts';
import type { Cost, SessionCost, UsageQuery, UsageReport } from '../../../protocol/usage.ts';
import type { Spend } from '../../history/spending.ts';
import { explained, type IndexJob } from '../search/index.ts';
import type { Family } from './costs.ts';
import { Ledger } from './ledger.ts';
import type { OwnPrices } from './prices.ts';
import type { Reports } from './reports.ts';
import { SessionTally } from './tally.ts';
import { writeTallies } from './writer.ts';

export interface LedgerMethods {
  usageReport(prices: OwnPrices, query: UsageQuery): Omit<UsageReport, 'complete'>;
  sessionCosts(prices: OwnPrices, families: Family[]): (SessionCost | null)[];
  turnCost(prices: OwnPrices, owner: string, promptId: string): Cost | null;
  costliestTurns(prices: OwnPrices, owner: string, query: Omit<UsageQuery, 'by'>, most: number): string[];
  /** For an agent whose files the indexers do not read. */
  recordSpend(entry: IndexJob['entry'], spend: Spend, prompt?: { id: string; at: number }): void;
}

export function ledgerMethods(file: string): Local<LedgerMethods> {
  const ledger = new Ledger(file);
  let reports: Reports | undefined;
  const explaining = <T>(work: () => T): T => {
    try {
      return work();
    } catch (error) {
      reports = undefined;
      throw explained(error);
    }
  };
  async function read<T>(prices: OwnPrices, work: (reports: Reports) => T): Promise<T> {
    const loaded = await import('./reports.ts');
    if (!reports || !isDeepStrictEqual(reports.prices, prices)) reports = new loaded.Reports(ledger, prices);
    return explaining(() => ledger.transaction('read', () => work(reports!)));
  }
  return {
    async usageReport(prices, query) {
      while (!(await read(prices, (each) => each.advance(query.timeZone)))) await breathe();
      return read(prices, (each) => each.report(query));
    },
    sessionCosts: (prices, families) => read(prices, (each) => each.costs(families)),
    turnCost: (prices, owner, promptId) => read(prices, (each) => each.turn(owner, promptId)),
    costliestTurns: (prices, owner, query, most) => read(prices, (each) => each.costliestTurns(owner, query, most)),
    recordSpend(entry, spend, prompt) {
      const tally = new SessionTally(entry);
      tally.spend(spend);
      if (prompt) tally.prompt(prompt.id, prompt.at);
      explaining(() => writeTallies(ledger, [tally]));
    },
  };
}
