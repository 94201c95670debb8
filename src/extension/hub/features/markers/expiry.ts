import type { Peer } from '../../runtime/windows.ts';
import type { Services } from '../../app/wiring.ts';
import { ownerOf } from '../../sessions/entry.ts';

const DAY_MS = 86_400_000;
const WARNING_DAYS = 5;

/** Tells the person, once for each, of marked transcripts that their agent will soon delete. */
export async function warnOfExpiry({ agents, list, records }: Services, peer: Peer): Promise<void> {
  for (const agent of agents.all()) {
    const days = peer.context && (await agent.retentionDays?.(agent.home(peer.context.env)));
    if (!days) continue;
    for (const entry of list.all()) {
      if (
        entry.agent !== agent.info.name ||
        entry.host ||
        entry.missing ||
        !entry.modifiedAt ||
        entry.warnedAbout === entry.modifiedAt
      )
        continue;
      const at = entry.modifiedAt + days * DAY_MS;
      if (at - Date.now() > Math.min(WARNING_DAYS, days / 2) * DAY_MS || !records.markers(ownerOf(entry)).length)
        continue;
      list.update(entry.key, { warnedAbout: entry.modifiedAt });
      peer.tell.announceExpiry(entry.key, at);
    }
  }
}
