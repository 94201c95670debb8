import * as z from 'zod';
import type { Conversations } from '../../runtime/conversations.ts';
import { requireFolder } from '../../runtime/launcher.ts';
import type { Queues } from '../../runtime/queues.ts';
import type { States } from '../../runtime/states.ts';
import { defineTool, type Tool } from '../../runtime/tools/host.ts';
import { titleOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Batches } from '../batches/index.ts';
import { promptFrom } from '../links/index.ts';
import type { DelegatedTasks } from './tasks.ts';

export interface SendNeeds {
  list: SessionList;
  states: States;
  conversations: Conversations;
  queues: Queues;
  batches: Batches;
  tasks: DelegatedTasks;
}

export const sendTool = ({ list, states, conversations, queues, batches, tasks }: SendNeeds): Tool =>
  defineTool({
    name: 'send_to_session',
    description: 'Sends a further prompt to one of your tasks, or to another session.',
    input: { id: z.string(), prompt: z.string() },
    async run({ entry, caller, approve }, { id, prompt: text }) {
      const target = list.named(id);
      const { key } = target;
      if (key === entry.key) throw new Error('That is this session, which cannot prompt itself.');
      const isOwn = tasks.isTaskOf(target, entry);
      const prompt = promptFrom(entry, caller, text, !isOwn);
      if (!isOwn)
        await approve(
          'Send this to another session?',
          { tool: 'other', name: 'Send', text, input: text },
          { reason: `To "${titleOf(target)}" in ${target.workdir}, which acts on it with its own permissions.` },
        );
      if (!target.host) await requireFolder(target.workdir);
      // While the person was asked, that tab may have been cleared for another conversation.
      if (target.nativeId && list.get(key).nativeId !== target.nativeId)
        throw new Error('That session has since been cleared, so nothing was sent.');
      const { problem } = states.require(key, 'prompt');
      const { runner } = conversations.of(key);
      const held = problem?.reason === 'limit' && !runner.running;
      const promptId = conversations.of(key).enqueue(prompt, { held });
      // A task that waits for its place keeps waiting.
      if (!batches.willStart(key)) runner.run(caller);
      if (queues.of(key).some((each) => each.id === promptId && each.state === 'held'))
        return "It is in that session's queue, which is paused until the user resumes it.";
      return isOwn ? 'Sent. wait_for_sessions gets the answer.' : 'Sent. Its answer does not come back to you.';
    },
  });
