import type { ToolCall } from '../../../protocol/message.ts';
import type { Answer, Choice, PendingRequest } from '../../../protocol/requests.ts';
import { DENY } from '../../agents/choices.ts';
import type { Identify } from '../../agents/contract.ts';
import { poll } from '../../base/timing.ts';
import type { Entry } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Caller } from '../../sessions/trust.ts';
import type { Conversations } from '../conversations.ts';
import type { ConversationHistory } from '../history.ts';
import { lastSaid } from '../requests.ts';

export interface ToolCaller extends ReturnType<Identify> {
  /** Aborts when the agent gives up on the call. */
  signal: AbortSignal;
}

/** One call to one of Muster's tools. */
export interface Calling {
  entry: Entry;
  /** The window that launched the session, whose environment and trust it has. */
  caller: Caller;
  /** The message of the call itself, or else the latest. */
  messageId(): Promise<string | undefined>;
  /** Asks the person, and throws unless they allow it. */
  approve(
    title: string,
    call: ToolCall,
    more?: Pick<PendingRequest, 'reason' | 'parts'> & { wider?: Choice },
  ): Promise<Answer>;
  /** Aborts when the agent gives up on the call, or its turn is cut short. */
  signal: AbortSignal;
  /** The turn of the call still runs. Some agents let a slow call go on in the background. */
  isInTurn(): boolean;
}

/** The running session behind a tool call. A subagent's calls count as its parent's. */
export function callingOf(
  list: SessionList,
  conversations: Conversations,
  history: ConversationHistory,
  { agent, id, callId, signal: givenUp }: ToolCaller,
): Calling {
  let entry = list.byNativeId({ agent }, id);
  for (let depth = 0; entry?.summary?.parentId && depth < 10; depth++)
    entry = list.byNativeId(entry, entry.summary.parentId);
  const conversation = entry && conversations.peek(entry.key);
  const caller = conversation?.agent && conversation.process.role?.caller;
  if (!entry || !conversation || !caller) throw new Error('Muster is not running this session.');
  const [{ key }, { over }] = [entry, conversation.runner];
  const signal = AbortSignal.any([givenUp, conversation.runner.cutShort ?? []].flat());
  return {
    entry,
    caller,
    async messageId() {
      const call = callId ? await poll(1000, async () => (await history.locate(key, [callId])).get(callId)) : undefined;
      return (call ?? (await history.last(key)))?.id;
    },
    signal,
    isInTurn: () => !!over && conversation.runner.over === over,
    async approve(title, call, { wider, ...more } = {}) {
      const choices = [{ id: 'allow', label: 'Allow', allows: true }, ...(wider ? [wider] : []), DENY];
      const said = lastSaid(conversation.output.messages);
      const answer = await conversation.requests.ask({ ...more, title, call, callId, choices, said }, signal);
      if (!answer || answer.choice === DENY.id) throw new Error(`The user denied this. ${answer?.reason ?? ''}`.trim());
      return answer;
    },
  };
}
