import assert from 'node:assert/strict';
import { isBlocking } from '../../src/extension/protocol/session.ts';
import { statusLabel } from '../../src/extension/protocol/status.ts';
import { useSandbox } from '../support/fixture.ts';
import { startServer } from '../support/sshd.ts';
import { READY, Terminal, withTerminals } from '../support/terminal.ts';
import { eventually, until } from '../support/until.ts';

describe('The way back to a session on a host', () => {
  const t = useSandbox();
  let [server, terminal, client, opened, confirms] = [];
  beforeEach(async () => {
    t.sandbox.trustInAgents(t.sandbox.project);
    server = await startServer(t.sandbox);
    const terminals = withTerminals(t.sandbox);
    [terminal, opened, confirms] = [terminals.terminal, [], true];
    const methods = {
      ...terminals.methods,
      openTerminal: (launch) => opened[opened.push(terminals.methods.openTerminal(launch)) - 1],
      revealTerminal: (pids) => (opened.includes(pids[0]) ? { where: 'here', focused: true } : null),
      confirmResumeOnHost: () => confirms,
    };
    client = await t.connect({ env: server.env, settings: { hosts: ['box'] }, methods });
  });
  afterEach(() => server.relay.close());
  const go = (key, verb, how) => client.hub.act(key, 'go', { verb }, how);

  it('attaches to exactly its pane, moves nobody else, and brings that terminal forward again', async () => {
    const there = await Terminal.start(t.sandbox, 'claude');
    await there.type('@ask-run touch answered');
    const { key } = await until(() => [...client.rows.values()].find(({ wait }) => wait?.reason === 'approval'));
    there.tmux('split-window', '-h', '-l', '20', '-t', there.name, 'cat');
    there.attach();
    const other = () => there.tmux('list-clients', '-t', there.name, '-F', '#{window_id} #{pane_id} #{window_width}');
    const before = await until(other);
    assert.deepEqual(await go(key, 'return'), { outcome: 'focused' });
    // The person goes over to the neighbouring pane.
    for (const pressed of ['C-b', 'o', 'Q', 'Q']) terminal.press(pressed);
    await terminal.shows(/QQ/);
    assert.deepEqual([await go(key, 'return'), opened.length], [{ outcome: 'focused' }, 1]);
    await terminal.shows(/touch answered/);
    terminal.press('Enter');
    await until(() => client.rows.get(key).preview === 'Done.');
    terminal.close();
    await eventually(() => assert.doesNotMatch(there.tmux('list-sessions'), /muster-view/));
    assert.equal(other(), before);
  });

  it('keeps a wait in Needs You while the host is lost, and tells of it once', async () => {
    let told = 0;
    const window = await t.connect({
      env: server.env,
      settings: { hosts: ['box'], notifications: true },
      methods: { announceWait: () => told++ },
    });
    await window.hub.setPresence({ focused: true, visible: [], remote: true });
    const there = await Terminal.start(t.sandbox, 'claude');
    await there.type('@ask-run touch asked');
    await until(() => told);
    const label = () =>
      [...client.rows.values()]
        .filter(({ wait }) => isBlocking(wait))
        .map((row) => statusLabel(row))
        .join();
    server.relay.refusing = true;
    server.relay.cut();
    await until(() => label() === 'Last seen waiting');
    server.relay.refusing = false;
    await until(() => label() === 'Needs approval');
    await window.stopHub();
    assert.equal(told, 1);
  });

  it('says where a session is that runs outside tmux', async () => {
    const local = await (await t.connect({ storage: 'other' })).blank('claude');
    await local.turn('One');
    const { key } = await client.row(`${local.session.id}@box`);
    await until(() => client.rows.get(key).process.value === 'running');
    assert.match((await go(key, 'return')).reason, /another program \(process \d+\) on box/);
    assert.match((await go(key, 'host')).reason, /already running on box/);
    assert.deepEqual(opened, []);
  });

  for (const agent of ['claude', 'codex'])
    it(`resumes ${agent} there only when that is confirmed, once, and with no wider permissions`, async () => {
      const local = await (await t.connect({ storage: 'other' })).blank(agent);
      await local.act('loadControls');
      await local.act('setControl', { id: 'mode', value: agent === 'claude' ? 'plan' : ':read-only' });
      await local.turn('One');
      await local.client.stopHub();
      const page = await client.openId(`${local.session.id}@box`);
      await page.until(() => page.session.process.value === 'stopped');
      assert.match((await go(page.key, 'return')).reason, /not running/);
      assert.equal((await go(page.key, 'host', { unattended: true })).outcome, 'refused');
      confirms = false;
      assert.equal((await go(page.key, 'host')).declined, true);
      assert.deepEqual(opened, []);

      confirms = true;
      // What a resume leaves when its connection is lost.
      const name = `muster-${local.session.id.replace(':', '-')}`;
      server.relay.tmux('new-session', '-d', '-s', name, 'read line', ';', 'set-option', '-w', 'remain-on-exit', 'on');
      server.relay.tmux('send-keys', '-t', name, 'Enter');
      await until(() => server.relay.tmux('list-panes', '-a', '-F', '#{pane_dead}').trim() === '1');
      const outcomes = await Promise.all([go(page.key, 'host'), go(page.key, 'host')]);
      assert.deepEqual(
        outcomes.map(({ outcome }) => outcome),
        ['resumed', 'refused'],
        outcomes[0].reason,
      );
      assert.equal(new Set(server.relay.tmux('list-panes', '-a', '-F', '#{pane_id}').trim().split('\n')).size, 1);
      await terminal.shows(/Echo: One/);
      await terminal.shows(READY[agent]);
      await terminal.type('Two');
      await page.until(() => page.lines.at(-1) === 'assistant: Echo: Two');
      assert.match(
        t.sandbox.script.requests.at(-1),
        agent === 'claude' ? /plan mode is (still )?active/i : /read-only/,
      );
      if (agent === 'claude') await terminal.shows(/plan mode on/);
      assert.deepEqual([(await go(page.key, 'return')).outcome, opened.length], ['focused', 1]);
    });

  it('leaves nothing there when the agent cannot start, and says why', async () => {
    const id = await t.sandbox.scripted('claude', 'One');
    t.sandbox.write("far 'away'/.bash_profile", 'PATH=/nowhere\n');
    const { key } = await client.row(`${id}@box`);
    await until(() => client.rows.get(key).process.value === 'stopped');
    assert.match((await go(key, 'host')).reason, /ended on box before it opened.*claude: not found/);
    await eventually(() => assert.throws(() => server.relay.tmux('list-sessions')));
  });
});
