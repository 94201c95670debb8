import type { ToolCall } from '../../../protocol/message.ts';
import { DENY } from '../../../protocol/requests.ts';
import type { Services } from '../../app/wiring.ts';
import type { Conversation } from '../conversation.ts';
import type { Entry } from '../../sessions/entry.ts';
import type { Caller } from '../../sessions/trust.ts';
import { poll } from '../../base/timing.ts';
import type { ToolCaller } from './host.ts';

export interface Calling {
  entry: Entry;
  conversation: Conversation;
  /** The window that launched the session, whose environment and trust it has. */
  caller: Caller;
  /** The message of the call itself, or else the latest. */
  messageId(): Promise<string | undefined>;
  /** Asks the person, and throws unless they allow it. */
  approve(title: string, call: ToolCall, reason?: string): Promise<void>;
}

/** The running session behind a tool call. A subagent's calls count as its parent's. */
export function callingOf(
  { list, conversations, history }: Services,
  { agent, id, callId, signal }: ToolCaller,
): Calling {
  let entry = list.byNativeId({ agent }, id);
  for (let depth = 0; entry?.summary?.parentId && depth < 10; depth++)
    entry = list.byNativeId(entry, entry.summary.parentId);
  const conversation = entry && conversations.peek(entry.key);
  if (!entry || !conversation?.agent || !conversation.caller)
    throw new Error('Muster is not running this conversation.');
  const { key } = entry;
  return {
    entry,
    conversation,
    caller: conversation.caller,
    async messageId() {
      const call = callId ? await poll(1000, async () => (await history.locate(key, [callId])).get(callId)) : undefined;
      return (call ?? (await history.last(key)))?.id;
    },
    async approve(title, call, reason) {
      const choices = [{ id: 'allow', label: 'Allow', allows: true }, DENY];
      const answer = await conversation.ask({ title, call, callId, reason, choices }, signal);
      if (answer?.choice !== 'allow') throw new Error(`The user denied this. ${answer?.reason ?? ''}`.trim());
    },
  };
}
