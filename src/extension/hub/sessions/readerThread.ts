import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import type { MessageConnection } from 'vscode-jsonrpc';
import { proxy, type Remote, serve } from '../../protocol/rpc.ts';
import { logError } from '../base/log.ts';
import { connectPort } from '../base/portConnection.ts';

const RESTART_MS = 1000;

/** The thread that reads agents' history. It is started again if it dies. */
export class ReaderThread {
  /** What the thread may call. */
  events: object = {};
  onRestart?: () => void;
  private worker!: Worker;
  private ended!: Promise<unknown>;
  private connection?: MessageConnection;
  private disposed = false;

  /** Starts at once, so that it loads while the rest of the hub does. */
  constructor(
    private readonly script: string,
    readonly indexFolder: string,
  ) {
    this.start();
  }

  /** The methods of `T`, which the thread's entry point serves. */
  remote<T>(): Remote<T> {
    return proxy((method, params) => this.connect().sendRequest(method, params));
  }

  async dispose(): Promise<void> {
    this.disposed = true;
    await this.worker.terminate();
  }

  private start(): void {
    this.connection = undefined;
    this.worker = new Worker(this.script, {
      workerData: this.indexFolder,
      resourceLimits: { maxYoungGenerationSizeMb: 16, maxOldGenerationSizeMb: 2048 },
    });
    this.ended = new Promise((resolve) => this.worker.on('error', logError).once('exit', resolve));
    void this.ended.then(async () => {
      await sleep(RESTART_MS);
      if (this.disposed) return;
      this.start();
      this.onRestart?.();
    });
  }

  private connect(): MessageConnection {
    if (this.connection) return this.connection;
    const connection = (this.connection = connectPort(this.worker));
    serve(connection, () => this.events, logError);
    connection.listen();
    // Calls that are open as the hub ends are no fault, and are left without an answer.
    void this.ended.then(() => this.disposed || connection.dispose());
    return connection;
  }
}
