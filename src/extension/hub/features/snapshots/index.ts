// Snapshots of checkouts, in a thread of their own. The features that know about turns and sessions build on this.
import fs from 'node:fs';
import path from 'node:path';
import { Worker } from 'node:worker_threads';
import type { MessageConnection } from 'vscode-jsonrpc';
import { proxy, type Remote } from '../../../protocol/rpc.ts';
import { logError } from '../../base/log.ts';
import { connectPort } from '../../base/portConnection.ts';
import type { Feature } from '../feature.ts';
import type { Snapshots as Methods } from './snapshots.ts';

export type { Difference } from './change.ts';
export type { Comparison } from './checkout.ts';
export type { Counts } from './snapshots.ts';
export type Snapshots = Remote<Methods>;

/** The thread starts at the first call, and again after it has died. `exist` says whether any snapshot was ever taken. */
export function snapshotsFeature(storage: string): Feature & { snapshots: Snapshots; exist(): boolean } {
  const file = path.join(storage, 'snapshots', 'snapshots.db');
  let thread: MessageConnection | undefined;

  function start(): MessageConnection {
    const worker = new Worker(path.join(__dirname, 'snapshots.cjs'), {
      workerData: file,
      resourceLimits: { maxYoungGenerationSizeMb: 16, maxOldGenerationSizeMb: 2048 },
    });
    const connection = connectPort(worker);
    worker.on('error', logError).once('exit', () => {
      thread = undefined;
      connection.dispose();
    });
    connection.listen();
    return connection;
  }

  return {
    snapshots: proxy((method, params) => (thread ??= start()).sendRequest(method, params)),
    exist: () => !!thread || fs.existsSync(file),
  };
}
