// Snapshots, lists and undo, on generated repositories of three sizes and on Muster's own.
import fs from 'node:fs';
import path from 'node:path';
import { Snapshots } from '../../src/extension/hub/features/snapshots/snapshots.ts';
import { Store } from '../../src/extension/hub/features/snapshots/store.ts';
import { Sandbox } from '../../test/support/sandbox.ts';
import { connect, longestStall } from './hub.ts';
import { bound, compare, median, p95, repeated, timed } from './measure.ts';
import { namesIn, ownRepository, repositoryOf } from './repository.ts';
import { boundStall } from './stalls.ts';

async function measureSnapshot(sandbox: Sandbox, root: string, size: string): Promise<void> {
  const store = new Store(path.join(sandbox.root, `snapshots ${size}/snapshots.db`));
  const snapshots = new Snapshots(store);
  const names = namesIn(sandbox, root);
  const take = (): Promise<number> => timed(() => snapshots.begin('turn', root, sandbox.env));
  bound(`First snapshot, ${size} files`, await take(), 'ms');
  for (const staged of [false, true]) {
    const pairs = await repeated(9, async (round) => {
      for (let index = 0; index < 10; index++) fs.appendFileSync(path.join(root, names[index * 61]!), `// ${round}\n`);
      if (staged) sandbox.git(root, 'add', names[0]!);
      return [await take(), await timed(() => sandbox.git(root, 'status', '--porcelain'))];
    });
    const [ours, theirs] = [0, 1].map((side) => median(pairs.map((pair) => pair[side]!)));
    compare(staged ? 'The same, after `git add`' : `Snapshot, ${size} files`, ours!, '`git status`', theirs!, 2);
  }
  store.close();
}

async function measureTurns(sandbox: Sandbox, root: string, size: string, isUsual: boolean): Promise<void> {
  const client = await connect(sandbox, { folders: [root], storage: `storage ${size}` });
  const [page, names] = [await client.blank('codex', root), namesIn(sandbox, root)];
  async function turn(name: string, files: number): Promise<string> {
    await page.send(`@run true\n@gate ${name}${size}`);
    await page.until(() => page.lines.at(-1) === 'assistant: Holding.');
    for (let index = 0; index < files; index++) fs.appendFileSync(path.join(root, names[index]!), `// ${name}\n`);
    sandbox.script.gate(name + size).end();
    await page.until(() => page.session.activity.value === 'idle' && !page.fields.recording);
    return (await client.hub.turns(page.key)).at(-1)!.id;
  }
  await turn('first', 5);
  await repeated(20, (round) => turn(`round${round}`, 5));
  const waits = (await client.hub.turns(page.key)).slice(1).map(({ startedAt, sentAt }) => sentAt! - startedAt);
  bound(`Prompt to agent, ${size} files, p95`, p95(waits), 'ms', isUsual ? 150 : undefined);
  const store = new Store(path.join(sandbox.root, `storage ${size}/snapshots/snapshots.db`));
  bound(`Store after 21 turns, ${size} files`, store.bytes / 1000, 'kB');
  store.close();
  if (isUsual) {
    await longestStall(client);
    const scope = { turnId: await turn('large', 1000) };
    bound(
      'List a turn of 1,000 files',
      median(await repeated(5, () => timed(() => page.act('changes', { scope })))),
      'ms',
      100,
    );
    bound('Undo it', await timed(() => page.act('undo', { scope })), 'ms');
    boundStall("Hub's longest stall meanwhile", await longestStall(client));
  }
  await client.stopHub();
}

export async function measureChanges(): Promise<void> {
  const sandbox = await Sandbox.create();
  try {
    for (const files of [undefined, 2000, 20_000, 200_000]) {
      const root = await (files ? repositoryOf(sandbox, files) : ownRepository(sandbox));
      const size = files?.toLocaleString('en') ?? "Muster's own";
      await measureSnapshot(sandbox, root, size);
      await measureTurns(sandbox, root, size, files === 20_000);
    }
  } finally {
    sandbox.dispose();
  }
}
