import { defined } from '../../protocol/json.ts';
import type { Message } from '../../protocol/message.ts';
import type { Piece } from './format.ts';
import { GAP_PREFIX } from './outline.ts';

/** Builds one message from the pieces of the records that its outline names. */
export function assemble(id: string, pieces: Piece[]): Message {
  let message: Message | undefined;
  for (const piece of pieces) {
    if ('message' in piece) {
      if (piece.message.id === id)
        message = { ...message, ...defined(piece.message), at: message?.at ?? piece.message.at };
    } else if (message?.kind === 'tool' && message.callId === piece.callId) {
      if (!piece.fallback || message.status === 'running') message = { ...message, ...defined(piece.result) };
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
