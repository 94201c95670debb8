import { coalesced } from '../../protocol/async.ts';
import { messageOf } from '../../protocol/text.ts';
import type { AgentFiles } from '../agents/contract.ts';
import { logError } from '../base/log.ts';
import type { Liveness } from './liveness.ts';
import type { Machine } from '../base/processes/processes.ts';
import { throttled } from '../base/timing.ts';
import { Catalog, type CatalogListener } from './catalog.ts';
import type { Place } from './readerProtocol.ts';
import type { ByteSource } from '../base/source.ts';
import { unpacked } from './files/unpacked.ts';

const SWEEP_MS = 5 * 60_000;
const QUIET_CHECK_MS = 20_000;

export interface PlaceListener extends CatalogListener {
  checked(liveness: Liveness, at: number): void;
}

/** One agent's folder on one machine, under watch: its conversations, and the processes that hold them. */
export class WatchedPlace {
  readonly catalog: Catalog;
  readonly source: ByteSource;
  private readonly sweeper = setInterval(() => void this.catalog.sweep().catch(logError), SWEEP_MS);
  private checker?: NodeJS.Timeout;
  private stopWatching?: () => void;
  private disposed = false;

  constructor(
    private readonly machine: Machine,
    readonly files: AgentFiles,
    private readonly place: Place,
    stamps: Map<string, string>,
    private readonly listener: PlaceListener,
  ) {
    this.source = unpacked(machine.source, files.format);
    this.catalog = new Catalog(machine.source, this.source, files.format, place, stamps, listener);
  }

  start(): Promise<void> {
    const checkSoon = throttled(30, () => void this.check().catch(logError));
    this.stopWatching = this.files.live && this.machine.source.watch(this.files.live.root(this.place.home), checkSoon);
    this.catalog.watch();
    return this.sweep();
  }

  async sweep(): Promise<void> {
    await Promise.all([this.check(), this.catalog.sweep()]);
  }

  /** A killed process changes no file, so the records are also read on a timer while any process is known. */
  readonly check = coalesced(async () => {
    clearTimeout(this.checker);
    const liveness = await (
      this.files.live?.read(this.machine, this.place.home) ?? Promise.resolve({ holders: [], doubts: [] })
    ).catch((error: unknown): Liveness => ({
      holders: [],
      doubts: [{ note: `The agent's live records could not be read: ${messageOf(error)}` }],
    }));
    if (this.disposed) return;
    this.listener.checked(liveness, Date.now());
    const busy = liveness.holders.length + liveness.doubts.length > 0;
    this.checker = setTimeout(
      () => void this.check().catch(logError),
      busy ? this.machine.processes.pollMs : QUIET_CHECK_MS,
    );
    this.catalog.refresh(liveness.holders.map(({ id }) => id)).catch(logError);
  });

  dispose(): void {
    this.disposed = true;
    clearInterval(this.sweeper);
    clearTimeout(this.checker);
    this.stopWatching?.();
    this.catalog.dispose();
  }
}
