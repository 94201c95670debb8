// Tells the first window after an absence, once, what became of the work that went on without it.
import type { Absence } from '../../../protocol/hub.ts';
import { isHeldBack } from '../../../protocol/session.ts';
import type { Database } from '../../base/database.ts';
import { Table } from '../../base/tables.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import { LINGER_MS } from '../../runtime/idle.ts';
import type { States } from '../../runtime/states.ts';
import type { Turns } from '../../runtime/turns.ts';
import type { Windows } from '../../runtime/windows.ts';
import type { Feature } from '../feature.ts';

export function absenceFeature(
  db: Database,
  states: States,
  turns: Turns,
  conversations: Conversations,
  windows: Windows,
): Feature {
  const stored = new Table<number>(db, 'absence');
  /** Since when no window has been there. After a crash, that is only known to be since this hub began. */
  let since: number | undefined = stored.get('since') ?? Date.now();

  function leave(at: number): void {
    since ??= at;
    stored.set('since', since);
  }

  function summarize(from: number): Absence | undefined {
    const absence: Absence = { finished: [], failed: [], waiting: [], cutOff: [] };
    const waiting = conversations.all().filter(({ runByMuster, requests }) => runByMuster && requests.pending.length);
    absence.waiting = waiting.map(({ key }) => key);
    for (const key of turns.keys()) {
      const { outcome, endedAt, problem } = turns.last(key) ?? {};
      if ((endedAt ?? 0) < from || absence.waiting.includes(key)) continue;
      const { owner, requests, wait } = states.of(key);
      if (requests.length || (outcome === 'finished' ? wait?.reason === 'paused' : isHeldBack(wait)))
        absence.waiting.push(key);
      else if (outcome === 'finished' || outcome === 'failed') absence[outcome].push(key);
      // An agent that outlived the hub may still be in its turn.
      else if (problem && !isHeldBack(problem) && owner !== 'other') absence.cutOff.push(key);
    }
    // A window that has only reloaded knows of the requests from before.
    const known = waiting.filter(({ requests }) => Date.now() - from < LINGER_MS && requests.pending.at(-1)!.at < from);
    return Object.values(absence).flat().length > known.length ? absence : undefined;
  }

  windows.on('left', leave);
  windows.on('ready', (window) => {
    if (since === undefined) return;
    const absence = summarize(since);
    if (absence) window.tell.announceAbsence(absence);
    since = undefined;
    if (stored.get('since')) stored.set('since', undefined);
  });

  return { stop: () => leave(Date.now()) };
}
