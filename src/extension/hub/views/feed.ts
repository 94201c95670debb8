import { setImmediate as breathe } from 'node:timers/promises';
import { chunks, serial } from '../../protocol/async.ts';
import type { ListChange } from '../../protocol/hub.ts';
import { logError } from '../base/log.ts';
import { throttled } from '../base/timing.ts';
import type { ConversationServices } from '../runtime/conversations.ts';
import type { Entry } from '../sessions/entry.ts';
import type { Rows } from './rows.ts';

const CHUNK = 250;
const FLUSH_MS = 25;

type Subscriber = (change: ListChange) => void;

const recency = ({ summary, createdAt }: Entry): number => summary?.updatedAt ?? createdAt;

/** Sends each window the session list: in chunks, newest first, and then only what changes. */
export class ListFeed {
  private readonly subscribers = new Set<Subscriber>();
  private readonly dirty = new Set<string>();
  private coverageChanged = false;
  private readonly inTurn = serial();

  constructor(
    private readonly services: ConversationServices,
    private readonly rows: Rows,
    private readonly overview: () => ListChange,
  ) {
    const flushSoon = throttled(FLUSH_MS, () => void this.flush().catch(logError));
    services.changes.on('session', (key) => {
      if (this.subscribers.size) this.dirty.add(key);
      flushSoon();
    });
    services.changes.on('coverage', () => {
      this.coverageChanged = true;
      flushSoon();
    });
  }

  subscribe(subscriber: Subscriber): Promise<void> {
    this.subscribers.add(subscriber);
    return this.inTurn(async () => {
      subscriber(this.overview());
      const keys = this.services.list
        .all()
        .toSorted((a, b) => recency(b) - recency(a))
        .map(({ key }) => key);
      await this.send(keys, [subscriber]);
    });
  }

  unsubscribe(subscriber: Subscriber): void {
    this.subscribers.delete(subscriber);
  }

  /** Resolves once every window has been sent every change so far. */
  flush(): Promise<void> {
    return this.inTurn(async () => {
      const keys = [...this.dirty];
      this.dirty.clear();
      if (this.coverageChanged) for (const subscriber of this.subscribers) subscriber(this.overview());
      this.coverageChanged = false;
      await this.send(keys, [...this.subscribers]);
    });
  }

  private async send(keys: string[], to: Subscriber[]): Promise<void> {
    const { list } = this.services;
    for (const [index, batch] of chunks(keys, CHUNK).entries()) {
      if (index) await breathe();
      const rows = batch.flatMap((key) => list.find(key) ?? []).map((entry) => this.rows.of(entry));
      for (const subscriber of to) subscriber({ rows, removed: batch.filter((key) => !list.find(key)) });
    }
  }
}
