import { setTimeout as sleep } from 'node:timers/promises';

/** Waits until `probe` gives something truthy without throwing, and returns that. */
export async function until<T>(
  probe: () => T | Promise<T>,
  what: string | (() => string) = String(probe),
  timeoutMs = 30_000,
): Promise<NonNullable<Exclude<T, false>>> {
  let last: unknown;
  const began = Date.now();
  // Many probes start a program, so a long wait asks less often.
  const pause = (): Promise<void> => sleep(Math.min(20 + (Date.now() - began) / 20, 100));
  for (; Date.now() < began + timeoutMs; await pause()) {
    try {
      const value = await probe();
      if (value) return value as NonNullable<Exclude<T, false>>;
    } catch (error) {
      last = error;
    }
  }
  throw new Error(
    `Timed out waiting for ${typeof what === 'string' ? what : what()}${last instanceof Error ? `\n${last.message}` : ''}`,
  );
}

/** Waits until the assertions in `check` hold. */
export const eventually = (check: () => unknown, timeoutMs?: number): Promise<unknown> =>
  until(async () => (await check(), true), 'assertions to hold', timeoutMs);

export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
