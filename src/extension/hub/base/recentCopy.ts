import { Worker } from 'node:worker_threads';
import type { Database } from './database.ts';
import { logError } from './log.ts';

const FIRST_MS = 10_000;
const LATER_MS = 120_000;

/** Copies a database a while after it has changed, in a thread that runs `script`, and once more at the end. */
export class RecentCopy {
  private changed = false;
  private timer?: NodeJS.Timeout;
  private copying?: Promise<unknown>;

  constructor(
    private readonly db: Database,
    private readonly script: string,
  ) {
    db.onWrite = () => {
      this.changed = true;
      this.timer ??= setTimeout(() => void this.copy(), this.copying ? LATER_MS : FIRST_MS);
    };
  }

  async finish(): Promise<void> {
    this.db.onWrite = undefined;
    clearTimeout(this.timer);
    await this.copying;
    if (this.changed) await this.copy();
  }

  private copy(): Promise<unknown> {
    [this.changed, this.timer] = [false, undefined];
    const worker = new Worker(this.script, { workerData: this.db.file });
    return (this.copying = new Promise((resolve) => worker.on('error', logError).once('exit', resolve)));
  }
}
