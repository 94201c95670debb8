import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { statusLabel } from '../../src/extension/protocol/status.ts';
import type { Client, Page } from '../support/client.ts';
import { AGENTS, useSandbox } from '../support/fixture.ts';
import { inTerminal } from '../support/terminal.ts';
import { until } from '../support/until.ts';

describe('The limits of a plan', () => {
  const t = useSandbox();
  beforeEach(() => t.sandbox.subscribe());
  /** Uses the plan up until a time. Then it has room again. */
  const limitFor = (ms: number): number => {
    const resetsAt = Math.ceil((Date.now() + ms) / 1000) * 1000;
    t.sandbox.script.plan = {
      resetsAt,
      get percent() {
        return Date.now() < resetsAt ? 100 : 1;
      },
    };
    return resetsAt;
  };
  const stopped = async (client: Client, agent: string, prompt: string): Promise<Page> => {
    const page = await client.blank(agent);
    await page.send(prompt);
    await page.until(() => page.session.wait?.reason === 'limit');
    return page;
  };
  const notifying = (said: string[]) => ({
    settings: { notifications: true },
    methods: { announceWait: () => said.push('wait'), announceLimit: (title: string) => said.push(title) },
  });

  for (const agent of AGENTS) {
    it(`are shown for ${agent} with one warning, and reaching one is no failure`, async () => {
      const said: string[] = [];
      const client = await t.connect(notifying(said));
      await client.hub.setPresence({ focused: true, visible: [], remote: true });
      const page = await client.blank(agent);
      for (const percent of [40, 91, 95]) {
        t.sandbox.script.plan.percent = percent;
        await page.turn(`At ${percent}`);
        await until(() => client.accounts[0]?.limits[0]?.percent === percent, `${percent}%`);
      }
      const [{ name, resetsAt }] = page.fields.limits as [{ name: string; resetsAt: number }];
      assert.deepEqual([name, resetsAt, said.length], ['5-hour', t.sandbox.script.resetsAt * 1000, 1]);
      assert.match(said.pop()!, /is near its limit/);

      await page.hold('last');
      for (const text of ['Next', 'After that']) await page.send(text);
      t.sandbox.script.plan.percent = 100;
      t.sandbox.script.gate('last').end('Through.');
      await page.until(() => page.session.wait?.reason === 'limit' && page.queue.length === 2);
      assert.match(statusLabel(page.session), /^Limit reached, resets (on .* )?at \d\d:\d\d$/);
      assert.deepEqual(
        [page.session.wait?.resetsAt, page.session.activity.value, page.queue],
        [resetsAt, 'idle', ['Next (held)', 'After that (held)']],
      );
      const other = await stopped(client, agent, 'Me too');
      assert.equal(other.session.wait?.group, page.session.wait?.group);

      // A hub that saw none of it learns the same from the transcript.
      await page.act('go', { verb: 'close' });
      const second = await t.connect({ storage: 'second' });
      await second.hub.settled();
      const seen = await second.openId(page.session.id!);
      await seen.until(
        () => seen.fields.problem?.resetsAt === resetsAt && second.accounts[0]?.limits[0]?.percent === 100,
      );
      assert.deepEqual(said, ['wait']);
    });

    it(`let ${agent} continue at the reset with no window open, once, after moving the time`, async () => {
      let client = await t.connect();
      const first = limitFor(6000);
      const pages = await Promise.all(['One', 'Two'].map((prompt) => stopped(client, agent, prompt)));
      assert.match(String(await pages[0]!.send('Queued')), /waits in the queue/);
      for (const page of [...pages, ...pages]) await page.act('continueAtReset', { on: true });
      const second = limitFor(first - Date.now() + 3000);
      for (const page of pages)
        await page.until(() => page.session.wait?.continues && page.session.wait.resetsAt === second);
      const tries = await Promise.all(pages.map(async ({ key }) => (await client.hub.turns(key)).length));
      assert.deepEqual(tries.toSorted(), [1, 2]);
      client.link.close();
      await until(() => t.sandbox.script.bills.length === 3, 'three answers');
      client = await t.connect();
      const [one, two] = await Promise.all(pages.map(({ key }) => client.open(key)));
      await Promise.all([one!.settles('assistant: Echo: Queued'), two!.settles('assistant: Echo: Two')]);
      assert.deepEqual(
        [one!.lines.filter((line) => line === 'assistant: Echo: One').length, t.sandbox.script.bills.length],
        [1, 3],
      );
    });
  }

  it('continue a few at a time, also after a crash and a sleep, and not what was cancelled', async () => {
    let client = await t.connect();
    const resetsAt = limitFor(7000);
    const pages = await Promise.all([0, 1, 2, 3, 4, 5].map((index) => stopped(client, 'codex', `@gate ${index}`)));
    for (const page of pages) await page.act('continueAtReset', { on: true });
    await pages[5]!.act('continueAtReset', { on: false });
    await client.stopHub('SIGKILL');
    client = await t.connect();
    await client.hub.settled();
    process.kill(client.link.pid, 'SIGSTOP');
    await until(() => Date.now() > resetsAt, 'the reset');
    process.kill(client.link.pid, 'SIGCONT');
    const rows = () => pages.map(({ key }) => client.rows.get(key)!);
    await until(
      () => rows().filter(({ preview }) => preview === 'Holding.').length === 3,
      () => JSON.stringify(rows().map((row) => [statusLabel(row), row.preview, row.process])),
    );
    assert.deepEqual(rows().map(statusLabel).toSorted(), [
      'About to continue',
      'About to continue',
      'Limit has reset',
      'Working',
      'Working',
      'Working',
    ]);
    for (const index of [0, 1, 2, 3, 4]) t.sandbox.script.gate(String(index)).end('Through.');
    await until(() => rows().filter(({ finished }) => finished).length === 5, 'five answers');
    assert.deepEqual([t.sandbox.script.bills.length, rows()[5]!.wait?.reason], [5, 'limit']);
  });

  it('try again after a failure before any answer, and wait for a window that trusts the folder', async () => {
    let client = await t.connect();
    limitFor(3000);
    const { key } = await stopped(client, 'codex', '@error 400 1');
    await client.hub.act(key, 'continueAtReset', { on: true });
    await client.stopHub();
    const stranger = await t.connect({ folders: [t.sandbox.folder('home/elsewhere')] });
    await until(() => Date.now() > stranger.rows.get(key)!.wait!.resetsAt! + 1500, 'the reset to pass');
    assert.deepEqual(
      [statusLabel(stranger.rows.get(key)!), (await stranger.hub.turns(key)).length],
      ['About to continue', 1],
    );
    client = await t.connect();
    await until(() => statusLabel(client.rows.get(key)!).startsWith('Error, continues'), 'a second try to be set');
  });

  it('keep the refused prompt through a slash command and a late prompt, and withdraw one that is removed', async () => {
    const client = await t.connect();
    const resetsAt = limitFor(8000);
    const [kept, removed] = await Promise.all(
      ['Keep me', 'Drop the tables'].map((prompt) => stopped(client, 'claude', prompt)),
    );
    for (const page of [kept!, removed!]) await page.act('continueAtReset', { on: true });
    await kept!.act('send', { text: '/context', images: [], now: true });
    await kept!.until(() => kept!.lines.length > 2 && kept!.session.activity.value === 'idle');
    await kept!.send('Later');
    await removed!.act('removeQueued', { id: removed!.fields.queue[0]!.id });
    await removed!.until(() => !removed!.session.wait?.continues);
    await kept!.settles('assistant: Echo: Later');
    assert.ok(kept!.lines.includes('assistant: Echo: Keep me'));
    assert.ok(Date.now() > resetsAt);
    await removed!.turn('@say Instead', 'Instead');
    assert.match(removed!.lines.join('\n'), /I have withdrawn my earlier message "Drop the tables"/);
    assert.doesNotMatch(removed!.lines.join('\n'), /Continue from where/);
  });

  it('show that Claude Code in a terminal will go on by itself, until that is called off', async () => {
    t.sandbox.trustInAgents(t.sandbox.project);
    const { terminal, page } = await inTerminal(await t.connect(), 'claude');
    limitFor(3_600_000);
    await terminal.type('Again');
    await page.until(() => page.session.wait?.continues === 'agent');
    terminal.press('Escape');
    await page.until(() => page.session.wait?.reason === 'limit' && !page.session.wait.continues);
  });

  it('send nothing while Claude Code is itself waiting', async () => {
    const client = await t.connect({ env: { ...t.sandbox.env, CLAUDE_CODE_RETRY_WATCHDOG: '1' } });
    const resetsAt = limitFor(3_600_000);
    const page = await stopped(client, 'claude', 'Patient');
    await page.act('continueAtReset', { on: true });
    assert.deepEqual(
      [
        page.session.wait?.continues,
        page.session.wait?.resetsAt,
        (await client.hub.turns(page.key)).map(({ outcome }) => outcome),
      ],
      ['agent', resetsAt, ['running']],
    );
    await page.act('interrupt');
    await page.until(() => !page.session.wait?.continues && page.session.activity.value === 'idle');
  });

  it('offer an agent that has allowance left, which starts at once', async () => {
    const client = await t.connect();
    await (await client.blank('codex')).turn('Hello');
    const resetsAt = limitFor(3_600_000);
    const page = await stopped(client, 'claude', 'Paint the shed');
    assert.equal(await page.act('spareAgent'), 'codex');
    t.sandbox.script.plan = { percent: 13, resetsAt };
    const heir = await client.open((await page.act('handOff', { agent: 'codex', send: true })).key);
    await heir.until(() => /^assistant: Echo: Take over[^]*Paint the shed/.test(heir.lines.at(-1) ?? ''));
    assert.deepEqual([page.session.wait, await heir.act('spareAgent')], [undefined, null]);
  });

  it('are also taken from what Claude Code has noted itself', async () => {
    const file = path.join(t.sandbox.claudeHome, '.claude.json');
    const resetsAt = Date.now() + 3_600_000;
    const utilization = {
      five_hour: { utilization: 37, resets_at: new Date(resetsAt).toISOString() },
      seven_day_opus: null,
    };
    const state = fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, 'utf8')) : {};
    fs.writeFileSync(
      file,
      JSON.stringify({
        ...state,
        cachedUsageUtilization: { fetchedAtMs: resetsAt - 4e6, accountUuid: 'private', utilization },
      }),
    );
    const client = await t.connect();
    assert.deepEqual((await until(() => client.accounts[0], 'an account')).limits, [
      { name: '5-hour', percent: 37, resetsAt, at: resetsAt - 4e6 },
    ]);
  });
});
