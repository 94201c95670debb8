import path from 'node:path';
import { type MessagePort, Worker } from 'node:worker_threads';
import {
  createMessageConnection,
  type MessageConnection,
  PortMessageReader,
  PortMessageWriter,
} from 'vscode-jsonrpc/node';

export interface WorkerData {
  indexFolder: string;
  /** Names this build, whose readers made whatever is in the indexes. */
  edition: string;
}

export const connectPort = (port: MessagePort | Worker): MessageConnection =>
  createMessageConnection(new PortMessageReader(port), new PortMessageWriter(port));

/** Starts one of the bundles that lie beside the hub's own. */
export const startWorker = (bundle: string, workerData: WorkerData): Worker =>
  new Worker(path.join(__dirname, bundle), {
    workerData,
    resourceLimits: { maxYoungGenerationSizeMb: 16, maxOldGenerationSizeMb: 2048 },
  });
