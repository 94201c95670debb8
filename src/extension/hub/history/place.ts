import { coalesced } from '../../protocol/async.ts';
import { messageOf } from '../../protocol/text.ts';
import { throttled } from '../../system/throttled.ts';
import { logError } from '../base/log.ts';
import type { Machine } from '../base/processes/processes.ts';
import type { Watch } from '../base/source.ts';
import type { Catalog, CatalogListener } from './catalog.ts';
import { type Holder, type Liveness, type LiveRecords, readSteadily } from './liveness.ts';
import type { Place } from './placeId.ts';
import type { HistoryStore } from './store.ts';

/** A watch can fail without a word, so this machine's folders are also looked at on a timer. */
const TICK_MS = 2000;
const VERIFY_TICKS = 5;
const SWEEP_TICKS = 150;
const UNWATCHED_SWEEP_TICKS = 15;
const QUIET_CHECK_MS = 20_000;

export interface PlaceListener extends CatalogListener {
  checked(liveness: Liveness, at: number): void;
}

/** One agent's history on one machine, under watch: its conversations, and the processes that hold them. */
export class WatchedPlace {
  /** Conversations that Muster itself runs, which the live records may not name. */
  readonly followed = new Set<string>();
  private holders: Holder[] = [];
  /** The conversations whose live records the next check must read. Undefined means all. */
  private leads?: Set<string>;
  private readonly ticker = setInterval(() => this.tick().catch(logError), TICK_MS);
  private ticks = 0;
  private checker?: NodeJS.Timeout;
  private readonly liveWatches: Watch[];
  private disposed = false;

  constructor(
    private readonly machine: Machine,
    readonly place: Place,
    readonly store: HistoryStore,
    readonly catalog: Catalog,
    private readonly live: LiveRecords | undefined,
    private readonly listener: PlaceListener,
  ) {
    const checkSoon = throttled(live?.costly ? machine.processes.pollMs : 30, () => void this.check().catch(logError));
    const onPath = (path?: string): void => {
      const ids = path && live?.idsOf?.(path);
      if (ids) for (const id of ids) this.leads?.add(id);
      else if (path && live?.idsOf) return;
      else this.leads = undefined;
      checkSoon();
    };
    this.liveWatches = (live?.roots(place.home) ?? []).map((root) => machine.source.watch(root, onPath));
  }

  async sweep(): Promise<void> {
    for (const watch of this.liveWatches) watch.renew?.();
    this.leads = undefined;
    await Promise.all([this.check(), this.catalog.sweep()]);
  }

  /** Reads the live records now, and surely those of the conversation `id`. */
  checkFor(id: string | undefined): Promise<void> {
    if (id) this.leads?.add(id);
    return this.check();
  }

  /** A killed process changes no file, so the records are also read on a timer while any process is known. */
  private readonly check = coalesced(async () => {
    clearTimeout(this.checker);
    const only = this.live?.idsOf && this.leads && [...this.leads];
    this.leads = new Set();
    const read = async (): Promise<Liveness> =>
      this.live?.read(this.machine, this.place.home, only) ?? { holders: [], doubts: [] };
    const liveness = await readSteadily(read, this.holders).catch((error: unknown): Liveness => ({
      holders: [],
      doubts: [{ note: `The agent's live records could not be read: ${messageOf(error)}` }],
    }));
    if (this.disposed) return;
    for (const { id } of [...liveness.holders, ...liveness.doubts]) {
      if (id) this.leads?.add(id);
      else this.leads = undefined;
    }
    this.listener.checked(liveness, Date.now());
    const busy = liveness.holders.length + liveness.doubts.length > 0;
    this.checker = setTimeout(
      () => void this.check().catch(logError),
      busy ? this.machine.processes.pollMs : QUIET_CHECK_MS,
    );
    // A process that has just ended may have written its last records.
    const ids = [...this.holders, ...liveness.holders].map(({ id }) => id);
    this.holders = liveness.holders;
    this.refresh(ids).catch(logError);
  });

  /**
   * Looks at these conversations now. One that is at work and not known yet may be in a file that no watch has
   * reported.
   */
  async refresh(ids: string[]): Promise<void> {
    if (!ids.length) return;
    // The sweep reports a folder or a host that cannot be read.
    await this.catalog.refresh(ids).catch(() => {});
    const isIdle = (id: string): boolean =>
      this.holders.some((holder) => holder.id === id && holder.activity === 'idle');
    if (ids.some((id) => !this.catalog.has(id) && !isIdle(id))) this.catalog.watch.verify?.();
  }

  dispose(): void {
    this.disposed = true;
    clearInterval(this.ticker);
    clearTimeout(this.checker);
    for (const watch of this.liveWatches) watch.stop();
    this.catalog.dispose();
  }

  private async tick(): Promise<void> {
    const { watch } = this.catalog;
    if (++this.ticks % (watch.failure?.() ? UNWATCHED_SWEEP_TICKS : SWEEP_TICKS) === 0) return this.sweep();
    if (this.place.host) return;
    const verifies = this.ticks % VERIFY_TICKS === 0;
    // Records that lie among the conversations have as many folders to look at as those.
    if (verifies || !this.live?.idsOf) for (const each of this.liveWatches) each.verify?.();
    if (verifies) watch.verify?.();
    await this.refresh([...this.followed, ...this.holders.map(({ id }) => id)]);
  }
}
