// Windows refuses a rename for as long as another program, such as a virus scanner, has the file open.
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const PAUSES_MS = process.platform === 'win32' ? [10, 20, 40, 80, 160, 320, 640] : [];

/** Tries once, and says whether it is worth trying again. */
function isHeld(from: string, to: string): boolean {
  try {
    fs.renameSync(from, to);
    return false;
  } catch (error) {
    if (['EPERM', 'EBUSY', 'EACCES'].includes((error as NodeJS.ErrnoException).code ?? '')) return true;
    throw error;
  }
}

export async function rename(from: string, to: string): Promise<void> {
  for (const ms of PAUSES_MS) {
    if (!isHeld(from, to)) return;
    await sleep(ms);
  }
  await fs.promises.rename(from, to);
}

export function renameSync(from: string, to: string): void {
  for (const ms of PAUSES_MS) {
    if (!isHeld(from, to)) return;
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
  }
  fs.renameSync(from, to);
}
