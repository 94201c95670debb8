// How one session's words are put before another's model.
import type { Message } from '../../../protocol/message.ts';
import { cut } from '../../../protocol/text.ts';

/** Agents cut a tool's result that is much longer. */
export const RESULT_BYTES = 24_000;

export const speakerOf = (message: Message): string =>
  'from' in message && message.from ? `From ${message.from}` : message.kind === 'user' ? 'User' : 'Agent';

/** The start of a text that fits in so many bytes. */
export const withinBytes = (text: string, bytes: number): string =>
  cut(text, new TextEncoder().encodeInto(text, new Uint8Array(Math.max(0, bytes))).read);
