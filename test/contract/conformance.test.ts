// What every agent must do, with its real program. A test is left out only where the adapter declares that it lacks something.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { ALL_AGENTS } from '../support/declared.ts';
import { useSandbox } from '../support/fixture.ts';
import { PICTURE } from '../support/models/script.ts';
import { inTerminal, READY, withTerminals } from '../support/terminal.ts';
import { eventually, until } from '../support/until.ts';

for (const { info, readOnly } of ALL_AGENTS) {
  const { name: agent, lacks } = info;

  describe(`${info.label} conforms`, () => {
    const t = useSandbox();
    beforeEach(() => t.sandbox.install(agent));
    const blank = async (options) => (await t.connect(options)).blank(agent);
    const unless = (capability, title, test) => lacks[capability] || it(title, test);
    const prose = (page) => page.lines.filter((line) => /^(user|assistant):/.test(line));

    it('asks before a change, shows its diff, and takes it back', async () => {
      const page = await blank();
      await page.send(`@write ${t.inProject('new.txt')} fresh`);
      const { call } = await page.decide(true);
      assert.deepEqual([call.tool, call.edits[0].hunks[0].lines], ['edit', ['+fresh']]);
      await page.settles();
      const edit = page.messages.find(({ tool }) => tool === 'edit');
      assert.deepEqual([edit.status, edit.edits[0].hunks[0].lines], ['done', ['+fresh']]);
      await page.until(() => page.session.changes);
      assert.equal((await page.act('undo', { scope: 'session' })).outcome, 'undone');
      assert.equal(fs.existsSync(t.inProject('new.txt')), false);

      await page.send('@ask-run touch refused');
      assert.equal((await page.decide(false)).call.text, 'touch refused');
      await page.rests();
      await page.until(() => page.lines.includes('tool: touch refused (denied)'));
      assert.equal(fs.existsSync(t.inProject('refused')), false);
    });

    it('keeps ids, markers and usage through an interrupt, an error and a restart', async () => {
      const first = await blank();
      await first.turn('One');
      await first.hold('never');
      await first.act('interrupt');
      await first.rests();
      await first.send('@error 400');
      await first.until(() => first.session.activity.value === 'error');
      assert.match(first.session.wait.text, /Scripted/);
      await first.turn('@tool mcp__muster.add_marker {"kind":"decision","name":"By the agent"}');
      await first.turn('A xylophone');
      await first.act('createMarker', { kind: 'checkpoint', messageId: first.messages.at(-1).id });
      const marked = (page) => page.fields.markers.map(({ messageId, position }) => [messageId, page.lines[position]]);
      await first.until(() => first.fields.markers.length === 2);
      const [before, { id }] = [marked(first), first.session];
      assert.equal(before[1][1], 'assistant: Echo: A xylophone');
      await first.client.stopHub();

      const page = await (await t.connect()).open(first.key);
      await eventually(() => assert.deepEqual(marked(page), before));
      await page.turn('Two');
      assert.equal(page.session.id, id);
      assert.match(t.sandbox.script.requests.at(-1), /xylophone/);
      assert.deepEqual(prose(page).slice(0, 2), ['user: One', 'assistant: Echo: One']);
      assert.deepEqual(prose(page).slice(-4), [
        'user: A xylophone',
        'assistant: Echo: A xylophone',
        'user: Two',
        'assistant: Echo: Two',
      ]);
      await eventually(async () => {
        const cost = await page.act('turnCost', { promptId: page.messages.findLast(({ kind }) => kind === 'user').id });
        const { input, output } = t.sandbox.script.bills.at(-1);
        assert.deepEqual([cost.input + cost.cacheRead, cost.output], [input, output]);
      });
    });

    it('lists a session from a terminal, finds a word of it, and continues it only once that has closed', async () => {
      t.sandbox.trustInAgents(t.sandbox.project);
      const client = await t.connect();
      const { terminal, page } = await inTerminal(client, agent, undefined, 'A marmoset');
      await page.until(() => page.session.process.value === (lacks.facts ? 'unknown' : 'running'));
      await assert.rejects(page.send('Too soon'));
      await eventually(async () => {
        const { hits } = await client.hub.search('echo marmoset');
        assert.ok(hits.some(({ messageId }) => messageId === page.messages.at(-1).id));
      });
      await page.act('createMarker', { kind: 'checkpoint', messageId: page.messages.at(-1).id });
      terminal.close();
      await page.until(() => page.session.process.value === 'stopped');
      await page.turn('Go on');
      assert.deepEqual(prose(page), [
        'user: A marmoset',
        'assistant: Echo: A marmoset',
        'user: Go on',
        'assistant: Echo: Go on',
      ]);
      assert.equal(page.lines[page.fields.markers[0].position], 'assistant: Echo: A marmoset');
      assert.equal([...client.rows.values()].filter((row) => row.agent === agent).length, 1);
    });

    it('changes nothing by itself in its read-only mode', async () => {
      const page = await blank();
      await page.turn('One');
      for (const [id, value] of Object.entries(readOnly))
        if (page.control(id) !== value) await page.act('setControl', { id, value });
      await page.send(`@write ${t.inProject('planned.txt')} text`);
      await page.until(
        () => page.fields.requests[0] ?? (page.messages.length > 3 && page.session.activity.value === 'idle'),
      );
      assert.equal(fs.existsSync(t.inProject('planned.txt')), false);
    });

    unless('images', 'sends an image, and reads it from the history', async () => {
      const page = await blank();
      await page.act('send', { text: '@say Seen', images: [{ mediaType: 'image/png', data: PICTURE }] });
      await page.settles('assistant: Seen');
      assert.match(t.sandbox.script.requests.at(-1), /image\/png/);
      await page.client.stopHub();
      const again = await (await t.connect()).open(page.key);
      const prompt = await again.until(() => again.messages[0]);
      assert.match((await again.act('message', { id: prompt.id })).images[0].data, /^iVBOR/);
    });

    unless('questions', 'passes on the answer to a question', async () => {
      const page = await blank();
      if (agent === 'codex')
        await page.act('loadControls').then(() => page.act('setControl', { id: 'style', value: 'plan' }));
      await page.send('@question');
      const [question] = (await page.request()).questions;
      assert.deepEqual(
        [question.text, question.options.map(({ label }) => label), page.session.wait?.reason],
        ['Which colour?', ['Red', 'Blue'], 'question'],
      );
      await assert.rejects(page.choose('Submit'), /needs an answer: Which colour/);
      await page.choose('Submit', { answers: { [question.id]: ['Blue'] } });
      await page.settles();
      assert.match(page.messages.at(-2).output, /Blue/);
    });

    unless('fork', 'forks after a turn, and leaves the source as it was', async () => {
      const page = await blank();
      for (const prompt of ['One', 'Two']) await page.turn(prompt);
      const fork = await page.client.open((await page.act('fork', { messageId: page.messages[1].id })).key);
      await fork.turn('Three');
      assert.deepEqual(prose(fork), ['user: One', 'assistant: Echo: One', 'user: Three', 'assistant: Echo: Three']);
      assert.doesNotMatch(t.sandbox.script.requests.at(-1), /Echo: Two/);
      assert.equal(page.lines.at(-1), 'assistant: Echo: Two');
    });

    unless('terminal', 'goes on in a terminal', async () => {
      t.sandbox.trustInAgents(t.sandbox.project);
      const { terminal, methods } = withTerminals(t.sandbox);
      const page = await blank({ methods });
      await page.turn('One');
      const { outcome, reason } = await page.act('go', { verb: 'terminal' });
      assert.equal(outcome, 'resumed', reason);
      await terminal.shows(/Echo: One/);
      await terminal.shows(READY[agent]);
      await terminal.type('Two');
      await page.until(() => page.lines.at(-1) === 'assistant: Echo: Two');
      assert.ok(page.readOnly);
    });

    unless('facts', 'shows that a terminal is in a turn, and brings it forward', async () => {
      t.sandbox.trustInAgents(t.sandbox.project);
      const revealTerminal = (pids) => (pids.includes(client.viewer) ? { where: 'here', focused: true } : null);
      const client = await t.connect({ methods: { revealTerminal } });
      const { terminal, page } = await inTerminal(client, agent);
      client.viewer = terminal.attach().pid;
      await terminal.type('@gate held');
      await page.until(() => page.lines.includes('user: @gate held') && page.session.activity.value !== 'idle');
      await until(async () => (await page.act('go', { verb: 'return' })).outcome === 'focused');
      assert.match((await page.act('go', { verb: 'close' })).reason, /in a turn/);
      t.sandbox.script.gate('held').end();
      await page.settles('assistant: Holding. Released.');
    });
  });
}
