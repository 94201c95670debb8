import assert from 'node:assert/strict';
import fs from 'node:fs';
import { allows } from '../../src/extension/protocol/session.ts';
import { useSandbox } from '../support/fixture.ts';
import { inTerminal, Terminal, withTerminals } from '../support/terminal.ts';
import { isAlive, until } from '../support/until.ts';

describe('A plain codex in a terminal', () => {
  const t = useSandbox();
  beforeEach(() => t.sandbox.trustInAgents(t.sandbox.project));

  it('is brought forward where its terminal is certain, and is closed after asking', async () => {
    let confirms = false;
    const client = await t.connect({ methods: { confirmEndTerminal: () => confirms } });
    const { terminal, page } = await inTerminal(client, 'codex', []);
    terminal.tmux('new-window', '-t', terminal.name, 'cat');
    const viewer = terminal.attach();
    await until(() => terminal.tmux('list-clients').trim());
    assert.deepEqual(
      [(await client.hub.act(page.key, 'go', { verb: 'return' })).outcome, page.session.owner],
      ['focused', 'other'],
    );
    await viewer.shows(/Echo: Hello/);

    const { pid } = terminal;
    assert.deepEqual([(await client.hub.act(page.key, 'go', { verb: 'close' })).declined, isAlive(pid)], [true, true]);
    confirms = true;
    assert.equal((await client.hub.act(page.key, 'go', { verb: 'close' })).outcome, 'closed');
    await until(() => !t.sandbox.processes().some((each) => each.pid === pid));
    assert.ok(t.sandbox.processes().some(({ command }) => command.includes('--managed-daemon')));
  });

  it('is joined, also in mid-turn, where two terminals could be showing it, and moves to a terminal again', async () => {
    const { terminal: opened, methods } = withTerminals(t.sandbox);
    const client = await t.connect({ methods });
    const { terminal, page } = await inTerminal(client, 'codex', []);
    const other = await inTerminal(client, 'codex', [], 'Other');
    assert.match((await client.hub.act(page.key, 'go', { verb: 'close' })).reason!, /cannot tell which terminal/);
    assert.ok(allows(page.session, 'terminal'));
    await terminal.type('@gate held');
    await page.until(() => page.session.activity.value === 'active' && t.sandbox.script.prompts.includes('@gate held'));
    assert.equal((await client.hub.act(page.key, 'go', { verb: 'return' })).outcome, 'resumed');
    await page.until(() => page.session.owner === 'muster' && page.session.activity.value === 'active');
    await page.send('Queued in Muster');
    await page.until(() => page.fields.queue.length === 1);
    t.sandbox.script.gate('held').end();
    await terminal.shows(/Released[^]*Echo: Queued in Muster/);
    await page.settles('assistant: Echo: Queued in Muster');

    assert.equal((await client.hub.act(page.key, 'go', { verb: 'terminal' })).outcome, 'resumed');
    await opened.shows(/Echo: Queued in Muster/);
    assert.ok(isAlive(other.terminal.pid));
  });

  it('leaves a working shell behind when it is closed', async () => {
    const client = await t.connect({ methods: { confirmEndTerminal: () => true } });
    const terminal = new Terminal(t.sandbox).open(['bash', '--norc']);
    await terminal.type('codex');
    await terminal.shows(/›[^]*(scripted-model|gpt-)/i);
    await terminal.type('Hello');
    const { key } = await until(() => [...client.rows.values()].find(({ finished }) => finished));
    const modes = () =>
      terminal.tmux('display-message', '-p', '-t', terminal.name, '#{alternate_on}#{mouse_any_flag}').trim();
    assert.notEqual(modes(), '00');
    assert.equal((await client.hub.act(key, 'go', { verb: 'close' })).outcome, 'closed');
    await terminal.shows(/bash.*[$#]\s*$/);
    assert.equal(modes(), '00');
    await terminal.type('echo $((6 * 7))');
    await terminal.shows(/^42$/m);
  });

  it('keeps its title after a prompt in the terminal that Muster moved it to', async () => {
    const { terminal, methods } = withTerminals(t.sandbox);
    const page = await (await t.connect({ methods })).blank('codex');
    await page.turn('Count the stock');
    await page.client.hub.act(page.key, 'go', { verb: 'terminal' });
    await terminal.shows(/Echo: Count the stock/);
    await terminal.type('Go on');
    await page.settles('assistant: Echo: Go on');
    assert.match(
      fs.readFileSync(`${t.sandbox.home}/.codex/session_index.jsonl`, 'utf8'),
      /^[^\n]*"Count the stock"[^\n]*\n$/,
    );
    assert.equal(page.session.title, 'Count the stock');
  });

  it('asks before it ends a terminal for Continue in Muster', async () => {
    const client = await t.connect({ methods: { confirmEndTerminal: () => false } });
    const { terminal, page } = await inTerminal(client, 'claude');
    assert.deepEqual(
      [(await client.hub.act(page.key, 'go', { verb: 'muster' })).declined, isAlive(terminal.pid)],
      [true, true],
    );
  });
});
