import { signal } from '@preact/signals';
import type { Message } from '../../../extension/protocol/message.ts';
import { ask, showError } from '../host.ts';

const KEPT = 40;

const whole = signal(new Map<string, Message>());

/** Pages carry a bounded part of each message. This fetches all of one, with its images. */
export async function loadWhole(id: string): Promise<void> {
  const message = await ask('message', { id }).catch(showError);
  if (message) whole.value = new Map([...whole.value, [id, message] as const].slice(-KEPT));
}

/** The whole of a message if that was loaded and is still current, and otherwise the message itself. */
export function wholeOf<T extends Message>(message: T): T {
  if (!message.clipped && !message.images) return message;
  const loaded = whole.value.get(message.id);
  const current =
    loaded &&
    !loaded.streaming &&
    (loaded.kind !== 'tool' || (message.kind === 'tool' && loaded.status === message.status));
  return current ? (loaded as T) : message;
}
