import { setImmediate as breathe } from 'node:timers/promises';
import { coalesced } from '../../protocol/async.ts';
import { messageOf } from '../../protocol/text.ts';
import { throttled } from '../../system/throttled.ts';
import { logError } from '../base/log.ts';
import type { Watch } from '../base/source.ts';
import type { Place } from './placeId.ts';
import { READER_EDITION } from './records.ts';
import { type HistoryStore, type Listed, type Location, type Reading, summaryOf } from './store.ts';
import type { Note, Summary } from './summary.ts';

const FIRST_BATCH = 30;
const BATCH = 200;
const KEPT_READINGS = 200;
/**
 * One update reads this much of whole files. The rest are listed from their two ends, and their middles read
 * afterwards.
 */
const WHOLE_BYTES = 16 * 1024 * 1024;
const MIDDLES_BATCH = 50;
/** Changes that a watch missed cause a sweep at most this often. */
const SWEEP_GAP_MS = 1000;

export interface Found {
  id: string;
  /** Changes whenever the conversation's files or name do. */
  stamp: string;
  summary: Summary & { workdir: string };
  modifiedAt: number;
}

export interface CatalogListener {
  found(batch: Found[]): Promise<void>;
  lost(ids: string[]): void;
  covered(state: { listedAt: number | null; sessions: number; pending: number; problems: string[] }): void;
}

/** The conversations of one store: found by a sweep, summarized, and kept current. */
export class Catalog {
  private conversations = new Map<string, Listed>();
  private readonly readings = new Map<string, Reading>();
  private readonly located = new Map<string, { stamp: string; location?: Location }>();
  private readonly dirtyIds = new Set<string>();
  /** Conversations that were summarized from only the start and the end of their files. The rest is read later. */
  private readonly partial = new Set<string>();
  private readonly unreadable = new Map<string, string>();
  private listProblems: string[] = [];
  private listedAt: number | null = null;
  /** Resolves at the first listing, which is enough to open a conversation. */
  private readonly listed = Promise.withResolvers<void>();
  readonly watch: Watch;

  /** `stamps` has the stamp of each conversation as the hub last stored it, so that only changed ones are read. */
  constructor(
    private readonly store: HistoryStore,
    private readonly place: Place,
    private readonly stamps: Map<string, string>,
    private readonly listener: CatalogListener,
    private readonly note?: Note,
  ) {
    this.watch = store.watch(
      this.updateSoon,
      throttled(SWEEP_GAP_MS, () => void this.sweep()),
    );
  }

  dispose(): void {
    this.partial.clear();
    this.watch.stop();
  }

  has(id: string): boolean {
    return this.conversations.has(id);
  }

  readonly sweep = coalesced(async () => {
    try {
      if (this.listedAt) this.watch.renew?.();
      const { conversations, problems } = await this.store.list();
      // A place without a home is in memory, where a conversation is absent until the agent replays it.
      const unseen = problems.length || !this.place.home ? [] : this.stamps.keys();
      for (const id of [...conversations.keys(), ...unseen]) this.dirtyIds.add(id);
      [this.conversations, this.listProblems, this.listedAt] = [conversations, problems, Date.now()];
    } catch (error) {
      this.listProblems = [messageOf(error)];
    }
    this.listed.resolve();
    await this.update();
  });

  /** Looks at these conversations now, whatever a watch has reported. */
  async refresh(ids: string[]): Promise<void> {
    await this.listed.promise;
    await this.takeChanges(ids);
    const isBehind = (id: string): boolean => this.has(id) && this.stamps.get(id) !== this.stampOf(id);
    if (this.dirtyIds.size || ids.some(isBehind)) await this.update();
  }

  /** Reads a conversation's middle now, if that is still to be done. */
  async readWhole(id: string): Promise<void> {
    if (this.partial.has(id) || (this.place.host && (this.readings.get(id)?.summary.partial ?? true)))
      await this.readMiddles([id]);
  }

  /** Reports these conversations again, as found or as lost. */
  repeat(ids: string[]): void {
    for (const id of ids) {
      this.stamps.set(id, '');
      this.dirtyIds.add(id);
    }
    this.updateSoon();
  }

  /** The conversation as it is at this moment. On a host, where looking takes time, as the watch last saw it. */
  async locate(id: string): Promise<Location | undefined> {
    await this.listed.promise;
    await this.takeChanges(this.place.host ? [] : [id]);
    if (this.dirtyIds.size) this.updateSoon();
    if (!this.place.host) return this.store.locate(id);
    const stamp = this.stampOf(id);
    if (this.located.get(id)?.stamp !== stamp) this.located.set(id, { stamp, location: await this.store.locate(id) });
    return this.located.get(id)!.location;
  }

