// Entry point of the thread that lists, watches and parses agents' files.
import path from 'node:path';
import { parentPort, workerData } from 'node:worker_threads';
import { BUILD } from '../../protocol/build.ts';
import { notifier, serve } from '../../protocol/rpc.ts';
import { OutlineCache } from '../history/outlineCache.ts';
import { createReader } from '../history/reader.ts';
import type { ReaderEvents } from '../history/readerProtocol.ts';
import { logError } from '../base/log.ts';
import { connectPort } from '../base/portConnection.ts';
import { IndexLookup } from '../features/search/lookup.ts';

const indexFolder = workerData as string;
const connection = connectPort(parentPort!);
const cache = new OutlineCache(path.join(indexFolder, 'outlines'), `${BUILD.version} ${BUILD.builtAt}`);
const methods = createReader(notifier<ReaderEvents>(connection), cache, new IndexLookup(indexFolder));
serve(connection, () => methods, logError);
connection.listen();
process.on('unhandledRejection', logError);
cache.prune().catch(logError);
