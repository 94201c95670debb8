import { isDeepStrictEqual } from 'node:util';
import { coalesced } from '../../../protocol/async.ts';
import type { SessionCost } from '../../../protocol/usage.ts';
import type { Database } from '../../base/database.ts';
import { logError } from '../../base/log.ts';
import { ownerOf } from '../../sessions/entry.ts';
import { isSideWork, withSponsors } from '../../sessions/family.ts';
import type { SessionList } from '../../sessions/list.ts';
import { SessionTable } from '../../sessions/sessionTable.ts';

/** The costs of this many sessions are kept for pages. */
const KEPT = 2000;

/** The owners whose usage makes up one session's cost. */
export type Family = Record<'own' | 'side', string[]>;

/** What sessions have cost. The ledger is read in another thread, so a page gets the last answer and is told of the next. */
export class Costs {
  private readonly known = new Map<string, SessionCost | null>();
  private readonly stale = new Set<string>();
  /** The pages that show the cost of a session other than their own. */
  private readonly shownOn = new Map<string, Set<string>>();

  /** The conversations that a session was before it went on as a fork of itself, in order to rewind. */
  private readonly earlier: SessionTable<{ owners: string[] }>;

  constructor(
    db: Database,
    private readonly list: SessionList,
    private readonly read: (families: Family[]) => Promise<(SessionCost | null)[]>,
  ) {
    this.earlier = new SessionTable(db, 'rewound_from', list, 'conversation');
    list.on('split', (key, former, why) => {
      if (why === 'rewound')
        this.earlier.set(key, { owners: [...(this.earlier.get(key)?.owners ?? []), ownerOf(former)] });
      setImmediate(() => this.changed([key]));
    });
  }

  of(keys: string[]): Promise<(SessionCost | null)[]> {
    return this.read(
      keys.map((key) => {
        const entry = this.list.find(key);
        const family = new Set(entry ? [entry] : []);
        for (const member of family)
          for (const each of this.list.startedFrom(ownerOf(member)).filter(isSideWork)) family.add(each);
        const [own = [], ...side] = [...family].map((each) => [
          ownerOf(each),
          ...(this.earlier.get(each.key)?.owners ?? []),
        ]);
        return { own, side: side.flat() };
      }),
    );
  }

  forPage(page: string, keys: string[]): Record<string, SessionCost> {
    const costs: Record<string, SessionCost> = {};
    for (const key of keys) {
      this.shownOn.set(key, (this.shownOn.get(key) ?? new Set<string>()).add(page));
      const cost = this.known.get(key);
      if (cost) costs[key] = cost;
      // The one that was shown longest ago comes first.
      if (!this.known.delete(key)) this.stale.add(key);
      this.known.set(key, cost ?? null);
    }
    for (const key of this.known.keys()) {
      if (this.known.size <= KEPT + keys.length) break;
      for (const each of [this.known, this.shownOn]) each.delete(key);
    }
    if (this.stale.size) this.refresh().catch(logError);
    return costs;
  }

  /** Without keys, every cost may have changed. */
  changed(keys = [...this.known.keys()]): void {
    for (const entry of keys.flatMap((key) => this.list.find(key) ?? []))
      for (const { key } of withSponsors(this.list, entry)) if (this.known.has(key)) this.stale.add(key);
    if (this.stale.size) this.refresh().catch(logError);
  }

  private readonly refresh = coalesced(async () => {
    const keys = [...this.stale];
    this.stale.clear();
    for (const [index, cost] of (keys.length ? await this.of(keys) : []).entries()) {
      const key = keys[index]!;
      if (!this.known.has(key) || isDeepStrictEqual(this.known.get(key), cost)) continue;
      this.known.set(key, cost);
      for (const page of this.shownOn.get(key) ?? []) this.list.touch(page);
    }
  });
}
