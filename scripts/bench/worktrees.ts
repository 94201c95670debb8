// Making, following and landing worktrees, on repositories of two sizes.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '../../test/support/client.ts';
import { Sandbox } from '../../test/support/sandbox.ts';
import { connect, longestStall, when } from './hub.ts';
import { bound, compare, cpuWithChildren, median, p95, repeated, timed } from './measure.ts';
import { nameOf, repositoryOf } from './repository.ts';
import { boundStall } from './stalls.ts';

const MANY = 50;
const IDLE_MS = 60_000;

/** Returns the time from the prompt until the session is in its worktree, and the worktree. */
async function make(client: Client, root: string): Promise<[number, string]> {
  const page = await client.open((await client.hub.createBlank({ agent: 'codex', workdir: root, worktree: true })).key);
  const ms = await timed(() => page.send('A task').then(() => when(() => page.session.worktree)));
  await page.settles('assistant: Echo: A task');
  await when(() => page.fields.worktree?.standing);
  await sleep(1500);
  return [ms, page.session.workdir];
}

async function measureOne(sandbox: Sandbox, client: Client, root: string, size: string): Promise<void> {
  const rounds = await repeated(7, async (round) => {
    const bare = path.join(sandbox.home, `bare-${size}-${round}`);
    const theirs = await timed(() => sandbox.git(root, 'worktree', 'add', '-q', '-b', `bare-${round}`, bare));
    sandbox.git(root, 'worktree', 'remove', '--force', bare);
    const [ours, folder] = await make(client, root);
    for (let index = 0; index < 10; index++) fs.appendFileSync(path.join(folder, nameOf(index * 97)), `// ${round}\n`);
    const done = async (work: Promise<{ outcome: string } | undefined>): Promise<void> => {
      if ((await work)?.outcome === 'refused') throw new Error(JSON.stringify(await work));
    };
    const land = await timed(() => done(client.hub.land([{ path: folder }]).then(([first]) => first)));
    return [ours, theirs, land, await timed(() => done(client.hub.removeWorktree(folder)))];
  });
  const [ours, theirs, land, remove] = [0, 1, 2, 3].map((column) => median(rounds.map((round) => round[column]!)));
  compare(`New worktree, ${size} files`, ours!, '`git worktree add`', theirs!, 1.5);
  bound('Land it, with 10 changed files and no check', land!, 'ms');
  bound('Save and remove it', remove!, 'ms');
}

async function measureMany(client: Client, root: string): Promise<void> {
  const start = (): Promise<unknown> =>
    client.hub.createSession({ agent: 'codex', workdir: root, prompt: 'One of many', worktree: true }, {});
  await longestStall(client);
  bound('20 started at once, until all run', await timed(() => Promise.all(Array.from({ length: 20 }, start))), 'ms');
  await Promise.all(Array.from({ length: MANY - 20 }, start));
  const folders = (await client.hub.worktrees()).map((row) => row.path);
  // Each changes a file of its own, and every fifth also one line that they share.
  for (const [index, folder] of folders.entries())
    for (const name of index % 5 ? [nameOf(index + 1)] : [nameOf(index + 1), nameOf(0)])
      fs.appendFileSync(path.join(folder, name), `// ${index}\n`);
  await client.hub.worktrees();
  await sleep(3000);
  const delays = await repeated(20, async (round) => {
    const folder = folders[(round * 7) % MANY]!;
    const added = (): number | undefined =>
      client.worktrees.find((row) => row.path === folder)?.standing?.changes.added;
    const before = added();
    await sleep(500);
    return timed(() => {
      fs.appendFileSync(path.join(folder, nameOf(round % 2 ? 0 : 1500)), `// round ${round}\n`);
      return when(() => added() !== before);
    });
  });
  bound(`A change in one of ${MANY}, to its row, p95`, p95(delays), 'ms', 2000);
  bound(`\`worktrees.list\`, which looks at all ${MANY} again`, await timed(() => client.hub.worktrees()), 'ms');
  boundStall("Hub's longest stall meanwhile", await longestStall(client));
  await sleep(15_000);
  const before = cpuWithChildren(client.link.pid);
  await sleep(IDLE_MS);
  bound(`Idle CPU with ${MANY}, git included`, ((cpuWithChildren(client.link.pid) - before) / IDLE_MS) * 100, '%', 1);
}

export async function measureWorktrees(): Promise<void> {
  const sandbox = await Sandbox.create();
  try {
    for (const files of [20_000, 2000]) {
      const [root, size] = [await repositoryOf(sandbox, files), files.toLocaleString('en')];
      sandbox.write(path.join(root, '.git/info/exclude'), '.env\n');
      for (const name of ['.env', '.worktreeinclude']) sandbox.write(path.join(root, name), '.env\n');
      const client = await connect(sandbox, { folders: [root], storage: `storage ${size}` });
      await measureOne(sandbox, client, root, size);
      if (files === 2000) await measureMany(client, root);
      await client.stopHub();
    }
  } finally {
    sandbox.dispose();
  }
}
