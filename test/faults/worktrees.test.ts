import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import type { Client } from '../support/client.ts';
import { useSandbox } from '../support/fixture.ts';
import { filesUnder } from '../support/repository.ts';
import { eventually, isAlive, until } from '../support/until.ts';
import { worktreeTools } from '../support/worktrees.ts';

const FAULTS = ['after', 'before', 'full'];
/** The faults take turns from step to step. A longer run gives each step every one. */
const PASSES = process.env.MUSTER_FAULT_ROUNDS ? FAULTS.length : 1;

/** The real git, which counts down at each command that writes, and at zero kills the hub or fails as on a full disk. */
const faultyGit = (plan: string) => `#!/bin/sh
case "$GIT_INDEX_FILE$GIT_OBJECT_DIRECTORY $*" in
  /*) ;;
  *" worktree add "*|*" worktree remove "*|*" read-tree "*|*" update-ref "*|*" update-index "*|*" commit "*|*" write-tree"|*" reset "*)
    read -r left fault < ${plan}
    echo $((left - 1)) $fault > ${plan}
    case "$left $fault" in
      "0 full") echo "fatal: No space left on device" >&2; exit 128;;
      "0 before") kill -9 $PPID; exit 1;;
      "0 after") /usr/bin/git "$@"; kill -9 $PPID; exit 1;;
    esac
esac
exec /usr/bin/git "$@"
`;

describe('A kill or a full disk at each step with a worktree', () => {
  const t = useSandbox();
  const { sh, read, add, state, pathOf } = worktreeTools(t);
  const plan = () => path.join(t.sandbox.root, 'plan');
  let client: Client;

  beforeEach(async () => {
    t.expectsFaults = true;
    sh('seq 9 > a; echo 1 > mine; echo .env > .gitignore; git add .; git commit -qm Files; echo edited > mine');
    t.sandbox.write(plan(), '-1 none');
    fs.chmodSync(t.sandbox.write('bin/git', faultyGit(plan())), 0o755);
    client = await t.connect();
  });

  /** Runs `round` with a fault at each step in turn. It calls `strike` with what is to be hit. */
  async function atEachStep(
    round: (name: string, strike: (work: () => Promise<unknown>) => Promise<void>) => Promise<void>,
  ) {
    for (let pass = 0; pass < PASSES; pass++)
      for (let step = 0, struck = true; struck; step++) {
        const fault = FAULTS[(step + pass) % FAULTS.length]!;
        await round(`${fault}-${step}`, async (work) => {
          t.sandbox.write(plan(), `${step} ${fault}`);
          await work().catch(() => {});
          struck = Number.parseInt(fs.readFileSync(plan(), 'utf8'), 10) < 0;
          t.sandbox.write(plan(), '-1 none');
          assert.ok(struck || step > 0);
          if (!struck || fault === 'full') return;
          await until(() => !isAlive(client.link.pid), 'the hub to die');
          client = await t.connect();
          await client.hub.settled();
        }).catch((error) => Promise.reject(Object.assign(error, { message: `${fault} ${step}: ${error.message}` })));
      }
  }
  const rests = () => until(async () => (await client.hub.worktrees()).every(({ doing }) => !doing));

  it('makes it once, for the prompt that waited', () =>
    atEachStep(async (name, strike) => {
      const { key } = await client.hub.createBlank({ agent: 'codex', workdir: t.sandbox.project, worktree: true });
      const first = await client.open(key);
      await strike(async () => {
        await first.send(name);
        await first.until(() => !isAlive(client.link.pid) || first.fields.problem || first.session.finished);
      });
      const page = await client.open(key);
      await page.act('continueTurn');
      await page.settles(`assistant: Echo: ${name}`);
      assert.deepEqual([page.lines.length, page.session.workdir], [2, pathOf(name)]);
      assert.deepEqual(await client.hub.removeWorktree(pathOf(name)), { outcome: 'removed' });
      assert.deepEqual([state().beside, sh('git branch')], [[], '* main']);
    })).timeout(120_000);

  it('lands it wholly or not at all, and never twice', () =>
    atEachStep(async (name, strike) => {
      const folder = add(name, `echo ${name} > own; git add own; git commit -qm Own; echo ${name} >> a; touch ${name}`);
      sh('git commit -q --allow-empty -m Meanwhile');
      const [before, files] = [state(folder), filesUnder(folder)];
      await strike(() => client.hub.land([{ path: folder, message: name }]));
      await eventually(async () => {
        await rests();
        assert.deepEqual(state().beside, [name]);
      });
      if (sh('git log -1 --format=%s') !== name) {
        assert.deepEqual(state(folder), before);
        assert.deepEqual(await client.hub.land([{ path: folder, message: name }]), [{ outcome: 'landed' }]);
      }
      assert.deepEqual(
        [sh('git log -2 --format=%s'), sh('git status --porcelain'), read(name)],
        [`${name}\nMeanwhile`, 'M mine', ''],
      );
      assert.deepEqual(filesUnder(folder), files);
      sh(`git worktree remove --force ${folder}; git worktree prune`);
      await client.hub.removeWorktree(folder);
    })).timeout(240_000);

  it('undoes its landing wholly or not at all', async () => {
    const folder = add('one', 'echo 10 >> a; touch new');
    const before = state(folder);
    await atEachStep(async (_name, strike) => {
      assert.deepEqual(await client.hub.land([{ path: folder }]), [{ outcome: 'landed' }]);
      const landed = state(folder);
      await strike(() => client.hub.undoLanding(folder));
      await eventually(async () => {
        await rests();
        if (sh('git log -1 --format=%s') === 'Files') return;
        assert.deepEqual(state(folder), landed);
        assert.deepEqual(await client.hub.undoLanding(folder), { outcome: 'undone' });
      });
      await eventually(() =>
        assert.deepEqual([state().checkouts[0], filesUnder(folder)], [before.checkouts[0], before.checkouts[1][0]]),
      );
    });
  }).timeout(120_000);

  it('leaves what was written to a half-restored one before the next start', async () => {
    const folder = add('one', 'echo saved > a');
    await client.hub.removeWorktree(folder);
    t.sandbox.write(plan(), '1 before');
    await assert.rejects(client.hub.restoreWorktree(folder));
    await until(() => !isAlive(client.link.pid), 'the hub to die');
    sh('echo later > new', folder);
    assert.deepEqual(await (await t.connect()).hub.restoreWorktree(folder), { outcome: 'restored' });
    assert.deepEqual([read('a', folder), sh('cat one.interrupted-*/new', pathOf(''))], ['saved\n', 'later']);
  });

  for (const action of ['removeWorktree', 'restoreWorktree'])
    it(`loses nothing of it in ${action}`, async () => {
      const folder = add(
        'one',
        'touch own; git add own; git commit -qm Own; echo staged > a; git add a; echo later > a; echo K=1 > .env',
      );
      const before = state(folder);
      await atEachStep(async (_name, strike) => {
        if (action === 'restoreWorktree')
          assert.deepEqual(await client.hub.removeWorktree(folder), { outcome: 'removed' });
        await strike(() => client.hub[action](folder));
        await client.hub.restoreWorktree(folder);
        const { refs, ...rest } = state(folder);
        assert.deepEqual({ ...rest, refs: refs.replace(/.*refs\/muster\/removed.*\n/, '') }, before);
      });
    }).timeout(120_000);
});
