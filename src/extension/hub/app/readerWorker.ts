// Entry point of the thread that lists, watches and parses agents' history.
import path from 'node:path';
import { parentPort, workerData } from 'node:worker_threads';
import { notifier, serve } from '../../protocol/rpc.ts';
import { historyOf } from '../agents/histories.ts';
import { logError } from '../base/log.ts';
import { connectPort } from '../base/portConnection.ts';
import { maskMethods } from '../base/secrets/methods.ts';
import { hostLookupMethods } from '../features/search/hostLookup.ts';
import { lookupMethods } from '../features/search/lookup.ts';
import { noteClaim } from '../features/tasks/claims.ts';
import { ledgerIn } from '../features/usage/ledger.ts';
import { ledgerMethods } from '../features/usage/methods.ts';
import { OutlineCache } from '../history/outlineCache.ts';
import { createReader } from '../history/reader.ts';
import type { ReaderEvents } from '../history/readerProtocol.ts';

const indexFolder = workerData as string;
const connection = connectPort(parentPort!);
const cache = new OutlineCache(indexFolder);
const reader = createReader(notifier<ReaderEvents>(connection), historyOf, cache, noteClaim);
const methods = {
  ...reader.methods,
  ...hostLookupMethods(reader.onHost),
  ...lookupMethods(indexFolder),
  ...ledgerMethods(ledgerIn(path.dirname(indexFolder)), reader.onHost),
  ...maskMethods,
};
serve(connection, () => methods, logError);
connection.listen();
process.on('unhandledRejection', logError);
cache.prune().catch(logError);
