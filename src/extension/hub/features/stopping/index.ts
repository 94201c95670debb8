// Stopping Muster's own processes: in good order, or by force once one does not respond.
import { within } from '../../base/timing.ts';
import type { Conversation } from '../../runtime/conversation.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import { PATIENCE_MS } from '../../runtime/process.ts';
import type { Queues } from '../../runtime/queues.ts';
import type { States } from '../../runtime/states.ts';
import { titleOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Feature } from '../feature.ts';

export function stoppingFeature(
  list: SessionList,
  states: States,
  conversations: Conversations,
  queues: Queues,
): Feature & { stopSession(key: string): Promise<void> } {
  async function stopSession(key: string): Promise<void> {
    const conversation = conversations.of(key);
    queues.apply(key, { type: 'pause' });
    // An agent that is interrupted first writes down how far it got, and a daemon would otherwise go on.
    const ended = Promise.all([conversation.runner.over, conversation.interrupt()]);
    await within(PATIENCE_MS + 100, ended, 'No answer').catch(() => {});
    conversation.halt('You stopped the session.');
    await conversation.close();
  }

  return {
    stopSession,
    intents: {
      stop: ({ key }) => stopSession(states.require(key, 'stop').entry.key),
      async endProcess({ key, window }) {
        const { entry } = states.require(key, 'endProcess');
        const { link } = conversations.of(key).process;
        const sharing = (): Conversation[] =>
          conversations.all().filter((each) => each.key !== key && each.process.link === link);
        const named = sharing();
        if (
          !(await window.ask.confirmEndProcess(
            titleOf(entry),
            named.map((each) => titleOf(list.get(each.key))),
          ))
        )
          return;
        if (conversations.of(key).process.link !== link) return;
        states.require(key, 'endProcess');
        if (sharing().some((each) => !named.includes(each)))
          throw new Error('Another session has joined that process since you were asked, so it was not ended.');
        for (const each of sharing()) each.runner.cutOff('You ended the process that it shared with another session.');
        link?.kill?.();
        await link?.ended;
      },
    },
  };
}
