import type { Worker } from 'node:worker_threads';
import { coalesced } from '../../protocol/async.ts';
import { type Remote, remote } from '../../protocol/rpc.ts';
import { messageOf } from '../../protocol/text.ts';
import { logError } from '../log.ts';
import type { ConversationServices } from '../sessions/conversations.ts';
import { type Entry, refOf } from '../sessions/entry.ts';
import { throttled } from '../timing.ts';
import { connectPort, startWorker, type WorkerData } from '../workers.ts';
import type { IndexerMethods, IndexJob } from './writer.ts';

const BATCH = 40;
const UPDATE_MS = 500;
const PURGE_MS = 3_600_000;
/** The thread goes when it has had nothing to do for this long, and takes its memory with it. */
const IDLE_MS = 15_000;

export const isIndexDamage = (error: unknown): boolean => messageOf(error) === 'damaged index';

/** Keeps the search index in step with the list: recent sessions first, and then only what changes. */
export class Indexing {
  private stamps?: Map<string, string>;
  private readonly dirty = new Set<string>();
  private waiting: Entry[] = [];
  private running?: { worker: Worker; indexer: Remote<IndexerMethods> };
  private idle?: NodeJS.Timeout;
  private damaged = false;
  private purgedAt = 0;
  private working = false;
  private started = false;

  constructor(
    private readonly services: ConversationServices,
    private readonly workerData: WorkerData,
  ) {
    const updateSoon = throttled(UPDATE_MS, () => void (this.started && this.update().catch(logError)));
    const changed = (key: string): void => {
      this.dirty.add(key);
      updateSoon();
    };
    services.changes
      .on('transcript', changed)
      .on('session', (key) => this.stamps?.has(key) && !services.list.find(key) && changed(key));
    setInterval(updateSoon, PURGE_MS).unref();
  }

  /** Listing comes first, so this is called once that is done. */
  start(): Promise<void> {
    this.started = true;
    return this.update();
  }

  get pending(): number {
    return this.waiting.length + this.dirty.size;
  }

  get complete(): boolean {
    return !!this.stamps && !this.pending && !this.working && !this.damaged;
  }

  /** Worth waiting for, before a query: only the latest few changes are left. */
  get nearlyDone(): boolean {
    return !!this.stamps && this.pending <= BATCH;
  }

  rebuild(): void {
    this.damaged = true;
    this.update().catch(logError);
  }

  async dispose(): Promise<void> {
    this.started = false;
    await this.running?.worker.terminate();
  }

  readonly update = coalesced(async () => {
    clearTimeout(this.idle);
    try {
      await this.catchUp().catch((error: unknown) => {
        if (!isIndexDamage(error)) throw error;
        this.damaged = true;
        return this.catchUp();
      });
    } catch (error) {
      // What was taken off the lists is found again from the index itself.
      this.stamps = undefined;
      if (this.started) throw error;
    } finally {
      this.working = false;
      this.idle = setTimeout(() => void this.stop(), IDLE_MS);
    }
  });

  private stop(): Promise<number> | undefined {
    const { running } = this;
    this.running = undefined;
    return running?.worker.terminate();
  }

  private get indexer(): Remote<IndexerMethods> {
    if (!this.running) {
      const worker = startWorker('indexer.cjs', this.workerData);
      const connection = connectPort(worker);
      worker.on('error', logError).on('exit', () => {
        connection.dispose();
        if (this.running?.worker === worker) this.running = undefined;
      });
      connection.listen();
      this.running = { worker, indexer: remote<IndexerMethods>(connection) };
    }
    return this.running.indexer;
  }

  private async catchUp(): Promise<void> {
    const { list, places, changes } = this.services;
    if (this.damaged) await this.indexer.reset();
    if (this.damaged || !this.stamps) {
      [this.stamps, this.damaged] = [new Map(await this.indexer.stamps()), false];
      for (const key of [...this.stamps.keys(), ...list.all().map((entry) => entry.key)]) this.dirty.add(key);
    }
    const { stamps } = this;
    while (this.pending) {
      this.working = true;
      const keys = [...this.dirty];
      this.dirty.clear();
      const gone = keys.filter((key) => stamps.has(key) && !list.find(key)?.stamp);
      const stale = keys
        .flatMap((key) => list.find(key) ?? [])
        .filter(
          (entry) =>
            entry.stamp && entry.stamp !== stamps.get(entry.key) && !entry.host && places.hasFiles(entry.place),
        );
      if (stale.length)
        this.waiting = [...new Map([...this.waiting, ...stale].map((entry) => [entry.key, entry])).values()].toSorted(
          (a, b) => (a.modifiedAt ?? 0) - (b.modifiedAt ?? 0),
        );
      if (gone.length) await this.indexer.drop(gone);
      for (const key of gone) stamps.delete(key);
      const batch = this.waiting
        .splice(-BATCH)
        .flatMap(({ key }) => list.find(key) ?? [])
        .filter(({ stamp }) => stamp);
      const segments = await places.reader.segments(batch.map((entry) => refOf(entry)!));
      const jobs = batch.map(({ key, agent, nativeId = '', stamp = '', workdir }, index): IndexJob => ({
        key,
        agent,
        id: nativeId,
        stamp,
        workdir,
        segments: segments[index] ?? [],
      }));
      if (jobs.length) await this.indexer.index(jobs);
      for (const { key, stamp } of jobs) stamps.set(key, stamp);
      changes.emit('indexed');
    }
    this.working = false;
    if (Date.now() - this.purgedAt < PURGE_MS) return;
    this.purgedAt = Date.now();
    await this.indexer.purge();
  }
}
