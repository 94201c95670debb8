import pLimit from 'p-limit';
import { coalesced } from '../../../protocol/async.ts';
import type { Remote } from '../../../protocol/rpc.ts';
import { messageOf } from '../../../protocol/text.ts';
import type { HostUsage } from '../../../protocol/usage.ts';
import { throttled } from '../../../system/throttled.ts';
import type { Database } from '../../base/database.ts';
import { logError } from '../../base/log.ts';
import { Collection } from '../../base/tables.ts';
import type { Cursor } from '../../history/store.ts';
import { type Entry, newestFirst } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Places } from '../../sessions/places.ts';
import { SessionTable } from '../../sessions/sessionTable.ts';
import type { LedgerMethods } from './methods.ts';

const AGAIN_MS = 5000;
/** Reading a few conversations at once hides the time that each request takes. */
const AT_ONCE = 4;

/** How far one conversation has been counted, and into which ledger. */
interface Counted {
  ledger: string;
  stamp?: string;
  cursor?: Cursor;
}

/** Counts the usage of the hosts that the person has asked for: all of it once, and then what changes. */
export class HostCounter {
  private readonly asked: Collection<{ at: number }>;
  private readonly counted: SessionTable<Counted>;
  private readonly hosts = new Map<string, { count(): Promise<void>; isCounting?: boolean; problem?: string }>();

  constructor(
    db: Database,
    private readonly list: SessionList,
    private readonly places: Places,
    private readonly ledger: Remote<LedgerMethods>,
    private readonly onCounted: (keys: string[]) => void,
  ) {
    this.asked = new Collection(db, 'counted_hosts');
    this.counted = new SessionTable(db, 'counted_on_hosts', list, 'conversation');
    const countSoon = throttled(AGAIN_MS, () => this.countAll());
    list.on('transcript', (key) => this.asked.get(list.find(key)?.host ?? '') && countSoon());
  }

  get states(): HostUsage[] {
    return [...Map.groupBy(this.places.coverage(), ({ host }) => host)].flatMap(([name, places]) => {
      if (!name) return [];
      const { isCounting, problem = places.flatMap(({ problems }) => problems)[0] } = this.hosts.get(name) ?? {};
      if (!this.asked.get(name)) return { name, state: 'left out' };
      return {
        name,
        problem,
        state:
          isCounting || (!problem && places.some(({ listedAt, pending }) => !listedAt || pending))
            ? 'counting'
            : 'counted',
      };
    });
  }

  include(host: string): void {
    this.asked.set(host, { at: Date.now() });
    this.countAll();
  }

  countAll(): void {
    for (const host of this.asked.keys()) {
      if (!this.hosts.has(host)) this.hosts.set(host, { count: coalesced(() => this.count(host)) });
      this.hosts.get(host)!.count().catch(logError);
    }
  }

  private async count(host: string): Promise<void> {
    const state = Object.assign(this.hosts.get(host)!, { isCounting: true });
    try {
      const ledger = await this.ledger.ledgerId();
      const isBehind = ({ key, stamp }: Entry): boolean =>
        this.counted.get(key)?.stamp !== stamp || this.counted.get(key)?.ledger !== ledger;
      const behind = newestFirst(
        this.list
          .all()
          .filter((entry) => entry.host === host && entry.stamp && this.places.has(entry.place) && isBehind(entry)),
      );
      let problem: string | undefined;
      await pLimit(AT_ONCE).map(behind, (entry) =>
        this.countOne(entry, ledger).catch((error: unknown) => (problem = messageOf(error))),
      );
      state.problem = problem;
    } finally {
      state.isCounting = false;
      this.onCounted([]);
    }
  }

  private async countOne(
    { key, host, place, stamp, agent, project, createdAt, nativeId = '', summary }: Entry,
    ledger: string,
  ): Promise<void> {
    const before = this.counted.get(key);
    const entry = { agent, project: `${host}:${project}`, createdAt, nativeId, parentId: summary?.parentId };
    const cursor = await this.ledger.countOnHost(place!, entry, before?.ledger === ledger ? before.cursor : undefined);
    if (this.list.find(key)) this.counted.set(key, { ledger, stamp, cursor: cursor ?? undefined });
    this.onCounted([key]);
  }
}
