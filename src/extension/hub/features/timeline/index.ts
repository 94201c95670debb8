// The map's past.
import { once } from 'node:events';
import type { Database } from '../../base/database.ts';
import { logError } from '../../base/log.ts';
import type { Windows } from '../../runtime/windows.ts';
import type { Feature } from '../feature.ts';
import { BEAT_MS, Timeline } from './timeline.ts';

/** A failure to record the map's past, as on a full disk, must not stop the session list from updating. */
function attempt(work: () => void): void {
  try {
    work();
  } catch (error) {
    logError(error);
  }
}

export function timelineFeature(db: Database, windows: Windows): Feature {
  const timeline = new Timeline(db);
  return {
    methods: () => ({ watched: () => timeline.spans(), past: (at, query) => timeline.at(at, query) }),
    // Watching counts from the time that the first reading is on record.
    async start({ follow }) {
      await once(windows, 'recheck');
      await follow((change) => attempt(() => timeline.record(change)));
      setInterval(() => attempt(() => timeline.beat()), BEAT_MS);
      timeline.beat();
    },
    stop: () => timeline.close(),
  };
}
