// Tasks that an agent gives to other sessions, and their results.
import type { Task } from '../../../protocol/links.ts';
import { hasWork } from '../../../protocol/worktrees.ts';
import { nextOf } from '../../runtime/queue.ts';
import type { Entry } from '../../sessions/entry.ts';
import type { Feature } from '../feature.ts';
import { AT_ONCE, type DelegateNeeds, delegateTool } from './delegate.ts';
import { headingOf, reportOn, type ResultNeeds } from './results.ts';
import { sendTool } from './send.ts';
import { askAfterInterrupts, stopTasks } from './stopping.ts';
import { DelegatedTasks, type TaskNeeds } from './tasks.ts';
import { Waiting } from './waiting.ts';

export type IsTaskOf = (task: Entry, parent: Entry) => boolean;

export function delegationFeature(
  given: TaskNeeds & Omit<DelegateNeeds & ResultNeeds, 'tasks'>,
): Feature & { isTaskOf: IsTaskOf } {
  const { list, queues, turns, batches, worktrees } = given;
  const tasks = new DelegatedTasks(given);
  const needs = { ...given, tasks };
  for (const key of tasks.records.keys()) if (!turns.last(key) && nextOf(queues.of(key))) tasks.setLeftOver(key, true);
  const waiting = new Waiting(needs, (keys, caller) => {
    const due = keys.filter((key) => tasks.records.get(key)?.leftOver && !turns.last(key) && !list.get(key).archived);
    for (const key of due) {
      tasks.setLeftOver(key, undefined);
      queues.apply(key, { type: 'resume' });
    }
    batches.start(due, AT_ONCE, caller);
  });
  askAfterInterrupts(needs);

  /** Results that are in a parent's composer. It has had them only once it gets that prompt. */
  const offered = new Map<string, { heading: string; delivered(): void }[]>();
  turns.beforeTurn((key, { promptId }) => {
    const text = queues.of(key).find(({ id }) => id === promptId)?.text ?? '';
    const sent = offered.get(key)?.filter(({ heading }) => text.includes(heading)) ?? [];
    for (const { delivered } of sent) delivered();
    if (sent.length) offered.delete(key);
  });

  function taskOf(key: string, parent: Entry): Task | undefined {
    const entry = list.get(key);
    if (!tasks.isTaskOf(entry, parent)) return undefined;
    const [standing, worktree] = [tasks.standing(key), worktrees.survey.rowOf(entry.worktree)];
    const own = standing.outcome === 'finished' && entry.worktree !== parent.worktree ? worktree : undefined;
    return {
      group: tasks.records.get(key)!.group,
      outcome: standing.outcome,
      pending: standing.pending,
      isNews: tasks.isNews(key, standing) && !waiting.of(parent.key).includes(key),
      lands: !!own && hasWork(own),
      landing: own?.standing?.merged ? 'Landed' : own?.refusal ? 'Did not land' : undefined,
    };
  }

  return {
    isTaskOf: (task, parent) => tasks.isTaskOf(task, parent),
    tools: [delegateTool(needs), waiting.tool, sendTool(needs)],
    intents: {
      stopTasks: ({ key }, { group }) => stopTasks(needs, tasks.of(list.get(key), group)),
      async useResults({ key, caller }, { group }) {
        const news = tasks.of(list.get(key), group).filter((each) => tasks.isNews(each));
        if (!news.length) throw new Error('This session has had all results of these tasks.');
        const { text, delivered } = await reportOn(needs, news, caller);
        offered.set(key, [
          ...(offered.get(key) ?? []),
          ...news.map((each) => ({ heading: headingOf(each), delivered: () => delivered(each) })),
        ]);
        return `These tasks that you delegated have ended. ${text}\n`;
      },
    },
    row({ entry: { key } }) {
      const awaits = waiting.of(key).filter((each) => tasks.isPending(each)).length;
      return awaits ? { awaits } : undefined;
    },
    page: ({ entry, fields }) => ({
      cards: fields.cards?.map((card) => {
        const task = card.target && taskOf(card.target.key, entry);
        return task ? { ...card, task } : card;
      }),
    }),
  };
}
