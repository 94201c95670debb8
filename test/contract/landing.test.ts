import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import type { Client } from '../support/client.ts';
import { useSandbox } from '../support/fixture.ts';
import { startGitHub } from '../support/github.ts';
import { filesUnder } from '../support/repository.ts';
import { until } from '../support/until.ts';
import { approving, commit, worktreeTools } from '../support/worktrees.ts';

const LANDED = { outcome: 'landed' };

describe('Landing', () => {
  const t = useSandbox();
  const { sh, read, add, state, rowWhere } = worktreeTools(t);
  const land = async (client: Client, folder: string, options = {}) =>
    (await client.hub.land([{ path: folder, ...options }]))[0];
  const hook = (name: string, body: string) =>
    fs.chmodSync(t.sandbox.write(t.inProject(name), `#!/bin/sh\n${body}\n`), 0o755);
  async function withCheck(check: string, setup?: string) {
    const client = await t.connect(approving({ check, setup }));
    for (const kind of ['check', 'setup']) await client.hub.changeSetting(t.sandbox.project, kind);
    return client;
  }
  async function refuses(client: Client, folder: string, cause: RegExp, options = {}) {
    const before = state(folder);
    assert.match((await land(client, folder, options)).reason, cause);
    assert.deepEqual(state(folder), before);
  }
  beforeEach(() => sh(commit('seq 9 > a; seq 9 > b; seq 9 > mine; printf ".env\\ndeps/\\n" > .gitignore', 'Files')));

  const HISTORIES = {
    squash: 'Land it\nMeanwhile',
    merge: 'Land it\nMeanwhile',
    rebase: 'Land it\nFirst step\nMeanwhile',
  };
  for (const [how, history] of Object.entries(HISTORIES))
    it(`by ${how} takes uncommitted work, spares the person's edits, goes on, and can be undone`, async () => {
      const folder = add(
        'one',
        `${commit('sed -i s/1/one/ a', 'First step')}; sed -i s/9/nine/ a; rm b; mkdir b; echo new > b/new; echo K=1 > .env`,
      );
      sh(
        `${commit('sed -i s/5/five/ a', 'Meanwhile')}; echo staged >> mine; git add mine; echo unstaged >> mine; echo loose > loose`,
      );
      const [client, before] = [await t.connect(), state(folder)];
      assert.deepEqual(await land(client, folder, { how, message: 'Land it' }), LANDED);
      assert.deepEqual(
        [sh('git log --first-parent --format=%s HEAD^{/Files}..'), sh('git status --porcelain')],
        [history, 'MM mine\n?? loose'],
      );
      assert.equal(sh('git log -1 --format=%p').split(' ').length, how === 'merge' ? 2 : 1);
      assert.deepEqual(
        [read('a'), read('b/new'), fs.existsSync(t.inProject('.env'))],
        ['one\n2\n3\n4\nfive\n6\n7\n8\nnine\n', 'new\n', false],
      );
      const { standing, undoable } = await rowWhere(client, folder, (row) => row.standing.merged && !row.doing);
      assert.deepEqual([standing.dirty, undoable, read('a', folder)], [false, true, read('a')]);
      await refuses(client, folder, /already merged/);

      assert.deepEqual(await client.hub.undoLanding(folder), { outcome: 'undone' });
      assert.deepEqual(state(folder), before);
      assert.deepEqual(await land(client, folder, { how }), LANDED);
      sh('sed -i s/one/ONE/ a', folder);
      assert.deepEqual([await land(client, folder), read('a').slice(0, 3)], [LANDED, 'ONE']);
      sh('git commit -qm later');
      assert.match((await client.hub.undoLanding(folder)).reason, /main has moved on/);
    });

  it('lands only what is new after a squash, and never a rebase that differs from the merge', async () => {
    const [client, folder] = [await t.connect(), add('one', `${commit('touch debug', 'First')}; rm debug; touch c`)];
    assert.deepEqual(await land(client, folder), LANDED);
    for (const how of ['squash', 'rebase']) {
      sh(commit(`touch ${how}`, how), folder);
      assert.deepEqual(
        [await land(client, folder, { how }), sh('git log -1 --format=%B; git ls-files debug')],
        [LANDED, how],
      );
    }
    sh(commit('touch d'), folder);
    sh(commit('touch e'));
    sh(`git merge -q --no-commit main; ${commit('touch fixed')}`, folder);
    sh(commit('touch f'));
    await refuses(client, folder, /^fixed would come out differently when rebased/, { how: 'rebase' });
  });

  it('and its undo keep what was staged, and files beyond a sparse checkout', async () => {
    sh('git config core.fileMode false; git sparse-checkout set in');
    const folder = add(
      'one',
      'mkdir deps out; touch deps/forced out/new; git add --sparse -f deps; git update-index --chmod=+x b; git rm -q --cached mine; echo mine >> .gitignore',
    );
    const [client, before] = [await t.connect(), state(folder)];
    assert.deepEqual(await land(client, folder), LANDED);
    assert.equal(
      sh('git show --format= --summary --no-renames'),
      'mode change 100644 => 100755 b\n create mode 100644 deps/forced\n delete mode 100644 mine\n create mode 100644 out/new',
    );
    assert.deepEqual(await client.hub.undoLanding(folder), { outcome: 'undone' });
    assert.deepEqual(
      [Object.keys(filesUnder(folder)), state(folder).checkouts[1][1]],
      [Object.keys(before.checkouts[1][0]), before.checkouts[1][1]],
    );
  });

  it('works with a separate git folder, and with worktrees behind a symlink', async () => {
    const separate = t.sandbox.repository('separate');
    sh('git init -q --separate-git-dir ../git-folder', separate);
    sh('mkdir ../disk; ln -s disk ../project.worktrees');
    const client = await t.connect({ folders: [t.sandbox.project, separate] });
    for (const project of [separate, t.sandbox.project]) {
      const row = await client.hub.createSession(
        { agent: 'codex', workdir: project, prompt: 'Go', worktree: true },
        {},
      );
      await (await client.open(row.key)).settles('assistant: Echo: Go');
      sh('echo text > new', row.workdir);
      assert.deepEqual(
        [await land(client, row.workdir), read('new', project), sh('git status --porcelain', project)],
        [LANDED, 'text\n', ''],
      );
      assert.deepEqual(
        [await client.hub.removeWorktree(row.workdir), await client.hub.worktrees()],
        [{ outcome: 'removed' }, []],
      );
    }
  });

  it('waits for an answer about the check, and tells another window how it ended', async () => {
    sh(commit('printf "check:\\n" > Makefile'));
    const [folder, gate, told] = [add('one', 'touch c'), path.join(t.sandbox.root, 'gate'), []];
    const answers = [null, `until [ -e ${gate} ]; do sleep 0.02; done; false`];
    const client = await t.connect({ methods: { approveCommand: () => answers.shift() } });
    await refuses(client, folder, /The question about the check was not answered/);
    land(client, folder).catch(() => {});
    await rowWhere(client, folder, (row) => row.doing === 'Checking');
    client.link.close();
    await t.connect({ methods: { announceLanding: (...args) => told.push(args) } });
    t.sandbox.write(gate, '');
    assert.match((await until(() => told[0]))[1].reason, /^The check ".*" failed/);
  });

  it('tells the next window, once, of one that ended while there was none', async () => {
    const gate = path.join(t.sandbox.root, 'gate');
    const [client, folder] = [await withCheck(`until [ -e ${gate} ]; do sleep 0.02; done`), add('one', 'touch c')];
    land(client, folder).catch(() => {});
    await rowWhere(client, folder, (row) => row.doing === 'Checking');
    client.link.close();
    t.sandbox.write(gate, '');
    await until(() => sh('git ls-files c'));
    const told = [];
    const methods = { announceLanding: (...args) => told.push(args) };
    await t.connect({ methods });
    await until(() => told.length);
    await (await t.connect({ methods })).hub.worktrees();
    assert.deepEqual(told, [[folder, { outcome: 'landed' }]]);
  });

  it('runs no hook that only the worktree has', async () => {
    sh('git config core.hooksPath hooks');
    const ran = path.join(t.sandbox.root, 'ran');
    const folder = add('one', 'mkdir hooks');
    for (const name of ['pre-commit', 'post-index-change', 'reference-transaction'])
      hook(`../project.worktrees/one/hooks/${name}`, `touch ${ran}`);
    assert.deepEqual([await land(await withCheck('true'), folder), fs.existsSync(ran)], [LANDED, false]);
  });

  it('draws the message from the session or the commits, and waits for no running turn', async () => {
    const client = await t.connect();
    const folder = add('one', commit('touch c', 'Own subject\n\nOwn body'));
    assert.deepEqual([await land(client, folder), sh('git log -1 --format=%B')], [LANDED, 'Own subject\n\nOwn body']);
    const second = add('two', `${commit('touch d', 'Step')}; touch e`);
    const page = await client.blank('codex', second);
    await page.turn('Make the "total" right. It is off by one.');
    await page.hold('open');
    await refuses(client, second, /"Make the "total" right.*" is at work in two/);
    t.sandbox.script.gate('open').end();
    await page.rests();
    await page.send('@ask-run touch f');
    await page.until(() => page.session.activity.value === 'approval');
    await assert.rejects(client.hub.commitSubject(second), /is waiting for you in two\. Answer it, or interrupt it/);
    await page.decide(true);
    await page.rests();
    assert.deepEqual(
      [await land(client, second), sh('git log -1 --format=%B')],
      [LANDED, 'Make the "total" right\n\n* Step'],
    );
  });

  it('refuses conflict markers, also half of them or in a file that has no diff, unless the attributes say that they are meant', async () => {
    const client = await t.connect();
    const folder = add(
      'marked',
      "printf '<<<<<<< HEAD\\n1\\n=======\\n2\\n>>>>>>> main\\n' > left; printf 'Heading\\n=======\\n' > a.md",
    );
    await refuses(client, folder, /^It has conflict markers in left\.$/);
    sh('sed -i 1d left; echo left -diff > .gitattributes', folder);
    await refuses(client, folder, /^It has conflict markers in left\.$/);
    sh("sed -i 's/^>>>>>>>/|||||||/' left", folder);
    await refuses(client, folder, /^It has conflict markers in left\.$/);
    for (const ending of ['', '\\r']) {
      sh(`printf '1\\n|||||||${ending}\\n2\\n' > left`, folder);
      await refuses(client, folder, /^It has conflict markers in left\.$/);
    }
    sh('echo left conflict-marker-size=32 > .gitattributes', folder);
    assert.deepEqual(await client.hub.land([{ path: folder }]), [LANDED]);
    const moved = add('moved', 'rm .gitattributes; tac left > turned; mv turned left');
    assert.deepEqual(await client.hub.land([{ path: moved }]), [LANDED]);
  });

  it("refuses a conflict or an overlap with the person's own files, and writes not even an object", async () => {
    const unsaved = [];
    const client = await t.connect({ methods: { unsavedFiles: () => unsaved } });
    const conflicts = add('conflicts', 'sed -i s/5/theirs/ a');
    sh(commit('sed -i s/5/ours/ a'));
    const folder = add('overlaps', 'echo x >> b; echo x > new; mkdir dir; echo x > dir/file; echo x > local');
    const cases = [
      ['echo y >> b', /Your own changes to b in/],
      ['echo y >> b; git add b; git show HEAD:b > b', /Your own changes to b in/],
      ['echo y >> b; git add b; cp ../project.worktrees/overlaps/b b', /Your own changes to b in/],
      ['rm b', /Your own changes to b in/],
      ['echo y > new', /changes to new in/],
      ['mkdir new; echo y > new/inside', /changes to new in/],
      ['echo y > dir', /changes to dir\/file in/],
      [
        'echo y > local; echo local > .git/info/exclude; echo "!local" >> ../project.worktrees/overlaps/.gitignore',
        /changes to local in/,
      ],
    ];
    for (const [command, cause] of cases) {
      sh(command);
      const objects = filesUnder(t.inProject('.git/objects'));
      await refuses(client, folder, cause);
      await refuses(client, conflicts, /^It conflicts with main in a\.$/);
      assert.deepEqual(filesUnder(t.inProject('.git/objects')), objects);
      sh('git reset -q --hard; git clean -qfdx');
    }
    for (const file of [t.inProject('b'), path.join(folder, 'a')]) {
      unsaved.splice(0, 1, file);
      await refuses(client, folder, /Save or revert your edits in [ab] first/);
    }
    unsaved.pop();
    sh('touch .git/index.lock');
    await refuses(client, folder, /index\.lock/);
    sh('rm .git/index.lock; echo x > new');
    assert.deepEqual([await land(client, folder), sh('git status --porcelain')], [LANDED, '']);
  });

  it('checks the merged result with its own setup, and gives a failure to the agent', async () => {
    const client = await withCheck(
      'cat .env deps/made; test ! -e c -o ! -e d',
      'mkdir deps; echo installed > deps/made',
    );
    const [one, two, three] = ['c', 'd', 'e'].map((name) => add(name, `touch ${name}; echo secret > .env`));
    const results = await client.hub.land([one, two, t.sandbox.project, three].map((folder) => ({ path: folder })));
    assert.deepEqual(
      results.map(({ outcome }) => outcome),
      ['landed', 'refused', 'refused', 'landed'],
    );
    assert.deepEqual(sh('git ls-files c d e'), 'c\ne');
    await refuses(client, two, /^The check ".*" failed on the result of merging with main\.$/);
    const { check, fixable, refusal } = await rowWhere(client, two, (row) => !row.doing);
    assert.deepEqual([check.passed, check.outdated, fixable, refusal], [false, false, true, results[1].reason]);
    assert.match(await client.hub.fixPrompt(two), /merge main[^]*secret\ninstalled/);

    sh('mv d f', two);
    await rowWhere(client, two, (row) => row.check.outdated && !row.refusal && !row.fixable);
    assert.equal(await client.hub.runCheck(two), 'passed');
  });

  it('refuses if anything moves during the check, can be cancelled, and goes on after a restart', async () => {
    const [gate, began] = ['gate', 'began'].map((name) => path.join(t.sandbox.root, name));
    let client = await withCheck(`test -e deps/own; touch ${began}; until rm ${gate} 2>/dev/null; do sleep 0.02; done`);
    const [one, two] = ['c', 'd'].map((name) => add(name, `touch ${name}; mkdir deps; touch deps/own`));
    const checking = () => until(() => fs.rmSync(began) ?? true, 'the check');
    for (const [meanwhile, cause, outdated] of [
      [() => sh(commit('touch other')), /^main has moved meanwhile/],
      [() => sh('touch late', one) || client.hub.worktrees(), /^The worktree has changed meanwhile/, true],
      [() => sh('echo mine > c'), /^Your own changes to c/],
    ]) {
      const landing = land(client, one);
      await checking();
      await meanwhile();
      t.sandbox.write(gate, '');
      assert.match((await landing).reason, cause);
      if (outdated) await rowWhere(client, one, ({ check }) => check.passed && check.outdated);
    }
    sh('rm c');
    const before = state(one, two);
    const cancelled = client.hub.land([{ path: one }, { path: two }]);
    await checking();
    await client.hub.cancelLanding([one, two]);
    assert.deepEqual([(await cancelled).map((each) => each.cancelled), state(one, two)], [[true, true], before]);

    client.hub.land([{ path: one }, { path: two }]).catch(() => {});
    for (const signal of ['SIGKILL', 'SIGTERM']) {
      await checking();
      await client.stopHub(signal);
      client = await t.connect();
    }
    for (const folder of [one, two]) {
      await checking();
      t.sandbox.write(gate, '');
      await rowWhere(client, folder, (row) => row.standing?.merged && !row.doing);
    }
    assert.deepEqual([sh('git ls-files c d'), state().beside], ['c\nd', ['c', 'd']]);
  });

  it("runs the person's hooks and signs as they do", async () => {
    sh(
      'ssh-keygen -q -t ed25519 -N "" -f ../key; git config gpg.format ssh; git config user.signingKey "$HOME/key"; git config commit.gpgSign true',
    );
    sh('echo .hooks >> .git/info/exclude; git config core.hooksPath .hooks');
    hook('.hooks/pre-commit', 'if git grep -n FIXME -- "*.js"; then exit 1; fi; echo tidy > tidied; git add tidied');
    hook('.hooks/commit-msg', 'printf "\\n\\nReviewed-by: Hook\\n" >> "$1"');
    const [client, folder] = [await t.connect(), add('one', `${commit('touch c')}; echo FIXME > x.js`)];
    await refuses(client, folder, /^Git refused the commit: x\.js:1:FIXME/);
    assert.match(await client.hub.fixPrompt(folder), /x\.js:1:FIXME/);
    sh('echo fine > x.js', folder);
    assert.deepEqual(await land(client, folder), LANDED);
    assert.match(sh('git cat-file commit HEAD'), /gpgsig [^]*Reviewed-by: Hook/);
    assert.match(sh('git cat-file commit HEAD', folder), /gpgsig /);
    assert.deepEqual(
      [read('tidied'), read('tidied', folder), sh('git status --porcelain', folder)],
      ['tidy\n', 'tidy\n', ''],
    );
  });

  it('finds a base that is checked out elsewhere or nowhere, and lands a detached head', async () => {
    sh(
      'git worktree add -q --detach ../detached; touch ../detached/c; git switch -qc topic; git commit -q --allow-empty -m topic',
    );
    const detached = path.join(t.sandbox.home, 'detached');
    sh('git branch -f topic2; git checkout -q --detach');
    // A hub that had watched would take the branch that was checked out for a moment as the base.
    const client = await t.connect();
    assert.deepEqual(
      [await land(client, detached), sh('git ls-tree --name-only main c'), fs.existsSync(t.inProject('c'))],
      [LANDED, 'c', false],
    );
    sh('git worktree add -q ../elsewhere main; touch ../detached/d');
    assert.deepEqual(
      [await land(client, detached), fs.existsSync(path.join(t.sandbox.home, 'elsewhere/d'))],
      [LANDED, true],
    );
    sh('touch ../detached/e; cd ../elsewhere; git rebase -q --exec false HEAD~ || true');
    await refuses(client, detached, /elsewhere is in the middle of a rebase/);
  });

  it('names what git could not commit', async () => {
    const client = await t.connect();
    await refuses(client, add('empty'), /It has nothing that main lacks/);
    await refuses(client, add('nested', 'git init -q inner; touch c'), /inner is a repository of its own/);
    const library = t.sandbox.repository('library');
    const submodule = add(
      'submodule',
      `git -c protocol.file.allow=always submodule add -q ${library} lib; touch lib/draft`,
    );
    await refuses(client, submodule, /The submodule lib has uncommitted changes/);
    sh('rm lib/draft', submodule);
    assert.deepEqual([await land(client, submodule), sh('git ls-files -s lib').slice(0, 6)], [LANDED, '160000']);
    sh('git -c protocol.file.allow=always submodule update -q --init');
    sh('git -C lib commit -q --allow-empty -m bump', submodule);
    await refuses(client, submodule, /The submodule lib is at a commit that only this worktree has/);
    sh('git -C lib push -q origin HEAD:refs/heads/bump', submodule);
    assert.deepEqual(
      [await land(client, submodule), await client.hub.undoLanding(submodule)],
      [LANDED, { outcome: 'undone' }],
    );
    const untracks = add('untracks', 'git rm -q --cached mine; echo mine >> .gitignore');
    assert.deepEqual(
      [await land(client, untracks), sh('git ls-files mine'), read('mine', untracks).length],
      [LANDED, '', 18],
    );
    const folder = add('one', 'touch c');
    t.sandbox.write('home/.gitconfig', '[user]\nuseConfigOnly = true\n');
    await refuses(client, folder, /Git does not know who you are/);
  });

  it('pushes and opens a pull request with gh, only when asked', async () => {
    const github = await startGitHub(t.sandbox);
    try {
      const [client, folder] = [await t.connect(), add('one', `${commit('touch c', 'Step')}; touch d`)];
      assert.deepEqual([(await client.hub.worktrees())[0].pullRequest, github.requests], [undefined, []]);
      for (const title of ['--Add c and d', 'Again'])
        assert.equal((await client.hub.createPullRequest(folder, title)).number, 1);
      assert.deepEqual(
        github.pulls.map(({ title, body, baseRefName, headRefName }) => [title, body, baseRefName, headRefName]),
        [['--Add c and d', 'Step', 'main', 'muster/one']],
      );
      assert.equal(sh('git ls-tree --name-only muster/one c d', github.remote), 'c\nd');
      github.pulls[0].state = 'MERGED';
      assert.equal(await client.hub.checkPullRequests(t.sandbox.project), 1);
      await rowWhere(client, folder, (row) => row.pullRequest?.state === 'merged');
      const stranger = { isCrossRepository: true, headRepositoryOwner: { login: 'stranger' } };
      github.pulls.push({ ...github.pulls[0], ...stranger, number: 2, state: 'OPEN' });
      assert.equal((await client.hub.createPullRequest(folder, 'Mine')).number, 3);
    } finally {
      github.close();
    }
  });
});
