import { DAY_MS } from '../../../protocol/time.ts';
import type { EditorWindow } from '../../runtime/windows.ts';
import { ownerOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { SessionTable } from '../../sessions/sessionTable.ts';
import type { RecordStore } from '../records/index.ts';

const WARNING_DAYS = 5;

/** Tells the person, once for each, of marked transcripts that their agent will soon delete. */
export async function warnOfExpiry(
  list: SessionList,
  records: RecordStore,
  warned: SessionTable<{ modifiedAt: number }>,
  window: EditorWindow,
): Promise<void> {
  const { agents, context } = window.caller();
  for (const agent of agents.all) {
    const days = await agent.retentionDays?.(agent.home(context.env));
    if (!days) continue;
    for (const entry of list.all()) {
      if (
        entry.agent !== agent.info.name ||
        entry.host ||
        entry.missing ||
        !entry.modifiedAt ||
        warned.get(entry.key)?.modifiedAt === entry.modifiedAt
      )
        continue;
      const at = entry.modifiedAt + days * DAY_MS;
      if (at - Date.now() > Math.min(WARNING_DAYS, days / 2) * DAY_MS || !records.markers(ownerOf(entry)).length)
        continue;
      warned.set(entry.key, { modifiedAt: entry.modifiedAt });
      window.tell.announceExpiry(entry.key, at);
    }
  }
}
