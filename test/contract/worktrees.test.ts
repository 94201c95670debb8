import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import type { Client, Page } from '../support/client.ts';
import { useSandbox } from '../support/fixture.ts';
import { filesUnder } from '../support/repository.ts';
import { eventually, isAlive, until } from '../support/until.ts';
import { approving, commit, worktreeTools } from '../support/worktrees.ts';

describe('Starting in a worktree', () => {
  const t = useSandbox();
  const { sh, read, pathOf, add, state } = worktreeTools(t);
  async function planned(client: Client, plan = {}, agent = 'claude'): Promise<Page> {
    const page = await client.blank(agent);
    await page.act('planWorktree', { chosen: true, ...plan });
    return page;
  }
  const start = (client: Client, prompt: string, workdir = t.sandbox.project) =>
    client.hub.createSession({ agent: 'codex', workdir, prompt, worktree: true }, { unattended: true });

  it('is remembered, made at the first prompt and named from it, with ports for every agent', async () => {
    t.sandbox.installGemini();
    t.sandbox.script.translate = (prompt) =>
      prompt.startsWith('Please') ? '@ask-run echo $PORT $MUSTER_PORT > port' : prompt;
    const client = await t.connect();
    await planned(client);
    assert.equal(fs.existsSync(pathOf('')), false);
    for (const [index, agent] of ['claude', 'codex', 'gemini'].entries()) {
      const page = await client.blank(agent);
      await page.until(() => page.fields.newWorktree?.chosen);
      await page.send('Please fix the Größe of 按钮!');
      await page.choose('Allow');
      await page.settles();
      const name = `fix-grosse-按钮${index ? `-${index + 1}` : ''}`;
      await page.until(() => page.fields.worktree?.standing?.dirty);
      const { workdir, project } = page.session;
      assert.deepEqual([workdir, project, page.fields.newWorktree], [pathOf(name), t.sandbox.project, null]);
      assert.deepEqual([page.fields.worktree.branch, page.fields.worktree.base], [`muster/${name}`, 'main']);
      assert.equal(read('port', workdir), `200${index}0 200${index}0\n`);
    }
    assert.equal(sh('git status --porcelain'), '');
  });

  it('takes a name and a base, or brings what is uncommitted', async () => {
    sh(
      'echo 1 > a; echo 1 > gone; git add .; git commit -qm more; git branch old HEAD~; git branch fix; git branch taken',
    );
    sh('echo 2 > a; rm gone; mkdir new; echo 3 > new/b; ln -s a link');
    const client = await t.connect();
    const [named, taken, brings] = await Promise.all(
      [{ name: ' fix/My login..lock ', base: 'old' }, { name: 'Taken' }, { bring: true }].map((plan) =>
        planned(client, plan, 'codex'),
      ),
    );
    assert.deepEqual((await named.act('baseChoices')).branches.toSorted(), ['fix', 'old', 'taken']);
    const before = filesUnder(t.sandbox.project);
    for (const page of [named, taken, brings]) await page.turn('Go');
    await named.until(() => named.fields.worktree && taken.fields.worktree);
    const { branch, base, path: folder } = named.fields.worktree;
    assert.deepEqual([branch, base, Object.keys(filesUnder(folder))], ['fix-My-login-lock', 'old', ['README.md']]);
    assert.deepEqual([taken.fields.worktree.branch, read('a', taken.session.workdir)], ['Taken-2', '1\n']);
    assert.deepEqual([filesUnder(brings.session.workdir), filesUnder(t.sandbox.project)], [before, before]);

    // The originals give way to what was made of them, and come back with an undo.
    sh('echo 4 > a', brings.session.workdir);
    assert.deepEqual(await client.hub.land([{ path: brings.session.workdir }]), [{ outcome: 'landed' }]);
    assert.deepEqual([read('a'), sh('git status --porcelain')], ['4\n', '']);
    assert.deepEqual(await client.hub.undoLanding(brings.session.workdir), { outcome: 'undone' });
    assert.deepEqual([filesUnder(t.sandbox.project), sh('git diff --cached')], [before, '']);
  });

  it('copies the ignored files that .worktreeinclude names, and no others', async () => {
    sh(
      'git branch old; printf ".env\\nnode_modules/\\nsecrets/\\ncerts/\\n*.log\\n" > .gitignore; git add .; git commit -qm ignore',
    );
    t.sandbox.write(t.inProject('.worktreeinclude'), '\ufeff.env\r\n# note\r\nsecrets/key.json\r\ncerts/\r\nloose\r\n');
    const files = [
      '.env',
      'api/.env',
      'node_modules/x/.env',
      'secrets/key.json',
      'secrets/other',
      'certs/a/b',
      'x.log',
      'loose',
    ];
    for (const name of files) t.sandbox.write(t.inProject(name), name);
    sh('chmod 600 .env');
    const client = await t.connect();
    const copies = filesUnder((await start(client, 'Go')).workdir);
    assert.deepEqual(Object.keys(copies).toSorted(), [
      '.env',
      '.gitignore',
      'README.md',
      'api/.env',
      'certs/a/b',
      'secrets/key.json',
    ]);
    assert.equal(copies['.env'], '600 .env');

    const older = await planned(client, { base: 'old' }, 'codex');
    await older.turn('From a base that ignores nothing');
    assert.deepEqual(Object.keys(filesUnder(older.session.workdir)), ['README.md']);
    sh('rm .gitignore', pathOf('go'));
    const [{ reason }] = await client.hub.land([{ path: pathOf('go') }]);
    assert.match(reason, /^\.env, .* was copied in as an ignored file/);
    sh('git add -A; git commit -qm leak; git revert --no-edit HEAD; touch fine', pathOf('go'));
    assert.match(
      (await client.hub.land([{ path: pathOf('go'), how: 'merge' }]))[0].reason,
      /^Its commit \w+ has a file that was copied/,
    );
    await assert.rejects(client.hub.createPullRequest(pathOf('go'), 'Title'), /has a file that was copied/);
  });

  it('offers .env and a setup once, runs only what was approved, and holds the prompt until it is done', async () => {
    sh(
      'printf ".env*\\ndeps\\n" > .gitignore; echo {} > package-lock.json; git add .; git commit -qm more; echo A=1 > .env',
    );
    const [asked, gate] = [[], path.join(t.sandbox.root, 'gate')];
    const setup = `echo installing $PORT; until [ -e ${gate} ]; do sleep 0.02; done; cp .env deps`;
    const client = await t.connect(approving({ setup }, asked));
    assert.deepEqual([Object.keys(filesUnder((await start(client, 'Script')).workdir)).length, asked], [3, []]);

    const pages = [await planned(client, {}, 'codex'), await planned(client, {}, 'codex')];
    await Promise.all(pages.map((page) => page.send('Go')));
    for (const page of pages) await page.until(() => /^installing 200[12]0\n$/.test(page.fields.setup?.output));
    assert.deepEqual(
      [asked, pages.map(({ session }) => session.id)],
      [
        [['.env'], ['setup', 'npm ci']],
        [null, null],
      ],
    );
    t.sandbox.write(gate, '');
    for (const page of pages) {
      await page.settles('assistant: Echo: Go');
      assert.equal(read('deps', page.session.workdir), 'A=1\n');
    }
  });

  it('tries a failed setup again or goes on without, and ends it with the hub', async () => {
    const [works, pid] = ['works', 'pid'].map((name) => path.join(t.sandbox.root, name));
    const setup = `[ -e ${works} ] || { echo no network >&2; exit 3; }; [ -s ${works} ] || exit 0; echo $$ > ${pid}; sleep 600`;
    let client = await t.connect(approving({ setup }));
    await client.hub.changeSetting(t.sandbox.project, 'setup');
    await assert.rejects(start(client, 'Script'), /exited with code 3/);
    await until(() =>
      [...client.rows.values()].some(({ title, wait }) => title === 'Script' && wait?.reason === 'error'),
    );

    const [retries, skips] = [await planned(client, {}, 'codex'), await planned(client, {}, 'codex')];
    for (const page of [retries, skips]) {
      await page.send('Go');
      await page.until(() => page.fields.setup?.state === 'failed' && page.queue[0] === 'Go (held)');
      assert.deepEqual([page.fields.setup.output, page.session.wait.reason], ['no network\n', 'error']);
    }
    await skips.act('skipSetup');
    await skips.settles('assistant: Echo: Go');
    t.sandbox.write(works, 'hang');
    await retries.act('resumeQueue');
    const first = await until(() => Number(fs.readFileSync(pid, 'utf8')), 'the setup');
    await retries.act('interrupt');
    await retries.until(
      () => !isAlive(first) && retries.session.process.value === 'stopped' && retries.fields.draftText === 'Go',
    );
    fs.rmSync(pid);
    await retries.send('Go');
    const running = await until(() => Number(fs.readFileSync(pid, 'utf8')), 'the setup');
    await client.stopHub('SIGKILL');
    await until(() => !isAlive(running), 'the setup to end');

    t.sandbox.write(works, '');
    client = await t.connect();
    const again = await client.open(retries.key);
    await again.act('continueTurn');
    await again.settles('assistant: Echo: Go');
    assert.deepEqual([again.lines.length, fs.readdirSync(pathOf(''))], [2, ['go', 'go-2', 'script']]);
  });

  it('names the cause, and leaves nothing, where it cannot be', async () => {
    const [empty, plain] = [t.sandbox.folder('home/empty'), t.sandbox.folder('home/plain')];
    sh('git init -q', empty);
    const client = await t.connect({ folders: [t.sandbox.project, empty, plain] });
    await assert.rejects(start(client, 'Go', empty), /has no commit yet/);
    await assert.rejects(start(client, 'Go', plain), /is not in a git repository/);
    await assert.rejects(start(client, 'Go', t.sandbox.repository('untrusted')), /is not a trusted folder/);
    assert.equal((await client.blank('codex', plain)).fields.newWorktree, null);
    sh(
      'printf "#!/bin/sh\\necho No space left on device >&2; exit 1" > .git/hooks/post-checkout; chmod +x .git/hooks/*',
    );
    const before = state();
    await assert.rejects(start(client, 'Go'), /No space left on device/);
    assert.deepEqual([state(), await client.hub.worktrees()], [before, []]);
    assert.deepEqual(
      fs.readdirSync(t.sandbox.home).filter((name) => name.endsWith('.worktrees')),
      [],
    );
  });

  it('asks about the setup once before Start Many, and adds no session if that is cancelled', async () => {
    sh('echo {} > package.json; echo {} > package-lock.json');
    const client = await t.connect({ methods: { approveCommand: () => null, confirmCopy: () => false } });
    const batch = { prompts: ['One', 'Two'], taskIds: [], atOnce: 1, agent: 'codex', worktree: true };
    await assert.rejects(client.hub.startMany({ ...batch, workdir: t.sandbox.project }), /about the setup/);
    assert.equal(client.rows.size, 0);
  });

  it('starts twenty at once, from a detached head and in a subfolder', async () => {
    sh('mkdir app; touch app/a; git add .; git commit -qm app; git checkout -q --detach');
    const client = await t.connect();
    const rows = await Promise.all(Array.from({ length: 20 }, () => start(client, 'Same', t.inProject('app'))));
    const listed = await client.hub.worktrees();
    assert.deepEqual(rows.map(({ workdir }) => workdir).toSorted(), listed.map((row) => `${row.path}/app`).toSorted());
    assert.deepEqual(
      [new Set(listed.map((row) => row.variables.PORT)).size, [...new Set(listed.map(({ base }) => base))]],
      [20, ['main']],
    );
  });

  for (const agent of ['claude', 'codex'])
    it(`forks ${agent} into one, with the files as they are, and hands off into one`, async () => {
      const client = await t.connect();
      const source = await client.blank(agent, add('first', 'echo draft > a'));
      await source.turn('Remember this');
      const fork = await client.open((await source.act('fork', { worktree: true })).key);
      await fork.send('@ask-run cp a b');
      await fork.choose('Allow');
      await fork.settles();
      assert.deepEqual([fork.lines[0], fork.session.workdir], ['user: Remember this', pathOf('fork-remember')]);
      assert.deepEqual([read('b', fork.session.workdir), fs.existsSync(`${pathOf('first')}/b`)], ['draft\n', false]);
      assert.equal(fork.fields.worktree.base, 'main');
      await fork.act('stop');
      await fork.turn('Resumed');
      assert.equal(fork.session.workdir, pathOf('fork-remember'));

      const handoff = await client.open((await source.act('handOff', { agent: 'codex' })).key);
      await handoff.act('planWorktree', { chosen: true });
      await handoff.send('@say Yes.');
      await handoff.settles('assistant: Yes.');
      for (const page of [fork, handoff])
        assert.match(page.lines.join(), /You now work in a new worktree, .*Use that in place of .*\/first,/);
      await handoff.until(() => handoff.fields.worktree);
      assert.deepEqual([read('a', handoff.session.workdir), handoff.fields.worktree.base], ['draft\n', 'main']);
      assert.notEqual(handoff.session.workdir, source.session.workdir);
    });

  it('tries one prompt several ways, compares any two, and keeps one', async () => {
    const client = await t.connect();
    const blank = await client.blank('claude');
    await blank.act('saveDraft', { text: '@ask-run echo $PORT > way; touch only$PORT' });
    await assert.rejects(blank.act('trySeveral', { attempts: [{ agent: 'codex' }] }), /Choose 2 to 8/);
    const attempts = ['claude', 'codex', 'codex'].map((agent) => ({ agent }));
    const first = await client.open((await blank.act('trySeveral', { attempts })).key);
    const [, second, third] = await Promise.all(first.fields.attempts.map(({ key }) => client.open(key)));
    for (const page of [first, second]) await page.choose('Allow');
    await third.request();
    await first.until(
      () =>
        first.fields.attempts.filter((each) => each.status === 'Finished' && each.worktree?.standing.dirty).length ===
        2,
    );
    assert.deepEqual(
      first.fields.attempts.map(({ label, running, workedMs, worktree }) => [
        label,
        running,
        workedMs > 0,
        worktree.clashes,
      ]),
      [
        ['1. Claude Code', false, true, undefined],
        ['2. Codex', false, true, undefined],
        ['3. Codex', true, false, undefined],
      ],
    );
    assert.equal(await first.act('attemptAnswer', { key: second.key }), 'Done.');
    const differing = await first.act('compareAttempts', { key: second.key });
    assert.deepEqual(differing.map(({ inThis, inOther }) => `${inThis} ${inOther}`).toSorted(), [
      'false true',
      'true false',
      'true true',
    ]);

    assert.deepEqual(await second.act('keepAttempt'), []);
    assert.deepEqual(
      (await client.hub.worktrees()).map((row) => row.path),
      [second.session.workdir],
    );
    assert.deepEqual(
      [first, second, third].map(({ key }) => !!client.rows.get(key).archived),
      [true, false, true],
    );
    assert.deepEqual(await client.hub.restoreWorktree(first.session.workdir), { outcome: 'restored' });
    assert.match(read('way', first.session.workdir), /^200\d0\n$/);
  });
});

