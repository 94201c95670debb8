import type { DatabaseSync } from 'node:sqlite';
import { poll } from './timing.ts';
import { openPrivately } from './database.ts';

const SQLITE_BUSY = 5;

/** A lock that the system frees when its process dies. Waits a moment, for a predecessor that is on its way out. */
export async function takeLock(file: string, waitMs: number): Promise<DatabaseSync | undefined> {
  const sqlite = openPrivately(file);
  const tryOnce = (): DatabaseSync | undefined => {
    try {
      sqlite.exec('BEGIN EXCLUSIVE');
      return sqlite;
    } catch (error) {
      if ((error as { errcode?: number }).errcode === SQLITE_BUSY) return undefined;
      throw error;
    }
  };
  return poll(waitMs, tryOnce, 20 + Math.random() * 30);
}