  private readonly updateSoon = throttled(20, () => void this.update());

  private async takeChanges(ids: string[]): Promise<void> {
    for (const [id, listed] of await this.store.changes(ids)) {
      if (listed) this.conversations.set(id, listed);
      else this.conversations.delete(id);
      this.dirtyIds.add(id);
    }
  }

  private stampOf(id: string): string {
    return `${READER_EDITION} ${this.conversations.get(id)?.stamp}`;
  }

  private newestFirst(ids: string[]): string[] {
    const time = (id: string): number => this.conversations.get(id)?.modifiedAt ?? 0;
    return ids.toSorted((a, b) => time(b) - time(a));
  }

  private async read(id: string, whole: boolean, previous?: Reading): Promise<Found[]> {
    const [stamp, listed, known] = [this.stampOf(id), this.conversations.get(id), this.stamps.has(id)];
    if (!listed) return [];
    try {
      const location = await this.store.locate(id);
      const reading = location && (await summaryOf(this.store, location, { previous, whole, note: this.note }));
      this.stamps.set(id, stamp);
      // Nothing but the two ends is worth fetching from another machine.
      const comesLater = reading?.summary.partial && !this.place.host;
      if (comesLater) this.partial.add(id);
      else this.partial.delete(id);
      this.unreadable.delete(id);
      this.readings.delete(id);
      if (!reading?.summary.workdir || !reading.summary.preview) return [];
      this.readings.set(id, reading);
      if (this.readings.size > KEPT_READINGS) this.readings.delete(this.readings.keys().next().value!);
      // Keep the stored summary until the whole file is read, since this one is from only its start and end.
      if (comesLater && known && !previous) return [];
      return [{ id, stamp, modifiedAt: listed.modifiedAt, summary: reading.summary as Found['summary'] }];
    } catch (error) {
      this.unreadable.set(id, messageOf(error));
      return [];
    }
  }

  private async readMiddles(ids: string[]): Promise<void> {
    const found: Found[] = [];
    for (const id of ids) {
      this.partial.delete(id);
      found.push(...(await this.read(id, true)));
      await breathe();
    }
    // A file that has grown meanwhile goes on from this reading.
    const { true: current = [], false: grown = [] } = Object.groupBy(found, ({ id, stamp }) =>
      String(stamp === this.stampOf(id)),
    );
    if (grown.length) this.repeat(grown.map(({ id }) => id));
    if (current.length) await this.listener.found(current);
  }

  private readonly readAllMiddles = coalesced(async () => {
    while (this.partial.size) await this.readMiddles(this.newestFirst([...this.partial]).slice(0, MIDDLES_BATCH));
  });

  /** Reads what changed, newest first, taking in any further changes between batches. */
  private readonly update = coalesced(async () => {
    let waiting: string[] = [];
    let size = FIRST_BATCH;
    let room = this.place.host ? 0 : WHOLE_BYTES;
    const read = (id: string): Promise<Found[]> => {
      const bytes = this.conversations.get(id)?.size ?? 0;
      const whole = bytes < room;
      if (whole) room -= bytes;
      return this.read(id, whole, this.readings.get(id));
    };
    do {
      await this.takeChanges([]).catch((error: unknown) => (this.listProblems = [messageOf(error)]));
      const dirty = [...this.dirtyIds];
      this.dirtyIds.clear();
      const lost = dirty.filter((id) => !this.has(id) && this.stamps.delete(id));
      if (lost.length) this.listener.lost(lost);
      const changed = dirty.filter((id) => this.has(id) && this.stamps.get(id) !== this.stampOf(id));
      waiting = [...new Set([...this.newestFirst(changed), ...waiting])];
      const found = (await Promise.all(waiting.splice(0, size).map(read))).flat();
      if (found.length) await this.listener.found(found);
      const problems = [
        ...new Set([...this.listProblems, this.watch.failure?.() ?? [], ...this.unreadable.values()].flat()),
      ].slice(0, 20);
      this.listener.covered({
        listedAt: this.listedAt,
        sessions: this.conversations.size,
        pending: waiting.length,
        problems,
      });
      size = BATCH;
      await breathe();
    } while (waiting.length);
    this.readAllMiddles().catch(logError);
  });
}
