import { isDeepStrictEqual } from 'node:util';
import { coalesced } from '../../../protocol/async.ts';
import type { SessionRow } from '../../../protocol/session.ts';
import { logError } from '../../base/log.ts';
import { throttled } from '../../base/timing.ts';
import type { States } from '../../runtime/states.ts';
import { titleOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { IndexedEdits, Indexing } from '../search/index.ts';
import { pathFrom } from './findings.ts';

/** An edit older than this is no longer work in progress. */
const RECENT_MS = 12 * 3_600_000;

/**
 * Watches for files that two running sessions have both edited. Returns a function that gives one session's overlaps.
 */
export function watchOverlaps(
  list: SessionList,
  states: States,
  indexing: Indexing,
  indexedEdits: IndexedEdits,
): (key: string) => SessionRow['overlaps'] {
  let overlaps = new Map<string, SessionRow['overlaps']>();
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
        ? await indexedEdits({ keys: [...parents.keys()], since: Date.now() - RECENT_MS }).catch(() => [])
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
    const before = overlaps;
    overlaps = found;
    for (const key of new Set([...before.keys(), ...found.keys()]))
      if (!isDeepStrictEqual(before.get(key), found.get(key))) list.touch(key);
  });
  const updateSoon = throttled(300, () => void update().catch(logError));
  indexing.on('indexed', updateSoon);
  // A change is judged once it is complete, and not in the middle of its transaction.
  const changed = new Set<string>();
  const lookSoon = throttled(100, () => {
    for (const key of changed) {
      const entry = list.find(key);
      const runs = !!entry && !entry.host && !entry.summary?.parentId && states.of(key).process.value === 'running';
      if (runs !== running.has(key)) updateSoon();
      running[runs ? 'add' : 'delete'](key);
    }
    changed.clear();
  });
  list.on('deleted', (key) => running.delete(key) && updateSoon());
  list.on('changed', (key, what) => what !== 'preview' && changed.add(key) && lookSoon());
  return (key) => overlaps.get(key);
}
