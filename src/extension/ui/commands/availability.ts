import { canBeSeen, closes, movesToMuster, type SessionRow } from '../../protocol/session.ts';
import type { SessionStore } from '../sessionStore.ts';
import { setContext } from '../workbench.ts';

export const hasMarkers = ({ markers }: SessionRow): boolean => markers > 0;

const CONTEXTS: Record<string, (row: SessionRow) => unknown> = {
  anySession: () => true,
  anyPinned: ({ pinned }) => pinned,
  anyArchived: ({ archived }) => archived,
  anyMarked: hasMarkers,
  anyRequest: ({ request }) => request,
  anyUnseen: canBeSeen,
  anyCloses: closes,
  anyMovesToMuster: movesToMuster,
};

/** The palette offers a command only while there is a session that it applies to. */
export function trackAvailability(store: SessionStore): void {
  for (const [name, fits] of Object.entries(CONTEXTS)) {
    const keys = new Set<string>();
    store.changed.event((changes) => {
      for (const { before, after } of changes) {
        if (after && fits(after)) keys.add(after.key);
        else if (before) keys.delete(before.key);
      }
      setContext(name, keys.size > 0);
    });
  }
}
