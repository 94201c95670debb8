// An optional budget for a session or a day. Past it, further prompts are held until the person says to go on.
import { allows } from '../../../protocol/session.ts';
import { dollars, localZone } from '../../../protocol/usage.ts';
import type { Database } from '../../base/database.ts';
import { logError } from '../../base/log.ts';
import { Table } from '../../base/tables.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import type { Queues } from '../../runtime/queues.ts';
import type { States } from '../../runtime/states.ts';
import { Held, type Turns } from '../../runtime/turns.ts';
import { titleOf } from '../../sessions/entry.ts';
import { withSponsors } from '../../sessions/family.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Seen } from '../../sessions/seen.ts';
import { SessionTable } from '../../sessions/sessionTable.ts';
import type { Caller } from '../../sessions/trust.ts';
import type { Feature } from '../feature.ts';
import type { Usage } from '../usage/index.ts';

const DAY_GROUP = 'budget';
const groupOf = (key: string): string => `budget ${key}`;

/** What had been spent when the person last said to go on. The budget counts again from there. */
interface Start {
  usd: number;
  day?: string;
}

interface Needs {
  db: Database;
  list: SessionList;
  states: States;
  turns: Turns;
  usage: Usage;
  seen: Seen;
  conversations: Conversations;
  queues: Queues;
}

export function budgetsFeature({ db, list, seen, states, conversations, queues, turns, usage }: Needs): Feature {
  const sessionStarts = new SessionTable<Start>(db, 'session_budgets', list, 'conversation');
  const dayStart = new Table<Start>(db, 'day_budget');
  let budgets: { session?: number; day?: number } = {};

  async function today(): Promise<Required<Start>> {
    const timeZone = localZone();
    const day = new Date().toLocaleDateString('sv', { timeZone });
    return { day, usd: (await usage.report({ by: 'agent', since: day, timeZone })).total.usd ?? 0 };
  }

  /** Why a session may not begin another turn, if it may not. */
  async function excessOf(key: string): Promise<Held | undefined> {
    const { session, day } = budgets;
    const chain = withSponsors(list, list.get(key));
    await usage.catchUp(chain.map((entry) => entry.key));
    const [spent, start] = [day ? await today() : undefined, dayStart.get('start')];
    if (day && spent && spent.usd - (start?.day === spent.day ? start.usd : 0) >= day)
      return new Held({
        reason: 'budget',
        group: DAY_GROUP,
        text: `Today's sessions have used ${dollars(spent.usd)}, and the budget for a day is ${dollars(day)}.`,
      });
    for (const [index, cost] of (session ? await usage.costs(chain.map((entry) => entry.key)) : []).entries()) {
      const entry = chain[index]!;
      if ((cost?.usd ?? 0) - (sessionStarts.get(entry.key)?.usd ?? 0) < session!) continue;
      const who = index ? `"${titleOf(entry)}", which started this,` : 'This session';
      return new Held({
        reason: 'budget',
        group: groupOf(entry.key),
        text: `${who} has used ${dollars(cost!.usd!)}, and the budget for a session is ${dollars(session!)}.`,
      });
    }
    return undefined;
  }

  async function requireRoom(key: string): Promise<void> {
    const judgedBy = budgets;
    const excess = await excessOf(key);
    // Settings that came meanwhile found no held prompt to let go, so they are applied here.
    if (budgets !== judgedBy) return requireRoom(key);
    if (excess) throw excess;
  }

  /** The sessions whose running turn was sent past the budget. */
  const passing = new Set<string>();

  // A turn that the agent began by itself has no prompt to hold. This runs first, so that a held prompt skips the other hooks.
  turns.beforeTurn((key, { promptId }) => {
    const prompt = queues.of(key).find(({ id }) => id === promptId);
    if (prompt?.insisted && turns.of(key).at(-2)?.problem?.reason === 'budget') passing.add(key);
    return prompt && !prompt.insisted && (budgets.session || budgets.day) && requireRoom(key);
  }, 'first');

  const isHeld = (key: string): boolean =>
    turns.last(key)?.problem?.reason === 'budget' && states.of(key).problem?.reason === 'budget';

  function release(keys: string[], caller: Caller): void {
    for (const key of keys.filter((each) => !list.get(each).archived && allows(states.of(each), 'prompt'))) {
      queues.apply(key, { type: 'resume' });
      conversations.of(key).runner.run(caller);
    }
  }

  async function releaseWhatFits(caller: Caller): Promise<void> {
    // The other features take their settings first, since prices count too.
    await Promise.resolve();
    for (const key of turns.keys().filter(isHeld))
      await excessOf(key).then(
        (excess) => !excess && list.find(key) && isHeld(key) && release([key], caller),
        logError,
      );
  }

  // The prompts behind one that was sent past the budget meet that budget again.
  turns.turnEnded((key, { outcome, problem }) => {
    if (passing.delete(key) && outcome === 'finished' && !problem) queues.apply(key, { type: 'resume' });
  });

  // Once the person has removed what was held, there is nothing to ask.
  list.on('changed', (key, what) => {
    if (!what && turns.last(key)?.problem?.reason === 'budget' && !queues.of(key).length)
      setImmediate(() => list.find(key) && !queues.of(key).length && isHeld(key) && seen.dismissAll(key));
  });

  return {
    configure({ settings: { budgets: typed = {} } }, window) {
      const amounts = Object.entries(typed)
        .filter(([, value]) => value !== null && value !== '')
        .map(([name, value]) => [name, Number(String(value).replace(/^\s*\$/, ''))] as const);
      budgets = Object.fromEntries(amounts.filter(([, usd]) => usd > 0));
      releaseWhatFits(window.caller()).catch(logError);
      return amounts
        .filter(([, usd]) => !(usd >= 0))
        .map(([name]) => `muster.budget.${name} must be a number of dollars, such as 20, so that budget is off.`);
    },
    intents: {
      /** Lets every session go on that the same budget holds. */
      async passBudget({ key, caller }) {
        const { reason, group } = states.of(key).problem ?? {};
        if (reason !== 'budget') return;
        const sponsor = withSponsors(list, list.get(key)).find((entry) => groupOf(entry.key) === group);
        if (sponsor) sessionStarts.set(sponsor.key, { usd: (await usage.costs([sponsor.key]))[0]?.usd ?? 0 });
        else dayStart.set('start', await today());
        const others = turns
          .keys()
          .filter(
            (each) =>
              each !== key && turns.last(each)?.problem?.group === group && states.of(each).wait?.group === group,
          );
        release([key, ...others], caller);
      },
    },
  };
}
