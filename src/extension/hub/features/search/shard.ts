import { type ChildProcess, fork } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { createMessageConnection, IPCMessageReader, IPCMessageWriter } from 'vscode-jsonrpc/node';
import { type Remote, remote } from '../../../protocol/rpc.ts';
import type { PlanLimit } from '../../../protocol/usage.ts';
import { deleteDatabase } from '../../base/database.ts';
import { logError } from '../../base/log.ts';
import type { IndexJob } from './indexer.ts';

export interface IndexerMethods {
  stamps(): [key: string, stamp: string][];
  /**
   * One transaction, so a crash costs only this batch. After a failure the process has to be stopped. Returns what each
   * job's new records say of the plan's limits.
   */
  index(jobs: IndexJob[], gone: string[]): PlanLimit[][];
  /** Also renews the ledger's copy. */
  tidy(): void;
  /** The bytes of memory that the process has gained since its start. */
  growth(): number;
}

/** A process goes when it has had nothing to do for this long, and takes its memory with it. */
export const IDLE_MS = 15_000;
const MOST_GROWTH = 40e6;

/**
 * One file of the search index, and the process that writes it while there is something to write. A thread would not
 * give its memory back to the system.
 */
export class Shard {
  /** The stamp that each of its sessions had when it was indexed. */
  stamps = new Map<string, string>();
  private running?: { child: ChildProcess; ended: Promise<unknown>; indexer: Remote<IndexerMethods> };
  /** It has been written to since it was tidied, or an earlier hub may have. */
  private mayBeUntidy = true;
  private usedAt = 0;

  constructor(
    private readonly file: string,
    private readonly ledger: string,
  ) {}

  async load(): Promise<void> {
    this.stamps = new Map(fs.existsSync(this.file) ? await this.indexer.stamps() : []);
  }

  async index(jobs: IndexJob[], gone: string[]): Promise<PlanLimit[][]> {
    this.mayBeUntidy = true;
    const limits = await this.indexer.index(jobs, gone);
    for (const key of gone) this.stamps.delete(key);
    for (const { key, stamp } of jobs) this.stamps.set(key, stamp);
    return limits;
  }

  async tidy(): Promise<void> {
    if (this.mayBeUntidy && fs.existsSync(this.file)) await this.indexer.tidy();
    this.mayBeUntidy = false;
  }

  /** Ends the process if it is idle, or if its work has made it grow. The next job starts another. */
  async rest(): Promise<void> {
    if (this.running && (Date.now() - this.usedAt > IDLE_MS || (await this.running.indexer.growth()) > MOST_GROWTH))
      await this.stop();
  }

  async delete(): Promise<void> {
    await this.stop();
    deleteDatabase(this.file);
  }

  async stop(): Promise<void> {
    const { running } = this;
    this.running = undefined;
    running?.child.kill();
    await running?.ended;
  }

  private get indexer(): Remote<IndexerMethods> {
    this.usedAt = Date.now();
    if (!this.running) {
      const child = fork(path.join(__dirname, 'indexer.cjs'), [this.file, this.ledger], {
        stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
        // The hub's small heap would slow it.
        execArgv: process.execArgv.filter((flag) => !flag.startsWith('--max-semi-space')),
      });
      const connection = createMessageConnection(new IPCMessageReader(child), new IPCMessageWriter(child));
      const ended = new Promise((resolve) => child.on('error', logError).on('close', resolve)).then(() => {
        connection.dispose();
        if (this.running?.child === child) this.running = undefined;
      });
      connection.listen();
      this.running = { child, ended, indexer: remote<IndexerMethods>(connection) };
    }
    return this.running.indexer;
  }
}
