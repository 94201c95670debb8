import { setImmediate as breathe } from 'node:timers/promises';
import { serial } from '../../protocol/async.ts';
import type { ListChange } from '../../protocol/hub.ts';
import { throttled } from '../../system/throttled.ts';
import { logError } from '../base/log.ts';
import { chunks } from '../base/timing.ts';
import { newestFirst } from '../sessions/entry.ts';
import type { SessionList } from '../sessions/list.ts';
import type { Rows } from './rows.ts';

const CHUNK = 250;
const FLUSH_MS = 25;
/** Each change costs every window a frame, so the previews of sessions at work wait for one another. */
const PREVIEWS_MS = 1000;

type Subscriber = (change: ListChange) => void;

/** Sends each window the session list: in chunks, newest first, and then only what changes. */
export class ListFeed {
  private readonly subscribers = new Set<Subscriber>();
  private readonly dirty = new Set<string>();
  private readonly previews = new Set<string>();
  private overviewChanged = false;
  private readonly oneAtATime = serial();

  constructor(
    private readonly list: SessionList,
    private readonly rows: Rows,
    private readonly overview: () => ListChange,
  ) {
    const flushSoon = throttled(FLUSH_MS, () => void this.flush().catch(logError));
    const previewsSoon = throttled(PREVIEWS_MS, () => {
      for (const key of this.previews) this.dirty.add(key);
      this.previews.clear();
      flushSoon();
    });
    list.on('changed', (key, what) => {
      if (what === 'preview') {
        this.previews.add(key);
        return previewsSoon();
      }
      if (this.subscribers.size) this.dirty.add(key);
      flushSoon();
    });
    list.on('overview', () => {
      this.overviewChanged = true;
      flushSoon();
    });
  }

  subscribe(subscriber: Subscriber): Promise<void> {
    this.subscribers.add(subscriber);
    return this.oneAtATime(async () => {
      subscriber(this.overview());
      const keys = newestFirst(this.list.all()).map(({ key }) => key);
      await this.send(keys, [subscriber]);
    });
  }

  unsubscribe(subscriber: Subscriber): void {
    this.subscribers.delete(subscriber);
  }

  /** Resolves once every window has been sent every change so far. */
  flush(): Promise<void> {
    return this.oneAtATime(async () => {
      const keys = [...this.dirty];
      this.dirty.clear();
      if (this.overviewChanged) for (const subscriber of this.subscribers) subscriber(this.overview());
      this.overviewChanged = false;
      await this.send(keys, [...this.subscribers]);
    });
  }

  private async send(keys: string[], to: Subscriber[]): Promise<void> {
    const { list } = this;
    for (const [index, batch] of chunks(keys, CHUNK).entries()) {
      if (index) await breathe();
      const rows = batch.filter((key) => list.find(key)).map(this.rows.of);
      for (const subscriber of to) subscriber({ rows, removed: batch.filter((key) => !list.find(key)) });
    }
  }
}
