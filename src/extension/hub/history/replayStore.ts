import type { Watch } from '../base/source.ts';
import type { Decoded } from './records.ts';
import type { Cursor, HistoryStore, Listed, Location, Span, Take } from './store.ts';

/** Conversations that no process runs any more are kept up to this size in all. The agent can replay them again. */
const KEPT_BYTES = 32 * 1024 * 1024;

interface Held extends Listed {
  records: Decoded[];
  /** Differs once the records have been replaced. */
  edition: number;
}
interface ScanCursor extends Cursor {
  edition: number;
  count: number;
}

/** History in memory, for an agent whose files Muster cannot read: what it replays, and what it says afterwards. */
export class ReplayStore implements HistoryStore<Location, ScanCursor> {
  /** The conversations in memory, by id. The one that was used longest ago comes first. */
  private readonly held = new Map<string, Held>();
  private readonly changedIds = new Set<string>();
  private readonly running = new Set<string>();
  private editions = 0;
  private onChange?: () => void;

  constructor(private readonly keptBytes = KEPT_BYTES) {}

  write(id: string, records: Decoded[], how: 'append' | 'replace'): void {
    const held = (how === 'append' && this.held.get(id)) || {
      records: [] as Decoded[],
      size: 0,
      edition: ++this.editions,
    };
    for (const record of records) held.records.push(record);
    const [size, modifiedAt] = [held.size + JSON.stringify(records).length, Date.now()];
    this.held.delete(id);
    this.held.set(id, { ...held, size, modifiedAt, stamp: `${size}@${modifiedAt}` });
    this.changedIds.add(id);
    this.onChange?.();
  }

  /** A conversation that Muster runs is never dropped. */
  keep(id: string): void {
    this.running.add(id);
  }

  /** Notes that a conversation's process has ended, and drops the oldest such conversations beyond the size limit. */
  release(id: string): void {
    this.running.delete(id);
    const held = this.held.get(id);
    if (!held || !this.held.delete(id)) return;
    this.held.set(id, held);
    let bytes = 0;
    for (const [each, { size }] of [...this.held].toReversed())
      if (!this.running.has(each) && (bytes += size) > this.keptBytes) this.drop(each);
  }

  /** The agent still has the conversation, so this is no change to report. */
  drop(id: string): void {
    this.held.delete(id);
    this.changedIds.delete(id);
  }

  async list(): ReturnType<HistoryStore['list']> {
    return { conversations: new Map([...this.held.keys()].map((id) => [id, this.listed(id)])), problems: [] };
  }

  async changes(): ReturnType<HistoryStore['changes']> {
    const changed = new Map([...this.changedIds].map((id) => [id, this.listed(id)]));
    this.changedIds.clear();
    return changed;
  }

  watch(changed: () => void): Watch {
    this.onChange = changed;
    return { stop: () => (this.onChange = undefined) };
  }

  async locate(id: string): Promise<Location | undefined> {
    return this.held.has(id) ? { id, size: this.listed(id).size } : undefined;
  }

  async scan({ id }: Location, take: Take, { after }: { after?: ScanCursor }): Promise<ScanCursor | undefined> {
    const { records = [], edition = 0, size = 0 } = this.held.get(id) ?? {};
    if (after && after.edition !== edition) return undefined;
    for (let index = after?.count ?? 0; index < records.length; index++) take(records[index], index, 1);
    return { edition, size, count: records.length };
  }

  async read({ id }: Location, spans: Span[]): Promise<Decoded[][]> {
    return spans.map(({ address, length }) => this.held.get(id)?.records.slice(address, address + length) ?? []);
  }

  private listed(id: string): Listed {
    const { stamp, modifiedAt, size } = this.held.get(id)!;
    return { stamp, modifiedAt, size };
  }
}
