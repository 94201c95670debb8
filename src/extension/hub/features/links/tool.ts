import * as z from 'zod';
import { LIMITS } from '../../../protocol/limits.ts';
import type { Prompt } from '../../../protocol/live.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import { checkPrompt } from '../../runtime/queues.ts';
import { defineTool, type Tool } from '../../runtime/tools/host.ts';
import { type Entry, idOf, ownerOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Caller } from '../../sessions/trust.ts';
import type { Starter } from '../starting/index.ts';
import type { SideWork } from './sideWork.ts';

export function checkDepth(list: SessionList, source: Entry): void {
  let depth = 0;
  for (
    let entry: Entry | undefined = source;
    entry?.origin?.type === 'spawn' && depth < LIMITS.spawnDepth;
    entry = list.owned(entry.origin.owner)[0]
  )
    depth++;
  if (depth >= LIMITS.spawnDepth)
    throw new Error(`Spawned sessions go ${LIMITS.spawnDepth} deep at most. Do this work yourself.`);
}

function checkLimits(list: SessionList, conversations: Conversations, source: Entry): void {
  checkDepth(list, source);
  const running = list
    .startedFrom(ownerOf(source))
    .filter(({ key, origin }) => origin?.type === 'spawn' && conversations.peek(key)?.busy);
  if (running.length >= LIMITS.spawnedRunning)
    throw new Error(`This session already has ${LIMITS.spawnedRunning} spawned sessions running, which is the limit.`);
}

/**
 * A prompt from one session to another, which no agent takes for a command or for the person's consent.
 * With `signed`, it tells the agent so, for one that otherwise works for the person.
 */
export function promptFrom(sender: Entry, { agents }: Caller, given: string, signed = false): Prompt {
  checkPrompt({ text: given, images: [] });
  const from = { id: idOf(sender), agent: agents.get(sender.agent).info.label };
  const text = /^\s*[/!$]/.test(given) ? `Task: ${given}` : given;
  return {
    from,
    images: [],
    text: signed ? `${text.trimEnd()}\n\n(Sent by another agent's session, not by the user.)` : text,
  };
}

export const spawnTool = (
  list: SessionList,
  conversations: Conversations,
  starter: Starter,
  sideWork: SideWork,
): Tool =>
  defineTool({
    name: 'spawn_session',
    description:
      'Starts an independent agent session in this folder, which the user can watch and talk to. It sees nothing of this conversation, and its result does not come back to you.',
    input: {
      prompt: z.string().describe('Everything that the new session needs to know'),
      agent: z.string().optional().describe('The name of the agent program. The default is your own'),
      model: z.string().optional(),
      title: z.string().optional(),
    },
    async run({ entry, caller, messageId, approve }, { prompt: text, agent, ...options }) {
      const prompt = promptFrom(entry, caller, text);
      checkLimits(list, conversations, entry);
      // Nothing that the person chose or allowed for this session passes to the new one.
      const draft = await starter.prepare(caller, {
        ...options,
        agent: caller.agents.named(agent ?? entry.agent),
        workdir: entry.workdir,
      });
      const { label } = caller.agents.get(draft.agent).info;
      const how = `In ${entry.workdir}${options.model ? `, with the model ${options.model}` : ''}, with the permissions of any new session.`;
      await approve(
        `Start a ${label} session?`,
        { tool: 'other', name: 'Start', text: `${label}: ${text}`, input: text },
        { reason: how },
      );
      // Calls that were approved together are counted one by one, as each is stored.
      const alongside = (): void => checkLimits(list, conversations, entry);
      await sideWork.add(caller, draft, {
        sourceKey: entry.key,
        origin: 'spawn',
        author: 'agent',
        afterId: await messageId(),
        prompt,
        alongside,
      });
      return `Started a ${label} session. The user sees it as a card here.`;
    },
  });
