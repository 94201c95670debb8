// Putting off what a session waits for, so that it no longer counts as needing the person.
import type { Database } from '../../base/database.ts';
import type { State, States } from '../../runtime/states.ts';
import type { SessionList } from '../../sessions/list.ts';
import { SessionTable } from '../../sessions/sessionTable.ts';
import type { Feature } from '../feature.ts';

/** The clock is read this often, since a timer does not count the time that the machine sleeps. */
const TICK_MS = 1000;

/** Tells one wait from the next. */
const causeOf = ({ wait, requests }: State): string | undefined =>
  wait && `${wait.reason} ${wait.since} ${requests[0]?.id ?? ''}`;

export function snoozingFeature(db: Database, list: SessionList, states: States): Feature {
  const snoozes = new SessionTable<{ cause: string; until?: number }>(db, 'snoozes', list, 'conversation');
  let timer: NodeJS.Timeout | undefined;

  function tick(): void {
    const timed = snoozes.keys().filter((key) => snoozes.get(key)!.until);
    for (const key of timed) if (snoozes.get(key)!.until! <= Date.now()) snoozes.set(key, undefined);
    if (!timed.length) timer = void clearInterval(timer);
  }
  const watch = (): void => void (timer ??= setInterval(tick, TICK_MS));

  return {
    intents: {
      snooze({ key }, { on, until }) {
        const cause = causeOf(states.of(key));
        if (on && !cause) throw new Error('It is not waiting for you.');
        snoozes.set(key, on ? { cause: cause!, until } : undefined);
        watch();
      },
    },
    row(state, { wait }) {
      const snooze = wait && snoozes.get(state.entry.key);
      return snooze && snooze.cause === causeOf(state)
        ? { wait: { ...wait, snoozed: { until: snooze.until } } }
        : undefined;
    },
    start: watch,
    stop: () => clearInterval(timer),
  };
}
