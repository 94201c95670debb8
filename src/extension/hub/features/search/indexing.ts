import { EventEmitter } from 'node:events';
import { setImmediate as breathe } from 'node:timers/promises';
import { coalesced } from '../../../protocol/async.ts';
import type { PlanLimit } from '../../../protocol/usage.ts';
import { throttled } from '../../../system/throttled.ts';
import { logError } from '../../base/log.ts';
import { chunks, within } from '../../base/timing.ts';
import { type Entry, refOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Places } from '../../sessions/places.ts';
import type { IndexJob } from './indexer.ts';
import { isIndexDamage, shardFiles } from './indexFile.ts';
import { IDLE_MS, Shard } from './shard.ts';

/** The first results come soon, and later batches are larger because each commit has a cost. */
const BATCH = 40;
const LATER_BATCH = 80;
const COMPARED_AT_A_TIME = 4000;
const FIRST_RETRY_MS = 1000;
const LAST_RETRY_MS = 600_000;
const UPDATE_MS = 500;
const MOST_RUNNING = 300;
const JUST_NOW_MS = 10_000;
const TIDY_MS = 6 * 3_600_000;

/** Keeps the search index and the ledger of usage in step with the list: recent sessions first, and then only what changes. */
export class Indexing extends EventEmitter<{ indexed: [keys: string[]]; limits: [key: string, limits: PlanLimit[]] }> {
  private readonly shards: Shard[];
  private loaded = false;
  private readonly dirty = new Set<string>();
  /** The oldest first. */
  private waiting: Entry[] = [];
  /** Sessions that a shard is reading now, which no other may take. */
  private readonly taken = new Map<string, Shard>();
  private next?: NodeJS.Timeout;
  private retryMs = FIRST_RETRY_MS;
  private damaged = false;
  private tidiedAt = 0;
  private started = false;

  constructor(
    private readonly list: SessionList,
    private readonly places: Places,
    folder: string,
    ledger: string,
  ) {
    super();
    this.shards = shardFiles(folder).map((file) => new Shard(file, ledger));
    const updateSoon = throttled(UPDATE_MS, () => void (this.started && this.update().catch(logError)));
    const changed = (key: string): void => {
      this.dirty.add(key);
      updateSoon();
    };
    list.on('transcript', changed).on('deleted', (key) => this.shardOf(key) && changed(key));
    setInterval(updateSoon, TIDY_MS / 6).unref();
  }

  /** Call this only once the sessions have been listed, so that indexing does not delay the list. */
  start(): Promise<void> {
    this.started = true;
    return this.update();
  }

  get pending(): number {
    return this.waiting.length + this.dirty.size + this.taken.size;
  }

  get complete(): boolean {
    return this.loaded && !this.pending && !this.damaged;
  }

  /** All that is left is what running sessions have only just added. */
  get caughtUp(): boolean {
    if (!this.loaded || this.damaged || this.pending > MOST_RUNNING) return false;
    return [...this.waiting.map(({ key }) => key), ...this.dirty, ...this.taken.keys()].every((key) => {
      const { stamp, modifiedAt = 0, place } = this.list.find(key) ?? {};
      const indexed = this.shards.find(({ stamps }) => stamps.has(key))?.stamps.get(key);
      return (
        !stamp ||
        stamp === indexed ||
        !this.places.hasFiles(place) ||
        (!!indexed && modifiedAt > Date.now() - JUST_NOW_MS)
      );
    });
  }

  /** Before a query: waits up to `ms` if only the latest few changes are left. */
  async freshen(ms: number): Promise<void> {
    if (!this.complete && this.loaded && this.pending <= BATCH)
      await within(ms, this.update(), 'Still indexing').catch(() => {});
  }

  rebuild(): void {
    this.damaged = true;
    this.update().catch(logError);
  }

  async dispose(): Promise<void> {
    this.started = false;
    await this.stop();
  }

  readonly update = coalesced(async () => {
    clearTimeout(this.next);
    try {
      await this.catchUp().catch((error: unknown) => {
        if (!isIndexDamage(error)) throw error;
        this.damaged = true;
        return this.catchUp();
      });
      await this.onEachShard((shard) => shard.rest());
      this.retryMs = FIRST_RETRY_MS;
      this.next = setTimeout(() => void this.stop(), IDLE_MS);
    } catch (error) {
      // What was taken off the lists is found again from the index itself.
      this.loaded = false;
      await this.stop();
      if (!this.started) return;
      this.next = setTimeout(() => this.update().catch(logError), this.retryMs);
      this.retryMs = Math.min(this.retryMs * 2, LAST_RETRY_MS);
      throw error;
    }
  });

