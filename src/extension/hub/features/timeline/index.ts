import { once } from 'node:events';
import { logError } from '../../base/log.ts';
import type { Services } from '../../app/wiring.ts';
import { BEAT_MS } from './timeline.ts';

/** Watching counts from the time that the first reading is on record. A full disk costs the past, and never the list. */
export async function keepTimeline({ changes, places, feed, timeline }: Services): Promise<void> {
  while (!places.coverage().some(({ host }) => !host)) await once(changes, 'coverage');
  await places.swept();
  const attempt = (work: () => void): void => {
    try {
      work();
    } catch (error) {
      logError(error);
    }
  };
  await feed.subscribe((change) => attempt(() => timeline.record(change)));
  setInterval(() => attempt(() => timeline.beat()), BEAT_MS);
  timeline.beat();
}
