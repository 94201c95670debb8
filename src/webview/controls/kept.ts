// What the person has typed into a field that can vanish: as its row scrolls away, or as the page loads again.
import { useState } from 'preact/hooks';
import { obj, parseJson } from '../../extension/protocol/json.ts';
import { DAY_MS } from '../../extension/protocol/time.ts';

const PREFIX = 'muster.typed.';
const KEEP_MS = 30 * DAY_MS;

interface Stored {
  at: number;
  value: unknown;
}

const storedIn = (slot: string): Partial<Stored> => obj(parseJson(localStorage.getItem(slot) ?? ''));

/** What this page has used, which also holds a text that is too long for the browser's storage. */
const held = new Map<string, unknown>();

export function forget(name: string): void {
  held.set(name, undefined);
  localStorage.removeItem(PREFIX + name);
}

/**
 * Like `useState`, for a value that lasts until it is set to undefined. `stored` leaves out what must not be written
 * down.
 */
export function useKept<T>(
  name: string,
  stored = (value: T): T => value,
): [T | undefined, (value: T | undefined) => void] {
  const [, redraw] = useState({});
  const set = (value: T | undefined): void => {
    forget(name);
    held.set(name, value);
    redraw({});
    try {
      if (value !== undefined)
        localStorage.setItem(PREFIX + name, JSON.stringify({ at: Date.now(), value: stored(value) }));
    } catch {
      // Too long to keep there.
    }
  };
  return [(held.has(name) ? held.get(name) : storedIn(PREFIX + name).value) as T | undefined, set];
}

/** Drops what was left in fields that will never show again. */
export function forgetOld(): void {
  for (const slot of Object.keys(localStorage))
    if (slot.startsWith(PREFIX) && Date.now() - (storedIn(slot).at ?? 0) > KEEP_MS) localStorage.removeItem(slot);
}
