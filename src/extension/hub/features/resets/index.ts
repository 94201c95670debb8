// Continue at Reset: a session that stopped at a limit of the plan goes on by itself, once, when the limit has reset.
import { refusalOf } from '../../../protocol/session.ts';
import type { Database } from '../../base/database.ts';
import { logError } from '../../base/log.ts';
import { placeId } from '../../history/placeId.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import type { Launcher } from '../../runtime/launcher.ts';
import type { Queues } from '../../runtime/queues.ts';
import type { States } from '../../runtime/states.ts';
import type { Turns } from '../../runtime/turns.ts';
import type { Windows } from '../../runtime/windows.ts';
import type { SessionList } from '../../sessions/list.ts';
import { SessionTable } from '../../sessions/sessionTable.ts';
import type { Caller } from '../../sessions/trust.ts';
import type { Feature } from '../feature.ts';
import type { ContinueTurn } from '../prompting/index.ts';

/** The clock is read this often, since a timer does not count the time that the machine sleeps. */
const TICK_MS = 500;
const AT_ONCE = 3;
/** A session that has gone on counts against `AT_ONCE` until its turn ends, or for this long. */
const SPREAD_MS = 30_000;
/** A limit that outlasts the time that it gave is tried again after this long, and then after twice as long each time. */
const FIRST_RETRY_MS = 30_000;
const LAST_RETRY_MS = 3_600_000;

interface Plan {
  at: number;
  /** How often the limit was still in force without a later time. */
  tries?: number;
}

interface Needs {
  db: Database;
  list: SessionList;
  states: States;
  conversations: Conversations;
  queues: Queues;
  turns: Turns;
  windows: Windows;
  launcher: Launcher;
  continueTurn: ContinueTurn;
}

export function resetsFeature({
  db,
  list,
  states,
  conversations,
  queues,
  turns,
  windows,
  launcher,
  continueTurn,
}: Needs): Feature {
  const plans = new SessionTable<Plan>(db, 'reset_plans', list, 'conversation');
  /** The window that asked. Its environment is never stored, so after the hub's restart a window must stand in. */
  const callers = new Map<string, Caller>();
  /** The sessions that are going on now, and since when. */
  const going = new Map<string, number>();
  /** The accounts on which a session has had an answer since their limit last refused one. */
  const open = new Set<string | undefined>();
  let timer: NodeJS.Timeout | undefined;

  const placeOf = (key: string): string | undefined => list.find(key)?.place;

  function drop(key: string): void {
    plans.set(key, undefined);
    callers.delete(key);
  }

  function goOn(key: string): void {
    going.set(key, Date.now());
    continueTurn(key, callers.get(key)!).then(
      () => conversations.of(key).runner.running || (going.delete(key) && drop(key)),
      (error: unknown) => {
        // It is back in Needs You, where Continue shows the cause.
        going.delete(key);
        drop(key);
        logError(error);
      },
    );
  }

  function tick(): void {
    for (const [key, since] of going) {
      if (conversations.peek(key)?.runner.answered) open.add(placeOf(key));
      if (!list.find(key) || (open.has(placeOf(key)) && Date.now() - since > SPREAD_MS)) going.delete(key);
    }
    const waiting = plans.keys().filter((key) => !going.has(key) && !conversations.peek(key)?.runner.running);
    for (const key of waiting.toSorted((a, b) => plans.get(a)!.at - plans.get(b)!.at)) {
      const state = states.of(key);
      // Until the live records have been read, nothing is known of the session.
      if (!callers.has(key) || state.process.value === 'unknown' || state.process.value === 'launching') continue;
      if (state.wait?.reason !== 'limit' || refusalOf(state, 'prompt')) drop(key);
      else if (plans.get(key)!.at <= Date.now()) {
        // One session finds out whether the limit has lifted, and only then do the others follow.
        const others = [...going.keys()].filter((each) => placeOf(each) === placeOf(key));
        if (others.length < (open.has(placeOf(key)) ? AT_ONCE : 1)) goOn(key);
      }
    }
    if (!plans.keys().length && !going.size) timer = void clearInterval(timer);
  }

  const watch = (): void => void (timer ??= setInterval(tick, TICK_MS));

  turns.turnEnded((key, { id, problem, sentAt, outcome }) => {
    const [plan, place, now] = [plans.get(key), placeOf(key), Date.now()];
    going.delete(key);
    if (problem?.reason === 'limit') open.delete(place);
    else if (outcome === 'finished' && plan) open.add(place);
    if (!plan) return;
    // A turn that got some way before it met the next limit was the one continuation.
    const refused = problem?.reason === 'limit' && sentAt && queues.of(key).some(({ continues }) => continues === id);
    if (!refused) return drop(key);
    const { resetsAt = 0 } = problem;
    const { tries = 0 } = plan;
    const moved =
      resetsAt > now
        ? { at: resetsAt }
        : { at: now + Math.min(FIRST_RETRY_MS * 2 ** tries, LAST_RETRY_MS), tries: tries + 1 };
    for (const each of plans.keys())
      if (each === key || (placeOf(each) === place && plans.get(each)!.at <= now)) plans.set(each, moved);
  });

  windows.on('ready', (window) => {
    const caller = window.caller({ unattended: true });
    const places = caller.context.trusted
      ? caller.agents.all.map((agent) => placeId({ agent: agent.info.name, home: agent.home(caller.context.env) }))
      : [];
    for (const key of plans.keys())
      if (!callers.has(key) && places.includes(placeOf(key) ?? '')) callers.set(key, caller);
    if (callers.size) watch();
  });

  return {
    intents: {
      async continueAtReset({ key, caller }, { on }) {
        if (!on) return drop(key);
        await launcher.preflight(list.get(key), caller);
        const { wait } = states.require(key, 'prompt');
        if (wait?.continues) return;
        if (wait?.reason !== 'limit') throw new Error('This session is not waiting at a limit.');
        if (!wait.resetsAt) throw new Error('The agent has not said when this limit resets.');
        callers.set(key, { ...caller, dialogs: undefined });
        if (!plans.get(key)) plans.set(key, { at: wait.resetsAt });
        watch();
      },
    },
    row({ entry, wait }) {
      const plan = wait?.reason === 'limit' && !wait.continues && plans.get(entry.key);
      return plan ? { wait: { ...wait, resetsAt: plan.at, continues: 'muster' } } : undefined;
    },
    busy: () => plans.keys().some((key) => callers.has(key)),
    stop: () => clearInterval(timer),
  };
}
