import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import * as vscode from 'vscode';
import type { MusterApi } from '../../src/extension/apiTypes.ts';
import { eventually } from '../support/until.ts';

const { existing } = JSON.parse(process.env.MUSTER_HOST_SUITE!) as { existing: [string, string] };

describe('The public API', () => {
  let api: MusterApi;
  let workdir: string;
  const texts = async (id: string) =>
    (await api.sessions.messages(id)).messages.map(({ kind, text }) => `${kind}: ${text}`);
  const find = async (id: string) => (await api.sessions.list()).find((session) => session.id === id)!;
  const tabs = () => vscode.window.tabGroups.all.flatMap((group) => group.tabs);

  before(async () => {
    api = await vscode.extensions.getExtension<MusterApi>('muster.muster')!.activate();
    workdir = vscode.workspace.workspaceFolders![0]!.uri.fsPath;
  });

  it('lists existing conversations as plain data, with four separate facts', async () => {
    const session = await find(existing[0]);
    assert.deepEqual(JSON.parse(JSON.stringify(session)), session);
    assert.deepEqual(
      [session.agent, session.title, session.workdir, session.preview],
      ['claude', 'An earlier Claude conversation', workdir, 'Echo: An earlier Claude conversation'],
    );
    assert.deepEqual(
      [session.process.value, session.activity.value, session.work],
      ['stopped', 'idle', { value: 'unknown', at: null }],
    );
    assert.ok(Date.parse(session.process.at!) >= Date.parse(session.activity.at!));
    assert.equal((await find(existing[1])).title, 'An earlier Codex conversation');
  });

  it('lists requests oldest first, answers them, and lists turns', async () => {
    const asking = async (agent: string, prompt: string) => {
      const { id } = await api.sessions.create({ agent, workdir, prompt });
      await eventually(async () => assert.ok((await api.requests.list()).some(({ sessionId }) => sessionId === id)));
      return id;
    };
    const ids = [await asking('codex', '@ask-run touch api'), await asking('claude', '@question')];
    const [approval, question] = await api.requests.list();
    assert.deepEqual(
      [approval!.sessionId, question!.sessionId, approval!.choices[0]],
      [...ids, { id: 'allow', label: 'Allow' }],
    );
    const [running] = await api.turns.list(ids[0]!);
    assert.deepEqual([running!.outcome, running!.endedAt], ['running', null]);

    await assert.rejects(api.requests.answer(ids[0]!, approval!.id, 'perhaps'), /not one of this request's choices/);
    await assert.rejects(api.requests.answer(ids[1]!, question!.id, 'allow'), /This needs an answer/);
    await api.requests.answer(ids[0]!, approval!.id, 'allow');
    await assert.rejects(api.requests.answer(ids[0]!, approval!.id, 'allow'), /already answered/);
    await api.requests.answer(ids[1]!, question!.id, 'allow', { answers: { [question!.questions![0]!.id]: ['Blue'] } });
    assert.deepEqual(await api.requests.list(), []);
    await eventually(async () => assert.equal((await api.turns.list(ids[0]!))[0]!.outcome, 'finished'));
    const [ended] = await api.turns.list(ids[0]!);
    assert.ok(ended!.id === running!.id && ended!.endedAt! >= ended!.startedAt);
    assert.deepEqual(await api.turns.list(existing[1]), []);
  });

  it('lists what a turn changed, and undoes it once', async () => {
    const { id } = await api.sessions.create({ agent: 'codex', workdir, prompt: '@ask-run echo text > undone.txt' });
    await eventually(async () => api.requests.answer(id, (await api.requests.list())[0].id, 'allow'));
    await eventually(async () => assert.equal((await api.turns.list(id))[0].outcome, 'finished'));
    const [{ id: turnId }] = await api.turns.list(id);
    const file = { path: 'undone.txt', status: 'added', added: 1, removed: 0 };
    for (const scope of ['session', { turnId }])
      assert.deepEqual(await api.changes.list(id, scope), { source: 'git', files: [file] });
    assert.deepEqual((await api.changes.list(id, 'branch')).files.at(-1), file);
    for (const files of [['undone.txt'], []])
      assert.deepEqual(await api.turns.undo(id, turnId), { outcome: 'undone', files, left: [] });
    assert.deepEqual((await api.changes.list(id, 'session')).files, []);
    await assert.rejects(api.turns.undo(id, 'none'), /has no turn "none"/);
    await assert.rejects(api.changes.list(id, 'all'), /scope/);
  });

  it('reports usage', async () => {
    const { id } = await api.sessions.create({ agent: 'codex', workdir, prompt: 'Count me' });
    await eventually(async () => assert.equal((await api.turns.list(id))[0].outcome, 'finished'));
    const { complete, rows } = await api.usage.report({
      by: 'session',
      since: new Date(Date.now() - 60_000).toISOString(),
    });
    const row = {
      key: id,
      input: 12_000,
      output: 20,
      cacheRead: 0,
      cacheWrite: 0,
      costUsd: null,
      unpricedModels: ['scripted-model'],
    };
    assert.deepEqual([complete, rows.find(({ key }) => key === id)], [true, row]);
    assert.deepEqual((await api.usage.report({ by: 'day', until: '2025-01-01' })).rows, []);
    await assert.rejects(api.usage.report({ by: 'week' }), /by: /);
    await assert.rejects(api.usage.report({ by: 'day', since: 'Monday' }), /"Monday" is not an ISO day/);
  });

  it('creates a session in a worktree, lands that, removes it and restores it', async () => {
    const session = await api.sessions.create({ agent: 'claude', workdir, prompt: 'Add a page', worktree: true });
    const folder = `${workdir}.worktrees/add-page`;
    assert.equal(session.workdir, folder);
    await eventually(async () => assert.equal((await api.turns.list(session.id))[0].outcome, 'finished'));
    fs.writeFileSync(`${folder}/page.txt`, 'page');
    const [{ conflictsWith, ...listed }] = await api.worktrees.list();
    const standing = { dirty: true, ahead: 0, behind: 0, merged: false, conflicts: [] };
    assert.deepEqual(listed, { path: folder, branch: 'muster/add-page', base: 'main', removable: true, ...standing });
    assert.deepEqual(conflictsWith, { base: [], worktrees: [] });
    await assert.rejects(api.worktrees.land(folder, { how: 'force' }), /how/);
    assert.deepEqual(await api.worktrees.land(folder, { message: 'A page' }), { outcome: 'landed' });
    assert.deepEqual(
      [fs.readFileSync(`${workdir}/page.txt`, 'utf8'), (await api.worktrees.list())[0].merged],
      ['page', true],
    );
    assert.deepEqual(await api.worktrees.land(folder), {
      outcome: 'refused',
      reason: 'It is already merged into main.',
    });
    assert.deepEqual([await api.worktrees.remove(folder), await api.worktrees.list()], [{ outcome: 'removed' }, []]);
    assert.deepEqual(await api.worktrees.restore(folder), { outcome: 'restored' });
    await api.sessions.send(session.id, 'Again');
    await eventually(async () => assert.equal((await api.turns.list(session.id))[1].outcome, 'finished'));
  });

  for (const agent of ['claude', 'codex']) {
    it(`creates a ${agent} session, sends to it and pages its messages`, async () => {
      const { id, title, process } = await api.sessions.create({ agent, workdir, prompt: 'One', title: 'Named' });
      assert.match(id, new RegExp(`^${agent}:[0-9a-f-]{36}$`));
      assert.deepEqual([title, process.value], ['Named', 'running']);
      await api.sessions.send(id, 'Two');
      await eventually(async () =>
        assert.deepEqual(await texts(id), ['user: One', 'assistant: Echo: One', 'user: Two', 'assistant: Echo: Two']),
      );
      const page = await api.sessions.messages(id, { from: 1, count: 2 });
      assert.deepEqual([page.total, page.messages.map(({ text }) => text)], [4, ['Echo: One', 'Two']]);
    });
  }

  it('opens one tab however often it is asked, and starts no process', async () => {
    await api.sessions.open(existing[0]);
    await api.sessions.open(existing[1]);
    await api.sessions.open(existing[0], (await api.sessions.messages(existing[0])).messages[0]!.id);
    await eventually(() =>
      assert.deepEqual(
        tabs().map(({ label, isActive }) => [label, isActive]),
        [
          ['An earlier Claude conversation', true],
          ['An earlier Codex conversation', false],
        ],
      ),
    );
    assert.equal((await find(existing[0])).process.value, 'stopped');
  });

  it('archives and unarchives', async () => {
    for (const archived of [true, false]) {
      await api.sessions.archive(existing[1], archived);
      assert.equal((await find(existing[1])).archived, archived);
    }
  });

  it('creates, updates and deletes a marker', async () => {
    const [id] = existing;
    const messageId = (await api.sessions.messages(id)).messages[1]!.id;
    const marker = await api.markers.create(id, { kind: 'review', messageId });
    assert.deepEqual(
      [marker.name, marker.color, marker.sessionId, marker.messageIndexHint, marker.createdBy],
      ['Review feedback', 'amber', id, 1, 'user'],
    );
    const updated = await api.markers.update(id, marker.id, { name: 'Renamed', color: '#123456' });
    assert.deepEqual(await api.markers.list(id), [
      { ...marker, name: 'Renamed', color: '#123456', updatedAt: updated.updatedAt, resolved: true },
    ]);
    await api.markers.delete(id, marker.id);
    assert.deepEqual(await api.markers.list(id), []);
  });

  it('links two sessions once, and never one to itself', async () => {
    const card = await api.links.insert(...existing);
    assert.deepEqual(
      [card.type, card.sessionId, card.agent, card.title, card.workdir],
      ['concurrentSession', existing[1], 'codex', 'An earlier Codex conversation', workdir],
    );
    assert.deepEqual([await api.links.insert(...existing)], await api.links.list(existing[0]));
    await assert.rejects(api.links.insert(existing[0], existing[0]), /cannot be linked to itself/);
  });

  it('gives the source a card for a session created from it, and runs /marker and /async', async () => {
    const [, source] = existing;
    const { id } = await api.sessions.create({ agent: 'claude', workdir, prompt: 'Side', sourceSessionId: source });
    await api.sessions.send(source, '/async --title Second More');
    await api.sessions.send(source, '/marker handoff Here');
    assert.deepEqual(
      (await api.links.list(source)).map(({ title }) => title),
      ['Side', 'Second'],
    );
    assert.deepEqual(
      [
        (await api.links.list(source))[0]!.sessionId,
        (await api.markers.list(source))[0]!.name,
        (await api.sessions.messages(source)).total,
      ],
      [id, 'Here', 2],
    );
  });

  it('returns to a session by resuming it once, and then by focusing it', async () => {
    assert.deepEqual(
      [(await api.sessions.returnTo(existing[0])).outcome, await api.sessions.returnTo(existing[0])],
      ['resumed', { outcome: 'focused' }],
    );
    assert.equal((await find(existing[0])).process.value, 'running');
  });

  it('starts a review, lists its threads, and finds its words', async () => {
    await vscode.workspace.fs.writeFile(vscode.Uri.file(path.join(workdir, 'new.js')), Buffer.from('one\ntwo\n'));
    const instructions = '@tool mcp__muster.review_comment {"path":"new.js","line":2,"body":"Aardvark"}';
    const { id } = await api.reviews.start({ agent: 'codex', workdir, instructions });
    await eventually(async () =>
      assert.deepEqual(
        (await api.reviews.threads(id)).map(({ path: file, line, status, comments }) => [file, line, status, comments]),
        [['new.js', 2, 'open', [{ author: 'Codex', body: 'Aardvark' }]]],
      ),
    );
    await eventually(async () => assert.equal((await api.search('aardvark')).hits[0]?.sessionId, id));
  });

  it("takes none of VS Code's keys, but for Find in its own tab", async () => {
    await vscode.commands.executeCommand('workbench.action.openDefaultKeybindingsFile');
    await eventually(() => {
      const bindings = [
        ...vscode.window
          .activeTextEditor!.document.getText()
          .matchAll(/"key": "([^" ]+)[^"]*",\s+"command": "([^"]+)"/g),
      ];
      const ours = bindings
        .filter(([, , command]) => command!.startsWith('muster.') && command !== 'muster.find')
        .map(([, key]) => key);
      assert.equal(ours.length, 5);
      assert.deepEqual(
        bindings
          .filter(([, key, command]) => ours.includes(key) && !command!.startsWith('muster.'))
          .map(([line]) => line),
        [],
      );
    });
  });

  it('rejects with the cause, and leaves nothing behind', async () => {
    const before = (await api.sessions.list()).length;
    const options = { agent: 'claude', workdir, prompt: 'Hello' };
    await assert.rejects(api.sessions.create({ ...options, agent: 'nobody' }), /no agent named "nobody"/);
    await assert.rejects(
      api.sessions.create({ ...options, workdir: path.join(workdir, 'gone') }),
      /gone does not exist/,
    );
    await assert.rejects(api.sessions.create({ ...options, workdir: path.dirname(workdir) }), /not a trusted folder/);
    await assert.rejects(api.sessions.create({ ...options, prompt: ' ' }), /prompt is empty/);
    await assert.rejects(api.sessions.create({ agent: 'claude', workdir }), /prompt: .*expected string/);
    await assert.rejects(api.sessions.send('claude:unknown', 'Hello'), /no session "claude:unknown"/);
    await assert.rejects(api.sessions.messages(existing[0], { from: -1 }), /"from" must be a whole number/);
    await assert.rejects(api.sessions.open(existing[0], 'nothing'), /no message "nothing"/);
    assert.equal((await api.sessions.list()).length, before);
  });
});
