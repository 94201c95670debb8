import { fork } from 'node:child_process';
import type { Database } from './database.ts';
import { logError } from './log.ts';

const FIRST_MS = 10_000;
const LATER_MS = 120_000;

/**
 * Copies a database a while after it has changed, and once more at the end. A process runs `script` for that, since a
 * thread would not give its memory back to the system.
 */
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
      this.timer ??= setTimeout(() => this.copy().catch(logError), this.copying ? LATER_MS : FIRST_MS);
    };
  }

  async finish(): Promise<void> {
    this.db.onWrite = undefined;
    clearTimeout(this.timer);
    await this.copying;
    if (this.changed) await this.copy();
  }

  private async copy(): Promise<unknown> {
    [this.changed, this.timer] = [false, undefined];
    // Otherwise damage to the log could take the database back to before this copy, which would then be replaced.
    this.db.emptyLog();
    const child = fork(this.script, [this.db.file], { stdio: ['ignore', 'ignore', 'inherit', 'ipc'] });
    return (this.copying = new Promise((resolve) => child.on('error', logError).once('close', resolve)));
  }
}
