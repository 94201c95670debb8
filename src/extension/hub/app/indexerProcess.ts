// Entry point of a process that builds one shard of the search index, and counts usage in the same pass.
import os from 'node:os';
import path from 'node:path';
import { createMessageConnection, IPCMessageReader, IPCMessageWriter } from 'vscode-jsonrpc/node';
import { type Local, serve } from '../../protocol/rpc.ts';
import { logError } from '../base/log.ts';
import { indexSession } from '../features/search/indexer.ts';
import { explained } from '../features/search/indexFile.ts';
import type { IndexerMethods } from '../features/search/shard.ts';
import { IndexWriter } from '../features/search/writer.ts';
import { Ledger } from '../features/usage/ledger.ts';
import { SessionTally } from '../features/usage/tally.ts';
import { writeTallies } from '../features/usage/writer.ts';
import { OutlineCache } from '../history/outlineCache.ts';

process
  .on('disconnect', () => process.exit())
  .on('uncaughtException', (error) => {
    logError(error);
    process.exit(1);
  });
// Whatever the person waits for comes first.
if (os.getPriority() < os.constants.priority.PRIORITY_BELOW_NORMAL)
  os.setPriority(os.constants.priority.PRIORITY_BELOW_NORMAL);
const [indexFile = '', ledgerFile = ''] = process.argv.slice(2);
const ledger = new Ledger(ledgerFile);
const writer = new IndexWriter(indexFile, ledger.id);
const outlines = new OutlineCache(path.dirname(indexFile));
const bytesAtStart = process.memoryUsage.rss();
const attempt = <T>(work: () => T | Promise<T>): Promise<T> =>
  Promise.resolve()
    .then(work)
    .catch((error: unknown) => Promise.reject(explained(error)));
const methods: Local<IndexerMethods> = {
  stamps: () => attempt(() => writer.stamps()),
  growth: () => process.memoryUsage.rss() - bytesAtStart,
  tidy: () =>
    attempt(() => {
      writer.tidy();
      ledger.keepCopy();
    }),
  index: (jobs, gone) =>
    attempt(async () => {
      const tallies = jobs.map(({ entry, location }) => new SessionTally(entry, location?.file));
      await writer.transaction(async () => {
        for (const key of gone) writer.drop(key);
        for (const [index, job] of jobs.entries()) await indexSession(writer, outlines, job, tallies[index]);
        // The ledger commits first. After a crash the batch is read again, which counts nothing twice.
        writeTallies(ledger, tallies);
      });
      return tallies.map(({ limits }) => [...limits.values()]);
    }),
};
const connection = createMessageConnection(new IPCMessageReader(process), new IPCMessageWriter(process));
serve(connection, () => methods, logError);
connection.listen();
