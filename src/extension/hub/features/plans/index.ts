// How much of each account's plan is used, from what its agent reports. No credential is read, and no provider called.
import { DAY_MS } from '../../../protocol/time.ts';
import {
  type Account,
  fullestOf,
  hasReset,
  limitLabel,
  NEAR_LIMIT_PERCENT,
  type PlanLimit,
} from '../../../protocol/usage.ts';
import { throttled } from '../../../system/throttled.ts';
import type { Database } from '../../base/database.ts';
import { logError } from '../../base/log.ts';
import { Collection } from '../../base/tables.ts';
import { placeId } from '../../history/placeId.ts';
import type { Agents } from '../../agents/index.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import type { Windows } from '../../runtime/windows.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Places } from '../../sessions/places.ts';
import type { Notify } from '../attention/index.ts';
import type { Feature } from '../feature.ts';
import type { Indexing } from '../search/index.ts';
import { follow, type Followed, isPlausible } from './pace.ts';

/** A reading that only confirms the last is stored and shown this often. */
const CONFIRM_MS = 60_000;
/** An older reading is no reason for a warning. */
const NEWS_MS = 600_000;
/** A limit that was not reported again this long after its reset no longer applies. */
const FORGET_MS = 8 * DAY_MS;

interface Needs {
  db: Database;
  list: SessionList;
  places: Places;
  agents: Agents;
  windows: Windows;
  conversations: Conversations;
  indexing: Indexing;
  notify: Notify;
}

export function plansFeature({ db, list, places, agents, windows, conversations, indexing, notify }: Needs): Feature {
  const stored = new Collection<Followed[]>(db, 'plan_limits', undefined, Array.isArray);

  const limitsOf = (place = ''): PlanLimit[] =>
    (stored.get(place) ?? [])
      .filter(({ resetsAt, at }) => (resetsAt ?? at) > Date.now() - FORGET_MS)
      .map(({ name, percent, at, resetsAt, fullAt }) => ({ name, percent, at, resetsAt, fullAt }));

  const accounts = (): Account[] =>
    stored
      .keys()
      .toSorted()
      .flatMap((place) => {
        const [where, limits] = [places.placeOf(place), limitsOf(place)];
        return where && limits.length ? { place, agent: where.agent, home: where.home, limits } : [];
      });

  /** At 100% the session itself says so. */
  function warn(place: string, limit: Followed): void {
    const now = Date.now();
    if (limit.warned || limit.percent < NEAR_LIMIT_PERCENT || limit.at < now - NEWS_MS || hasReset(limit, now)) return;
    limit.warned = true;
    const title = `${agents.labelOf(places.placeOf(place)?.agent ?? '')} is near its limit`;
    if (limit.percent < 100)
      notify(title, limitLabel(limit, now), ({ tell }) => tell.announceLimit(title, limit)).catch(logError);
  }

  function take(place: string | undefined, readings: PlanLimit[]): void {
    if (!place) return;
    const limits = new Map((stored.get(place) ?? []).map((limit) => [limit.name, limit]));
    let [changed, moved] = [false, false];
    for (const reading of readings.filter((each) => isPlausible(each, Date.now()))) {
      const before = limits.get(reading.name);
      const after = follow(before, reading);
      const differs =
        before?.percent !== after.percent || Math.abs((before.resetsAt ?? 0) - (after.resetsAt ?? 0)) > CONFIRM_MS;
      if (!differs && after.at - before!.at < CONFIRM_MS) continue;
      warn(place, after);
      limits.set(after.name, after);
      [changed, moved] = [true, moved || differs];
    }
    if (!changed) return;
    stored.set(
      place,
      [...limits.values()].toSorted((a, b) => a.name.localeCompare(b.name)),
    );
    list.emit('overview');
    for (const { key } of moved ? conversations.all() : []) if (list.find(key)?.place === place) list.touch(key);
  }

  async function readNoted(): Promise<void> {
    const setups = windows.all().flatMap(({ setup }) => setup ?? []);
    const all = setups.flatMap(({ agents: { all: each }, context: { env } }) =>
      each.map(
        (agent) =>
          [placeId({ agent: agent.info.name, home: agent.home(env) }), () => agent.notedLimits?.(env)] as const,
      ),
    );
    for (const [place, read] of new Map(all)) take(place, (await read()) ?? []);
  }

  const fromSession = (key: string, limits: PlanLimit[]): void => take(list.find(key)?.place, limits);
  conversations.on('limits', fromSession);
  indexing.on('limits', fromSession).on(
    'indexed',
    throttled(CONFIRM_MS, () => void readNoted().catch(logError)),
  );
  windows.on('recheck', () => void readNoted().catch(logError));

  return {
    overview: () => ({ accounts: accounts() }),
    page: ({ entry }) => ({ limits: limitsOf(entry.place) }),
    intents: {
      async spareAgent({ key, caller: { agents: set, context } }) {
        const absent = [list.get(key).agent, ...(await set.notFound(context))];
        const others = set.all
          .filter(({ info }) => !absent.includes(info.name))
          .map((agent) => {
            const place = placeId({ agent: agent.info.name, home: agent.home(context.env) });
            const limits = limitsOf(place);
            // An agent that has reported no limits comes after those that are known to have room.
            const used = limits.length ? (fullestOf(limits, Date.now())?.percent ?? 0) : NEAR_LIMIT_PERCENT;
            return { agent, used, inUse: limits.length > 0 || list.all().some((entry) => entry.place === place) };
          });
        return (
          others.filter(({ used, inUse }) => inUse && used < 100).toSorted((a, b) => a.used - b.used)[0]?.agent.info
            .name ?? null
        );
      },
    },
  };
}
