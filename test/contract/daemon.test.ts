import assert from 'node:assert/strict';
import { useSandbox } from '../support/fixture.ts';
import { inTerminal, withTerminals } from '../support/terminal.ts';
import { isAlive, until } from '../support/until.ts';

describe('A plain codex in a terminal', () => {
  const t = useSandbox();
  beforeEach(() => t.sandbox.trustInAgents(t.sandbox.project));

  it('is brought forward where its terminal is certain, and is closed after asking', async () => {
    let confirms = false;
    const client = await t.connect({ methods: { confirmEndTerminal: () => confirms, closeTerminal() {} } });
    const { terminal, page } = await inTerminal(client, 'codex', []);
    terminal.tmux('new-window', '-t', terminal.name, 'cat');
    const viewer = terminal.attach();
    await until(() => terminal.tmux('list-clients').trim());
    assert.deepEqual([(await client.hub.go(page.key, 'return')).outcome, page.session.owner], ['focused', 'other']);
    await viewer.shows(/Echo: Hello/);

    const { pid } = terminal;
    assert.deepEqual([(await client.hub.go(page.key, 'close')).declined, isAlive(pid)], [true, true]);
    confirms = true;
    assert.equal((await client.hub.go(page.key, 'close')).outcome, 'closed');
    await until(() => !t.sandbox.processes().some((each) => each.pid === pid));
    assert.ok(t.sandbox.processes().some(({ command }) => command.includes('--managed-daemon')));
  });

  it('is joined, also in mid-turn, where two terminals could be showing it, and moves to a terminal again', async () => {
    const { terminal: opened, methods } = withTerminals(t.sandbox);
    const client = await t.connect({ methods });
    const { terminal, page } = await inTerminal(client, 'codex', []);
    const other = await inTerminal(client, 'codex', [], 'Other');
    assert.match((await client.hub.go(page.key, 'close')).reason!, /cannot tell which terminal/);
    await terminal.type('@gate held');
    await page.until(() => page.session.activity.value === 'active' && t.sandbox.script.prompts.includes('@gate held'));
    assert.equal((await client.hub.go(page.key, 'return')).outcome, 'resumed');
    await page.until(() => page.session.owner === 'muster' && page.session.activity.value === 'active');
    await page.send('Queued in Muster');
    await page.until(() => page.fields.queue.length === 1);
    t.sandbox.script.gate('held').end();
    await terminal.shows(/Released[^]*Echo: Queued in Muster/);
    await page.settles('assistant: Echo: Queued in Muster');

    assert.equal((await client.hub.go(page.key, 'terminal')).outcome, 'resumed');
    await opened.shows(/Echo: Queued in Muster/);
    assert.ok(isAlive(other.terminal.pid));
  });

  it('asks before it ends a terminal for Continue in Muster', async () => {
    const client = await t.connect({ methods: { confirmEndTerminal: () => false } });
    const { terminal, page } = await inTerminal(client, 'claude');
    assert.deepEqual([(await client.hub.go(page.key, 'muster')).declined, isAlive(terminal.pid)], [true, true]);
  });
});
