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

/** Runs `work` at once if it has not run in the last `ms`, and otherwise once when that time is up. */
export function throttled(ms: number, work: () => void): () => void {
  let waiting = false;
  let last = -Infinity;
  const run = (): void => {
    waiting = false;
    last = performance.now();
    work();
  };
  return () => {
    if (waiting) return;
    waiting = true;
    const delay = last + ms - performance.now();
    if (delay > 0) setTimeout(run, delay);
    else setImmediate(run);
  };
}

export function chunks<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}
