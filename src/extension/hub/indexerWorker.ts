// Entry point of the thread that builds the search index.
import { parentPort, workerData } from 'node:worker_threads';
import { type Local, serve } from '../protocol/rpc.ts';
import { logError } from './log.ts';
import { type IndexerMethods, IndexWriter } from './search/writer.ts';
import { connectPort, type WorkerData } from './workers.ts';

const writer = new IndexWriter((workerData as WorkerData).indexFolder);
const methods: Local<IndexerMethods> = {
  stamps: () => writer.stamps(),
  index: (jobs) => writer.index(jobs),
  drop: (keys) => writer.drop(keys),
  purge: () => writer.purge(),
  reset: () => writer.reset(),
};
const connection = connectPort(parentPort!);
serve(connection, () => methods, logError);
connection.listen();
