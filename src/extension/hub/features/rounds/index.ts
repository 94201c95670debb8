// Review Until Clean: a reviewer and the author take turns.
import type { PlacedCard } from '../../../protocol/links.ts';
import type { Turn } from '../../../protocol/session.ts';
import { count, messageOf } from '../../../protocol/text.ts';
import type { Database } from '../../base/database.ts';
import { logError } from '../../base/log.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import { blockerOf } from '../../runtime/queue.ts';
import type { Queues } from '../../runtime/queues.ts';
import type { States } from '../../runtime/states.ts';
import type { Turns } from '../../runtime/turns.ts';
import { ownerOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Seen } from '../../sessions/seen.ts';
import { SessionTable } from '../../sessions/sessionTable.ts';
import type { Caller } from '../../sessions/trust.ts';
import type { Feature } from '../feature.ts';
import { promptFrom } from '../links/index.ts';
import type { Reviews } from '../review/index.ts';

/** How far the rounds of one reviewer have got. */
interface Rounds {
  round: number;
  most: number;
  stage: 'reviewing' | 'fixing' | 'clean' | 'limit' | 'stopped';
  why?: string;
}

/** Rounds that are under way. They end with the hub. */
interface Run {
  author: string;
  reviewer: string;
  caller: Caller;
  /** When this round's review began. */
  since: number;
  /** The id of the prompt that was last handed over, until its turn begins. */
  handed?: string;
}

interface Needs {
  db: Database;
  list: SessionList;
  seen: Seen;
  states: States;
  conversations: Conversations;
  queues: Queues;
  turns: Turns;
  reviews: Reviews;
}

const isUnderWay = ({ stage }: Pick<Rounds, 'stage'>): boolean => stage === 'reviewing' || stage === 'fixing';

function cardLine({ round, most, stage, why }: Rounds): PlacedCard['rounds'] {
  const texts = {
    reviewing: `Round ${round} of ${most}: reviewing`,
    fixing: `Round ${round} of ${most}: the author is fixing`,
    clean: `Clean in round ${round}`,
    limit: `Not clean after ${count(round, 'round')}, which is the limit`,
    stopped: `Stopped in round ${round}. ${why}`,
  };
  return { text: texts[stage], state: stage === 'clean' ? stage : isUnderWay({ stage }) ? 'running' : 'ended' };
}

