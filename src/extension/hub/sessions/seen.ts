import type { Database } from '../base/database.ts';
import { Table } from '../base/tables.ts';
import type { SessionList } from './list.ts';
import { SessionTable } from './sessionTable.ts';

export interface SeenTimes {
  /** Turns that finished before this time have been seen. */
  seenAt?: number;
  /** Problems, open questions and pauses from before this time no longer count. */
  dismissedAt?: number;
}

/** What the person has already noticed of each session. */
export class Seen extends SessionTable<SeenTimes> {
  /** Whatever ended before Muster first ran is not waiting for anyone. */
  readonly firstRunAt: number;

  constructor(db: Database, list: SessionList) {
    super(db, 'seen', list, 'conversation');
    const firstRun = new Table<number>(db, 'first_run');
    this.firstRunAt = firstRun.get('at') ?? Date.now();
    if (!firstRun.get('at')) firstRun.set('at', this.firstRunAt);
  }

  /** A request stays until it is answered, whatever has been seen. */
  dismissAll(key: string): void {
    this.set(key, { seenAt: Date.now(), dismissedAt: Date.now() });
  }
}
