import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import type { Client } from '../support/client.ts';
import { AGENTS, useSandbox } from '../support/fixture.ts';
import { ClaudeFile } from '../support/transcripts.ts';
import { eventually, until } from '../support/until.ts';

const report = async (client: Client, by: 'agent' | 'session' = 'agent') => {
  await client.hub.settled();
  return client.hub.usage({ by, timeZone: 'UTC' }, true);
};

describe('Usage', () => {
  const t = useSandbox();
  const equalsTheBills = (client: Client, agent: string) =>
    eventually(async () => {
      const { complete, rows } = await report(client);
      const sum = (name: 'input' | 'output') => t.sandbox.script.bills.reduce((all, bill) => all + bill[name], 0);
      assert.deepEqual(
        [complete, rows.map(({ key, input, output }) => [key, input, output])],
        [true, [[agent, sum('input'), sum('output')]]],
      );
    });

  for (const agent of AGENTS)
    it(`equals what ${agent} was billed through a subagent, a rewind, a fork, a compaction and a resume`, async () => {
      const client = await t.connect({ settings: { prices: { 'scripted-model': { input: 1, output: 1 } } } });
      const page = await client.blank(agent);
      await page.turn('One');
      const [first] = t.sandbox.script.bills;
      await eventually(async () =>
        assert.equal((await page.act('turnCost', { promptId: page.messages[0]!.id }))?.input, first!.input),
      );
      await page.turn('@agent Look around');
      await page.turn('Regretted');
      await page.act('resend', { messageId: page.messages.at(-2)!.id, text: 'Instead', restoreFiles: false });
      await page.settles('assistant: Echo: Instead');
      const fork = await client.open((await page.act('fork')).key);
      await fork.turn('Forked');
      const forked = t.sandbox.script.bills.at(-1)!;
      await page.send('/compact');
      await page.until(() => page.messages.some(({ kind }) => kind === 'compaction'));
      await page.rests();
      await page.act('go', { verb: 'close' });
      await page.turn('Resumed');
      await equalsTheBills(client, agent);
      const { total, rows } = await report(client, 'session');
      assert.deepEqual(
        rows.map(({ key, input }) => [key, input]),
        [
          [page.session.id, total.input - forked.input],
          [fork.session.id, forked.input],
        ],
      );
      await page.until(
        () => page.fields.costs[page.key]?.usd === rows[0]!.usd && page.fields.costs[fork.key]?.input === forked.input,
      );
    });

  it('equals what Gemini CLI was billed', async () => {
    t.sandbox.installGemini();
    const client = await t.connect();
    await (await client.blank('gemini')).turn('@read README.md');
    await equalsTheBills(client, 'gemini');
  });

  it('takes what an ACP agent reports, and lists once what a wrapper runs', async () => {
    const helper = { command: 'sh', args: ['-c', `${t.sandbox.installOpenCode()} acp --port 4096`] };
    const client = await t.connect({ settings: { acpAgents: { helper } } });
    const page = await client.blank('helper');
    await page.turn('One');
    await page.turn('Two');
    const { input, output } = t.sandbox.script.bills.at(-1)!;
    await eventually(async () => {
      const cost = await page.act('turnCost', { promptId: page.messages.at(-2)!.id });
      assert.deepEqual(cost, {
        input: input - 400,
        output,
        cacheRead: 400,
        cacheWrite: 0,
        atLeast: true,
        usd: ((input - 400) * 3 + output * 15) / 1e6,
      });
    });
    assert.deepEqual([(await report(client)).total.output, client.rows.size], [2 * output, 1]);
    assert.equal((await fetch('http://127.0.0.1:4096/permission')).status, 401);
  });

  it('keeps what a deleted transcript used through a rebuilt index, and counts again for a lost ledger', async () => {
    const files = [1, 20].map((input) => {
      const file = new ClaudeFile(t.sandbox.project);
      file.user('One');
      file.paid(`msg_${input}`, { input_tokens: input });
      return file.save(t.sandbox);
    });
    const counts = (client: Client, input: number) =>
      eventually(async () => {
        const { complete, total } = await report(client);
        assert.deepEqual([complete, total.input], [true, input]);
      });
    const storage = (name: string) => path.join(t.sandbox.root, 'storage', name);
    let client = await t.connect();
    await counts(client, 21);
    assert.equal(fs.statSync(storage('usage.db')).mode & 0o077, 0);
    fs.rmSync(files[0]!);
    await until(() => [...client.rows.values()].some(({ missing }) => missing), 'the deletion');
    await client.stopHub();
    fs.rmSync(storage('index'), { recursive: true });
    await counts((client = await t.connect()), 21);
    for (const whileRunning of [true, false]) {
      if (!whileRunning) await client.stopHub();
      for (const file of fs.globSync(storage('usage.db*'))) fs.rmSync(file);
      await counts(whileRunning ? client : (client = await t.connect()), 20);
    }
  });

  it('holds prompts and side work past a budget, and lets them go on when asked', async () => {
    const prices = { 'scripted-model': { input: 100, output: 0 } };
    const client = await t.connect({ settings: { prices, budgets: { session: 2, day: 'lots' } } });
    assert.match(client.notices.join(), /muster\.budget\.day must be a number/);
    const page = await client.blank('codex');
    for (const text of ['One', 'Two', 'Three', 'Four']) await page.send(text);
    await page.until(() => page.session.wait?.reason === 'budget');
    assert.deepEqual(
      [page.queue, page.session.wait?.text, page.session.activity.value],
      [['Three (held)', 'Four (held)'], 'This session has used $2.40, and the budget for a session is $2.00.', 'idle'],
    );
    await page.send('/async Aside');
    const side = await client.open(await page.until(() => page.session.links?.[0]));
    await side.until(() => side.session.wait?.group === page.session.wait?.group);
    assert.equal(t.sandbox.script.bills.length, 2);
    await side.act('passBudget');
    await side.settles('assistant: Echo: Aside');
    await page.until(
      () => page.lines.includes('assistant: Echo: Three') && page.fields.costs[page.key]?.side?.usd === 1.2,
    );
    await client.hub.setContext({ ...client.context, settings: { ...client.context.settings, budgets: { day: 7 } } });
    await page.settles('assistant: Echo: Four');
    const other = await client.blank('codex');
    for (const text of ['Five', 'Six', 'Seven']) await other.send(text);
    assert.match(
      (await other.until(() => other.session.wait?.reason === 'budget' && other.session.wait)).text,
      /^Today's sessions have used/,
    );
    await other.act('sendQueuedNow', { id: other.fields.queue[0]!.id });
    await other.until(() => other.lines.includes('assistant: Echo: Six') && other.session.wait?.reason === 'budget');
    await client.stopHub();
    const later = await (await t.connect({ settings: { prices, budgets: { day: 50 } } })).open(other.key);
    await later.settles('assistant: Echo: Seven');
  });
});
