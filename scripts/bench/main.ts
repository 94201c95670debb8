import fs from 'node:fs';
import os from 'node:os';
import { parseArgs } from 'node:util';
import { Sandbox } from '../../test/support/sandbox.ts';
import { measureAgents } from './agents.ts';
import { measureChanges } from './changes.ts';
import { measureDay } from './day.ts';
import { measureDelegation } from './delegation.ts';
import { generate } from './generate.ts';
import { measureHosts } from './hosts.ts';
import { measureCorpus, measureHub } from './hub.ts';
import { measureLarge } from './large.ts';
import { measureOverview } from './overview.ts';
import { measureUsage } from './usage.ts';
import { measureWorkbench } from './workbench.ts';
import { measureWorktrees } from './worktrees.ts';

const { values } = parseArgs({
  options: { tenfold: { type: 'boolean' }, only: { type: 'string' }, minutes: { type: 'string' } },
});
const scale = values.tenfold ? 10 : 1;
const sandbox = await Sandbox.create();
try {
  const { bavail, bsize } = fs.statfsSync(sandbox.root);
  if (bavail * bsize < scale * 2.5e9) throw new Error(`The benchmark needs ${scale * 2.5} GB free in ${sandbox.root}.`);
  const runs = (part: string): boolean => (values.only ?? part).split(',').includes(part);
  const needsHistory = ['hub', 'workbench', 'large', 'day', 'usage', 'overview', 'delegation'].some(runs);
  const history = generate(sandbox, needsHistory || runs('hosts') ? 2000 * scale : 0);
  console.log(
    `${os.availableParallelism()} cores of ${os.cpus()[0]?.model}, ${Math.round(os.totalmem() / 2 ** 30)} GB, Node ${process.versions.node}`,
  );
  console.log(
    `${history.files.length} transcripts, ${Math.round(history.bytes / 1e6)} MB\n\n| What | Muster | Beside | Target | Met |\n|---|---|---|---|---|`,
  );
  if (needsHistory) await measureHub(sandbox, history, runs('hub'));
  if (runs('hub') && process.env.MUSTER_CORPUS) await measureCorpus(process.env.MUSTER_CORPUS.split(':')[0]!);
  if (runs('usage')) await measureUsage(sandbox, history);
  if (runs('workbench')) await measureWorkbench(sandbox, history);
  if (runs('large')) await measureLarge(sandbox, history);
  if (runs('delegation')) await measureDelegation(sandbox, history);
  if (runs('overview')) await measureOverview(sandbox, history);
  if (runs('day')) await measureDay(sandbox, Number(values.minutes ?? 5));
  if (runs('hosts')) await measureHosts(sandbox, history);
  if (runs('agents')) await measureAgents();
  if (runs('changes')) await measureChanges();
  if (runs('worktrees')) await measureWorktrees();
} catch (error) {
  console.error(error);
  process.exitCode = 1;
} finally {
  sandbox.dispose();
}
process.exit();
