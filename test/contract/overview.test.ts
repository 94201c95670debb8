import assert from 'node:assert/strict';
import { withBeads } from '../support/beads.ts';
import type { Client } from '../support/client.ts';
import { useSandbox } from '../support/fixture.ts';
import { fleet } from '../support/fleet.ts';
import { ClaudeFile } from '../support/transcripts.ts';
import { eventually, until } from '../support/until.ts';

describe('Many sessions at once', () => {
  const t = useSandbox();
  const start = (client: Client, more: object) =>
    client.hub.startMany({ agent: 'codex', workdir: t.sandbox.project, prompts: [], taskIds: [], atOnce: 2, ...more });
  const states = (client: Client, keys: string[]) =>
    keys
      .map((key) => client.rows.get(key))
      .map((row) => (row?.startsLater ? 'later' : (row?.wait?.reason ?? row?.activity.value)));
  const become = (client: Client, keys: string[], wanted: string[]) =>
    eventually(() => assert.deepEqual(states(client, keys), wanted));

  it('start a few at a time, each once and in a worktree of its own, and not once archived', async () => {
    const client = await t.connect();
    const prompts = ['@gate a', '@ask-run touch b', '@gate c', 'Never', '@error 400', 'Last'];
    const keys = await start(client, { prompts, worktree: true });
    await become(client, keys, ['active', 'approval', 'later', 'later', 'later', 'later']);
    await client.hub.act(keys[3]!, 'archive', { archived: true });
    t.sandbox.script.gate('a').end();
    await become(client, keys.toSpliced(3, 1), ['finished', 'approval', 'active', 'later', 'later']);
    t.sandbox.script.gate('c').end();
    await become(client, keys.toSpliced(3, 1), ['finished', 'approval', 'finished', 'error', 'finished']);
    assert.deepEqual(t.sandbox.script.prompts.toSorted(), prompts.toSpliced(3, 1).toSorted());
    assert.equal(new Set(keys.toSpliced(3, 1).map((key) => client.rows.get(key)!.worktree)).size, 5);
  });

  it('are all refused if one cannot start, and are held after a crash', async () => {
    t.expectsFaults = true;
    let client = await t.connect();
    await assert.rejects(start(client, {}), /no task/);
    await assert.rejects(start(client, { prompts: Array(201).fill('x') }), /201 tasks. Start 200 at most/);
    await assert.rejects(start(client, { prompts: ['Fine', 'x'.repeat(1_000_001)] }), /1,000,000/);
    assert.equal(client.rows.size, 0);
    const keys = await start(client, { prompts: ['@gate a', 'Second'], atOnce: 1 });
    await become(client, keys, ['active', 'later']);
    await client.stopHub('SIGKILL');
    client = await t.connect();
    const second = await client.open(keys[1]!);
    await second.until(() => second.session.wait?.reason === 'paused');
    assert.deepEqual(second.queue, ['Second (held)']);
    await second.act('resumeQueue');
    await second.settles('assistant: Echo: Second');
  });

  it('start from ready beads, and are linked to them', async () => {
    withBeads(t.sandbox, [
      { id: 'p-1', title: 'Export invoices' },
      { id: 'p-2', title: 'Later', status: 'blocked' },
    ]);
    const client = await t.connect();
    assert.deepEqual(
      (await client.hub.readyTasks(t.sandbox.project)).map(({ id }) => id),
      ['p-1'],
    );
    await assert.rejects(start(client, { taskIds: ['p-1', 'p-2'] }), /p-2 is no longer ready/);
    const [key] = await start(client, { taskIds: ['p-1'] });
    await until(() => client.rows.get(key!)?.task?.id === 'p-1');
    assert.equal(client.rows.get(key!)!.title, 'Export invoices');
  });

  it('are snoozed until a time, or until what they wait for changes', async () => {
    const client = await t.connect();
    const page = await client.blank('codex');
    await assert.rejects(page.act('snooze', { on: true }), /not waiting/);
    await page.send('@ask-run touch a\n@ask-run touch b');
    await page.request();
    await page.act('snooze', { on: true, until: Date.now() + 500 });
    await page.until(() => page.session.wait?.snoozed);
    await page.until(() => page.session.wait && !page.session.wait.snoozed);
    await page.act('snooze', { on: true });
    await page.until(() => page.session.wait?.snoozed);
    await page.choose('Allow');
    await page.until(() => page.session.wait?.text.includes('touch b') && !page.session.wait.snoozed);
  });

  it('make one notification when they begin to wait together, and none while the overview is in view', async () => {
    const told: string[][] = [];
    const methods = { announceWait: (keys: string[]) => told.push(keys) };
    const members = fleet(t.sandbox, 4, { state: 'busy' });
    const client = await t.connect({ settings: { notifications: true }, methods });
    const keys = await Promise.all(members.map(async ({ file }) => (await client.row(file.sessionId)).key));
    const present = (overview: boolean) =>
      client.hub.setPresence({ focused: true, visible: [], remote: false, overview });
    await present(true);
    members[0]!.set('waiting', Date.now());
    await become(client, keys, ['approval', 'active', 'active', 'active']);
    await present(false);
    for (const member of members.slice(1)) member.set('waiting', Date.now());
    await until(() => told.length);
    assert.deepEqual(told[0]!.toSorted(), keys.slice(1).toSorted());
  });

  it('show how far each is through its plan, and what it said last', async () => {
    const file = new ClaudeFile(t.sandbox.project);
    file.user('Ship it');
    const todos = ['completed', 'in_progress', 'pending'].map((status) => ({ content: status, status }));
    file.tool('TodoWrite', { todos });
    file.assistant('One **step** is done.');
    file.save(t.sandbox);
    const client = await t.connect();
    const { key, plan } = await client.row(file.sessionId);
    assert.deepEqual(
      [plan, await client.hub.act(key, 'lastWords', {})],
      [[1, 3], { prompt: 'Ship it', answer: 'One **step** is done.' }],
    );
  });
});
