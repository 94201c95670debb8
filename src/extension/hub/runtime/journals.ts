import type { Journal, Ledger } from '../agents/contract.ts';
import type { Changes } from '../changes.ts';
import { logError } from '../base/log.ts';
import { type Database, Table } from '../base/database.ts';
import type { Places } from '../sessions/places.ts';

export type Journals = (agent: string, place: string) => Journal;

export function createJournals(db: Database, places: Places, changes: Changes): Journals {
  const ledgers = new Table<Ledger>(db, 'ledgers');
  changes.on('removed', (owner) => ledgers.set(owner, undefined));
  return (agent, place) => ({
    write: (id, records, how) => void places.reader.hold({ place, id }, records, how).catch(logError),
    ledger: (id) => ledgers.get(`${agent}:${id}`) ?? [],
    saveLedger: (id, ledger) => ledgers.set(`${agent}:${id}`, ledger),
  });
}
