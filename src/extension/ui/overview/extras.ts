import { coalesced } from '../../protocol/async.ts';
import type { Detail } from '../../protocol/overview.ts';
import type { SessionRow } from '../../protocol/session.ts';
import { messageOf } from '../../protocol/text.ts';
import { type Cost, localZone, type SessionCost } from '../../protocol/usage.ts';
import type { HubClient } from '../hubClient.ts';
import { log } from '../log.ts';

const KEPT_WORDS = 50;
const KEPT_COSTS = 2000;
/** Sorting by cost takes a report of every session, which is therefore asked for at most this often. */
const REPORT_MS = 5000;

/** Side work has lines of its own. */
function withoutSideWork({ side, ...cost }: SessionCost): Cost {
  if (!side) return cost;
  const [input, output, cacheRead, cacheWrite] = (['input', 'output', 'cacheRead', 'cacheWrite'] as const).map(
    (name) => cost[name] - side[name],
  ) as [number, number, number, number];
  const usd = cost.usd === null ? null : cost.usd - (side.usd ?? 0);
  return { ...cost, input, output, cacheRead, cacheWrite, usd: !usd && cost.unpriced ? null : usd };
}

/** What rows do not carry, fetched for the sessions in view. Each getter answers at once with what it has. */
export class Extras {
  /** Rises when the costs that the table sorts by have changed. */
  version = 0;
  private readonly words = new Map<string, { stamp: string; said?: Detail['said'] }>();
  private readonly costs = new Map<string, Cost | undefined>();
  private readonly current = new Set<string>();
  private wanted = new Set<string>();
  private all = { at: 0, outdated: true, byId: new Map<string, number | undefined>() };

  /** `arrived` is called when there is more to show. */
  constructor(
    private readonly hub: HubClient,
    private readonly arrived: () => void,
  ) {}

  usageChanged(): void {
    this.current.clear();
    this.all.outdated = true;
  }

  /** The words of an earlier turn are never shown for a later one. */
  lastWords({ key, updatedAt, activity, wait, host, preview, id }: SessionRow): Detail['said'] {
    // Another machine's transcript would have to be fetched whole.
    if (host || !id) return { prompt: '', answer: (!wait?.text && preview) || '' };
    const [stamp, known] = [`${updatedAt} ${activity.value} ${wait?.since}`, this.words.get(key)];
    if (known?.stamp === stamp) return known.said;
    const entry = {
      stamp,
      said: activity.value === 'active' && known?.stamp.includes('active') ? known.said : undefined,
    };
    this.words.delete(key);
    this.words.set(key, entry);
    for (const old of [...this.words.keys()].slice(0, -KEPT_WORDS)) this.words.delete(old);
    void this.hub.call
      .act(key, 'lastWords', {})
      .catch((error: unknown) => ({ prompt: '', answer: `The transcript could not be read. ${messageOf(error)}` }))
      .then((said) => {
        entry.said = said;
        this.arrived();
      });
    return entry.said;
  }

  costOf(key: string): Cost | undefined {
    if (!this.current.has(key) && this.wanted.add(key).size === 1)
      queueMicrotask(() => void this.fetchCosts().catch(log.error));
    return this.costs.get(key);
  }

  /** Dollars by a session's id, for sorting. */
  allCosts(): Map<string, number | undefined> {
    if (this.all.outdated && Date.now() - this.all.at > REPORT_MS) {
      Object.assign(this.all, { at: Date.now(), outdated: false });
      this.hub.call.usage({ by: 'session', timeZone: localZone() }, false).then(({ rows }) => {
        this.all.byId = new Map(rows.map(({ key, usd }) => [key, usd ?? undefined]));
        this.version++;
        this.arrived();
      }, log.error);
    }
    return this.all.byId;
  }

  private readonly fetchCosts = coalesced(async () => {
    const keys = [...this.wanted];
    if (this.costs.size > KEPT_COSTS) for (const each of [this.costs, this.current]) each.clear();
    for (const key of keys) this.current.add(key);
    this.wanted = new Set();
    const before = JSON.stringify(keys.map((key) => this.costs.get(key)));
    for (const [index, cost] of (await this.hub.call.costs(keys)).entries())
      this.costs.set(keys[index]!, cost ? withoutSideWork(cost) : undefined);
    if (before !== JSON.stringify(keys.map((key) => this.costs.get(key)))) this.arrived();
  });
}
