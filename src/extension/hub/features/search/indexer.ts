import { logError } from '../../base/log.ts';
import { LARGE_BYTES, type OutlineCache } from '../../history/outlineCache.ts';
import { type Place, placeId } from '../../history/placeId.ts';
import type { Location } from '../../history/store.ts';
import type { Entry } from '../../sessions/entry.ts';
import type { SessionState } from './indexFile.ts';
import { type IndexedRecord, type PromptTally, scan } from './scan.ts';
import { storeOf } from './stores.ts';
import type { IndexWriter } from './writer.ts';

const KEPT_CALLS = 200;

export interface IndexJob {
  key: string;
  place: Place;
  stamp: string;
  workdir: string;
  /** Whose usage it is. */
  entry: Pick<Entry, 'agent' | 'project' | 'createdAt'> & { nativeId: string; parentId?: string };
  /** Absent if the transcript is gone or cannot be read. */
  location?: Location | null;
}

/** Takes in what was added to a session, or all of it again if it was rewritten or rewound. */
export async function indexSession(
  writer: IndexWriter,
  outlines: OutlineCache,
  { key, place, stamp, workdir, location }: IndexJob,
  tally?: PromptTally,
): Promise<void> {
  const added: { id: number; message: string }[] = [];
  let unreadable = !location;
  const take = (record: IndexedRecord): unknown => added.push({ id: writer.add(record), message: record.message });
  const read = (state: SessionState): ReturnType<typeof scan> =>
    scan(storeOf(place), state, take, tally).catch((error: unknown) => {
      if ((error as NodeJS.ErrnoException).code === 'ERR_SQLITE_ERROR') throw error;
      // One transcript that cannot be read must not hold up the others. The list reports it.
      unreadable = true;
      return undefined;
    });

  const before = writer.open(key, workdir);
  let state =
    location && before?.cursor && before.location.id === location.id ? { ...before, place, location } : undefined;
  if (location && (!state || (await read(state)) === 'branched')) {
    if (before) writer.clear();
    added.length = 0;
    const outline = await read((state = { place, location, calls: {} }));
    if (typeof outline === 'object') {
      writer.remove(added.filter(({ message }) => outline.positionOf(message) === undefined).map((each) => each.id));
      // With its outline stored, opening a large conversation need not read it all again.
      if (state.cursor && !state.cursor.leftOut && location.size > LARGE_BYTES)
        await outlines.slot(placeId(place), location.id).save(outline, state.cursor).catch(logError);
    }
  }
  if (state && !unreadable)
    return writer.save(stamp, { ...state, calls: Object.fromEntries(Object.entries(state.calls).slice(-KEPT_CALLS)) });
  // Without a stamp, the next hub tries again.
  writer.clear();
  writer.save('', undefined);
}
