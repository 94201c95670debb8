import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { leaseServer } from '../../src/extension/hub/agents/codex/server.ts';
import { AGENTS, useSandbox } from '../support/fixture.ts';
import { eventually, until } from '../support/until.ts';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==';
const ELICITING_SERVER = { command: process.execPath, args: [path.resolve('test/support/elicitingServer.mjs')] };

for (const agent of AGENTS) {
  describe(`A conversation with ${agent}`, () => {
    const t = useSandbox();
    const blank = async () => (await t.connect()).blank(agent);

    it("has the agent write a lasting rule on the person's click, and then asks no more", async () => {
      const page = await blank();
      await page.send('@ask-run touch ruled');
      const { choices } = await page.choose('Always Allow');
      assert.match(choices.find(({ label }) => label === 'Always Allow')!.detail!, /touch ruled.*saves this in/);
      await page.settles();
      const rules =
        agent === 'claude'
          ? t.inProject('.claude/settings.local.json')
          : path.join(t.sandbox.codexHome, 'rules/default.rules');
      assert.match(fs.readFileSync(rules, 'utf8'), /touch.*ruled/);
      await page.turn('@ask-run touch ruled');
    });

    it("answers an MCP server's elicitation with typed values", async () => {
      t.sandbox.write('home/.claude/.claude.json', JSON.stringify({ mcpServers: { forms: ELICITING_SERVER } }));
      fs.appendFileSync(
        path.join(t.sandbox.codexHome, 'config.toml'),
        `[mcp_servers.forms]\nrequired = true\ncommand = "${ELICITING_SERVER.command}"\nargs = ${JSON.stringify(ELICITING_SERVER.args)}\n`,
      );
      const page = await blank();
      await page.send('@tool mcp__forms.order {}');
      await page.choose('Allow');
      assert.deepEqual((await page.request()).questions!.map(({ id }) => id).toSorted(), ['count', 'gift']);
      await assert.rejects(page.choose('Submit', { answers: { count: ['some'] } }), /count must be a whole number/);
      await page.choose('Submit', { answers: { count: ['3'], gift: ['No'] } });
      await page.settles();
      const call = page.messages.at(-2);
      assert.deepEqual(
        [call.tool, call.name, JSON.parse(call.output)],
        ['mcp', 'forms: order', { count: 3, gift: false }],
      );
    });

    it("shows a subagent's request in its parent, and leads to its transcript", async () => {
      const page = await blank();
      await page.send('@agent @ask-run touch by-subagent');
      assert.ok((await page.request()).from);
      const call = await page.until(() =>
        page.messages.find((message) => message.tool === 'agent' && page.fields.progress[message.callId]),
      );
      const key = await until(() =>
        page.client.hub.subagentKey(
          page.key,
          page.messages.find(({ id }) => id === call.id).subagents?.[0] ?? call.callId,
        ),
      );
      await page.choose('Allow');
      const child = await page.client.open(key);
      await child.until(() => child.lines.includes('tool: touch by-subagent (done)'));
      assert.deepEqual([child.session.parent, /subagent/.test(child.readOnly!)], [page.session.id, true]);
      await page.until(() => !page.fields.progress[call.callId]);
    });

    it('lists a background command and stops it', async () => {
      const page = await blank();
      await page.turn(
        agent === 'claude'
          ? '@tool Bash {"command":"sleep 600","run_in_background":true}'
          : '@tool exec_command {"cmd":"sleep 600","yield_time_ms":250}',
      );
      const task = await page.until(() => page.fields.tasks[0]);
      assert.match(task.title, /sleep 600/);
      await page.send('@gate never');
      await page.until(() => page.lines.at(-1) === 'assistant: Holding.');
      await page.act('interrupt');
      await page.until(() => page.session.activity.value === 'idle');
      assert.ok(t.sandbox.processes().some(({ command }) => command.startsWith('sleep 600')));
      await page.act('stopTask', { id: task.id });
      await page.until(
        () =>
          !page.fields.tasks.length && !t.sandbox.processes().some(({ command }) => command.startsWith('sleep 600')),
      );
    });

    it('keeps the exit code and colours of a command, and sends an image', async () => {
      const page = await blank();
      await page.act('send', {
        text: String.raw`@ask-run sh -c "printf '\033[31mred\033[0m'; exit 3"`,
        images: [{ mediaType: 'image/png', data: PIXEL }],
      });
      await page.choose('Allow');
      await page.settles();
      const [prompt, call] = page.messages;
      assert.deepEqual(
        [call.status, call.exitCode, call.output, prompt!.images],
        ['failed', 3, '\u001b[31mred\u001b[0m', [{ mediaType: 'image/png' }]],
      );
      assert.ok((await page.act('message', { id: prompt!.id })).images![0]!.data);
      assert.match(t.sandbox.script.requests[0]!, /image\/png/);
    });

    it('resends an edited prompt through the rewind of the agent, also after a restart', async () => {
      const first = await blank();
      for (const prompt of ['One', 'Mistaken', 'Three']) await first.turn(prompt);
      await first.client.stopHub();
      const page = await (await t.connect()).open(first.key);
      await page.act('resend', { messageId: page.messages[2]!.id, text: 'Two', restoreFiles: false });
      await page.settles('assistant: Echo: Two');
      assert.deepEqual(page.lines, ['user: One', 'assistant: Echo: One', 'user: Two', 'assistant: Echo: Two']);
      assert.doesNotMatch(t.sandbox.script.requests.at(-1)!, /Mistaken/);
      await page.act('resend', { messageId: page.messages[2]!.id, text: 'Again', restoreFiles: false });
      await page.settles('assistant: Echo: Again');
      assert.deepEqual(page.lines.slice(1), ['assistant: Echo: One', 'user: Again', 'assistant: Echo: Again']);
      await page.act('resend', { messageId: page.messages[0]!.id, text: 'Anew', restoreFiles: false });
      await page.settles('assistant: Echo: Anew');
      assert.deepEqual([page.lines, page.session.id], [['user: Anew', 'assistant: Echo: Anew'], first.session.id]);
    });

    it('offers the models of the agent, and shows what is in force and what is used', async () => {
      const page = await blank();
      await page.turn('One');
      const model = page.fields.controls[0]!.options.at(-1)!.value;
      await page.act('setControl', { id: 'model', value: model });
      await page.act('setControl', { id: 'effort', value: 'low' });
      await assert.rejects(page.act('setControl', { id: 'mode', value: 'bypassPermissions' }), /does not offer/);
      await page.turn('Two');
      assert.deepEqual([page.control('model'), page.control('effort')], [model, 'low']);
      const request = t.sandbox.script.requests.at(-1)!;
      assert.ok(JSON.parse(request).model.includes(model) && request.includes('"effort":"low"'));
      await page.until(
        () =>
          page.fields.context?.used &&
          (agent === 'claude' ? page.fields.costs[page.key]?.usd : page.fields.limits[0]?.percent === 13),
      );
    });

    it('keeps history and markers through /compact', async () => {
      const page = await blank();
      await page.turn('One');
      await page.act('createMarker', { kind: 'checkpoint', messageId: page.messages[1]!.id });
      await page.send('/compact');
      await page.turn('Two');
      assert.deepEqual(
        page.lines.filter((line) => /^(assistant|compaction)/.test(line)),
        ['assistant: Echo: One', 'compaction: Conversation compacted', 'assistant: Echo: Two'],
      );
      assert.equal(page.fields.markers[0]!.position, 1);
    });

    it('moves the tab, draft and queue on after /clear, and leaves the old conversation its markers', async () => {
      const page = await blank();
      await page.turn('Old work');
      const oldId = page.session.id!;
      await page.act('createMarker', { kind: 'checkpoint', messageId: page.messages[0]!.id });
      for (const text of ['@gate clear', '/clear', 'New work']) await page.send(text);
      await page.act('saveDraft', { text: 'A draft' });
      t.sandbox.script.gate('clear').end();
      await page.settles('assistant: Echo: New work');
      assert.notEqual(page.session.id, oldId);
      assert.deepEqual(
        [page.session.title, page.fields.draftText, page.fields.markers, page.lines.includes('user: Old work')],
        ['New work', 'A draft', [], false],
      );
      const old = await page.client.openId(oldId);
      await old.until(() => old.session.process.value === 'stopped');
      assert.deepEqual(
        [old.session.title, old.session.continuedIn, old.fields.markers[0]!.position, old.fields.problem],
        ['Old work', page.key, 0, null],
      );
      assert.equal(page.client.rows.size, 2);
    });

    it('refuses a prompt or an image past its limit, and keeps the draft', async () => {
      const page = await blank();
      await page.act('saveDraft', { text: 'Kept' });
      await assert.rejects(page.send('x'.repeat(1_000_001)), /1,000,001 characters; the limit is 1,000,000/);
      await assert.rejects(
        page.act('send', { text: '', images: [{ mediaType: 'image/png', data: 'A'.repeat(8_000_000) }] }),
        /the limit is 5 MB/,
      );
      await page.until(() => page.fields.draftText === 'Kept');
      assert.deepEqual(t.sandbox.agentPids(), []);
    });
  });
}

