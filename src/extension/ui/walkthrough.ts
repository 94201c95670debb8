// Ticks each step of the walkthrough when the person has done it, by whichever way.
import type { SessionRow } from '../protocol/session.ts';
import type { SessionStore } from './sessionStore.ts';
import { setContext } from './workbench.ts';

const DEEDS: Record<string, (before: SessionRow, after: SessionRow) => unknown> = {
  answered: (before, after) => before.request && before.request.id !== after.request?.id,
  marked: (before, after) => (after.markers ?? 0) > (before.markers ?? 0),
  linked: (before, after) => (after.links?.length ?? 0) > (before.links?.length ?? 0),
};

export const noteDeed = (name: string): void => setContext(`did.${name}`, true);

export function trackWalkthrough(store: SessionStore): void {
  store.changed.event((changes) => {
    for (const { before, after } of changes) {
      // A session's first row can already be in its turn.
      if (after?.owner === 'muster' && after.turnStartedAt) noteDeed('started');
      for (const [name, isDone] of before && after ? Object.entries(DEEDS) : [])
        if (isDone(before!, after!)) noteDeed(name);
    }
  });
}
