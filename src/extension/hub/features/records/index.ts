// Stores markers and link cards, and keeps each window's copy of them in step.
import { throttled } from '../../../system/throttled.ts';
import type { Database } from '../../base/database.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import type { Windows } from '../../runtime/windows.ts';
import { ownerOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Places } from '../../sessions/places.ts';
import type { Feature } from '../feature.ts';
import { CopySync } from './copy.ts';
import { RecordStore } from './records.ts';

export type { CardRecord, MarkerRecord, RecordStore } from './records.ts';

const ANNOUNCE_MS = 500;

export function recordsFeature(
  db: Database,
  list: SessionList,
  places: Places,
  conversations: Conversations,
  windows: Windows,
): Feature & { records: RecordStore } {
  const announce = throttled(ANNOUNCE_MS, () => windows.all().forEach(({ tell }) => tell.recordsChanged()));
  const records = new RecordStore(db, (owner) => {
    list.touchOwned(owner, 'anchors');
    announce();
  });
  const copies = new CopySync(db, records, (owner) => list.owned(owner).length > 0);
  list.on('renamed', (from, to) => records.rebind(from, to));
  list.on('forgotten', (entry) => records.forget(ownerOf(entry)));
  // A window's copy may have records of the sessions that have just been found.
  list.on('discovered', announce);
  conversations.on('messageRenamed', (key, from, to) => records.reanchor(ownerOf(list.get(key)), from, to));

  return {
    records,
    methods: () => ({
      async syncRecords(packed) {
        await places.swept();
        return copies.sync(packed);
      },
    }),
    page: () => ({ revision: records.revision }),
  };
}
