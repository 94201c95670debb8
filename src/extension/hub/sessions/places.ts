import { EventEmitter } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import type { Remote } from '../../protocol/rpc.ts';
import type { Coverage } from '../../protocol/session.ts';
import type { DaemonStatus } from '../agents/contract.ts';
import { logError } from '../base/log.ts';
import type { Holder, Liveness } from '../history/liveness.ts';
import { type Place, placeId } from '../history/placeId.ts';
import type { ReaderEvents, ReaderMethods, TranscriptRef } from '../history/readerProtocol.ts';
import { type Entry, refOf, topOf } from './entry.ts';
import type { SessionList } from './list.ts';
import type { ReaderThread } from './readerThread.ts';

/** Windows need to hear of a check that found nothing new only often enough to know that the hub is looking. */
const REPORT_CHECK_MS = 10_000;
const SAVE_AGAIN_MS = 2000;

interface Watched {
  place: Place;
  /** What `ssh` runs with. */
  env: Record<string, string>;
  coverage: Coverage;
  liveness?: Liveness;
  /** While a host is lost: the holders that it last had. */
  lastHolders?: Holder[];
  daemon: Map<string, DaemonStatus>;
  checkedOnce: PromiseWithResolvers<void>;
  swept: Promise<void>;
}

/** What the live records say about one conversation. */
export interface Evidence {
  holders: Holder[];
  /** Why the records may be incomplete. With no `doubt` and no holder, the conversation is stopped. */
  doubt?: string;
  /** A process that was started on the conversation, and may have left it since. */
  suspect?: Holder;
  /** The holders that were last seen, on a host that is lost. */
  lastHolders?: Holder[];
}

interface Events {
  /** The live records say something new of a session that some process holds, or held. */
  held: [key: string];
}

/** The agents' folders under watch. Keeps the list in step with what the reader finds there. */
export class Places extends EventEmitter<Events> {
  readonly reader: Remote<ReaderMethods>;
  /** Sessions that were called unknown only because their place had not been checked yet. */
  private readonly doubted = new Set<string>();
  private readonly watched = new Map<string, Watched>();
  private readonly followed = new Map<string, TranscriptRef>();

  constructor(
    thread: ReaderThread,
    private readonly list: SessionList,
  ) {
    super();
    this.reader = thread.remote();
    thread.events = this.events;
    thread.onRestart = () => {
      for (const watched of this.watched.values()) watched.swept = this.observe(watched.place, watched.env);
      for (const ref of this.followed.values()) this.reader.follow(ref, true).catch(logError);
    };
    list.on('forgotten', (entry) => void (refOf(entry) && this.reader.forget(refOf(entry)!).catch(logError)));
  }

  /** Says which transcript a session that Muster runs is writing, or that it writes none any more. */
  follow(key: string, ref: TranscriptRef | undefined): void {
    const before = this.followed.get(key);
    if (ref) this.followed.set(key, ref);
    else this.followed.delete(key);
    if (before) this.reader.follow(before, false).catch(logError);
    if (ref) this.reader.follow(ref, true).catch(logError);
  }

  /** Undefined while a session has no transcript to read. */
  ref(key: string): TranscriptRef | undefined {
    const ref = refOf(this.list.get(key));
    return this.has(ref?.place) ? ref : undefined;
  }

  /** Resolves once the live records have been read, without which every row would be unknown. */
  watch(place: Place, env: Record<string, string> = {}): Promise<void> {
    const id = placeId(place);
    if (!this.watched.has(id)) {
      const coverage = {
        place: id,
        agent: place.agent,
        host: place.host,
        listedAt: null,
        checkedAt: null,
        sessions: 0,
        pending: 0,
        problems: [],
      };
      this.watched.set(id, {
        place,
        env,
        coverage,
        daemon: new Map(),
        checkedOnce: Promise.withResolvers(),
        swept: this.observe(place, env),
      });
    }
    return this.watched.get(id)!.checkedOnce.promise;
  }

  /** Stops watching every other host. Their sessions stay listed. */
  keepHosts(hosts: string[]): void {
    for (const [host, ofHost] of Map.groupBy(this.coverage(), (coverage) => coverage.host)) {
      if (!host || hosts.includes(host)) continue;
      for (const { place } of ofHost) this.watched.delete(place);
      this.reader
        .forgetHost(
          host,
          ofHost.map(({ place }) => place),
        )
        .catch(logError);
      for (const entry of this.list.all()) if (entry.host === host) this.list.touch(entry.key);
      this.list.emit('overview');
    }
  }

  has(place: string | undefined): boolean {
    return this.watched.has(place ?? '');
  }

  /** Whether a place's conversations are in files that the indexer can read. */
  hasFiles(place: string | undefined): boolean {
    return !!this.placeOf(place)?.home && !this.placeOf(place)?.host;
  }

  coverage(): Coverage[] {
    return [...this.watched.values()].map(({ coverage }) => coverage);
  }

  /** Waits for the first sweep of this machine. Other machines must delay nothing. */
  async swept(): Promise<void> {
    await Promise.all([...this.watched.values()].filter(({ place }) => !place.host).map(({ swept }) => swept));
  }

  async sweep(): Promise<void> {
    await this.reader.retryHosts();
    const sweeps = this.coverage().map(({ place, host }) =>
      host ? void this.reader.sweep(place).catch(logError) : this.reader.sweep(place),
    );
    await Promise.all(sweeps);
  }

