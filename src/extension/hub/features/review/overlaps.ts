import { isDeepStrictEqual } from 'node:util';
import { coalesced } from '../../../protocol/async.ts';
import type { SessionRow } from '../../../protocol/session.ts';
import { logError } from '../../base/log.ts';
import type { ConversationServices } from '../../runtime/conversations.ts';
import { titleOf } from '../../sessions/entry.ts';
import type { Rows } from '../../views/rows.ts';
import { throttled } from '../../base/timing.ts';
import { pathFrom } from './findings.ts';

/** An edit older than this is no longer work in progress. */
const RECENT_MS = 12 * 3_600_000;

/** Finds the files that two running sessions have both edited, and puts them on both rows. */
export function watchOverlaps({ list, places, changes }: ConversationServices, rows: Rows): void {
  const running = new Set<string>();
  const update = coalesced(async () => {
    // A subagent's edits count as its parent's.
    const parents = new Map(
      [...running].flatMap((key) =>
        [key, ...list.children(list.get(key)).map((child) => child.key)].map((each) => [each, key]),
      ),
    );
    const edits =
      running.size > 1
        ? await places.reader.indexedEdits({ keys: [...parents.keys()], since: Date.now() - RECENT_MS }).catch(() => [])
        : [];
    const found = new Map<string, NonNullable<SessionRow['overlaps']>>();
    for (const [file, ofFile] of Map.groupBy(edits, ({ path }) => path)) {
      const bySession = Map.groupBy(ofFile, ({ sessionKey }) => parents.get(sessionKey) ?? '');
      const entries = [...bySession.keys()].flatMap((key) => list.find(key) ?? []);
      // A fork repeats the edits of its source, and knows of those.
      const hasEditUnknownTo = (one: string, other: string): boolean => {
        const known = new Set(bySession.get(other)!.map(({ messageId, at }) => `${messageId} ${at}`));
        return bySession.get(one)!.some(({ messageId, at }) => !known.has(`${messageId} ${at}`));
      };
      for (const entry of entries) {
        const others = entries
          .filter(({ key }) => hasEditUnknownTo(key, entry.key) && hasEditUnknownTo(entry.key, key))
          .map((other) => ({ path: pathFrom(entry, file), key: other.key, title: titleOf(other) }));
        if (others.length) found.set(entry.key, [...(found.get(entry.key) ?? []), ...others].slice(0, 20));
      }
    }
    const before = rows.overlaps;
    rows.overlaps = found;
    for (const key of new Set([...before.keys(), ...found.keys()]))
      if (!isDeepStrictEqual(before.get(key), found.get(key))) changes.emit('session', key);
  });
  const updateSoon = throttled(300, () => void update().catch(logError));
  changes.on('indexed', updateSoon).on('session', (key) => {
    const entry = list.find(key);
    const runs = !!entry && !entry.host && !entry.summary?.parentId && rows.facts(entry).process.value === 'running';
    if (runs === running.has(key)) return;
    if (runs) running.add(key);
    else running.delete(key);
    updateSoon();
  });
}
