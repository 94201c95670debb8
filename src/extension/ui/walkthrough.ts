// Ticks each step of the walkthrough when the person has done it, by whichever way.
import type { SessionRow } from '../protocol/session.ts';
import type { SessionStore } from './sessionStore.ts';
import { setContext } from './workbench.ts';

const AGAIN_MS = 5000;

const DEEDS: Record<string, (before: SessionRow, after: SessionRow) => unknown> = {
  answered: (before, after) => before.request && before.request.id !== after.request?.id,
  marked: (before, after) => (after.markers ?? 0) > (before.markers ?? 0),
  linked: (before, after) => (after.links?.length ?? 0) > (before.links?.length ?? 0),
};

const isInOwnTurn = (row?: SessionRow): unknown => row?.owner === 'muster' && row.turnStartedAt;

const notedAt = new Map<string, number>();

/** VS Code never ticks a step whose context was already true when the walkthrough first opened, so none stays true. */
export function noteDeed(name: string): void {
  if (performance.now() - (notedAt.get(name) ?? -Infinity) < AGAIN_MS) return;
  notedAt.set(name, performance.now());
  for (const value of [true, false]) setContext(`did.${name}`, value);
}

export function trackWalkthrough(store: SessionStore): void {
  store.changed.event((changes) => {
    for (const { before, after } of changes) {
      // A session's first row can already be in its turn.
      if (isInOwnTurn(after) && !isInOwnTurn(before)) noteDeed('started');
      for (const [name, isDone] of before && after ? Object.entries(DEEDS) : [])
        if (isDone(before!, after!)) noteDeed(name);
    }
  });
}
