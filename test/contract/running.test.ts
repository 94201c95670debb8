import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { AGENTS, useSandbox } from '../support/fixture.ts';
import { eventually, until } from '../support/until.ts';

for (const agent of AGENTS) {
  describe(`Running ${agent}`, () => {
    const t = useSandbox();

    it('starts nothing for a blank tab, then streams, and keeps ids across a restart and a resume', async () => {
      const config = fs.readFileSync(path.join(t.sandbox.codexHome, 'config.toml'));
      const client = await t.connect();
      const page = await client.blank(agent);
      assert.deepEqual([t.sandbox.agentPids(), page.session.blank, page.session.id], [[], true, null]);

      await page.send('@think Hmm ;; @gate reply');
      await page.until(() => page.lines.at(-1) === 'assistant: Holding.');
      assert.deepEqual([page.messages.at(-1)!.streaming, page.session.activity.value], [true, 'active']);
      t.sandbox.script.gate('reply').say(' Line\u2028separator.');
      await page.until(() =>
        page.updates.some((update) => 'delta' in update && update.delta.append?.[0]?.text === ' Line\u2028separator.'),
      );
      t.sandbox.script.gate('reply').end();
      await page.settles('assistant: Holding. Line\u2028separator. Released.');
      assert.deepEqual(
        page.messages.map(({ kind }) => kind),
        ['user', agent === 'claude' ? 'assistant' : 'thinking', 'assistant'],
      );
      await client.stopHub();
      assert.deepEqual(t.sandbox.agentPids(), []);

      const again = await (await t.connect()).open(page.key);
      assert.deepEqual([again.messages, again.session.process.value], [page.messages, 'stopped']);
      await again.turn('Second');
      assert.equal(again.session.id, page.session.id);
      assert.deepEqual(again.messages.slice(0, 3), page.messages);
      assert.match(t.sandbox.script.requests.at(-1)!, /Released/);
      assert.deepEqual(fs.readFileSync(path.join(t.sandbox.codexHome, 'config.toml')), config);
    });

    it('allows one call, denies another with a reason, and lets one of two windows win', async () => {
      const page = await (await t.connect()).blank(agent);
      const other = await (await t.connect()).open(page.key);
      await page.send('@ask-run touch allowed ;; @ask-run touch denied');
      const request = await other.request();
      assert.match(request.call!.text, /touch allowed/);
      const allow = { requestId: request.id, answer: { choice: 'allow' } };
      const outcomes = await Promise.allSettled([page.act('answer', allow), other.act('answer', allow)]);
      assert.deepEqual(outcomes.map(({ status }) => status).toSorted(), ['fulfilled', 'rejected']);
      await page.until(() => page.fields.requests[0]?.call?.text.includes('denied'));
      await page.choose('Deny', { reason: 'Not that file' });
      await page.until(() => page.session.activity.value === 'idle');
      await eventually(() =>
        assert.deepEqual(
          other.lines.filter((line) => line.startsWith('tool')),
          ['tool: touch allowed (done)', 'tool: touch denied (denied)'],
        ),
      );
      assert.deepEqual([fs.existsSync(t.inProject('allowed')), fs.existsSync(t.inProject('denied'))], [true, false]);
      assert.match(t.sandbox.script.requests.at(-1)!, /Not that file/);
    });

    it('shows the exact diff of an edit, before and after', async () => {
      const page = await (await t.connect()).blank(agent);
      const file = t.sandbox.write(t.inProject('a.txt'), 'one\ntwo\nthree\n');
      await page.send(`@read ${file} ;; @edit ${file} two 2`);
      const { call } = await page.choose('Allow');
      assert.deepEqual(
        call!.edits![0]!.hunks[0]!.lines.filter((line) => !line.startsWith(' ')),
        ['-two', '+2'],
      );
      await page.settles();
      assert.deepEqual(
        page.messages.at(-2).edits.map(({ during: _, ...edit }) => edit),
        [
          {
            path: file,
            change: 'update',
            hunks: [{ oldStart: 1, newStart: 1, lines: [' one', '-two', '+2', ' three'] }],
          },
        ],
      );
      assert.equal(page.messages.at(-3).tool, 'read');
    });

    it('withdraws a request on an interrupt, and holds the queue until it is resumed', async () => {
      const page = await (await t.connect()).blank(agent);
      await page.send('@ask-run touch never');
      const { id } = await page.request();
      await page.send('Queued');
      await page.act('interrupt');
      await page.until(() => page.session.activity.value === 'idle' && page.lines.includes('notice: Interrupted'));
      await assert.rejects(page.act('answer', { requestId: id, answer: { choice: 'allow' } }), /withdrew/);
      assert.deepEqual(
        [page.fields.requests, page.fields.queue.map(({ text, held }) => [text, held])],
        [[], [['Queued', true]]],
      );
      await page.act('resumeQueue');
      await page.settles('assistant: Echo: Queued');
      assert.equal(fs.existsSync(t.inProject('never')), false);
    });

    it('runs queued prompts once each, in order, as edited', async () => {
      const page = await (await t.connect()).blank(agent);
      for (const text of ['@gate first', 'A', 'B', 'C']) await page.send(text);
      await page.until(() => page.fields.queue.length === 3 && page.lines.includes('assistant: Holding.'));
      await page.act('endEdit', { id: page.fields.queue[0]!.id, text: 'A edited' });
      await page.act('removeQueued', { id: page.fields.queue[1]!.id });
      t.sandbox.script.gate('first').end();
      await page.settles('assistant: Echo: C');
      assert.deepEqual(t.sandbox.script.prompts, ['@gate first', 'A edited', 'C']);
      assert.deepEqual(page.lines.slice(2), [
        'user: A edited',
        'assistant: Echo: A edited',
        'user: C',
        'assistant: Echo: C',
      ]);
    });

    it('steers the running turn with Send Now, ahead of the queue', async () => {
      const page = await (await t.connect()).blank(agent);
      await page.send('@ask-run touch x');
      await page.request();
      await page.send('Later');
      await page.act('send', { text: 'Change course', images: [], now: true });
      await page.choose('Allow');
      await page.settles('assistant: Echo: Later');
      assert.deepEqual(
        page.lines.filter((line) => line.startsWith('user')),
        ['user: @ask-run touch x', 'user: Change course', 'user: Later'],
      );
      assert.match(t.sandbox.script.requests[1]!, /Change course/);
      assert.deepEqual(page.fields.queue, []);
    });

    it('says what to do about a missing program, and keeps the prompt', async () => {
      const client = await t.connect({ settings: { paths: { [agent]: '/nowhere/agent' } } });
      const page = await client.blank(agent);
      await page.send('Keep me');
      assert.match(
        (await page.until(() => page.fields.problem)).text,
        new RegExp(`not found as "/nowhere/agent".*muster\\.${agent}\\.path`),
      );
      assert.deepEqual([page.fields.queue.map(({ text }) => text), page.lines], [['Keep me'], []]);
      await client.hub.setContext({
        ...client.context,
        settings: { ...client.context.settings, paths: { [agent]: ` "${t.sandbox.root}/bin/${agent}" ` } },
      });
      await page.act('resumeQueue');
      await page.settles('assistant: Echo: Keep me');
      assert.equal(page.fields.problem, null);
    });

    it('says how to log in, and keeps the prompt', async () => {
      const { ANTHROPIC_API_KEY: _, ...env } = t.sandbox.env;
      fs.appendFileSync(path.join(t.sandbox.codexHome, 'config.toml'), 'requires_openai_auth = true\n');
      const page = await (await t.connect({ env })).blank(agent);
      await page.send('Keep me');
      assert.match((await page.until(() => page.fields.problem)).text, /is not logged in\. Run ".*" in a terminal/);
      assert.deepEqual([page.fields.queue.map(({ text }) => text), t.sandbox.agentPids()], [['Keep me'], []]);
    });

    it('says to wait after a rate limit, and sends the prompt again on request', async () => {
      const page = await (await t.connect()).blank(agent);
      const prompt = `@error 429 ${agent === 'claude' ? 2 : 1}`;
      await page.send(prompt);
      assert.match((await page.until(() => page.fields.problem)).text, /limit\. Wait for it to reset/);
      assert.deepEqual([page.fields.queue.map(({ text }) => text), page.session.activity.value], [[prompt], 'error']);
      await page.until(() => page.messages.at(-1)?.kind === 'error');
      await page.act('resumeQueue');
      await page.settles('assistant: Recovered.');
    });

    it('drops the text of a stream that broke off and was retried', async () => {
      const page = await (await t.connect()).blank(agent);
      await page.turn('@drop', 'Recovered.');
      assert.deepEqual(
        page.lines.filter((line) => line.startsWith('assistant')),
        ['assistant: Recovered.'],
      );
    });

    it('reads as interrupted when its process dies, and continues', async () => {
      const page = await (await t.connect()).blank(agent);
      await page.send('@gate never');
      await page.until(() => page.lines.includes('assistant: Holding.') && page.fields.extent?.total);
      await page.send('Queued');
      for (const pid of t.sandbox.agentPids()) process.kill(pid, 'SIGKILL');
      const problem = await page.until(() => page.session.process.value === 'stopped' && page.fields.problem);
      assert.match(`${problem.reason} ${problem.text}`, /^interrupted .*SIGKILL.*did not finish/);
      assert.deepEqual(
        [page.lines, page.fields.queue.map(({ text }) => text)],
        [['user: @gate never', 'assistant: Holding.'], ['Queued']],
      );
      await page.act('continueTurn');
      await page.settles('assistant: Echo: Queued');
      assert.equal(page.lines.at(-3), 'assistant: Echo: Continue from where you left off.');
    });

    it('gives back a prompt that a crashed hub had sent and the agent never read', async () => {
      const client = await t.connect();
      const page = await client.blank(agent);
      await page.turn('First');
      const pids = t.sandbox.agentPids();
      for (const pid of pids) process.kill(pid, 'SIGSTOP');
      await page.send('Unread');
      await page.until(() => page.lines.includes('user: Unread'));
      await client.stopHub('SIGKILL');
      for (const pid of pids) process.kill(pid, 'SIGKILL');

      const again = await (await t.connect()).open(page.key);
      await again.until(() => again.fields.queue[0]?.held && again.session.process.value === 'stopped');
      await again.act('resumeQueue');
      await again.settles('assistant: Echo: Unread');
      assert.deepEqual(t.sandbox.script.prompts, ['First', 'Unread']);
    });

    it('keeps the draft and holds the queue after the hub crashes', async () => {
      const client = await t.connect();
      const page = await client.blank(agent);
      await page.send('@gate crash');
      await page.until(() => page.lines.includes('assistant: Holding.') && page.fields.extent?.total);
      await page.send('Queued');
      await page.act('saveDraft', { text: 'Half typed' });
      await client.stopHub('SIGKILL');

      const again = await (await t.connect()).open(page.key);
      assert.deepEqual(
        again.fields.queue.map(({ text }) => text),
        ['Queued'],
      );
      if (agent === 'claude') {
        // It outlives the hub until its turn ends, and must not get a second writer meanwhile.
        await assert.rejects(again.send('Too early'), /Running in another program/);
        t.sandbox.script.gate('crash').end();
      }
      await until(() => !t.sandbox.agentPids().length);
      await again.until(
        () =>
          again.session.process.value === 'stopped' &&
          (agent === 'claude' ? !again.fields.problem : again.fields.problem?.reason === 'interrupted'),
      );
      assert.deepEqual(
        [again.fields.draftText, again.fields.queue.map(({ text, held }) => [text, held])],
        ['Half typed', [['Queued', true]]],
      );
      await again.act('resumeQueue');
      await again.settles('assistant: Echo: Queued');
      assert.deepEqual(t.sandbox.script.prompts, ['@gate crash', 'Queued']);
    });
  });
}
