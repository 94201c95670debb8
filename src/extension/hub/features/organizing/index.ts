import type { ConversationServices } from '../../runtime/conversations.ts';
import { ownerOf } from '../../sessions/entry.ts';
import type { Rows } from '../../views/rows.ts';

/** Deletes Muster's own records of a session. No process is touched, and no file of the agent's or the project's. */
export class Removal {
  constructor(
    private readonly services: ConversationServices,
    private readonly rows: Rows,
  ) {}

  async remove(key: string): Promise<void> {
    const { list, places } = this.services;
    if (!list.get(key).host) await places.freshEvidence(list.get(key));
    const { value, note } = this.rows.facts(list.get(key)).process;
    const unsettled = value === 'unknown' && places.has(list.get(key).place) && !list.get(key).host;
    if (value === 'running' || value === 'launching') throw new Error('This session is running. Close it first.');
    if (unsettled) throw new Error(`Muster cannot tell whether this session is running. ${note}`);
    this.erase(key, false);
  }

  /** For a session that never came to be: the cards that lead to it go too. */
  discard(key: string): void {
    this.erase(key, true);
  }

  private erase(key: string, withCardsTo: boolean): void {
    const { db, list, records, prompts, changes } = this.services;
    const entry = list.get(key);
    const owner = ownerOf(entry);
    const pointing = records.cardsTo(owner);
    db.transaction(() => {
      for (const child of list.children(entry)) this.erase(child.key, false);
      // The same conversation on another machine keeps the records that they share.
      const own = list.owned(owner).length > 1 ? [] : [...records.markers(owner), ...records.cards(owner)];
      for (const record of [...own, ...(withCardsTo ? pointing : [])]) records.write({ ...record, value: null });
      prompts.clear(key);
      list.remove(entry);
    });
    changes.emit('removed', owner);
    for (const card of pointing) changes.emit('records', card.owner, card.id);
  }
}
