import type { Database } from '../../base/database.ts';
import { Collection } from '../../base/tables.ts';
import {
  type CardValue,
  type MarkerValue,
  mergeRecord,
  nextRevision,
  recordSchema,
  type StoredRecord,
} from './format.ts';

export type MarkerRecord = Extract<StoredRecord, { type: 'marker' }> & { value: MarkerValue };
export type CardRecord = Extract<StoredRecord, { type: 'card' }> & { value: CardValue };
type Unstamped<T> = T extends unknown ? Omit<T, 'v' | 'revision'> : never;

function termsOf({ type, owner, value }: StoredRecord): string[] {
  if (!value) return [];
  return type === 'card' ? [`card ${owner}`, `to ${String(value.sessionId)}`] : [`marker ${owner}`];
}

/** Markers and link cards, as versioned records with tombstones. */
export class RecordStore {
  private readonly records: Collection<StoredRecord>;
  /** Rises with every change, and from one hub to the next. */
  revision = Date.now();

  constructor(
    private readonly db: Database,
    private readonly onChange: (owner: string) => void,
  ) {
    this.records = new Collection<StoredRecord>(
      db,
      'records',
      termsOf,
      (record) => recordSchema.safeParse(record).success,
    );
  }

  all(): StoredRecord[] {
    return this.records.all();
  }

  get(id: string): StoredRecord | undefined {
    return this.records.get(id);
  }

  markers(owner: string): MarkerRecord[] {
    return this.records.find(`marker ${owner}`) as MarkerRecord[];
  }

  cards(owner: string): CardRecord[] {
    return this.records.find(`card ${owner}`) as CardRecord[];
  }

  cardsTo(target: string): CardRecord[] {
    return this.records.find(`to ${target}`) as CardRecord[];
  }

  ownersOfCards(): Set<string> {
    return new Set(this.all().flatMap(({ type, owner, value }) => (type === 'card' && value ? [owner] : [])));
  }

  write(change: Unstamped<StoredRecord>): void {
    this.put({ ...change, v: 1, revision: nextRevision(this.get(change.id), Date.now()) });
  }

  /** Takes in a copy from elsewhere, if it is the later one. */
  merge(record: StoredRecord): void {
    const known = this.get(record.id);
    if (mergeRecord(known, record) !== known) this.put(record);
  }

  /** A session got its agent's id. */
  rebind(from: string, to: string): void {
    this.db.transaction(() => {
      for (const record of [...this.markers(from), ...this.cards(from)]) this.write({ ...record, owner: to });
      for (const card of this.cardsTo(from)) this.write({ ...card, value: { ...card.value, sessionId: to } });
    });
  }

  /** A streaming message got its lasting id. */
  reanchor(owner: string, from: string, to: string): void {
    for (const record of [...this.markers(owner), ...this.cards(owner)]) {
      const moved = ['messageId', 'endMessageId', 'originMessageId'].filter((field) => record.value[field] === from);
      if (moved.length)
        this.write({
          ...record,
          value: { ...record.value, ...Object.fromEntries(moved.map((field) => [field, to])) },
        } as StoredRecord);
    }
  }

  /** A session was removed. The cards that lead to it stay, and show that it is gone. */
  forget(owner: string): void {
    for (const record of [...this.markers(owner), ...this.cards(owner)]) this.write({ ...record, value: null });
    for (const card of this.cardsTo(owner)) this.onChange(card.owner);
  }

  private put(record: StoredRecord): void {
    const before = this.get(record.id);
    this.records.set(record.id, record);
    this.revision++;
    for (const owner of new Set([before?.owner ?? record.owner, record.owner])) this.onChange(owner);
  }
}