export function roundsFeature({ db, list, seen, states, conversations, queues, turns, reviews }: Needs): Feature {
  const table = new SessionTable<Rounds>(db, 'review_rounds', list, 'conversation');
  /** By the author's key. */
  const runs = new Map<string, Run>();
  const starting = new Set<string>();

  function set(run: Run, change: Partial<Rounds>): void {
    const rounds = table.get(run.reviewer);
    if (runs.get(run.author) !== run) return;
    if (rounds) table.set(run.reviewer, { ...rounds, ...change });
    if (!rounds || !isUnderWay(table.get(run.reviewer)!)) runs.delete(run.author);
  }

  function hand(run: Run, from: string, to: string, text: string, change: Partial<Rounds>): void {
    if (runs.get(run.author) !== run) return;
    states.require(to, 'prompt');
    if (blockerOf(queues.of(to)))
      throw new Error(`The ${to === run.author ? 'author' : 'reviewer'}'s queue is paused.`);
    db.transaction(() => {
      run.handed = conversations.of(to).enqueue(promptFrom(list.get(from), run.caller, text, to === run.author));
      seen.update(from, { seenAt: Date.now() });
      set(run, change);
    });
    conversations.of(to).runner.run(run.caller);
  }

  async function reviewed(run: Run, { round, most }: Rounds): Promise<void> {
    const { author, reviewer, since } = run;
    const owner = ownerOf(list.get(reviewer));
    const reported = reviews.threads
      .of(owner)
      .filter(({ comments }) => comments.some(({ source, at }) => source?.owner === owner && at >= since));
    const open = reported.filter(({ status }) => status === 'open').map(({ id }) => id);
    if (reviews.takeRefusal(reviewer) && !open.length)
      throw new Error('The reviewer reported a finding that could not be placed on a line.');
    if (!open.length || round >= most) return set(run, { stage: open.length ? 'limit' : 'clean' });
    hand(run, reviewer, author, await reviews.handOver(author, open), { stage: 'fixing' });
  }

  async function fixed(run: Run, { round }: Rounds): Promise<void> {
    const text = await reviews.promptAgain(run.caller, run.reviewer, run.author);
    run.since = Date.now();
    hand(run, run.author, run.reviewer, text, { stage: 'reviewing', round: round + 1 });
  }

  const busy = new Set<Run>();
  async function advance(run: Run, key: string, { outcome, problem }: Turn): Promise<void> {
    const rounds = table.get(run.reviewer);
    const isReviewer = key === run.reviewer;
    if (!rounds) return set(run, {});
    if (isReviewer !== (rounds.stage === 'reviewing') || busy.has(run)) return;
    if (outcome !== 'finished')
      throw new Error(
        `The ${isReviewer ? 'reviewer' : 'author'} ${outcome === 'failed' ? 'failed' : 'was interrupted'}. ${problem?.text ?? ''}`.trim(),
      );
    // Its queue had more, which may be the findings themselves.
    if (conversations.peek(key)?.runner.running) return;
    if (run.handed) throw new Error('What was handed over did not get a turn of its own.');
    busy.add(run);
    await (isReviewer ? reviewed : fixed)(run, rounds).finally(() => busy.delete(run));
  }

  function ended(key: string, turn: Turn): void {
    for (const run of runs.values())
      if (key === run.author || key === run.reviewer)
        advance(run, key, turn)
          .catch((error: unknown) => set(run, { stage: 'stopped', why: messageOf(error) }))
          .catch(logError);
  }
  turns.beforeTurn((_, { promptId }) => {
    for (const run of runs.values()) if (run.handed === promptId) run.handed = undefined;
  });
  turns.turnEnded((key, turn) => void (runs.size && setImmediate(() => ended(key, turn))));
  const stopWith = (key: string, why: string): void =>
    [...runs.values()]
      .filter((run) => key === run.author || key === run.reviewer)
      .forEach((run) => set(run, { stage: 'stopped', why }));
  list.on('deleted', (key) => stopWith(key, 'The author was removed.'));
  list.on('split', (key, _, why) => why === 'cleared' && stopWith(key, 'The conversation was cleared.'));

  return {
    intents: {
      async reviewUntilClean({ key, caller }, { agent, rounds: most }) {
        const { entry } = states.require(key, 'prompt');
        if (runs.has(key) || starting.has(key)) throw new Error('This session is already being reviewed until clean.');
        if (conversations.peek(key)?.runner.running) throw new Error('This session is in a turn. Let that end first.');
        if (blockerOf(queues.of(key))) throw new Error('Its queue is paused. Resume or empty that first.');
        const [since, request] = [
          Date.now(),
          { agent, workdir: entry.workdir, scope: { type: 'session', key }, sourceKey: key } as const,
        ];
        starting.add(key);
        const reviewer = await reviews.start(caller, request).finally(() => starting.delete(key));
        table.set(reviewer, { round: 1, most, stage: 'reviewing' });
        runs.set(key, { author: key, reviewer, caller, since });
      },
      async stopRounds({ key }) {
        const run = runs.get(key);
        if (!run) return;
        const isFixing = table.get(run.reviewer)?.stage === 'fixing' && !run.handed;
        if (run.handed) queues.apply(run.author, { type: 'remove', id: run.handed });
        set(run, { stage: 'stopped', why: 'You stopped it.' });
        await conversations.peek(isFixing ? run.author : run.reviewer)?.interrupt();
      },
    },
    page: ({ fields }) => ({
      cards: fields.cards?.map((card) => {
        const rounds = card.target && table.get(card.target.key);
        return rounds ? { ...card, rounds: cardLine(rounds) } : card;
      }),
    }),
    busy: () => busy.size > 0,
    start() {
      for (const key of table.keys().filter((each) => isUnderWay(table.get(each)!)))
        table.set(key, { ...table.get(key)!, stage: 'stopped', why: "Muster's background process ended." });
    },
  };
}
