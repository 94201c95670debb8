// Entry point of the thread that lists, watches and parses agents' files.
import path from 'node:path';
import { parentPort, workerData } from 'node:worker_threads';
import { notifier, serve } from '../protocol/rpc.ts';
import { OutlineCache } from './history/outlineCache.ts';
import { createReader } from './history/reader.ts';
import type { ReaderEvents } from './history/readerProtocol.ts';
import { logError } from './log.ts';
import { IndexLookup } from './search/lookup.ts';
import { connectPort, type WorkerData } from './workers.ts';

const { indexFolder, edition } = workerData as WorkerData;
const connection = connectPort(parentPort!);
const cache = new OutlineCache(path.join(indexFolder, 'outlines'), edition);
const methods = createReader(notifier<ReaderEvents>(connection), cache, new IndexLookup(indexFolder));
serve(connection, () => methods, logError);
connection.listen();
process.on('unhandledRejection', logError);
cache.prune().catch(logError);
