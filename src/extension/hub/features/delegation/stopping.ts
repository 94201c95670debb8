// Stopping a session's tasks, and asking whether to when the session itself was interrupted.
import { count } from '../../../protocol/text.ts';
import { logError } from '../../base/log.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import type { Queues } from '../../runtime/queues.ts';
import type { Turns } from '../../runtime/turns.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Seen } from '../../sessions/seen.ts';
import type { DelegatedTasks } from './tasks.ts';

export interface StopNeeds {
  list: SessionList;
  seen: Seen;
  conversations: Conversations;
  queues: Queues;
  turns: Turns;
  tasks: DelegatedTasks;
}

/** Their own tasks stop with them. */
export async function stopTasks(
  { list, seen, conversations, queues, tasks }: StopNeeds,
  keys: string[],
): Promise<void> {
  const family = new Set(keys);
  for (const key of family) for (const each of tasks.of(list.get(key))) family.add(each);
  const active = [...family].filter((key) => tasks.isPending(key) || tasks.standing(key).outcome === 'queued');
  // All are paused first, so that none takes the place of one that has stopped.
  for (const key of active) {
    tasks.setLeftOver(key, undefined);
    queues.apply(key, { type: 'pause' });
  }
  // The person knows of these pauses, so they do not join Needs You.
  const dismiss = (key: string): void => void (list.find(key) && seen.update(key, { dismissedAt: Date.now() }));
  await Promise.all(
    active.map((key) => {
      const conversation = conversations.of(key);
      dismiss(key);
      conversation.runner.over?.then(() => dismiss(key)).catch(logError);
      return conversation.interrupt();
    }),
  );
}

export function askAfterInterrupts(needs: StopNeeds): void {
  const { list, conversations, turns, tasks } = needs;
  async function ask(key: string): Promise<void> {
    const conversation = conversations.peek(key);
    const pending = (): string[] =>
      list.find(key) ? tasks.of(list.get(key)).filter((each) => tasks.isPending(each)) : [];
    const isMoot = (): boolean => !!conversation?.runner.running || !pending().length;
    if (!conversation?.agent || isMoot()) return;
    const moot = new AbortController();
    const look = (_: string, what?: string): void => void (what || setImmediate(() => isMoot() && moot.abort()));
    list.on('changed', look);
    const { length } = pending();
    const choices = [
      { id: 'stop', label: length > 1 ? 'Stop Them' : 'Stop It', allows: true },
      { id: 'run', label: length > 1 ? 'Let Them Run' : 'Let It Run', allows: false },
    ];
    const title = `Stop its ${length > 1 ? count(length, 'task') : 'task'} too?`;
    const answer = await conversation.requests
      .ask({ title, choices }, moot.signal)
      .finally(() => list.off('changed', look));
    if (answer?.choice === 'stop') await stopTasks(needs, pending());
  }
  turns.turnEnded((key, { outcome, problem }) => {
    if (outcome === 'interrupted' && !problem) setImmediate(() => void ask(key).catch(logError));
  });
}
