// Continue at Reset: a session that stopped at a limit of the plan goes on by itself, once, when the limit has reset.
import { refusalOf } from '../../../protocol/session.ts';
import type { Database } from '../../base/database.ts';
import { logError } from '../../base/log.ts';
import { placeId } from '../../history/placeId.ts';
import type { Controls } from '../../runtime/controls.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import type { Launcher } from '../../runtime/launcher.ts';
import type { Queues } from '../../runtime/queues.ts';
import type { State, States } from '../../runtime/states.ts';
import type { Turns } from '../../runtime/turns.ts';
import type { Windows } from '../../runtime/windows.ts';
import { limitProblem, waitOf } from '../../sessions/facts.ts';
import type { SessionList } from '../../sessions/list.ts';
import { SessionTable } from '../../sessions/sessionTable.ts';
import type { Caller, Trust } from '../../sessions/trust.ts';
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
const MOST_FAILURES = 4;
/** The agents of a hub that has died still hold their conversations for a moment. */
const LINGER_MS = 30_000;

/** Whether the plan still applies. It outlasts an error or a crash only where that met its own try. */
const applies = ({ wait, entry }: Pick<State, 'wait' | 'entry'>): boolean =>
  !wait?.continues && !entry.archived && ['limit', 'error', 'interrupted'].includes(wait?.reason ?? '');

interface Plan {
  at: number;
  /** How many tries came to nothing without giving a later time. */
  tries?: number;
  /** It is to send a prompt that is in the queue, and ends if the person removes that. */
  hasPrompt?: boolean;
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
  trust: Trust;
  controls: Controls;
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
  trust,
  controls,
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
  const modelOf = (key: string): string | undefined => controls.last(list.get(key)).controls.model;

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
      const lingers = state.owner === 'other' && process.uptime() * 1000 < LINGER_MS;
      if (lingers || queues.of(key)[0]?.editing) continue;
      if (!applies(state) || refusalOf(state, 'prompt')) drop(key);
      else if (plans.get(key)!.at <= Date.now()) {
        // One session finds out whether the limit has lifted, and only then do the others follow.
        const others = [...going.keys()].filter((each) => placeOf(each) === placeOf(key));
        if (others.length < (open.has(placeOf(key)) ? AT_ONCE : 1)) goOn(key);
      }
    }
    if (!plans.keys().length && !going.size) timer = void clearInterval(timer);
  }

  const watch = (): void => void (timer ??= setInterval(tick, TICK_MS));

  list.on('changed', (key) => {
    const plan = plans.get(key);
    const isRemoved =
      plan?.hasPrompt && !queues.of(key).length && !going.has(key) && turns.last(key)?.outcome !== 'running';
    if (plan && (isRemoved || list.find(key)?.archived)) drop(key);
  });

  turns.turnEnded((key, { id, problem, sentAt, outcome }) => {
    const [plan, place, now] = [plans.get(key), placeOf(key), Date.now()];
    going.delete(key);
    // A slash command has run, and left the limit as it was.
    if (outcome === 'finished' && problem?.reason === 'limit') return;
    // The hub ended before the prompt went out, so that was no try.
    if (problem?.reason === 'interrupted' && !sentAt) return;
    if (problem?.reason === 'limit') open.delete(place);
    else if (outcome === 'finished' && plan) open.add(place);
    if (!plan) return;
    const [{ tries = 0 }, isDue] = [plan, plan.at <= now];
    // A turn that got some way before it stopped was the one continuation.
    const unanswered = !!sentAt && queues.of(key).some(({ continues }) => continues === id);
    const refused = problem?.reason === 'limit' && (unanswered || !isDue);
    // A machine that has just woken may have no network yet.
    const failed = problem?.reason === 'error' && unanswered && isDue && tries < MOST_FAILURES;
    if (!refused && !failed) return drop(key);
    const { resetsAt = 0 } = problem;
    if (!isDue && resetsAt <= now) return;
    const moved =
      resetsAt > now
        ? { at: resetsAt }
        : { at: now + Math.min(FIRST_RETRY_MS * 2 ** tries, LAST_RETRY_MS), tries: tries + 1 };
    // A limit can be one model's alone, so a session with another model still has its own try.
    const sharesFate = (other: string): boolean =>
      placeOf(other) === place && plans.get(other)!.at <= now && modelOf(other) === modelOf(key);
    for (const each of plans.keys())
      if (each === key || sharesFate(each)) plans.set(each, { ...plans.get(each), tries: undefined, ...moved });
  });

  /** A window stands in for the plans whose agent it has, in folders that it trusts. */
  async function adopt(): Promise<void> {
    for (const caller of windows.all().flatMap(({ setup }) => setup ?? []))
      for (const key of plans.keys().filter((each) => !callers.has(each))) {
        const { agent: name, place, workdir } = list.get(key);
        const agent = caller.agents.all.find(({ info }) => info.name === name);
        const fits = agent && placeId({ agent: name, home: agent.home(caller.context.env) }) === place;
        if (!fits || !(await trust.covers(workdir, caller.context, agent).catch(() => false))) continue;
        callers.set(key, caller);
        watch();
      }
  }
  windows.on('ready', () => void adopt().catch(logError));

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
        if (!plans.get(key))
          plans.set(key, {
            at: wait.resetsAt,
            hasPrompt: queues.of(key).some(({ continues }) => continues && continues === turns.last(key)?.id),
          });
        watch();
      },
    },
    row(state) {
      const { entry, wait } = state;
      const plan = plans.get(entry.key);
      if (!plan || conversations.peek(entry.key)?.runner.running || !applies(state)) return undefined;
      const cause =
        wait?.reason === 'limit' || wait?.reason === 'error'
          ? wait
          : waitOf(limitProblem(entry, { at: wait?.since ?? 0 }));
      return { wait: { ...cause, resetsAt: plan.at, continues: 'muster', group: `continues ${entry.place}` } };
    },
    // Plans are stored, so the next hub can take them over.
    busy: (retiring) => (retiring ? going.size > 0 : plans.keys().some((key) => callers.has(key))),
    stop: () => clearInterval(timer),
  };
}
