import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { delegating, resultOf } from '../support/delegating.ts';
import { useSandbox } from '../support/fixture.ts';
import { startSshd } from '../support/sshd.ts';
import { inTerminal, Terminal } from '../support/terminal.ts';
import { eventually, until } from '../support/until.ts';

describe('Copilot CLI', () => {
  const t = useSandbox();
  beforeEach(() => t.sandbox.installCopilot());

  it("keeps notices and a subagent's words out of its replies, also while they stream", async () => {
    const page = await (await t.connect()).blank('copilot');
    await page.send(`@edit ${t.inProject('README.md')} project work`);
    await page.decide(true);
    await page.settles();
    assert.deepEqual(page.messages[1].edits[0].hunks[0].lines.slice(0, 2), ['-# project', '+# work']);
    await page.send('@agent @ask-run touch by-subagent');
    await page.decide(true);
    await page.until(() => page.lines.length === 8);
    await page.settles();
    assert.deepEqual(page.lines.slice(4), [
      'tool: Subtask (done)',
      'tool: touch by-subagent (done)',
      'relayed: Done.',
      'assistant: Done.',
    ]);
    assert.doesNotMatch(JSON.stringify(page.updates), /Info: |Done\.Done/);
    await page.send('/compact');
    await page.until(() => page.lines.includes('compaction: Conversation compacted'));
    assert.equal(page.fields.extent.skipped, 0);
    await eventually(async () => {
      const { total } = await page.client.hub.usage({ by: 'agent', timeZone: 'UTC' }, true);
      assert.equal(total.output, t.sandbox.script.bills.length * 50);
    });
  });

  it('gives back a prompt that it had not saved when it was killed', async () => {
    const page = await (await t.connect()).blank('copilot');
    await page.turn('One');
    await page.hold('never');
    for (const { pid, command } of t.sandbox.processes()) if (command.includes('--acp')) process.kill(pid, 'SIGKILL');
    await page.until(() => page.session.wait?.reason === 'interrupted');
    await page.client.stopHub();
    const again = await (await t.connect()).open(page.key);
    await again.until(
      () => [...again.lines, ...again.queue].filter((line) => line.includes('@gate never')).length === 1,
    );
  });

  it('shows what a terminal waits for, here and on a host, until it is killed', async () => {
    const home = t.sandbox.folder('far');
    fs.symlinkSync(path.join(t.sandbox.home, '.copilot'), path.join(home, '.copilot'));
    const relay = await startSshd(t.sandbox, home);
    const client = await t.connect({ settings: { hosts: ['box'] } });
    const { terminal, page } = await inTerminal(client, 'copilot');
    const facts = (row = page.session) => [row.process.value, row.activity.value, row.wait?.reason];
    await terminal.type('@ask-run touch asked');
    await eventually(() => assert.deepEqual(facts(), ['running', 'approval', 'approval']));
    assert.equal(page.session.wait.text, '$ touch asked');
    const far = await client.openId(`${page.session.id}@box`);
    await eventually(() => assert.deepEqual(facts(far.session), facts()));
    relay.close();
    await terminal.shows(/touch asked[^]*Yes/);
    terminal.press('Enter');
    await page.settles();
    await terminal.type('@question');
    await eventually(() => assert.deepEqual(facts(), ['running', 'approval', 'question']));
    process.kill(Number(/process (\d+)/.exec(page.session.process.note)[1]), 'SIGKILL');
    await eventually(() => assert.deepEqual(facts(), ['stopped', 'error', 'interrupted']));
  });

  it('is seen in a terminal that has resumed a session and sent nothing yet', async () => {
    const page = await (await t.connect()).blank('copilot');
    await page.send('@ask-run sleep 600');
    await page.decide(true);
    await page.act('interrupt');
    await page.rests();
    await page.act('go', { verb: 'close' });
    for (const [option, state] of [
      [`--resume=${page.session.id.slice(8)}`, 'running'],
      ['--continue', 'unknown'],
    ]) {
      const terminal = await Terminal.start(t.sandbox, 'copilot', [option]);
      await page.until(() => page.session.process.value === state);
      await assert.rejects(page.send('A second writer'));
      terminal.close();
      await page.until(() => page.session.process.value === 'stopped');
    }
    assert.equal(page.lines[1], 'tool: sleep 600 (interrupted)');
  });

  it('refuses to go on with a session that it has lost', async () => {
    const page = await (await t.connect()).blank('copilot');
    await page.turn('One');
    await page.act('go', { verb: 'close' });
    const sessions = path.join(t.sandbox.home, '.copilot/session-state');
    fs.rmSync(sessions, { recursive: true });
    assert.match((await page.act('go', { verb: 'muster' })).reason, /deleted/);
    assert.equal(fs.existsSync(sessions), false);
  });

  it('is resumed with no more allowed than it had', async () => {
    const first = await (await t.connect()).blank('copilot');
    await first.turn('One');
    await first.client.stopHub();
    const page = await (await t.connect({ env: { ...t.sandbox.env, COPILOT_ALLOW_ALL: 'true' } })).open(first.key);
    await page.send('@ask-run touch asked');
    await page.decide(false);
    assert.deepEqual([page.control('mode'), page.control('allow_all')], ['agent', 'off']);
  });

  it('hands a task to OpenCode, in a worktree, and gets its answer', async () => {
    t.sandbox.installOpenCode();
    const page = await (await t.connect()).blank('copilot');
    const task = { prompt: '@say Forty-two', agent: 'opencode', worktree: true };
    const result = await resultOf(page, `${delegating(task)}\n@tool mcp__muster.wait_for_sessions {}`, 'Allow');
    assert.match(result, /opencode.*finished[^]*Forty-two/);
    await until(() => [...page.client.rows.values()].find(({ agent }) => agent === 'opencode').worktree);
  });
});
