import type * as vscode from 'vscode';
import { coalesced } from '../protocol/async.ts';
import type { HubClient } from './hubClient.ts';
import { log } from './log.ts';

const KEY = 'records';
const QUIET_MS = 2000;
const LONGEST_WAIT_MS = 8000;

/**
 * Keeps the copy of markers and cards in globalState in step with the hub's database, so that either restores the
 * other. Writes never overlap, because globalState loses those. One that another window overwrites is made again.
 */
export class RecordCopy implements vscode.Disposable {
  /** Resolves once the hub has taken in whatever only this window's copy had. */
  restored = Promise.resolve();
  private timer?: NodeJS.Timeout;
  private dueBy = Infinity;

  constructor(
    private readonly hub: HubClient,
    private readonly state: vscode.Memento,
  ) {
    hub.offline.event((reason) => reason === null && (this.restored = this.sync().catch(log.error)));
    hub.recordsChanged.event(() => this.schedule());
  }

  readonly sync = coalesced(async () => {
    const packed = await this.hub.call.syncRecords(this.state.get<string>(KEY));
    if (packed === null) return;
    await this.state.update(KEY, packed);
    this.schedule();
  });

  dispose(): void {
    clearTimeout(this.timer);
  }

  private schedule(): void {
    clearTimeout(this.timer);
    this.dueBy = Math.min(this.dueBy, Date.now() + LONGEST_WAIT_MS);
    // Windows wait for different times, so that one writes and the others find nothing to do.
    const wait = Math.min(QUIET_MS, this.dueBy - Date.now()) + Math.random() * 1000;
    this.timer = setTimeout(() => {
      this.dueBy = Infinity;
      this.sync().catch(log.error);
    }, wait);
  }
}
