// Which sessions work for which.
import type { Entry } from './entry.ts';
import type { SessionList } from './list.ts';

/** A fork or a handoff carries on as a session of its own, and is no side work. */
export const isSideWork = ({ origin, host }: Entry): boolean =>
  !host && ['async', 'spawn', 'review'].includes(origin?.type ?? '');

/** A session, and then each one that it works for: as a subagent, or as side work. */
export function withSponsors(list: SessionList, entry: Entry): Entry[] {
  const chain: Entry[] = [];
  for (let next: Entry | undefined = entry; next && !chain.includes(next);) {
    chain.push(next);
    const parentId: string | undefined = next.summary?.parentId;
    next = parentId
      ? list.byNativeId(next, parentId)
      : isSideWork(next)
        ? list.owned(next.origin!.owner)[0]
        : undefined;
  }
  return chain;
}