  evidence(entry: Entry): Evidence {
    const { key, place, nativeId, host, realWorkdir } = entry;
    if (!place || !nativeId) return { holders: [] };
    const watched = this.watched.get(place);
    if (!watched?.liveness) this.doubted.add(key);
    if (host && !watched?.liveness)
      return {
        holders: [],
        doubt: watched ? `${host} has not answered yet.` : `${host} is no longer in muster.hosts.`,
      };
    if (!watched?.liveness) {
      return {
        holders: [],
        doubt: watched
          ? "The agent's live records have not been read yet."
          : 'No open window has Muster read the folder that holds this transcript.',
      };
    }
    const { holders, doubts } = watched.liveness;
    const told = (holder: Holder): Holder =>
      holder.kind === 'daemon' ? { ...holder, ...watched.daemon.get(nativeId) } : holder;
    const top = topOf(entry);
    const doubt = doubts.find(
      ({ id = nativeId, workdir = realWorkdir, checkout = top }) =>
        id === nativeId && workdir === realWorkdir && checkout === top,
    );
    return {
      holders: holders.filter(({ id }) => id === nativeId).map(told),
      doubt: doubt?.note,
      suspect: doubt?.suspect,
      lastHolders: watched.lastHolders?.filter(({ id }) => id === nativeId),
    };
  }

  placeOf(id: string | undefined): Place | undefined {
    return this.watched.get(id ?? '')?.place;
  }

  /** What an agent's daemon says of a conversation that it holds. Without an id, it says nothing any more. */
  setDaemonStatus(place: string, id: string | undefined, status?: DaemonStatus): void {
    this.with(place, (watched) => {
      for (const each of id ? [id] : [...watched.daemon.keys()]) {
        if (status) watched.daemon.set(each, status);
        else watched.daemon.delete(each);
        const entry = this.list.byNativeId(watched.place, each);
        if (entry) this.list.touch(entry.key);
        this.noteHeld(watched, each);
      }
    });
  }

  /** Reads the live records again and returns the evidence. Use this just before starting or ending a process. */
  async freshEvidence(entry: Entry): Promise<Evidence> {
    if (entry.place && this.has(entry.place)) await this.reader.check(entry.place, entry.nativeId);
    return this.evidence(entry);
  }

  private observe(place: Place, env: Record<string, string>): Promise<void> {
    const id = placeId(place);
    const stamps = this.list.all().flatMap(({ place: at, nativeId, stamp, summary }): [string, string][] =>
      // A transcript whose middle an earlier hub did not get to counts as changed.
      at === id && nativeId && stamp ? [[nativeId, summary?.partial && !place.host ? '' : stamp]] : [],
    );
    return this.reader.observe(place, stamps, env).catch(logError);
  }

  private readonly events: ReaderEvents = {
    found: (id, batch) =>
      this.with(id, (watched) => {
        const ids = batch.map((found) => found.id);
        this.save(id, ids, () => this.list.found(watched.place, batch, (place) => this.has(place)));
        // A process is often seen before its transcript.
        for (const holder of watched.liveness?.holders ?? [])
          if (ids.includes(holder.id)) this.noteHeld(watched, holder.id);
      }),
    lost: (id, ids) =>
      this.with(id, ({ place, coverage }) =>
        this.save(id, ids, () => this.list.lost(place, ids, coverage.listedAt ?? 0)),
      ),
    covered: (id, state) => this.with(id, (watched) => this.cover(watched, state)),
    checked: (id, liveness, at) => this.with(id, (watched) => this.checked(watched, liveness, at)),
  };

  private with(id: string, work: (watched: Watched) => void): void {
    const watched = this.watched.get(id);
    if (watched) work(watched);
  }

  /** The reader reports each change once, so one that could not be stored is asked for again. */
  private save(place: string, ids: string[], work: () => void): void {
    try {
      work();
    } catch (error) {
      logError(error);
      setTimeout(() => this.reader.repeat(place, ids).catch(logError), SAVE_AGAIN_MS);
    }
  }

  private cover(watched: Watched, change: Partial<Coverage>): void {
    const before = watched.coverage;
    watched.coverage = { ...before, ...change };
    if (!isDeepStrictEqual(before, watched.coverage)) this.list.emit('overview');
    // Views that could not read while the problem lasted read again.
    if (before.problems.length && !watched.coverage.problems.length)
      for (const { key, place } of this.list.all()) if (place === before.place) this.list.emit('transcript', key);
  }

  private checked(watched: Watched, liveness: Liveness, at: number): void {
    const before = watched.liveness;
    const changed = !isDeepStrictEqual(before, liveness);
    watched.liveness = liveness;
    watched.checkedOnce.resolve();
    const lost = watched.place.host && liveness.doubts.some(({ id }) => !id);
    if (!lost) watched.lastHolders = undefined;
    else if (before && !before.doubts.some(({ id }) => !id)) watched.lastHolders = before.holders;
    if (!lost && (changed || at - (watched.coverage.checkedAt ?? 0) > REPORT_CHECK_MS))
      this.cover(watched, { checkedAt: at });
    if (!changed) return;
    const named = new Set(
      [before, liveness].flatMap((each) => (each ? [...each.holders, ...each.doubts] : [])).map(({ id }) => id),
    );
    const all = named.has(undefined);
    const affected =
      all || !before
        ? this.list
            .all()
            .filter(({ key, place }) => place === watched.coverage.place && (this.doubted.delete(key) || all))
        : [];
    const held = [...named].flatMap((id) => (id && this.list.byNativeId(watched.place, id)) || []);
    for (const { key } of [...affected, ...held]) this.list.touch(key);
    // Open views of a host that is back read again.
    if (watched.place.host && !lost) for (const { key } of affected) this.list.emit('transcript', key);
    for (const { key } of held) this.emit('held', key);
  }

  private noteHeld({ place }: Watched, id: string | undefined): void {
    const entry = id && this.list.byNativeId(place, id);
    if (entry) this.emit('held', entry.key);
  }
}
