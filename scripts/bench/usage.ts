// Reports beside ccusage on the same files, what counting adds to the first index, and how soon a running turn's figure moves.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { historyOf } from '../../src/extension/hub/agents/histories.ts';
import { chunks } from '../../src/extension/hub/base/timing.ts';
import { type IndexJob, indexSession } from '../../src/extension/hub/features/search/indexer.ts';
import { IndexWriter } from '../../src/extension/hub/features/search/writer.ts';
import { Ledger } from '../../src/extension/hub/features/usage/ledger.ts';
import { SessionTally } from '../../src/extension/hub/features/usage/tally.ts';
import { writeTallies } from '../../src/extension/hub/features/usage/writer.ts';
import { localSource } from '../../src/extension/hub/history/files/localSource.ts';
import { OutlineCache } from '../../src/extension/hub/history/outlineCache.ts';
import { GROUPINGS, localZone, tokensOf } from '../../src/extension/protocol/usage.ts';
import type { Sandbox } from '../../test/support/sandbox.ts';
import type { History } from './generate.ts';
import { atRest, connect, indexed, longestStall, when } from './hub.ts';
import { bound, compare, median, p95, repeated, timed } from './measure.ts';
import { boundStall } from './stalls.ts';

const CCUSAGE = path.resolve(`node_modules/@ccusage/ccusage-${process.platform}-${process.arch}/bin/ccusage`);

/** Indexes everything twice, with and without counting, in batches that take turns so that both meet the same machine. */
async function indexTimes(sandbox: Sandbox): Promise<[counting: number, plain: number]> {
  const jobs: (IndexJob & { modifiedAt: number })[] = [];
  for (const [agent, home] of Object.entries({ claude: sandbox.claudeHome, codex: sandbox.codexHome })) {
    const store = historyOf(agent).open(localSource, home);
    for (const [nativeId, { stamp, modifiedAt }] of (await store.list()).conversations)
      jobs.push({
        key: nativeId,
        place: { agent, home },
        stamp,
        modifiedAt,
        workdir: '/',
        location: await store.locate(nativeId),
        entry: { agent, nativeId, project: '/', createdAt: modifiedAt },
      });
  }
  const folder = sandbox.folder('indexes');
  const ledger = new Ledger(path.join(folder, 'usage.db'));
  const writers = ['counting.db', 'plain.db'].map((name) => new IndexWriter(path.join(folder, name), ''));
  const times: [number, number] = [0, 0];
  for (const [round, batch] of chunks(
    jobs.toSorted((a, b) => b.modifiedAt - a.modifiedAt),
    80,
  ).entries())
    for (const side of round % 2 ? [0, 1] : [1, 0])
      times[side]! += await timed(() =>
        writers[side]!.transaction(async () => {
          const tallies = side ? [] : batch.map(({ entry, location }) => new SessionTally(entry, location?.file));
          for (const [index, job] of batch.entries())
            await indexSession(writers[side]!, new OutlineCache(folder), job, tallies[index]);
          if (!side) writeTallies(ledger, tallies);
        }),
      );
  fs.rmSync(folder, { recursive: true });
  return times;
}

/** The history must have been indexed. */
export async function measureUsage(sandbox: Sandbox, { ids }: History): Promise<void> {
  // The package leaves this to its launcher, whose start would count against ccusage.
  fs.chmodSync(CCUSAGE, 0o755);
  const faster = ids.length > 10_000 ? 100 : 20;
  const ccusage = (report: string): { totals: { totalTokens: number } } =>
    JSON.parse(
      String(
        execFileSync(CCUSAGE, [report, '--offline', '--json', '--timezone', 'UTC'], {
          env: { HOME: sandbox.home },
          maxBuffer: 2 ** 30,
        }),
      ),
    );
  const expected = ccusage('daily').totals.totalTokens;
  const theirs = Math.min(...(await repeated(4, (index) => timed(() => ccusage(index % 2 ? 'daily' : 'session')))));

  const client = await connect(sandbox, { settings: { prices: { 'scripted-model': { input: 1, output: 1 } } } });
  await client.hub.settled();
  await indexed(client);
  await atRest(client);
  await longestStall(client);
  const report = (by: (typeof GROUPINGS)[number]): ReturnType<typeof client.hub.usage> =>
    client.hub.usage({ by, timeZone: localZone() }, true);
  compare('The first usage report', await timed(() => report('day')), 'ccusage', theirs, 1 / faster);
  const found = tokensOf((await report('day')).total);
  if (found !== expected) throw new Error(`Muster counted ${found} tokens, and ccusage ${expected}.`);
  const times = await repeated(GROUPINGS.length, async (index) =>
    median(await repeated(5, () => timed(() => report(GROUPINGS[index]!)))),
  );
  compare(
    `The slowest report, by ${GROUPINGS[times.indexOf(Math.max(...times))]}`,
    Math.max(...times),
    'ccusage',
    theirs,
    1 / faster,
  );
  boundStall("Hub's longest stall in those", await longestStall(client));
  const { key } = await client.row(ids[1]!);
  bound("A session's cost", median(await repeated(9, () => timed(() => client.hub.costs([key])))), 'ms');

  const delays: number[] = [];
  for (const agent of ['claude', 'codex']) {
    const page = await client.blank(agent);
    for (let turn = 0; turn < 5; turn++) {
      const billed = sandbox.script.bills.length;
      await page.send(`@run true ;; @gate ${agent}${turn}`);
      await when(() => sandbox.script.bills.length > billed);
      delays.push(await timed(() => when(() => (page.fields.costs[page.key]?.output ?? 0) >= turn * 40 + 20)));
      await when(() => page.lines.at(-1) === 'assistant: Holding.');
      sandbox.script.gate(`${agent}${turn}`).end('');
      await page.rests();
    }
  }
  bound("A request, to its running turn's figure, p95", p95(delays), 'ms', 2000);
  await client.stopHub();
  const [counting, plain] = await indexTimes(sandbox);
  compare('Indexing with usage, on one core', counting, 'without', plain, 1.15);
}