describe("What is an agent's own", () => {
  const t = useSandbox();

  it("approves Claude Code's plan into the mode that was chosen", async () => {
    const page = await (await t.connect()).blank('claude');
    await page.act('loadControls');
    await page.act('setControl', { id: 'mode', value: 'plan' });
    await page.send('@tool ExitPlanMode {}');
    assert.equal((await page.choose('Approve and Accept Edits')).call!.tool, 'plan');
    await page.settles();
    assert.equal(page.control('mode'), 'acceptEdits');
  });

  it("approves Codex's plan, which takes it out of Plan mode", async () => {
    const page = await (await t.connect()).blank('codex');
    await page.act('loadControls');
    await page.act('setControl', { id: 'style', value: 'plan' });
    await page.send(String.raw`@say "<proposed_plan>\n1. Do it\n</proposed_plan>"`);
    assert.match((await page.choose('Approve')).call!.input!, /1\. Do it/);
    await page.settles('assistant: Echo: Implement the plan.');
    assert.equal(page.control('style'), 'default');
  });

  it('lets go of a prompt that failed once the person sends another', async () => {
    const page = await (await t.connect()).blank('codex');
    await page.send('@error 429');
    await page.until(() => page.fields.problem && page.fields.queue.length);
    await page.turn('Something else');
    assert.deepEqual([page.fields.queue, page.lines[0]], [[], 'user: @error 429']);
  });

  it('restores the files that Claude Code edited, when asked to', async () => {
    const page = await (await t.connect()).blank('claude');
    await page.turn('One');
    await page.send(`@write ${t.inProject('new.txt')} text`);
    await page.choose('Allow');
    await page.settles();
    const messageId = page.messages[2]!.id;
    assert.deepEqual(await page.act('previewRewind', { messageId }), { files: ['new.txt'], notes: [] });
    await page.act('resend', { messageId, text: 'Two', restoreFiles: true });
    await page.settles('assistant: Echo: Two');
    assert.equal(fs.existsSync(t.inProject('new.txt')), false);
  });

  it('loads a large output, which Claude Code keeps in a file of its own, on demand', async () => {
    const page = await (await t.connect()).blank('claude');
    await page.turn('@run seq 1 20000');
    const call = page.messages[1];
    assert.ok(call.clipped && call.output.length <= 4000);
    assert.match((await page.act('message', { id: call.id })).output, /\n20000\n?$/);
  });

  it("reads the same ids, in the same order, as Codex's own server lists", async () => {
    const page = await (await t.connect()).blank('codex');
    await page.turn('@think Hmm ;; @tell Looking ;; @run echo hi');
    await page.send('@write new.txt text');
    await page.choose('Allow');
    await page.settles();
    const lease = await leaseServer(page.client.context);
    await eventually(async () => {
      const { data } = await lease.server.request('thread/items/list', {
        threadId: page.session.id!.slice(6),
        sortDirection: 'asc',
      });
      assert.deepEqual(
        page.messages.map(({ id }) => id),
        data.map((entry) => (entry.item ?? entry).id),
      );
    }, 5000);
    await lease.release();
  });
});
