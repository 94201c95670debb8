import type { ToolCall } from '../../../protocol/message.ts';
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
  approve(title: string, call: ToolCall, reason?: string): Promise<void>;
}

/** The running session behind a tool call. A subagent's calls count as its parent's. */
export function callingOf(
  list: SessionList,
  conversations: Conversations,
  history: ConversationHistory,
  { agent, id, callId, signal }: ToolCaller,
): Calling {
  let entry = list.byNativeId({ agent }, id);
  for (let depth = 0; entry?.summary?.parentId && depth < 10; depth++)
    entry = list.byNativeId(entry, entry.summary.parentId);
  const conversation = entry && conversations.peek(entry.key);
  const caller = conversation?.agent && conversation.process.role?.caller;
  if (!entry || !conversation || !caller) throw new Error('Muster is not running this conversation.');
  const { key } = entry;
  return {
    entry,
    caller,
    async messageId() {
      const call = callId ? await poll(1000, async () => (await history.locate(key, [callId])).get(callId)) : undefined;
      return (call ?? (await history.last(key)))?.id;
    },
    async approve(title, call, reason) {
      const choices = [{ id: 'allow', label: 'Allow', allows: true }, DENY];
      const said = lastSaid(conversation.output.messages);
      const answer = await conversation.requests.ask({ title, call, callId, reason, choices, said }, signal);
      if (answer?.choice !== 'allow') throw new Error(`The user denied this. ${answer?.reason ?? ''}`.trim());
    },
  };
}
