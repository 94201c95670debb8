import type { Journal, Ledger } from '../agents/contract.ts';
import type { Database } from '../base/database.ts';
import { logError } from '../base/log.ts';
import { Table } from '../base/tables.ts';
import { ownerOf } from '../sessions/entry.ts';
import type { SessionList } from '../sessions/list.ts';
import type { Places } from '../sessions/places.ts';

export const ledgersIn = (db: Database): Table<Ledger> => new Table(db, 'ledgers');

export type Journals = (agent: string, place: string) => Journal;

/**
 * Where agents without readable files put their conversations: the words in the reader's memory, and the ids on disk.
 */
export function createJournals(ledgers: Table<Ledger>, list: SessionList, places: Places): Journals {
  list.on('forgotten', (entry) => ledgers.set(ownerOf(entry), undefined));
  list.on('renamed', (from, to) => {
    if (!ledgers.get(from)) return;
    ledgers.set(to, ledgers.get(from));
    ledgers.set(from, undefined);
  });
  return (agent, place) => ({
    write: (id, records, how) => void places.reader.hold({ place, id }, records, how).catch(logError),
    ledger: (id) => ledgers.get(`${agent}:${id}`) ?? [],
    saveLedger: (id, ledger) => ledgers.set(`${agent}:${id}`, ledger),
  });
}
