// What the reader thread does with the ledger. The table of prices loads at the first question.
import { setImmediate as breathe } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Local } from '../../../protocol/rpc.ts';
import type { Cost, SessionCost, UsageQuery, UsageReport } from '../../../protocol/usage.ts';
import { historyOf } from '../../agents/histories.ts';
import type { OnHost } from '../../history/reader.ts';
import type { Spend } from '../../history/spending.ts';
import type { Cursor } from '../../history/store.ts';
import { explained, type IndexJob, scan } from '../search/index.ts';
import type { Family } from './costs.ts';
import { Ledger } from './ledger.ts';
import type { OwnPrices } from './prices.ts';
import type { Reports } from './reports.ts';
import { SessionTally } from './tally.ts';
import { writeTallies } from './writer.ts';

export interface LedgerMethods {
  usageReport(prices: OwnPrices, query: UsageQuery): Omit<UsageReport, 'complete' | 'hosts'>;
  sessionCosts(prices: OwnPrices, families: Family[]): (SessionCost | null)[];
  turnCost(prices: OwnPrices, owner: string, promptId: string): Cost | null;
  costliestTurns(prices: OwnPrices, owner: string, query: Omit<UsageQuery, 'by'>, most: number): string[];
  /** For an agent whose files the indexers do not read. */
  recordSpend(entry: IndexJob['entry'], spend: Spend, prompt?: { id: string; at: number }): void;
  /** Differs once the ledger has been replaced. */
  ledgerId(): string;
  /** Counts what a conversation on a host has added after a cursor, and returns the next. */
  countOnHost(place: string, entry: IndexJob['entry'], after?: Cursor | null): Cursor | undefined;
}

export function ledgerMethods(file: string, onHost: OnHost): Local<LedgerMethods> {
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
    ledgerId: () => explaining(() => ledger.id),
    async countOnHost(id, entry, after) {
      const { host, watched } = onHost(id);
      const [{ place }, location] = [watched, await watched.catalog.locate(entry.nativeId)];
      if (!location) return undefined;
      const [store, tally] = [historyOf(place.agent).open(host.slowSource, place.home), new SessionTally(entry)];
      const state = { place, location, calls: {}, cursor: after ?? undefined };
      await scan(store, state, () => {}, tally);
      // A transcript that was rewritten is counted from its start.
      if (!state.cursor) await scan(store, state, () => {}, tally);
      explaining(() => writeTallies(ledger, [tally]));
      return state.cursor;
    },
    recordSpend(entry, spend, prompt) {
      const tally = new SessionTally(entry);
      tally.spend(spend);
      if (prompt) tally.prompt(prompt.id, prompt.at);
      explaining(() => writeTallies(ledger, [tally]));
    },
  };
}