  private stop(): Promise<unknown> {
    return this.onEachShard((shard) => shard.stop());
  }

  /** A failure waits for the other shards, so that none is still at work when this rejects. */
  private async onEachShard(work: (shard: Shard) => Promise<void>): Promise<void> {
    for (const outcome of await Promise.allSettled(this.shards.map(work)))
      if (outcome.status === 'rejected') throw outcome.reason;
  }

  private shardOf(key: string): Shard | undefined {
    return this.taken.get(key) ?? this.shards.find(({ stamps }) => stamps.has(key));
  }

  private async catchUp(): Promise<void> {
    if (this.damaged) await this.onEachShard((shard) => shard.delete());
    const gone = new Set<string>();
    if (this.damaged || !this.loaded) await this.load(gone);
    while (this.pending + gone.size) await this.onEachShard((shard) => this.fill(shard, gone));
    if (Date.now() - this.tidiedAt < TIDY_MS) return;
    this.tidiedAt = Date.now();
    await this.onEachShard((shard) => shard.tidy());
  }

  /** Compares the index with the whole list, a part at a time. */
  private async load(gone: Set<string>): Promise<void> {
    await this.onEachShard((shard) => shard.load());
    [this.loaded, this.damaged] = [false, false];
    const indexed = this.shards.flatMap(({ stamps }) => [...stamps.keys()]);
    const all = new Set([...indexed, ...this.list.all().map(({ key }) => key)]);
    for (const keys of chunks([...all], COMPARED_AT_A_TIME)) {
      for (const key of keys) this.dirty.add(key);
      this.sortChanges(gone);
      await breathe();
    }
    this.loaded = true;
  }

  /** Sorts what has changed into what waits to be read and what is `gone`. */
  private sortChanges(gone: Set<string>): void {
    const { list, places } = this;
    const stale: Entry[] = [];
    for (const key of this.dirty) {
      // What a shard is reading or dropping is judged once that is done.
      if (this.taken.has(key)) continue;
      this.dirty.delete(key);
      const [entry, shard] = [list.find(key), this.shardOf(key)];
      gone.delete(key);
      if (!entry?.stamp && shard) gone.add(key);
      else if (entry?.stamp && entry.stamp !== shard?.stamps.get(key) && places.hasFiles(entry.place))
        stale.push(entry);
    }
    if (stale.length)
      this.waiting = [...new Map([...this.waiting, ...stale].map((entry) => [entry.key, entry])).values()].toSorted(
        (a, b) => (a.modifiedAt ?? 0) - (b.modifiedAt ?? 0),
      );
  }

  /** A session stays in its shard. New ones go to the first, and to the others only while there is a backlog. */
  private async fill(shard: Shard, gone: Set<string>): Promise<void> {
    const { list, places } = this;
    for (let size = BATCH; ; size = LATER_BATCH) {
      this.sortChanges(gone);
      const newcomers = shard === this.shards[0] || this.waiting.length > BATCH ? shard : undefined;
      // Only as many are looked at as it takes to find the newest of this shard.
      const keys = this.waiting
        .toReversed()
        .values()
        .map(({ key }) => key)
        .filter((key) => (this.shardOf(key) ?? newcomers) === shard)
        .take(size)
        .toArray()
        .toReversed();
      const dropped = [...gone].filter((key) => (this.shardOf(key) ?? newcomers) === shard && gone.delete(key));
      if (!keys.length && !dropped.length) return;
      for (const key of [...keys, ...dropped]) this.taken.set(key, shard);
      this.waiting = this.waiting.filter(({ key }) => this.taken.get(key) !== shard);
      try {
        const batch = keys.flatMap((key) => list.find(key) ?? []).filter(({ stamp }) => stamp);
        const locations = await places.reader.locations(batch.map((entry) => refOf(entry)!));
        const jobs = batch.map(
          (
            { key, place, stamp = '', workdir, agent, project, createdAt, nativeId = '', summary },
            index,
          ): IndexJob => ({
            key,
            place: places.placeOf(place)!,
            stamp,
            workdir,
            entry: { agent, project, createdAt, nativeId, parentId: summary?.parentId },
            location: locations[index],
          }),
        );
        for (const [index, limits] of (await shard.index(jobs, dropped)).entries())
          if (limits.length) this.emit('limits', jobs[index]!.key, limits);
      } finally {
        for (const key of [...keys, ...dropped]) this.taken.delete(key);
      }
      this.emit('indexed', keys);
    }
  }
}
