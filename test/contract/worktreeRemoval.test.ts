import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { useSandbox } from '../support/fixture.ts';
import { filesUnder } from '../support/repository.ts';
import { until } from '../support/until.ts';
import { commit, worktreeTools } from '../support/worktrees.ts';

describe('Removing a worktree', () => {
  const t = useSandbox();
  const { sh, read, add, state, pathOf } = worktreeTools(t);
  const [REMOVED, RESTORED] = [{ outcome: 'removed' }, { outcome: 'restored' }];
  const PRUNE = 'git reflog expire --expire=now --all; git gc -q --prune=now';
  beforeEach(() =>
    sh(commit('echo 1 > a; echo 1 > b; echo 1 > quiet; printf ".env\\nnotes/\\nnode_modules/\\n" > .gitignore')),
  );

  it('saves all that it holds, which comes back after git gc, with the conversation', async () => {
    const folder = add(
      'fix-0ab1',
      `${commit('echo 2 > a')}; echo staged > a; git add a; printf "unstaged\\r\\n" > a; rm b; mkdir -p b new notes node_modules; echo x > b/x; ln -s /etc new/link
      echo secret > .env; chmod 600 .env; echo idea > notes/idea; head -c 11000000 /dev/zero > node_modules/large
      git update-index --assume-unchanged quiet; echo hidden > quiet; git init -q inner; echo y > inner/y`,
    );
    let client = await t.connect();
    const page = await client.blank('claude', path.join(folder, 'new'));
    await page.turn('Remember this');
    await page.act('archive', { archived: true });
    const [files, index] = [filesUnder(folder, 'node_modules'), sh('git ls-files -s; git log --format=%H', folder)];
    assert.deepEqual((await client.hub.previewRemoval(folder)).dropped, ['node_modules/']);
    assert.deepEqual(await client.hub.removeWorktree(folder), REMOVED);
    assert.deepEqual([fs.readdirSync(pathOf('')), t.sandbox.agentPids(), await client.hub.worktrees()], [[], [], []]);
    assert.match((await client.hub.removeWorktree(folder)).reason, /was removed/);
    await page.until(() => page.session.worktreeGone === 'removed' && page.readOnly);
    await page.send('Too early');
    assert.match((await page.until(() => page.fields.problem)).text, /Restore it/);

    await client.stopHub();
    sh(
      `git branch -qD muster/fix-0ab1; ${PRUNE}; printf '#!/bin/sh\necho template > .env' > .git/hooks/post-checkout; chmod +x .git/hooks/*`,
    );
    client = await t.connect();
    assert.deepEqual(await client.hub.restoreWorktree(folder), RESTORED);
    assert.deepEqual(
      [filesUnder(folder), sh('git ls-files -s; git log --format=%H', folder)],
      [Object.fromEntries(Object.entries(files).filter(([name]) => !name.split('/').includes('.git'))), index],
    );
    assert.deepEqual(
      [sh('git for-each-ref refs/muster'), filesUnder(path.join(t.sandbox.root, 'storage/worktrees/saved'))],
      ['', {}],
    );
    assert.match((await client.hub.restoreWorktree(folder)).reason, /has not been removed/);
    const again = await client.open(page.key);
    await again.act('resumeQueue');
    await again.settles('assistant: Echo: Too early');
    assert.equal(again.lines[0], 'user: Remember this');
  });

  it('deletes a branch only if it is merged, and keeps the commits of a detached head or a deleted folder', async () => {
    const client = await t.connect();
    const [landed, kept, detached, deleted] = ['landed', 'kept', 'detached', 'deleted'].map((name) =>
      add(name, commit(`touch ${name}`)),
    );
    await client.hub.land([{ path: landed }]);
    sh(`git checkout -q --detach; ${commit('touch loose')}`, detached);
    sh(`rm -r ${deleted}; git worktree prune; echo .env > .worktreeinclude; echo K=1 > .env`);
    for (const folder of [landed, kept, detached]) assert.deepEqual(await client.hub.removeWorktree(folder), REMOVED);
    assert.deepEqual(sh('git branch --format="%(refname:lstrip=3)" --list "muster/*"').split('\n'), [
      'deleted',
      'detached',
      'kept',
    ]);
    sh(`git branch -f muster/kept main; ${PRUNE}; mkdir ${landed}`);
    assert.match((await client.hub.restoreWorktree(landed)).reason, /Something else is at/);
    for (const folder of [kept, detached, deleted])
      assert.deepEqual(await client.hub.restoreWorktree(folder), RESTORED);
    assert.deepEqual([read('kept', kept), read('loose', detached), read('deleted', deleted)], ['', '', '']);
    assert.deepEqual(
      [sh('git branch --show-current', kept), sh('git rev-parse muster/kept')],
      ['muster/kept-2', sh('git rev-parse main')],
    );
    assert.equal(read('.env', deleted), 'K=1\n');
    await client.hub.forgetWorktree(landed);
    assert.deepEqual([await client.hub.removedWorktrees(), sh('git for-each-ref refs/muster')], [[], '']);
  });

  it('refuses what is not its own, in use, or more than it could bring back', async () => {
    const unsaved = [];
    const client = await t.connect({ methods: { unsavedFiles: () => unsaved } });
    async function refuses(folder: string, cause: RegExp) {
      const before = state(folder);
      assert.match((await client.hub.removeWorktree(folder)).reason, cause);
      assert.deepEqual(state(folder), before);
    }
    sh(`git worktree add -q -b theirs ${pathOf('theirs')}`);
    await refuses(pathOf('theirs'), /Muster did not make this worktree/);
    await refuses(t.sandbox.project, /is not a linked worktree/);
    await refuses(add('locked', 'git worktree lock .'), /It is locked/);
    await refuses(add('rebasing', 'git rebase -q --exec false HEAD~ || true'), /in the middle of a rebase/);
    await refuses(add('holds', 'git worktree add -q --detach notes/inner'), /It holds another worktree/);
    const submodule = add(
      'submodule',
      `git -c protocol.file.allow=always submodule add -q ${t.sandbox.repository('library')} lib`,
    );
    sh('git -C lib commit -q --allow-empty -m unpushed; git add lib', submodule);
    await refuses(submodule, /The submodule lib has work that is not committed and pushed/);
    sh(
      'git -C lib push -q origin HEAD:refs/heads/pushed; cd lib; echo key > $(git rev-parse --git-path info/exclude); touch key',
      submodule,
    );
    await refuses(submodule, /Muster cannot save lib\/key/);
    sh('rm lib/key', submodule);
    assert.deepEqual(
      [await client.hub.removeWorktree(submodule), await client.hub.restoreWorktree(submodule)],
      [REMOVED, RESTORED],
    );
    sh('mkdir -p lib; touch lib/draft', submodule);
    await refuses(submodule, /The submodule lib is not checked out, and has files/);
    assert.match(
      (await client.hub.removeWorktree(add('latin', 'touch "$(printf "caf\\351")"'))).reason,
      /not valid UTF-8/,
    );

    const folder = add('busy');
    unsaved.push(path.join(folder, 'a'));
    await refuses(folder, /Save or revert your edits in a/);
    unsaved.pop();
    const page = await client.blank('codex', folder);
    await page.hold('own');
    await refuses(folder, /is at work in busy/);
    t.sandbox.script.gate('own').end();
    await page.rests();
    const outside = t.sandbox.scripted('claude', '@gate outside', folder);
    await until(() => [...client.rows.values()].some((row) => row.owner === 'other'), 'the other session');
    await refuses(folder, /"@gate outside" is (at work|still running)/);
    assert.equal(page.session.process.value, 'running');
    t.sandbox.script.gate('outside').end();
    await outside;
    assert.deepEqual(await client.hub.removeWorktree(folder), REMOVED);
  });
});
