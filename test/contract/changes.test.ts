import assert from 'node:assert/strict';
import { hash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import type { ChangeScope } from '../../src/extension/protocol/changes.ts';
import type { Page } from '../support/client.ts';
import { AGENTS, useSandbox } from '../support/fixture.ts';
import { inTerminal } from '../support/terminal.ts';
import { eventually, until } from '../support/until.ts';
import { commit, worktreeTools } from '../support/worktrees.ts';

describe("A turn's changes", () => {
  const t = useSandbox();
  const write = (name: string, text: string) => t.sandbox.write(t.inProject(name), text);
  const read = (name: string) => fs.readFileSync(t.inProject(name), 'utf8');

  function stored(file: string, query: string) {
    using db = new DatabaseSync(path.join(t.sandbox.root, 'storage', file), { readOnly: true });
    return db
      .prepare(query)
      .all()
      .map(({ id }) => id);
  }

  /** Allows whatever the agent asks, until its transcript ends with `last`. */
  async function allowUntil(page: Page, last: string) {
    await page.until(async () => {
      if (page.fields.requests.length)
        await page.act('answer', {
          requestId: page.fields.requests[0].id,
          answer: { choice: page.fields.requests[0].choices.find(({ allows }) => allows).id },
        });
      return page.lines.at(-1) === `assistant: ${last}`;
    });
  }
  /** Runs a turn, and returns its id. */
  async function work(page: Page, steps: string) {
    const before = page.messages.at(-1)?.id;
    await page.send(steps);
    await page.until(() => page.messages.at(-1)?.id !== before);
    await allowUntil(page, 'Done.');
    await page.settles();
    return (await page.client.hub.turns(page.key)).at(-1).id;
  }
  async function listed(page: Page, scope: ChangeScope) {
    const { source, files } = await page.act('changes', { scope });
    const lines = files.map(({ path: name, added, removed, doubtful, by }) =>
      [name, `+${added} -${removed}`, doubtful && 'doubtful', by].filter(Boolean).join(' '),
    );
    return [source, ...lines];
  }

  for (const agent of AGENTS)
    it(`are listed and undone when ${agent} edits through the shell, and the agent is told`, async () => {
      t.sandbox.git(t.sandbox.project, 'add', write('app/a.txt', 'one\ntwo\n'));
      const client = await t.connect();
      const page = await client.blank(agent, t.inProject('app'));
      const turnId = await work(page, '@ask-run sed -i s/one/ONE/ a.txt && cp a.txt b.txt');
      assert.deepEqual(await listed(page, { turnId }), ['git', 'app/a.txt +1 -1', 'app/b.txt +2 -0']);
      await eventually(() => assert.deepEqual(page.session.changes, { files: 2, added: 3, removed: 1 }));
      const [line] = page.fields.turnLines;
      assert.deepEqual(
        [line.promptId, line.messageId],
        [page.messages[0].id, page.messages.findLast(({ kind }) => kind === 'tool').id],
      );

      write('app/a.txt', 'ONE\nperson\n');
      await client.stopHub();
      const again = await (await t.connect()).open(page.key);
      assert.partialDeepStrictEqual(await again.act('undo', { scope: { turnId } }), {
        outcome: 'undone',
        files: ['app/a.txt', 'app/b.txt'],
        left: [],
      });
      assert.deepEqual([read('app/a.txt'), fs.readdirSync(t.inProject('app'))], ['one\nperson\n', ['a.txt']]);
      assert.deepEqual((await again.act('undo', { scope: { turnId } })).files, []);
      await again.until(
        () => !again.session.changes && again.fields.turnLines[0].undone === 2 && again.fields.undoNote,
      );
      await work(again, '@say Done.');
      assert.match(
        t.sandbox.script.prompts.at(-1),
        /^@say Done.\n\nI undid changes that you made to app\/a.txt, app\/b.txt\./,
      );
      assert.match(again.lines.at(-2), /I undid/);
      await again.act('undo', { scope: { turnId }, redo: true });
      assert.equal(read('app/a.txt'), 'ONE\nperson\n');
      await again.until(() => /brought back/.test(again.fields.undoNote));
      await again.act('dropUndoNote');
      await again.turn('Plain');
    }).timeout(90_000);

  /** A new session in `folder`, once Muster knows the worktree's base. */
  async function beside(worktree: string, folder = worktree) {
    const client = await t.connect();
    await worktreeTools(t).rowWhere(client, worktree, (row) => row.base);
    return client.blank('claude', folder);
  }
  /** Runs a command as a turn, and returns that turn's scope. */
  async function turnOf(page, command: string) {
    await work(page, `@run ${command}`);
    return { turnId: (await page.client.hub.turns(page.key)).at(-1).id };
  }
  const creditsIn = async (page, scope) =>
    (await page.act('previewUndo', { scope })).files.map(({ path: name, by, merged }) => [name, by ?? merged]);

  it('leave out what a merge of the base brought, so that an undo and a landing cannot take that back', async () => {
    const { sh, add } = worktreeTools(t);
    sh(commit('seq 9 > both; echo 1 > theirs; seq 20 30 > old'));
    const folder = add('one', commit('sed -i s/9/mine/ both; git mv old new'));
    sh(commit('sed -i s/1/main/ both; echo 2 > theirs; echo main >> old'));
    const page = await beside(folder);
    const scope = await turnOf(page, 'git merge -q --no-edit main');
    assert.deepEqual(await creditsIn(page, scope), [
      ['both', true],
      ['new', true],
      ['theirs', 'came from main'],
    ]);
    assert.match((await page.act('undo', { scope })).reason, /both, new may be someone else's work/);
    await page.client.hub.land([{ path: folder }]);
    assert.deepEqual([read('theirs'), read('both').match(/[a-z]+/g)], ['2\n', ['main', 'mine']]);
    assert.match(read('new'), /main/);
  });

  it('are not undone unasked where the turn picked from the base, or resolved what a stash left', async () => {
    const { sh, add } = worktreeTools(t);
    sh('echo 1 > both; git add .; git commit -qm One');
    const folder = add('one', 'true');
    sh('echo main > both; git commit -qam Two');
    const page = await beside(folder);
    const credits = async (command: string) => creditsIn(page, await turnOf(page, command));
    sh('echo mine > both; git stash -q', folder);
    assert.deepEqual(await credits('git cherry-pick -x main'), [['both', 'came from main']]);
    sh('git stash pop || true', folder);
    assert.deepEqual(await credits('echo resolved > both && git add both'), [['both', true]]);
  });

  it("are not undone unasked where the turn popped the person's stash or picked a commit, and are after an amend", async () => {
    const { sh } = worktreeTools(t);
    sh('git checkout -qb theirs; touch picked; git add .; git commit -qm Theirs --date 2020-01-01T00:00');
    sh('git checkout -q main; git commit -q --allow-empty -m Mine --date 2021-01-01T00:00');
    sh('echo mine >> README.md; echo mine > untracked; git stash -qu');
    const page = await (await t.connect()).blank('claude');
    const credits = async (command: string) => creditsIn(page, await turnOf(page, command));
    assert.deepEqual(await credits('git stash pop -q && touch own'), [
      ['README.md', true],
      ['own', undefined],
      ['untracked', true],
    ]);
    assert.deepEqual(await credits('git stash -qu && git stash pop -q && echo 1 > own'), [['own', undefined]]);
    assert.deepEqual(await credits('echo 2 > own && git add . && git commit -q --amend --no-edit'), [
      ['own', undefined],
    ]);
    assert.deepEqual(await credits('git cherry-pick theirs'), [['picked', true]]);
    sh('echo more >> README.md; git stash -q; git mv README.md renamed; git commit -qm Rename');
    assert.deepEqual(await credits('git stash pop -q && echo 3 > own'), [
      ['own', undefined],
      ['renamed', true],
    ]);
  });

  it('are not undone unasked where the turn pulled, and are where it made its own commit', async () => {
    const { sh } = worktreeTools(t);
    sh('git checkout -qb theirs; touch pulled; git add .; GIT_COMMITTER_DATE=2020-01-01T00:00 git commit -qm Theirs');
    sh('git checkout -q main');
    const page = await (await t.connect()).blank('claude');
    const undone = async (command: string) => page.act('undo', { scope: await turnOf(page, command) });
    assert.equal((await undone('git pull -q . theirs')).outcome, 'refused');
    assert.deepEqual((await undone('git mv pulled moved && git commit -qm Mine')).files, ['moved']);
    await page.until(() => page.fields.undoNote?.includes('pulled, moved'));
  });

  for (const where of ['a worktree', 'the main checkout'])
    it(`leave out what a merge brought that stopped at a conflict, in ${where}`, async () => {
      const { sh, add } = worktreeTools(t);
      sh(commit('echo 1 > both'));
      const linked = add('one', commit('echo one > both; echo 1 > from-one'));
      sh(commit('echo main > both; echo 1 > from-main'));
      const [folder, other, theirs] =
        where === 'a worktree'
          ? [linked, 'main', ['from-main', 'came from main']]
          : [t.sandbox.project, sh('git branch --show-current', linked), ['from-one', 'came from a merge']];
      const page = await beside(linked, folder);
      const credits = async (command: string) => creditsIn(page, await turnOf(page, command));
      assert.deepEqual(await credits(`git merge ${other}`), [['both', true], theirs]);
      assert.deepEqual(await credits('echo resolved > both && git commit -qam Merged'), [['both', true]]);
    });

  it('are not credited to a turn that only replied', async () => {
    const page = await (await t.connect()).blank('codex');
    await page.hold('talk');
    write('other', 'text\n');
    t.sandbox.script.gate('talk').end();
    await page.rests();
    const scope = { turnId: (await page.client.hub.turns(page.key))[0].id };
    assert.deepEqual(
      [await listed(page, scope), page.session.changes],
      [['git', 'other +1 -0 changed by something else'], undefined],
    );
  });

  it('are credited by proof in a shared folder, and no undo runs beside a turn or over unsaved edits', async () => {
    for (const name of ['mine', 'theirs', 'saved', 'both']) write(name, 'old\n');
    let unsaved = [];
    const client = await t.connect({ methods: { unsavedFiles: () => unsaved } });
    const [page, other] = [await client.blank('codex'), await client.blank('codex')];
    await other.act('rename', { title: 'Other' });
    await page.send('@edit mine old new\n@gate long');
    await allowUntil(page, 'Holding.');
    const otherTurn = await work(other, '@edit theirs old new\n@ask-run touch shell');
    assert.match((await other.act('undo', { scope: { turnId: otherTurn } })).reason, /is at work in this folder/);
    write('both', 'agent\n');
    for (const name of ['saved', 'both']) {
      const before = hash('sha256', read(name));
      await client.hub.fileSaved(write(name, 'person\n'), before, hash('sha256', 'person\n'));
    }
    t.sandbox.script.gate('long').end();
    await page.rests();
    const scope = { turnId: (await client.hub.turns(page.key))[0].id };
    assert.deepEqual((await listed(page, scope)).toSorted(), [
      'both +1 -1 doubtful',
      'git',
      'mine +1 -1',
      'saved +1 -1 saved by you',
      'shell +0 -0 doubtful',
      'theirs +1 -1 edited by "Other"',
    ]);
    unsaved = [t.inProject('mine')];
    assert.match((await page.act('undo', { scope })).reason, /Save or revert your edits in mine/);
    unsaved = [t.inProject('saved')];
    assert.partialDeepStrictEqual(await page.act('undo', { scope }), {
      outcome: 'undone',
      files: ['mine'],
      left: ['both', 'shell'],
    });
    assert.deepEqual(['mine', 'theirs', 'saved', 'both'].map(read), ['old\n', 'new\n', 'person\n', 'person\n']);
  });

  it('go back to a marker, or with Edit and Resend, and say what they cannot cover', async () => {
    write('.gitignore', '.env\n');
    const page = await (await t.connect()).blank('codex');
    await work(page, '@ask-run echo 1 > log');
    const { id: markerId } = await page.act('createMarker', { kind: 'checkpoint', messageId: page.messages.at(-1).id });
    const { lookedAt } = await page.act('markLooked', { scope: 'session' }).then(() => page.act('changeScopes'));
    await work(page, '@ask-run echo 2 >> log && git add log && git commit -qm log\n@write .env KEY');
    await work(page, '@ask-run echo 3 >> log');
    for (const scope of [{ markerId }, { since: lookedAt }])
      assert.deepEqual(await listed(page, scope), ['git', 'log +2 -0']);

    const [{ version }] = (await page.act('changes', { scope: 'session' })).files;
    await page.act('markViewed', { files: [{ path: 'log', version, viewed: true }] });
    const isViewed = async () => !!(await page.act('changes', { scope: 'session' })).files[0].viewed;
    assert.equal(await isViewed(), true);
    const { notes } = await page.act('previewUndo', { scope: { markerId } });
    assert.match(notes.join(' '), /git ignores them: \.env\. The turn made commits/);
    await page.act('undo', { scope: { markerId } });
    assert.deepEqual([read('log'), await isViewed()], ['1\n', false]);
    await page.act('undo', { scope: { markerId }, redo: true });
    await page.until(() => page.fields.turnLines.every(({ undone }) => !undone) && !page.fields.undoNote);

    const messageId = page.messages.findLast(({ kind }) => kind === 'user').id;
    assert.deepEqual((await page.act('previewRewind', { messageId })).files, ['log']);
    await page.act('resend', { messageId, text: 'Instead', restoreFiles: true });
    await page.settles('assistant: Echo: Instead');
    assert.equal(read('log'), '1\n2\n');
  });

  it('come from the transcript without a repository, in a home folder, and when the snapshot fails or hangs', async () => {
    const plain = t.sandbox.folder('home/plain');
    t.sandbox.git(t.sandbox.home, 'init');
    const [broken, slow] = [t.sandbox.repository('broken'), t.sandbox.repository('slow')];
    fs.writeFileSync(path.join(broken, '.git/index'), 'damaged');
    const held = t.sandbox.write('held', '');
    const git = t.sandbox.write(
      'bin/git',
      `#!/bin/sh\ncase "$PWD $*" in */slow*porcelain=v2*) while [ -e ${held} ]; do sleep 0.1; done;; esac\nexec /usr/bin/git "$@"\n`,
    );
    fs.chmodSync(git, 0o755);
    const client = await t.connect({ folders: [t.sandbox.home] });
    for (const [folder, problem] of [
      [plain],
      [t.sandbox.home],
      [broken, /git \S+ failed/],
      [slow, /took too long/],
    ] as const) {
      const page = await client.blank('codex', folder);
      const turnId = await work(page, '@write made.txt text');
      if (folder === slow) fs.rmSync(held);
      assert.deepEqual(await listed(page, { turnId }), ['transcript', 'made.txt +1 -0']);
      assert.match((await page.act('undo', { scope: { turnId } })).reason, /no snapshot/);
      if (problem) await page.until(() => problem.test(page.fields.turnLines[0]?.problem));
    }
  });

  for (const agent of AGENTS)
    it(`are recorded for ${agent} in a terminal, if the snapshot came before the first call`, async () => {
      t.sandbox.trustInAgents(t.sandbox.project);
      const client = await t.connect();
      const args = agent === 'claude' ? ['--allowedTools', 'Bash'] : ['--no-daemon', '-s', 'danger-full-access'];
      const { terminal, page } = await inTerminal(client, agent, args);
      await page.until(() => page.session.activity.value === 'idle' && !page.fields.recording);
      // The model takes its time before the call, as a real one does.
      const since = Date.now();
      const isTaken = () =>
        stored('muster.db', `SELECT id FROM turn_changes WHERE started >= ${since}`).some((id) =>
          stored('snapshots/snapshots.db', 'SELECT id FROM documents').includes(id),
        );
      t.sandbox.script.before = () => until(isTaken);
      await terminal.type('@run touch made');
      const { id: turnId } = await page.until(() => page.fields.turnLines.find(({ files }) => files));
      assert.deepEqual(await listed(page, 'session'), ['git', 'made +0 -0']);
      assert.equal((await client.hub.turns(page.key)).at(-1).id, turnId);
      assert.equal((await page.act('undo', { scope: { turnId } })).outcome, 'undone');
      assert.equal(fs.existsSync(t.inProject('made')), false);
    });

  it('are in doubt when the hub died in mid-turn, and are deleted with their session', async () => {
    const client = await t.connect();
    const page = await client.blank('codex');
    await page.hold('cut');
    write('secret', 'Only in the snapshot');
    await client.stopHub('SIGKILL');
    const again = await (await t.connect()).open(page.key);
    assert.deepEqual(await listed(again, 'session'), ['git', 'secret +1 -0 doubtful']);
    await again.until(() => again.session.process.value === 'stopped');
    await again.act('remove');
    const all = 'SELECT id FROM blobs UNION SELECT id FROM documents UNION SELECT file FROM touched';
    await eventually(() => assert.deepEqual(stored('snapshots/snapshots.db', all), []));
  });

  it('are undone to the end by the next hub, if a kill cuts the undo short', async () => {
    const client = await t.connect();
    const page = await client.blank('codex');
    const turnId = await work(page, '@ask-run mkdir made && cd made && seq 2000 | xargs touch');
    await page.until(() => page.session.changes);
    const watcher = fs.watch(t.inProject('made'), () => (watcher.close(), process.kill(client.link.pid, 'SIGKILL')));
    await assert.rejects(page.act('undo', { scope: { turnId } }));
    assert.ok(fs.readdirSync(t.inProject('made')).length > 0);
    const again = await (await t.connect()).open(page.key);
    await again.until(
      () => again.fields.turnLines[0].undone === 2000 && again.fields.undoNote && !again.session.changes,
    );
    assert.equal(fs.existsSync(t.inProject('made')), false);
  });

  for (const agent of AGENTS)
    it(`include the work of a ${agent} subagent that outlasts the turn, and no undo runs beside it`, async () => {
      const page = await (await t.connect()).blank(agent);
      const prompt = '@gate child';
      const spawn =
        agent === 'claude'
          ? `@tool Agent ${JSON.stringify({ description: 'Child', prompt, subagent_type: 'general-purpose', run_in_background: true })}`
          : `@agent ${prompt}`;
      await page.send(`${spawn}\n@gate parent`);
      await page.until(() => page.fields.tasks.length);
      t.sandbox.script.gate('parent').end();
      await page.rests();
      const [{ id: turnId }] = await page.client.hub.turns(page.key);
      assert.match((await page.act('undo', { scope: { turnId } })).reason, /is at work in this folder/);
      write('late', 'As by its shell\n');
      t.sandbox.script.gate('child').end();
      await page.until(() => page.session.changes);
      assert.deepEqual(await listed(page, { turnId }), ['git', 'late +1 -0']);
    });

  it('fall back to the transcript when the store is damaged, and are recorded again from then on', async () => {
    t.expectsFaults = true;
    const client = await t.connect();
    const page = await client.blank('codex');
    await work(page, '@write first text');
    await page.until(() => page.session.changes);
    await client.stopHub();
    const file = path.join(t.sandbox.root, 'storage/snapshots/snapshots.db');
    new DatabaseSync(file).exec('PRAGMA wal_checkpoint(TRUNCATE)');
    fs.writeFileSync(file, fs.readFileSync(file).fill(7, 8192));
    const again = await (await t.connect()).open(page.key);
    const turnId = await work(again, '@write second text');
    assert.deepEqual(await listed(again, 'session'), ['transcript', 'second +1 -0', 'first +1 -0']);
    assert.equal((await again.act('undo', { scope: { turnId } })).outcome, 'undone');
  });

  it('leave out what a fork has only inherited, also for a fork that Claude Code made itself', async () => {
    const options = ['--allowedTools', 'Write', '--output-format', 'json'];
    const { session_id: id } = JSON.parse(await t.sandbox.run('claude', ['-p', '@write parent.txt text', ...options]));
    const { session_id: forkId } = JSON.parse(
      await t.sandbox.run('claude', ['-p', '@write fork.txt text', '--resume', id, '--fork-session', ...options]),
    );
    const client = await t.connect();
    const [parent, fork] = [await client.openId(`claude:${id}`), await client.openId(`claude:${forkId}`)];
    assert.deepEqual(
      [await listed(parent, 'session'), await listed(fork, 'session')],
      [
        ['transcript', 'parent.txt +1 -0'],
        ['transcript', 'fork.txt +1 -0'],
      ],
    );
    await eventually(async () => {
      const { complete, authors } = await client.hub.authors(t.inProject('parent.txt'), { text: 'text', line: 0 });
      assert.deepEqual([complete, authors.map(({ sessionKey }) => sessionKey)], [true, [parent.key]]);
    });
  });
});
