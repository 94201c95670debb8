// Counts transcripts on disk as an indexer does, without a hub.
import { historyOf } from '../../src/extension/hub/agents/histories.ts';
import { scan } from '../../src/extension/hub/features/search/scan.ts';
import { Ledger } from '../../src/extension/hub/features/usage/ledger.ts';
import type { OwnPrices } from '../../src/extension/hub/features/usage/prices.ts';
import { Reports } from '../../src/extension/hub/features/usage/reports.ts';
import { SessionTally } from '../../src/extension/hub/features/usage/tally.ts';
import { writeTallies } from '../../src/extension/hub/features/usage/writer.ts';
import { localSource } from '../../src/extension/hub/history/files/localSource.ts';
import { summaryOf } from '../../src/extension/hub/history/store.ts';
import type { UsageQuery } from '../../src/extension/protocol/usage.ts';

export class Counter {
  readonly ledger: Ledger;
  /** How far each session has been read. Clearing it is what a rebuilt index does. */
  readonly cursors = new Map();
  prices: OwnPrices = {};

  constructor(file: string) {
    this.ledger = new Ledger(file);
  }

  /** Reads these sessions, in this order, from anywhere below `root`. */
  async read(root: string, ...sessionIds: string[]): Promise<SessionTally[]> {
    const tallies = [];
    for (const sessionId of sessionIds) {
      const [agent, nativeId] = sessionId.split(':') as [string, string];
      const list: typeof localSource.list = () => localSource.list({ path: root, depth: 8 });
      const store = historyOf(agent).open({ ...localSource, list }, root);
      await store.list();
      const location = (await store.locate(nativeId))!;
      const { workdir = '', createdAt = 0, parentId } = (await summaryOf(store, location, { whole: true })).summary;
      const tally = new SessionTally({ agent, nativeId, parentId, createdAt, project: workdir }, location.file);
      const state = { place: { agent, home: root }, location, calls: {}, cursor: this.cursors.get(sessionId) };
      await scan(store, state, () => {}, tally);
      this.cursors.set(sessionId, JSON.parse(JSON.stringify(state.cursor)));
      writeTallies(this.ledger, [tally]);
      tallies.push(tally);
    }
    return tallies;
  }

  ask<T>(question: (reports: Reports) => T): T {
    return this.ledger.transaction('read', () => question(new Reports(this.ledger, this.prices)));
  }

  report(query: Partial<UsageQuery> = {}) {
    return this.ask((reports) => reports.report({ by: 'session', timeZone: 'UTC', ...query }));
  }

  /** Input, output, cache read and cache write, by key. */
  tokens(query: Partial<UsageQuery> = {}): Record<string, number[]> {
    return Object.fromEntries(
      this.report(query).rows.map((row) => [row.key, [row.input, row.output, row.cacheRead, row.cacheWrite]]),
    );
  }
}
