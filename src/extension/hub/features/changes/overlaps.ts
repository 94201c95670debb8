import { isDeepStrictEqual } from 'node:util';
import { coalesced } from '../../../protocol/async.ts';
import type { SessionRow } from '../../../protocol/session.ts';
import { throttled } from '../../../system/throttled.ts';
import { logError } from '../../base/log.ts';
import type { States } from '../../runtime/states.ts';
import { titleOf } from '../../sessions/entry.ts';
import type { Indexing } from '../search/index.ts';
import { type AuthorNeeds, uncoveredEdits } from './authors.ts';
import { pathIn } from './folders.ts';

/** An edit older than this is no longer work in progress. */
const RECENT_MS = 12 * 3_600_000;
const MOST_LISTED = 20;

/**
 * Watches for files that two running sessions have both changed. Returns a function that gives one session's overlaps.
 */
export function watchOverlaps(
  needs: AuthorNeeds & { states: States; indexing: Indexing },
): (key: string) => SessionRow['overlaps'] {
  const { list, states, indexing, records, recorder, snapshots } = needs;
  let overlaps = new Map<string, SessionRow['overlaps']>();
  const running = new Set<string>();

  /** The files that each running session has changed lately, as pairs of the file and the session's key. */
  async function recentFiles(): Promise<[file: string, key: string][]> {
    const since = Date.now() - RECENT_MS;
    // A subagent's edits count as its parent's.
    const parents = new Map(
      [...running].flatMap((key) =>
        [key, ...list.children(list.get(key)).map((child) => child.key)].map((each) => [each, key]),
      ),
    );
    const edits = await uncoveredEdits(needs, { keys: [...parents.keys()], since }).catch(() => []);
    const pairs = edits.map(({ path, sessionKey }): [string, string] => [path, parents.get(sessionKey)!]);
    for (const key of running) {
      const ids = records
        .of(key)
        .flatMap(({ id, counts, startedAt }) => (counts?.files && startedAt >= since ? id : []));
      for (const file of ids.length ? await snapshots.files(ids) : []) pairs.push([file, key]);
    }
    return pairs;
  }

  const update = coalesced(async () => {
    const found = new Map<string, NonNullable<SessionRow['overlaps']>>();
    for (const [file, pairs] of Map.groupBy(running.size > 1 ? await recentFiles() : [], ([each]) => each)) {
      const entries = [...new Set(pairs.map(([, key]) => key))].flatMap((key) => list.find(key) ?? []);
      for (const entry of entries.length > 1 ? entries : []) {
        if (found.get(entry.key)?.length === MOST_LISTED) continue;
        const path = pathIn(entry.realWorkdir ?? entry.workdir, file);
        const others = entries
          .filter((other) => other !== entry)
          .map((other) => ({ path, key: other.key, title: titleOf(other) }));
        found.set(entry.key, [...(found.get(entry.key) ?? []), ...others].slice(0, MOST_LISTED));
      }
    }
    const before = overlaps;
    overlaps = found;
    for (const key of new Set([...before.keys(), ...found.keys()]))
      if (!isDeepStrictEqual(before.get(key), found.get(key))) list.touch(key);
  });
  const updateSoon = throttled(1000, () => void update().catch(logError));
  indexing.on('indexed', updateSoon);
  recorder.on('totals', updateSoon);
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
