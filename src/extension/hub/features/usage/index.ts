// What every session has used, and what that would cost at list prices.
import { isDeepStrictEqual } from 'node:util';
import { defined } from '../../../protocol/json.ts';
import { localZone, type SessionCost, type UsageQuery, type UsageReport } from '../../../protocol/usage.ts';
import { throttled } from '../../../system/throttled.ts';
import type { Reported } from '../../agents/contract.ts';
import type { Database } from '../../base/database.ts';
import { logError } from '../../base/log.ts';
import { Table } from '../../base/tables.ts';
import type { Controls } from '../../runtime/controls.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import type { ConversationHistory } from '../../runtime/history.ts';
import type { Turns } from '../../runtime/turns.ts';
import type { Windows } from '../../runtime/windows.ts';
import { ownerOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Places } from '../../sessions/places.ts';
import type { ReaderThread } from '../../sessions/readerThread.ts';
import type { Feature } from '../feature.ts';
import { type Indexing, isIndexDamage } from '../search/index.ts';
import { Costs } from './costs.ts';
import { HostCounter } from './hostCounter.ts';
import type { LedgerMethods } from './methods.ts';
import { ownPricesIn } from './ownPrices.ts';
import type { OwnPrices } from './prices.ts';
import { stepOf } from './reported.ts';

/** A question waits this long for the latest requests to be counted. */
const FRESH_MS = 1500;
const ANNOUNCE_MS = 1000;
const WARM_MS = 10_000;
/** The costliest turns may have been rewound, so this many are tried. */
const TURNS_TRIED = 50;

interface Needs {
  db: Database;
  list: SessionList;
  places: Places;
  windows: Windows;
  conversations: Conversations;
  controls: Controls;
  history: ConversationHistory;
  turns: Turns;
  indexing: Indexing;
  thread: ReaderThread;
}

export interface Usage {
  /** Resolves once the ledger has what these sessions have spent so far. */
  catchUp(keys: string[]): Promise<void>;
  report(query: UsageQuery): Promise<UsageReport>;
  costs(keys: string[]): Promise<(SessionCost | null)[]>;
}

export function usageFeature({
  db,
  list,
  places,
  windows,
  conversations,
  controls,
  history,
  turns,
  indexing,
  thread,
}: Needs): Feature & { usage: Usage } {
  const ledger = thread.remote<LedgerMethods>();
  /** The totals that each agent without files last reported, by owner. */
  const reportedTotals = new Table<Reported>(db, 'reported_usage');
  let prices: OwnPrices = {};
  let mendings = 0;

  /** A ledger that was damaged or deleted starts from its copy, and every transcript is counted again. */
  const mending = <T>(work: () => Promise<T>): Promise<T> =>
    work().catch((error: unknown) => {
      if (!isIndexDamage(error)) throw error;
      mendings++;
      indexing.rebuild();
      hostCounter.countAll();
      return work();
    });
  const costs = new Costs(db, list, (families) => mending(() => ledger.sessionCosts(prices, families)));
  const announce = throttled(ANNOUNCE_MS, () =>
    windows.all().forEach(({ tell, setup }) => setup && tell.usageChanged()),
  );
  const changed = (keys?: string[]): void => {
    costs.changed(keys);
    announce();
  };
  indexing.on('indexed', changed);
  const hostCounter = new HostCounter(db, list, places, ledger, changed);
  windows.on('recheck', () => hostCounter.countAll());

  conversations.on('spent', (key, reported) => {
    const entry = list.get(key);
    const { agent, project, createdAt, nativeId } = entry;
    const [turn, before] = [turns.last(key), reportedTotals.get(ownerOf(entry)) ?? {}];
    const step = nativeId && !places.hasFiles(entry.place) && stepOf(before, reported);
    if (!step || !turn) return;
    reportedTotals.set(ownerOf(entry), { ...before, ...defined(reported) });
    const spend = { ...step, id: turn.id, at: Date.now(), model: controls.last(entry).controls.model };
    const prompt = turn.promptId ? { id: turn.promptId, at: turn.startedAt } : undefined;
    mending(() => ledger.recordSpend({ agent, project, createdAt, nativeId }, spend, prompt)).then(
      () => changed([key]),
      logError,
    );
  });

  const usage: Usage = {
    async catchUp(keys) {
      await Promise.all(keys.flatMap((key) => places.ref(key) ?? []).map((ref) => places.reader.exists(ref)));
      await indexing.freshen(FRESH_MS);
    },
    async report(query) {
      const wasComplete =
        indexing.caughtUp && places.coverage().every(({ host, listedAt, pending }) => host || (listedAt && !pending));
      const [before, hosts] = [mendings, hostCounter.states];
      const report = await mending(() => ledger.usageReport(prices, query));
      return {
        ...report,
        hosts,
        complete: wasComplete && mendings === before && hosts.every(({ state }) => state !== 'counting'),
      };
    },
    costs: (keys) => costs.of(keys),
  };

  // The first report loads the prices and every session's sums, which need not wait until the person asks.
  let warming: NodeJS.Timeout | undefined;
  windows.on('ready', () => {
    warming ??= setTimeout(
      () =>
        indexing
          .update()
          .then(() => usage.report({ by: 'agent', timeZone: localZone() }))
          .catch(logError),
      WARM_MS,
    );
  });

  return {
    usage,
    stop: () => clearTimeout(warming),
    configure({ settings }) {
      const own = ownPricesIn(settings.prices);
      if (!isDeepStrictEqual(prices, own.prices)) {
        prices = own.prices;
        changed();
      }
      return own.problems;
    },
    methods: () => ({
      async usage(query, fresh) {
        if (fresh) await usage.catchUp(conversations.all().flatMap(({ key, agent }) => (agent ? key : [])));
        return usage.report(query);
      },
      costs: usage.costs,
      countHost: (host) => hostCounter.include(host),
      async costliestTurn(key, range) {
        const ids = await mending(() => ledger.costliestTurns(prices, ownerOf(list.get(key)), range, TURNS_TRIED));
        const found = await history.locate(key, ids);
        return ids.find((id) => found.has(id)) ?? null;
      },
    }),
    intents: {
      turnCost: ({ key }, { promptId }) => mending(() => ledger.turnCost(prices, ownerOf(list.get(key)), promptId)),
    },
    page: ({ entry: { key }, fields: { session, attempts = [] } }) => ({
      costs: costs.forPage(key, [
        ...new Set([key, ...(session?.links ?? []), ...attempts.map((attempt) => attempt.key)]),
      ]),
    }),
  };
}
