// Keeps the snapshot store within its limits of age and size.
import { coalesced } from '../../../protocol/async.ts';
import { logError } from '../../base/log.ts';
import type { Database } from '../../base/database.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Snapshots } from '../snapshots/index.ts';
import type { Recorder } from './recorder.ts';
import type { TurnRecords } from './records.ts';

const HOUR_MS = 3_600_000;
const KEEP_MS = 30 * 24 * HOUR_MS;
const KEEP_MARKED_MS = 180 * 24 * HOUR_MS;
const STORE_BYTES = 2 ** 31;

interface Needs {
  db: Database;
  list: SessionList;
  snapshots: Snapshots;
  records: TurnRecords;
  recorder: Recorder;
  /** Whether a session has markers. */
  isMarked(key: string): boolean;
}

/** Returns what to call at the hub's start. */
export function expireSnapshots({ db, list, snapshots, records, recorder, isMarked }: Needs): () => void {
  let untidy = false;

  const tidy = coalesced(async () => {
    const [now, all] = [Date.now(), records.ages()];
    const marked = new Set([...new Set(all.map(({ key }) => key))].filter((key) => list.find(key) && isMarked(key)));
    const rank = ({ key, settled }: (typeof all)[number]): number => (settled ? Number(marked.has(key)) : 2);
    const young = all
      .filter(({ key, startedAt }) => list.find(key) && now - startedAt < (marked.has(key) ? KEEP_MARKED_MS : KEEP_MS))
      .toSorted((a, b) => rank(b) - rank(a));
    if (!untidy && young.length === all.length) return;
    untidy = false;
    const kept = await snapshots.tidy(
      young.map(({ id }) => id),
      now,
      STORE_BYTES,
    );
    const gone = new Set(all).difference(new Set(young.slice(0, kept)));
    db.transaction(() => gone.forEach((record) => records.delete(record)));
    for (const key of new Set(gone.values().map((record) => record.key))) await recorder.updateTotals(key);
  });
  const tidySoon = (): void => void setImmediate(() => tidy().catch(logError));

  recorder.on('stored', () => {
    untidy = true;
    snapshots.bytes().then((bytes) => bytes > STORE_BYTES && tidySoon(), logError);
  });
  list.on('deleted', (key) => records.of(key).length && tidySoon());
  setInterval(tidySoon, HOUR_MS).unref();
  return tidySoon;
}
