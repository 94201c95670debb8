import { defined } from '../../protocol/json.ts';
import type { Message, ToolMessage } from '../../protocol/message.ts';
import { GAP_PREFIX } from './outline.ts';
import { EVERY_CALL, type Piece } from './records.ts';

/** Builds one message from the pieces of the records that its outline names. */
export function assemble(id: string, pieces: Piece[]): Message {
  let message: Message | undefined;
  const aliases = new Set<string>();
  for (const piece of pieces) {
    if ('message' in piece) {
      if (piece.message.id !== id) continue;
      const wasInterrupted = message?.kind === 'tool' && message.status === 'interrupted';
      message = { ...message, ...defined(piece.message), at: message?.at ?? piece.message.at };
      // A command that an interrupt ends is recorded afterwards as having failed.
      if (wasInterrupted && message.kind === 'tool' && message.status === 'failed') message.status = 'interrupted';
    } else if (
      message?.kind === 'tool' &&
      ([message.callId, EVERY_CALL].includes(piece.callId) || aliases.has(piece.callId))
    ) {
      const { status }: ToolMessage = message;
      for (const alias of piece.aliases ?? []) aliases.add(alias);
      if (!piece.fallback || status === 'running') message = { ...message, ...defined(piece.result) };
      else message = { ...message, status: piece.amends?.[status] ?? status };
    }
  }
  if (!message) {
    const text = id.startsWith(GAP_PREFIX)
      ? 'Some earlier messages are missing from the transcript'
      : 'This message could not be read';
    return { id, kind: 'gap', text };
  }
  // Agents cut long text anywhere, even inside an emoji.
  message.text = message.text.toWellFormed();
  if (message.kind === 'tool' && message.output) message.output = message.output.toWellFormed();
  return message;
}
