// Start Many: sessions that are all added at once, and start as earlier ones make room.
import { LIMITS } from '../../../protocol/limits.ts';
import { isHeldBack } from '../../../protocol/session.ts';
import { count, oneLine } from '../../../protocol/text.ts';
import { throttled } from '../../../system/throttled.ts';
import type { Database } from '../../base/database.ts';
import { logError } from '../../base/log.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import type { Launcher } from '../../runtime/launcher.ts';
import { nextOf } from '../../runtime/queue.ts';
import { checkPrompt, type Queues } from '../../runtime/queues.ts';
import type { States } from '../../runtime/states.ts';
import type { Turns } from '../../runtime/turns.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Caller } from '../../sessions/trust.ts';
import type { Feature } from '../feature.ts';
import type { Starter } from '../starting/index.ts';
import type { Tasks } from '../tasks/index.ts';
import type { Worktrees } from '../worktrees/index.ts';

/** It is only in memory. After a crash its prompts are held like all others, since nothing then runs by itself. */
interface Batch {
  keys: string[];
  atOnce: number;
  caller: Caller;
}

export interface Batches {
  /** Runs the first prompts of these sessions, a few at a time. */
  start(keys: string[], atOnce: number, caller: Caller): void;
  /** It waits for its place, and will get that without the person's help. */
  willStart(key: string): boolean;
}

interface Needs {
  db: Database;
  list: SessionList;
  states: States;
  conversations: Conversations;
  queues: Queues;
  turns: Turns;
  launcher: Launcher;
  starter: Starter;
  tasks: Tasks;
  worktrees: Worktrees;
}

export function batchesFeature({
  db,
  list,
  states,
  conversations,
  queues,
  turns,
  launcher,
  starter,
  tasks,
  worktrees,
}: Needs): Feature & { batches: Batches } {
  /** The batch of each session in it. */
  const batches = new Map<string, Batch>();
  /** The task that a session is to be linked to, once it has an id. */
  const links = new Map<string, { taskId: string; caller: Caller }>();

  const hasNotBegun = (key: string): boolean => !!list.find(key) && !turns.last(key) && queues.of(key).length > 0;
  const isNext = (key: string): boolean => hasNotBegun(key) && !list.get(key).archived && !!nextOf(queues.of(key));
  /** One that a limit or a budget holds keeps its place, since the next would only be held too. */
  const takesRoom = (key: string): boolean =>
    !!list.find(key) &&
    (!!conversations.peek(key)?.runner.running ||
      (isHeldBack(turns.last(key)?.problem) && isHeldBack(states.of(key).wait)));

  function advance(): void {
    for (const { keys, atOnce, caller } of new Set(batches.values())) {
      const room = Math.max(0, atOnce - keys.filter(takesRoom).length);
      for (const key of keys.filter(isNext).slice(0, room)) conversations.of(key).runner.run(caller);
      if (!keys.some(hasNotBegun)) for (const key of keys) batches.delete(key);
    }
  }
  const start: Batches['start'] = (keys, atOnce, caller) => {
    const batch = { keys, atOnce, caller };
    for (const key of keys) batches.set(key, batch);
    advance();
    for (const key of keys) list.touch(key);
  };
  function willStart(key: string): boolean {
    const { keys = [], atOnce = 0 } = batches.get(key) ?? {};
    const taken = keys.filter(takesRoom);
    return isNext(key) && (taken.length < atOnce || taken.some((each) => conversations.peek(each)?.runner.running));
  }
  const advanceSoon = throttled(50, advance);
  list.on('changed', (key, what) => !what && batches.has(key) && advanceSoon());
  turns.beforeTurn((key) => {
    const link = links.get(key);
    if (link && links.delete(key)) tasks.link(list.get(key), link.caller, link.taskId).catch(logError);
  });

  return {
    batches: { start, willStart },
    methods: (window) => ({
      async startMany({ prompts, taskIds, atOnce, ...choices }) {
        const [caller, total] = [window.caller(), prompts.length + taskIds.length];
        if (!total) throw new Error('There is no task to start.');
        if (total > LIMITS.startedTogether)
          throw new Error(`These are ${count(total, 'task')}. Start ${LIMITS.startedTogether} at most at a time.`);
        const fields = await starter.prepare(caller, choices);
        const agent = await launcher.preflight(fields, caller);
        await agent.program(caller.context);
        const ready = taskIds.length ? await tasks.ready(fields.project, caller) : [];
        const work = [
          ...prompts.map((text) => ({ text, name: undefined, taskId: undefined })),
          ...taskIds.map((taskId) => {
            const task = ready.find(
              ({ id }) => id === taskId && ![...links.values()].some((link) => link.taskId === id),
            );
            if (!task) throw new Error(`${taskId} is no longer ready, so nothing was started.`);
            return {
              taskId,
              name: oneLine(task.title, LIMITS.titleCharacters),
              text: `Work on bead ${taskId}: ${task.title}\n\n\`bd show\` gives its details.`,
            };
          }),
        ];
        for (const { text } of work) checkPrompt({ text, images: [] });
        if (choices.worktree) {
          await worktrees.survey.requireTrust(fields.project, caller);
          await worktrees.settings.askAhead(fields.project, caller);
        }
        const keys = db.transaction(() =>
          work.map(({ text, name }) => {
            const { key } = starter.add({ ...fields, name });
            conversations.of(key).enqueue({ text, images: [], typed: !name });
            return key;
          }),
        );
        for (const [index, key] of keys.entries()) {
          const { taskId } = work[index]!;
          if (taskId) links.set(key, { taskId, caller });
        }
        start(keys, atOnce, caller);
        return keys;
      },
    }),
    row: ({ entry: { key } }) => (batches.has(key) && isNext(key) ? { startsLater: true } : undefined),
    busy: () => [...batches.keys()].some(willStart),
    stop: () => batches.clear(),
  };
}
