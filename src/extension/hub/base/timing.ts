import { setTimeout as sleep } from 'node:timers/promises';

/** Rejects with `problem` unless `work` settles in time. */
export function within<T>(ms: number, work: Promise<T>, problem: string): Promise<T> {
  let timer: NodeJS.Timeout;
  const late = new Promise<never>((_, reject) => (timer = setTimeout(() => reject(new Error(problem)), ms)));
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}

/** Asks `probe` until it gives a truthy value, or undefined after `ms`. */
export async function poll<T>(ms: number, probe: () => Promise<T> | T, everyMs = 25): Promise<T | undefined> {
  for (const end = Date.now() + ms; ; await sleep(everyMs)) {
    const value = await probe();
    if (value) return value;
    if (Date.now() > end) return undefined;
  }
}

export function chunks<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}
