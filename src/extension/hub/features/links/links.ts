import { nanoid } from 'nanoid';
import { defined } from '../../../protocol/json.ts';
import type { LinkCard, PlacedCard } from '../../../protocol/links.ts';
import type { ConversationHistory } from '../../runtime/history.ts';
import { type Entry, idOf, ownerOf, titleOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { PageContext } from '../feature.ts';
import type { CardRecord, RecordStore } from '../records/index.ts';

/** Cards that show one session inside another. Neither session owns the other. */
export class Links {
  private lastStamp = 0;

  constructor(
    private readonly list: SessionList,
    private readonly records: RecordStore,
    private readonly history: ConversationHistory,
  ) {}

  of(entry: Entry): LinkCard[] {
    return this.records
      .cards(ownerOf(entry))
      .map((record) => this.cardOf(record))
      .toSorted((a, b) => a.timestamp.localeCompare(b.timestamp));
  }

  placed({ entry, place, rowOf }: PageContext): PlacedCard[] {
    return this.of(entry).map((card): PlacedCard => {
      const target = this.targetOf(this.records.get(card.id) as CardRecord);
      const origin = card.originMessageId === undefined ? { id: undefined, position: -1 } : place(card.originMessageId);
      return defined({
        ...card,
        originMessageId: origin?.id ?? card.originMessageId,
        position: origin && origin.position,
        target: target && rowOf(target.key),
      });
    });
  }

  /** Puts a card after a message, or at the end. A session that is already linked keeps its one card. */
  async insert(key: string, targetKey: string, afterId?: string): Promise<LinkCard> {
    if (ownerOf(this.list.get(key)) === ownerOf(this.list.get(targetKey)))
      throw new Error('A session cannot be linked to itself.');
    const origin = await this.anchor(key, afterId);
    const [entry, target] = [this.list.get(key), this.list.get(targetKey)];
    const existing = this.records.cards(ownerOf(entry)).find(({ value }) => value.sessionId === ownerOf(target));
    return existing ? this.cardOf(existing) : this.add(entry, target, { author: 'user', originMessageId: origin });
  }

  /** The lasting id of the message that a new card follows. */
  async anchor(key: string, afterId?: string): Promise<string | undefined> {
    const asked = afterId ? (await this.history.locate(key, [afterId])).get(afterId) : undefined;
    return (asked ?? (await this.history.last(key)))?.id;
  }

  add(entry: Entry, target: Entry, fields: Pick<LinkCard, 'author' | 'originMessageId' | 'detail'>): LinkCard {
    // Cards are ordered by their time, so no two get the same.
    this.lastStamp = Math.max(Date.now(), this.lastStamp + 1);
    const timestamp = new Date(this.lastStamp).toISOString();
    const value = defined({
      ...fields,
      timestamp,
      sessionId: ownerOf(target),
      agent: target.agent,
      title: titleOf(target),
      workdir: target.workdir,
    });
    const record = { id: nanoid(), type: 'card', owner: ownerOf(entry), value } as const;
    this.records.write(record);
    return this.cardOf(record);
  }

  remove(key: string, id: string): void {
    this.records.write({ ...this.record(key, id), value: null });
  }

  /** The key of the session that one of this conversation's cards links to. */
  targetKey(key: string, id: string): string {
    const target = this.targetOf(this.record(key, id));
    if (!target) throw new Error('That session is no longer available.');
    return target.key;
  }

  async finalAnswer(key: string, id: string): Promise<string> {
    const targetKey = this.targetKey(key, id);
    const answer = (await this.history.page(targetKey, {})).messages.findLast(({ kind }) => kind === 'assistant');
    if (!answer) throw new Error('That session has not answered yet.');
    return `From the session "${titleOf(this.list.get(targetKey))}":\n\n${answer.text}\n`;
  }

  private record(key: string, id: string): CardRecord {
    const card = this.records.cards(ownerOf(this.list.get(key))).find((record) => record.id === id);
    if (!card) throw new Error(`This conversation has no card "${id}".`);
    return card;
  }

  private targetOf({ value }: Pick<CardRecord, 'value'>): Entry | undefined {
    return this.list.owned(value.sessionId)[0];
  }

  private cardOf(record: Pick<CardRecord, 'id' | 'value'>): LinkCard {
    const target = this.targetOf(record);
    return {
      ...record.value,
      type: 'concurrentSession',
      id: record.id,
      sessionId: target ? idOf(target) : record.value.sessionId,
    };
  }
}
