import path from 'node:path';
import { Worker } from 'node:worker_threads';
import { logError } from '../base/log.ts';

export const indexFolder = (storage: string): string => path.join(storage, 'index');

/** The thread that reads agents' files. */
export class ReaderThread {
  worker!: Worker;
  ended!: Promise<unknown>;

  constructor(private readonly storage: string) {
    this.start();
  }

  start(): void {
    this.worker = new Worker(path.join(__dirname, 'reader.cjs'), {
      workerData: indexFolder(this.storage),
      resourceLimits: { maxYoungGenerationSizeMb: 16, maxOldGenerationSizeMb: 2048 },
    });
    this.ended = new Promise((resolve) => this.worker.on('error', logError).once('exit', resolve));
  }
}
