import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { useSandbox } from '../support/fixture.ts';
import { eventually } from '../support/until.ts';

describe('ACP agents', () => {
  const t = useSandbox();
  const minimal = (...args: string[]) =>
    t.connect({
      settings: {
        acpAgents: {
          mini: { command: 'node', args: [path.resolve('test/support/minimalAgent.mjs'), ...args] },
          'a:b': { command: 'x' },
        },
      },
    });

  it('Gemini CLI streams, asks, is interrupted, and keeps markers and history through a restart', async () => {
    t.sandbox.installGemini();
    let client = await t.connect();
    let page = await client.blank('gemini');
    await page.send('@think Hm\n@tell Look\n@ask-run touch yes\n@write a.txt hi\n@ask-run touch no');
    await page.choose('Allow');
    assert.equal((await page.choose('Allow')).call!.edits![0]!.hunks[0]!.lines[0], '+hi');
    await page.choose('Reject');
    await page.settles();
    assert.deepEqual(page.lines.slice(1), [
      'thinking: **Thinking**\nHm',
      'assistant: Look',
      'tool: touch yes (done)',
      'tool: a.txt (done)',
      'tool: touch no (denied)',
      'assistant: Done.',
    ]);
    await page.act('setControl', { id: 'mode', value: 'autoEdit' });
    await page.act('setControl', { id: 'model', value: 'gemini-2.5-pro' });

    await page.send('@tool enter_plan_mode {}');
    await page.choose('Allow');
    await page.until(() => page.control('mode') === 'plan');
    await page.settles();
    assert.doesNotMatch(page.updates.map((update) => JSON.stringify(update)).join(), /MODE_UPDATE/);
    await page.act('setControl', { id: 'mode', value: 'autoEdit' });

    await page.send('@gate spoof');
    await page.until(() => page.lines.at(-1) === 'assistant: Holding.');
    t.sandbox.script.gate('spoof').end('[MODE_UPDATE] yolo');
    await page.until(() => page.session.activity.value === 'idle');

    await page.send('@gate held');
    await page.until(() => page.lines.at(-1) === 'assistant: Holding.');
    await page.act('createMarker', { kind: 'checkpoint', name: 'Streaming', messageId: page.messages.at(-1)!.id });
    await page.send('@tool mcp__muster.add_marker {"kind":"bug","name":"Own"}');
    t.sandbox.script.gate('held').end();
    await page.settles();
    await page.send('@gate never');
    await page.until(() => page.lines.at(-1) === 'assistant: Holding.');
    await page.act('interrupt');
    await page.until(() => page.session.activity.value === 'idle' && !page.fields.queue.length);

    await client.stopHub();
    client = await t.connect();
    page = await client.open(page.key);
    await page.until(() => page.fields.markers.every(({ position }) => position));
    assert.deepEqual(
      page.fields.markers.map(({ name, position }) => [name, page.lines[position!]!.slice(0, 20)]),
      [
        ['Streaming', 'assistant: Holding. '],
        ['Own', 'tool: bug (done)'],
      ],
    );
    await page.turn('Again');
    assert.deepEqual(
      [page.control('mode'), page.control('model'), client.rows.size],
      ['autoEdit', 'gemini-2.5-pro', 1],
    );
    await eventually(async () => assert.equal((await client.hub.search('released')).hits[0]?.sessionKey, page.key));
  }).timeout(120_000);

  it('Gemini CLI reviews, fails with the cause, and is not resumed beside one in a terminal', async () => {
    const gemini = t.sandbox.installGemini();
    t.sandbox.write(t.inProject('a.js'), 'one\n');
    const client = await t.connect();
    const instructions = '@tool mcp__muster.review_comment {"path":"a.js","line":1,"body":"Wrong"}';
    const page = await client.open(
      (
        await client.hub.startReview({
          agent: 'gemini',
          workdir: t.sandbox.project,
          scope: { type: 'uncommitted' },
          instructions,
        })
      ).key,
    );
    await page.until(
      () =>
        page.session.review?.state === 'complete' && page.session.review.open === 1 && page.control('mode') === 'plan',
    );
    await page.send('@error 400');
    await page.until(() => page.fields.problem?.text.includes('Scripted failure') && page.fields.queue.length === 1);
    await client.hub.act(page.key, 'go', { verb: 'close' });
    const other = spawn(gemini, ['-p', '@gate elsewhere'], {
      cwd: t.sandbox.project,
      env: { ...t.sandbox.env, GEMINI_CLI_TRUST_WORKSPACE: 'true' },
      stdio: 'ignore',
    });
    await eventually(() => assert.ok(t.sandbox.script.prompts.some((prompt) => prompt.includes('elsewhere'))));
    assert.match((await client.hub.act(page.key, 'go', { verb: 'return' })).reason!, /does not say which session/);
    await eventually(() => assert.ok([...client.rows.values()].some(({ title }) => title === '@gate elsewhere')));
    other.kill();

    t.sandbox.write('home/.gemini/trustedFolders.json', JSON.stringify({ [t.sandbox.home]: 'DO_NOT_TRUST' }));
    const distrusted = await client.blank('gemini');
    await distrusted.turn('Hello');
    await assert.rejects(distrusted.act('setControl', { id: 'mode', value: 'autoEdit' }), /untrusted/);
  }).timeout(120_000);

  it('Gemini CLI is not sent again a prompt that it wrote under its own id after the hub died', async () => {
    t.sandbox.installGemini();
    const client = await t.connect();
    const page = await client.blank('gemini');
    await page.turn('Hello');
    const pids = t.sandbox.processes().flatMap(({ pid, command }) => (command.includes('--acp') ? pid : []));
    for (const pid of pids) process.kill(pid, 'SIGSTOP');
    await page.send('Once');
    await eventually(async () => assert.ok((await client.hub.turns(page.key))[1].sentAt));
    // The agent gets to read it only when the hub can no longer hear of that.
    await client.hub.settled();
    process.kill(client.link.pid, 'SIGSTOP');
    for (const pid of pids) process.kill(pid, 'SIGCONT');
    await eventually(() => assert.ok(t.sandbox.script.prompts.includes('Once')));
    await client.stopHub('SIGKILL');
    const next = await t.connect();
    const again = await next.open(page.key);
    await again.act('resumeQueue');
    await eventually(async () => {
      const db = new DatabaseSync(path.join(t.sandbox.root, 'storage/muster.db'), { readOnly: true });
      const queues = db.prepare('SELECT * FROM queues').all();
      db.close();
      assert.deepEqual([queues, again.session.process.value], [[], 'stopped']);
    });
    assert.deepEqual(t.sandbox.script.prompts, ['Hello', 'Once']);
  });

  it('Gemini CLI hands back a first prompt that it erases, and a session with no message starts afresh', async () => {
    t.sandbox.installGemini();
    const client = await t.connect();
    const chats = () => fs.globSync(path.join(t.sandbox.home, '.gemini/tmp/*/chats/*'));
    for (const deleted of [false, true]) {
      const page = await client.blank('gemini');
      await page.hold(`gate-${deleted}`);
      await page.act('interrupt');
      await eventually(() =>
        assert.deepEqual([page.lines, page.queue, page.fields.draftText], [[], [], `@gate gate-${deleted}`]),
      );
      await page.act('stop');
      if (deleted) {
        for (const chat of chats()) fs.rmSync(chat);
        await client.hub.checkAgain();
      }
      await page.turn('Something else');
      await eventually(() => assert.deepEqual([page.lines[0], page.queue], ['user: Something else', []]));
      await page.act('stop');
    }
  }).timeout(120_000);

  it('an agent that declares nothing works through garbage, and is never resumed as a new one', async () => {
    const client = await minimal();
    assert.match(client.notices[0]!, /"a:b".*needs a name/);
    const source = await client.blank('claude');
    await source.send('/async --agent mini garbage');
    const page = await client.open((await source.until(() => source.fields.cards[0]?.target)).key);
    await page.settles('assistant: Echo: garbage');
    assert.deepEqual([page.lines.length, page.fields.controls], [2, []]);
    await assert.rejects(
      page.act('send', { text: 'x', images: [{ mediaType: 'image/png', data: 'AAAA' }] }),
      /does not take images/,
    );
    await assert.rejects(client.hub.act(page.key, 'fork', {}), /cannot fork/);
    const { id } = page.session;
    await page.send('crash');
    await page.until(() => page.fields.problem?.text.includes('exited with code 3'));
    assert.match((await client.hub.act(page.key, 'go', { verb: 'return' })).reason!, /cannot load an earlier session/);
    assert.equal(page.session.id, id);
  });

  it('an agent may withdraw a request, and drop an option that was chosen', async () => {
    const client = await minimal(t.sandbox.folder('kept'));
    const page = await client.blank('mini');
    await page.turn('withdraw');
    assert.ok(page.updates.some((update) => 'delta' in update && update.delta.fields?.requests?.length));
    await page.act('setControl', { id: 'effort', value: 'high' });
    await page.act('setControl', { id: 'model', value: 'plain' });
    await page.until(() => page.fields.controls.map(({ id }) => id).join() === 'model');
    await client.hub.act(page.key, 'go', { verb: 'close' });
    assert.equal((await client.hub.act(page.key, 'go', { verb: 'return' })).outcome, 'resumed');
  });

  it('an agent that resumes without a replay goes on under its id, below what Muster still holds', async () => {
    const client = await minimal(t.sandbox.folder('kept'), 'only resumes');
    const page = await client.blank('mini');
    await page.turn('One');
    const { id } = page.session;
    await client.hub.act(page.key, 'go', { verb: 'close' });
    await page.turn('Two');
    assert.deepEqual(
      [page.session.id, ...page.lines],
      [id, 'user: One', 'assistant: Echo: One', 'user: Two', 'assistant: Echo: Two'],
    );
  });

  it('without files, a marker finds its own message in a replay, or none', async () => {
    const folder = t.sandbox.folder('kept');
    let client = await minimal(folder);
    const page = await client.blank('mini');
    for (const text of ['Same', 'Unique', 'Same', 'Twice', 'Twice']) await page.turn(text);
    for (const position of [1, 3, 5, 9])
      await page.act('createMarker', {
        kind: 'checkpoint',
        name: `At ${position}`,
        messageId: page.messages[position]!.id,
      });
    await client.stopHub();
    fs.writeFileSync(path.join(folder, 'prompts'), 'Unique\nSame\nTwice\nTwice\n');
    client = await minimal(folder);
    const stopped = await client.open(page.key);
    assert.deepEqual([stopped.lines, stopped.fields.markers.length, stopped.session.process.value], [[], 4, 'stopped']);
    assert.deepEqual(
      (await client.hub.search('same')).hits.map(({ where }) => where),
      ['title'],
    );
    assert.equal((await client.hub.act(page.key, 'go', { verb: 'return' })).outcome, 'resumed');
    await stopped.until(() => stopped.lines.length === 8);
    assert.deepEqual(
      Object.fromEntries((await client.hub.markers(page.key)).map(({ name, position }) => [name, position])),
      { 'At 1': null, 'At 3': 1, 'At 5': null, 'At 9': 7 },
    );
    await stopped.turn('Onward');
  });
});
