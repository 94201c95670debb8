// A conversation that ran under a plain ACP agent had ids of Muster's making. Once its agent's own history is read,
// its markers and cards move to the ids that the messages have there.
import { coalesced } from '../../../protocol/async.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { Message } from '../../../protocol/message.ts';
import { idsInHistory } from '../../agents/ledger.ts';
import type { Ledger } from '../../agents/contract.ts';
import { logError } from '../../base/log.ts';
import type { Table } from '../../base/tables.ts';
import type { ConversationHistory } from '../../runtime/history.ts';
import type { Windows } from '../../runtime/windows.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Places } from '../../sessions/places.ts';
import type { Feature } from '../feature.ts';
import type { RecordStore } from '../records/index.ts';

interface Needs {
  ledgers: Table<Ledger>;
  list: SessionList;
  places: Places;
  history: ConversationHistory;
  windows: Windows;
  records: RecordStore;
}

export function adoptingFeature({ ledgers, list, places, history, windows, records }: Needs): Feature {
  async function adopt(owner: string, ledger: Ledger): Promise<void> {
    const [entry] = list.owned(owner);
    if (!entry || !places.hasFiles(entry.place)) return;
    const messages: Message[] = [];
    const isMarked = records.markers(owner).length + records.cards(owner).length > 0;
    for (let total = Number(isMarked); messages.length < total;) {
      const page = await history.page(entry.key, { from: messages.length, count: LIMITS.messagesPerPage });
      for (const message of page.messages) messages.push(message);
      total = page.messages.length && page.total;
    }
    for (const [from, to] of idsInHistory(messages, ledger)) records.reanchor(owner, from, to);
    ledgers.set(owner, undefined);
  }

  const adoptAll = coalesced(async () => {
    for (const [owner, ledger] of ledgers.all()) await adopt(owner, ledger).catch(logError);
  });
  windows.on('recheck', () => void adoptAll());
  return {};
}
