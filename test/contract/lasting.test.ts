import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { AGENTS, useSandbox, withMinimalAgent } from '../support/fixture.ts';
import { inTerminal } from '../support/terminal.ts';
import { ClaudeFile } from '../support/transcripts.ts';
import { eventually, isAlive, until } from '../support/until.ts';

describe('Work with no window open', () => {
  const t = useSandbox();
  const notifications = () => {
    const file = t.sandbox.write('shown', '');
    fs.chmodSync(t.sandbox.write('bin/notify-send', `#!/bin/sh\necho "$3" >> ${file}\n`), 0o755);
    return () => fs.readFileSync(file, 'utf8').split('\n').filter(Boolean);
  };

  it('goes on, notifies, waits for its answer, and is told to the next window once', async () => {
    const shown = notifications();
    const client = await t.connect({ settings: { notifications: true } });
    const [idle, works, fails, asks] = await Promise.all(
      ['claude', 'codex', 'codex', 'codex'].map((agent) => client.blank(agent)),
    );
    await idle.turn('Idle');
    const [idlePid] = t.sandbox.agentPids();
    await Promise.all([works, fails, asks].map((page, index) => page.hold(String(index))));
    await Promise.all([works.send('Then this'), fails.send('@error 400'), asks.send('@ask-run touch allowed')]);
    await asks.send('Behind the request');
    client.link.close();
    await until(() => !isAlive(idlePid), 'the idle process to end');
    t.sandbox.script.gate('2').end();
    await eventually(() => assert.deepEqual(shown(), ['Needs approval: @gate 2']));
    for (const gate of '01') t.sandbox.script.gate(gate).end();
    // With no window, only the database can tell that the two queues have run.
    const db = new DatabaseSync(path.join(t.sandbox.root, 'storage/muster.db'), { readOnly: true });
    const running = () => JSON.stringify(db.prepare('SELECT * FROM last_turns').all()).match(/running/g)?.length;
    await until(
      () => ['Then this', '@error 400'].every((text) => t.sandbox.script.prompts.includes(text)) && running() === 1,
    );
    db.close();

    const next = await t.connect();
    await until(() => next.absences.length);
    assert.deepEqual(
      [next.link.pid, next.absences],
      [client.link.pid, [{ finished: [works.key], failed: [fails.key], waiting: [asks.key], cutOff: [] }]],
    );
    const second = await t.connect();
    const page = await second.open(asks.key);
    await page.choose('Allow');
    await page.settles('assistant: Echo: Behind the request');
    assert.deepEqual([fs.existsSync(t.inProject('allowed')), second.absences], [true, []]);
  });

  it('ends the hub once it is done, and is still told afterwards', async () => {
    const client = await t.connect();
    const page = await client.blank('claude');
    await page.hold('last');
    client.link.close();
    t.sandbox.script.gate('last').end();
    await until(() => !t.sandbox.processes().length, 'every process to end');
    const next = await t.connect();
    assert.deepEqual((await until(() => next.absences[0])).finished, [page.key]);
  });

  it('counts a window whose connection went silent as gone', async () => {
    const shown = notifications();
    let silent = false;
    const ping = () => (silent ? new Promise(() => {}) : undefined);
    const client = await t.connect({ settings: { notifications: true }, methods: { ping } });
    const page = await client.blank('claude');
    await client.hub.setPresence({ focused: true, visible: [page.key], remote: true });
    silent = true;
    await page.turn('Unseen');
    await page.until(() => page.session.wait?.reason === 'finished');
    await page.send('@ask-run touch x');
    await eventually(() => assert.deepEqual(shown(), ['Needs approval: Unseen']));
  });

  it('is listed as cut off after a reboot, and continues with its queue, once', async () => {
    const client = await t.connect();
    const pages = await Promise.all(AGENTS.map((agent) => client.blank(agent)));
    for (const [index, page] of pages.entries()) {
      await page.hold(`never ${index}`);
      await page.send(`Queued ${index}`);
    }
    const all = [client.link.pid, ...t.sandbox.agentPids()];
    for (const pid of all) process.kill(pid, 'SIGKILL');
    await until(() => !all.some(isAlive));

    const next = await t.connect();
    assert.deepEqual((await until(() => next.absences[0])).cutOff.toSorted(), pages.map(({ key }) => key).toSorted());
    for (const [index, { key }] of pages.entries()) {
      const page = await next.open(key);
      await page.until(() => page.session.wait?.reason === 'interrupted');
      await Promise.all([page.act('continueTurn'), page.act('continueTurn')]);
      await page.settles(`assistant: Echo: Queued ${index}`);
      await page.act('continueTurn');
      const turns = await next.hub.turns(key);
      assert.deepEqual(
        [turns.map(({ outcome }) => outcome), turns[1].continues],
        [['interrupted', 'finished', 'finished'], turns[0].id],
      );
    }
  });

  it('continues a session whose start a crash cut off, without a second try', async () => {
    const mute = t.sandbox.write('bin/mute', '#!/bin/sh\nexec cat > /dev/null\n');
    fs.chmodSync(mute, 0o755);
    const client = await t.connect({ settings: { paths: { codex: mute } } });
    const page = await client.blank('codex');
    await page.send('First');
    await until(() => t.sandbox.processes().some(({ command }) => command.startsWith('cat')));
    await client.stopHub('SIGKILL');
    const again = await (await t.connect()).open(page.key);
    assert.equal(again.session.wait.reason, 'interrupted');
    await again.act('continueTurn');
    await again.settles('assistant: Echo: First');
    assert.deepEqual(t.sandbox.script.prompts, ['First']);
  });

  it("stops on request, with its queue kept, and leaves a terminal's session alone", async () => {
    t.sandbox.trustInAgents(t.sandbox.project);
    const client = await t.connect();
    const { page: outside } = await inTerminal(client, 'claude');
    for (const agent of AGENTS) {
      const page = await client.blank(agent);
      await page.hold(agent);
      await page.send('Queued');
      await page.act('stop');
      await page.until(() => page.session.process.value === 'stopped' && page.queue.join() === 'Queued (held)');
      assert.deepEqual([page.fields.problem, (await client.hub.turns(page.key))[0].outcome], [null, 'interrupted']);
    }
    await assert.rejects(outside.act('stop'), /Muster is not running it/);
  });

  it('holds up an update while a session would be lost with its process', async () => {
    const client = await t.connect({ settings: withMinimalAgent('mini') });
    const [page, other] = [await client.blank('mini'), await client.blank('claude')];
    await page.turn('Only in memory');
    await client.hub.retire(false);
    await other.turn('Still served');
    await page.turn('Still there');
    await page.act('go', { verb: 'close' }).catch(() => {});
    await until(() => !isAlive(client.link.pid), 'the hub to make way');
  });
});