describe('What Muster knows of worktrees', () => {
  const t = useSandbox();
  const { sh, add, rowWhere } = worktreeTools(t);

  it('is where each stands, whoever made it, and whether it was merged in any way', async () => {
    sh(commit('for name in a b c d e; do seq 9 > $name; done'));
    const edit = (name: string) => commit(`sed -i s/5/five/ ${name}`);
    add('new');
    add('work', `${edit('a')}; git mv b renamed; echo x > untracked`);
    add('ancestor', edit('b'));
    add('squashed', `${edit('c')}; ${commit('echo more >> c')}`);
    add('edited', edit('d'));
    add('reverted', edit('e'));
    sh(
      'git merge -q muster/ancestor; for name in squashed edited reverted; do git merge -q --squash muster/$name; git commit -qm $name; done',
    );
    sh(`git revert --no-edit HEAD; ${commit('sed -i s/five/FIVE/ d')}; git worktree add -q --detach ../detached HEAD~`);
    const rows = await (await t.connect()).hub.worktrees();
    const summary = ({
      path: folder,
      branch,
      base,
      ours,
      standing: { dirty, ahead, behind, merged, changes, conflicts },
    }) => [
      path.basename(folder),
      [branch, base, ours, dirty, ahead, behind, merged, Object.values(changes).join(), conflicts],
    ];
    assert.deepEqual(Object.fromEntries(rows.map(summary)), {
      new: ['muster/new', 'main', true, false, 0, 6, false, '0,0,0', []],
      work: ['muster/work', 'main', true, true, 1, 6, false, '3,2,1', []],
      ancestor: ['muster/ancestor', 'main', true, false, 0, 5, true, '0,0,0', []],
      squashed: ['muster/squashed', 'main', true, false, 2, 6, true, '1,2,1', []],
      edited: ['muster/edited', 'main', true, false, 1, 6, true, '1,1,1', []],
      reverted: ['muster/reverted', 'main', true, false, 1, 6, false, '1,1,1', []],
      detached: [undefined, 'main', undefined, false, 0, 1, false, '0,0,0', []],
    });
  });

  it('is that work has landed only if the base has it, however the branch came to have no changes', async () => {
    const work = (name: string) => commit(`echo ${name} > ${name}`);
    add('reset', `${work('reset')}; git reset -q --hard HEAD~`);
    add('revert', `${work('revert')}; git revert --no-edit HEAD`);
    add('partly', `${work('partly')}; ${work('dropped')}; git reset -q --hard HEAD~`);
    sh('git merge -q --no-ff --no-edit muster/partly');
    const [afresh, merging, rebased] = ['afresh', 'merging', 'rebased'].map((name) => add(name, work(name)));
    sh('for name in afresh merging; do git merge -q --squash muster/$name; git commit -qm $name; done');
    sh('git reset -q --hard main', afresh);
    sh('git merge -q --no-edit main', merging);
    sh('git rebase -q main', rebased);
    sh(`git merge -q muster/rebased; ${commit('echo later > rebased')}`);
    const rows = await (await t.connect()).hub.worktrees();
    assert.deepEqual(Object.fromEntries(rows.map((row) => [path.basename(row.path), row.standing.merged])), {
      reset: false,
      revert: false,
      partly: true,
      afresh: true,
      merging: true,
      rebased: true,
    });
  });

  it('follows uncommitted conflicts with siblings and the base by itself, and leaves no trace', async () => {
    sh(commit('mkdir -p src/deep; seq 20 > src/deep/a'));
    const client = await t.connect();
    const [one, two, far] = [add('one'), add('two'), add('far', 'sed -i s/20/far/ src/deep/a')];
    for (const folder of [one, two, far]) await rowWhere(client, folder, (row) => row.standing);
    const before = filesUnder(t.inProject('.git'), '');
    sh('sed -i s/^2$/one/ src/deep/a', one);
    sh('sed -i s/^2$/two/ src/deep/a', two);
    const { clashes } = await rowWhere(client, one, (row) => row.clashes);
    assert.deepEqual(clashes, [{ path: two, name: 'muster/two', files: ['src/deep/a'] }]);
    assert.deepEqual([(await rowWhere(client, far)).clashes, filesUnder(t.inProject('.git'), '')], [undefined, before]);

    sh('rm -r src; mkdir -p src/deep; seq 20 > src/deep/a; mkdir fresh', two);
    await rowWhere(client, one, (row) => !row.clashes);
    sh('touch fresh/file; echo 21 >> src/deep/a', two);
    await rowWhere(client, two, (row) => row.standing.changes.files === 2);
    sh(commit('sed -i s/^2$/main/ src/deep/a'));
    assert.deepEqual((await rowWhere(client, one, (row) => row.standing.behind)).standing.conflicts, ['src/deep/a']);
    assert.match(await client.hub.fixPrompt(one), /src\/deep\/a[^]*merge main into it/);
    sh('git switch -qc other', far);
    await rowWhere(client, far, (row) => row.branch === 'other');
    fs.rmSync(far, { recursive: true });
    await rowWhere(client, far, (row) => row.missing);
  });

  it('ends with the last window that has the repository open', async () => {
    sh(`git worktree add -q ${t.sandbox.root}/mine`);
    const [here, elsewhere] = [await t.connect(), await t.connect({ folders: [] })];
    assert.equal((await elsewhere.hub.worktrees()).length, 1);
    here.link.close();
    await eventually(async () => assert.deepEqual(await elsewhere.hub.worktrees(), []));
  });

  it('is nothing in a repository that nobody has trusted', async () => {
    const folder = add('one', 'touch a');
    const client = await t.connect({ trusted: false });
    assert.deepEqual(await client.hub.worktrees(), []);
    assert.match((await client.hub.land([{ path: folder }]))[0].reason, /Restricted Mode/);
    assert.deepEqual(await (await t.connect({ folders: [] })).hub.worktrees(), []);
  });
});
