// Which commands menus offer for a session. The hub has said what is allowed, and this adds only what is of any use.
import { type Action, allows, refusalOf, type SessionRow } from '../../protocol/session.ts';
import type { SessionStore } from '../sessionStore.ts';
import { setContext } from '../workbench.ts';
import type { Fits } from './pickSession.ts';

export const hasMarkers: Fits = ({ markers }) => !!markers;

/** It waits only to be noticed. A request stays until it is answered. */
export const canBeSeen: Fits = ({ wait }) =>
  !!wait && !wait.continues && !['approval', 'question', 'hung'].includes(wait.reason);

/** Whether a session has a composer, or will once it is opened. */
export const takesPrompts: Fits = (row) => allows(row, 'prompt');

const offers =
  (action: Action): Fits =>
  (row) =>
    refusalOf(row, action)?.offered ?? allows(row, action);

/** By the command's name. The tree's menus, the palette, the pickers and Session Actions all read this. */
export const OFFERED = {
  return: offers('return'),
  resumeOnHost: offers('host'),
  continueInTerminal: (row) => offers('terminal')(row) && (row.owner !== 'other' || !!row.inDaemon),
  continueInMuster: (row) => offers('muster')(row) && row.owner === 'other',
  close: offers('close'),
  endProcess: offers('endProcess'),
  fork: offers('fork'),
  handOff: (row) => offers('startWork')(row) && !!row.id,
  reviewChanges: offers('startWork'),
  remove: offers('remove'),
  markSeen: canBeSeen,
  continueAtReset: (row) => !!row.wait?.resetsAt && !row.wait.continues && takesPrompts(row),
  stayAtReset: ({ wait }) => wait?.continues === 'muster',
} satisfies Record<string, Fits>;

export const wasCutOff: Fits = ({ wait }) => wait?.reason === 'interrupted';

const CONTEXTS: Record<string, (row: SessionRow) => unknown> = {
  anySession: () => true,
  anyPinned: ({ pinned }) => pinned,
  anyArchived: ({ archived }) => archived,
  anyMarked: hasMarkers,
  anyRequest: ({ request }) => request,
  anyUnseen: canBeSeen,
  anyCloses: OFFERED.close,
  anyMovesToMuster: OFFERED.continueInMuster,
  anyOnHost: OFFERED.resumeOnHost,
  anyChanged: ({ changes }) => changes,
  anyAtLimit: OFFERED.continueAtReset,
  anyContinuing: OFFERED.stayAtReset,
  anyHung: OFFERED.endProcess,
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
