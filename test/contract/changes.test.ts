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
import { allowUntil, work } from '../support/working.ts';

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

    const view = async (scope) => {
      const [{ version }] = (await page.act('changes', { scope })).files;
      await page.act('markViewed', { files: [{ path: 'log', version, viewed: true }] });
    };
    const isViewed = async () => !!(await page.act('changes', { scope: 'session' })).files[0].viewed;
    await view({ turnId: page.fields.turnLines[0].id });
    assert.equal(await isViewed(), false);
    await view('session');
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