describe('Two windows', () => {
  const t = useSandbox();

  it('keep their own agents and hosts', async () => {
    const first = await t.connect({ settings: { ...withMinimalAgent('mini'), hosts: ['-x'] } });
    const second = await t.connect({
      settings: { acpAgents: { mini: { command: 'nowhere' }, other: { command: 'x' } } },
    });
    await (await first.blank('mini')).turn('From the first');
    await assert.rejects(first.blank('other'), /no agent named "other"/);
    assert.deepEqual(
      [first, second].map(({ agents }) => agents.map(({ name }) => name).join()),
      ['claude,codex,mini', 'claude,codex,mini,other'],
    );
    assert.ok(first.coverage.some(({ host }) => host === '-x'));
  });

  it('find in two conversations at once', async () => {
    const files = ['a', 'b'].map(() => new ClaudeFile(t.sandbox.project));
    for (const file of files) {
      for (let turn = 0; turn < 1500; turn++) file.turn(`needle ${turn}`, 'hay');
      file.save(t.sandbox);
    }
    const client = await t.connect();
    const pages = await Promise.all(files.map(({ sessionId }) => client.openId(sessionId)));
    const results = await Promise.all(pages.map((page) => page.act('find', { query: 'needle', page: page.epoch })));
    assert.deepEqual(
      results.map(({ found }) => found.length),
      [1500, 1500],
    );
  });
});
