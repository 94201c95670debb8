// Prompts that were sent and got no reply yet. The browser's storage outlasts the page, which is replaced if its
// extension host dies, and a prompt that never reached the hub then comes back into the composer.
import { nanoid } from 'nanoid';
import { ask } from '../host.ts';
import { sessionKey } from '../state.ts';

/** The page hears of a turn a moment after the reply. */
const ECHO_MS = 300;

let pending = 0;
/** A turn may have begun that the page does not know of yet. */
export const isSending = (): boolean => pending > 0;

const prefix = (): string => `muster.sending.${sessionKey.peek()}.`;

/** Keeps `text` until `send` has an outcome. `restore` is called if it fails and the hub does not have the prompt. */
export async function whileSending<T>(
  text: string,
  send: (sendId: string) => Promise<T>,
  restore: () => void,
): Promise<T> {
  const sendId = `${Date.now()}-${nanoid()}`;
  try {
    localStorage.setItem(prefix() + sendId, text);
  } catch {
    // Too long to keep there.
  }
  pending++;
  try {
    return await send(sendId);
  } catch (error) {
    // The hub may have stored the prompt, and died before it replied.
    if (!(await ask('wasSent', { sendId }).catch(() => false))) restore();
    throw error;
  } finally {
    setTimeout(() => pending--, ECHO_MS);
    localStorage.removeItem(prefix() + sendId);
  }
}

/** The texts that an earlier page sent and the hub never got, the oldest first. Each is handed out once. */
export async function takeLost(): Promise<string[]> {
  const lost: string[] = [];
  for (const slot of Object.keys(localStorage)
    .filter((name) => name.startsWith(prefix()))
    .toSorted()) {
    const arrived = await ask('wasSent', { sendId: slot.slice(prefix().length) });
    const text = localStorage.getItem(slot);
    if (!arrived && text) lost.push(text);
    localStorage.removeItem(slot);
  }
  return lost;
}
