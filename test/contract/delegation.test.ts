import assert from 'node:assert/strict';
import fs from 'node:fs';
import type { Client, Page } from '../support/client.ts';
import { calling, delegating, lastOutput, resultOf } from '../support/delegating.ts';
import { AGENTS, useSandbox } from '../support/fixture.ts';
import { eventually, until } from '../support/until.ts';

const WAIT = calling('wait_for_sessions');
const outcomesIn = (text: string) => [...text.matchAll(/^## Task .*: (\w+)$/gm)].map(([, outcome]) => outcome);
const outcomes = (page: Page) => page.fields.cards.map(({ task }) => task?.outcome);
const become = (page: Page, wanted: string[]) => eventually(() => assert.deepEqual(outcomes(page), wanted));
const keyOf = (page: Page, index: number) => page.fields.cards[index]!.target!.key;
const needingYou = (client: Client) => [...client.rows.values()].flatMap(({ wait }) => wait?.reason ?? []);

describe('Delegation', () => {
  const t = useSandbox();

  for (const [agent, other] of [AGENTS, AGENTS.toReversed()]) {
    it(`brings ${agent} three answers of ${other} after one approval, and shares nothing else`, async () => {
      const client = await t.connect();
      const page = await client.blank(agent);
      const steps = '@think HIDDEN\n@ask-run echo x > made\n@say Made it';
      t.sandbox.script.translate = (prompt) => (prompt.startsWith('Make it') ? steps : prompt);
      await page.turn('PARENT-SECRET');
      const tasks = ['@gate one', 'Make it', 'Dropped', '/clear'];
      await page.send(`${delegating(...tasks.map((prompt) => ({ prompt, agent: other.toUpperCase() })))}\n${WAIT}`);
      const { parts } = await page.choose('Allow', { answers: { parts: ['2'] } });
      assert.deepEqual(
        parts!.map(({ detail, text }) => [detail.endsWith(` in ${t.sandbox.project}`), text]),
        tasks.map((text) => [true, text]),
      );
      await become(page, ['running', 'waiting', 'finished']);
      await page.until(() => page.session.awaits === 2 && !page.session.wait);
      const second = await client.open(keyOf(page, 1));
      await second.choose('Allow');
      t.sandbox.script.gate('one').end();
      await page.settles();
      const result = await lastOutput(page);
      assert.deepEqual(outcomesIn(result), ['finished', 'finished', 'finished']);
      assert.match(
        result,
        /Holding. Released.[^]*made \(added, \+1 -0[^]*Check: not run[^]*```\nMade it\n```[^]*Echo: Task: \/clear/,
      );
      assert.doesNotMatch(result, /HIDDEN/);
      const [prompt] = second.messages;
      assert.deepEqual([prompt.text, prompt.fromId], [tasks[1], page.session.id]);
      const knowing = t.sandbox.script.requests.filter((request) => request.includes('PARENT-SECRET'));
      assert.equal(new Set(knowing.map((request) => JSON.parse(request).model)).size, 1);
      assert.ok(!t.sandbox.script.prompts.some((each) => each.startsWith('Dropped')));
      await eventually(() => assert.deepEqual(needingYou(client), ['finished']));

      await resultOf(page, calling('send_to_session', { id: keyOf(page, 1), prompt: '@say Again' }));
      assert.match(
        await resultOf(page, calling('wait_for_sessions', { ids: [second.session.id] })),
        /Answer:\n```\nAgain/,
      );
      await second.turn('@say Again', 'Again');
      const senders = second.messages.flatMap(({ kind, from }) => (kind === 'user' ? !!from : []));
      assert.deepEqual(senders, [true, true, false]);
    });

    it(`ends the wait of ${agent} at an interrupt, and asks whether its tasks should stop too`, async () => {
      const client = await t.connect();
      const page = await client.blank(agent);
      const tasks = [1, 2, 3, 4, 5].map((number) => ({ prompt: `@gate ${number}`, agent: 'codex' }));
      await page.send(`${delegating(...tasks)}\n${WAIT}`);
      await page.choose('Allow');
      await page.until(() => page.session.awaits === 5);
      await become(page, ['running', 'running', 'running', 'running', 'queued']);
      await page.act('interrupt');
      assert.equal((await page.choose('Let Them Run')).title, 'Stop its 5 tasks too?');
      assert.equal(page.session.awaits, undefined);
      t.sandbox.script.gate('1').end();
      await become(page, ['finished', 'running', 'running', 'running', 'running']);
      const { group, isNews } = page.fields.cards[0]!.task!;
      await page.act('useResults', { group });
      const results = await page.act('useResults', { group });
      assert.deepEqual([isNews, outcomesIn(results)], [true, ['finished']]);
      await page.turn(`@say Noted\n${results}`, 'Noted');
      await assert.rejects(page.act('useResults', { group }), /has had all/);

      await page.send(WAIT);
      await page.until(() => page.session.awaits === 4);
      await page.act('interrupt');
      await page.choose('Stop Them');
      await become(page, ['finished', 'interrupted', 'interrupted', 'interrupted', 'interrupted']);
      await eventually(() => assert.deepEqual(needingYou(client), []));
    });
  }

  it('reports what failed, waits or reached a limit as that, and cuts a long answer', async () => {
    const client = await t.connect();
    const page = await client.blank('codex');
    const long = Array.from({ length: 6000 }, (_, index) => `wörd${index}`).join(' ');
    t.sandbox.script.translate = (prompt) => (prompt.startsWith('Long') ? `@say ${long}` : prompt);
    const tasks = ['@error 400', '@ask-run touch x', 'Long', '@gate later\n'].map((prompt) => ({ prompt }));
    await resultOf(page, delegating(...tasks), 'Allow');
    await become(page, ['failed', 'waiting', 'finished', 'running']);
    await client.hub.act(keyOf(page, 0), 'markSeen', {});
    const result = await resultOf(page, calling('wait_for_sessions', { timeoutSeconds: 0 }));
    assert.deepEqual(outcomesIn(result), ['failed', 'waiting', 'finished', 'running']);
    assert.match(result, /^2 tasks have not ended/);
    // The model gets all that Muster gave, and the rest follows on exactly.
    const [, start, cursor] = /```\n(wörd0 .*)\n```\nCut, .* cursor "(.+)"/.exec(result)!;
    assert.ok(t.sandbox.script.requests.at(-1)!.includes(start!));
    let [whole, next] = [start!, cursor];
    while (next) {
      const more = await resultOf(page, calling('read_session', { id: keyOf(page, 2), cursor: next }));
      whole += /\[Agent, continued\] (.*)/.exec(more)![1];
      next = /cursor "(.+)"/.exec(more)?.[1];
    }
    assert.equal(whole, long);

    await page.act('stopTasks', { group: page.fields.cards[0]!.task!.group });
    await become(page, ['failed', 'interrupted', 'finished', 'interrupted']);
    t.sandbox.script.plan.percent = 100;
    await client.hub.act(keyOf(page, 2), 'send', { text: 'More', images: [] });
    await become(page, ['failed', 'interrupted', 'limited', 'interrupted']);
  });

  it('waits again after a crash, and starts nothing twice', async () => {
    t.expectsFaults = true;
    let client = await t.connect();
    let page = await client.blank('codex');
    const call = delegating(...['@gate 1', '@gate 2', '@gate 3', '@gate 4', 'Fifth'].map((prompt) => ({ prompt })));
    await page.send(`${call}\n${WAIT}`);
    await page.choose('Allow');
    await until(() => t.sandbox.script.prompts.length === 5 && page.session.awaits);
    await client.stopHub('SIGKILL');
    await until(() => !t.sandbox.agentPids().length);
    client = await t.connect();
    page = await client.open(page.key);
    await page.until(() => page.session.wait?.reason === 'interrupted');
    assert.match(await resultOf(page, call), /already started/);
    assert.deepEqual(outcomesIn(await resultOf(page, WAIT)), [...Array(4).fill('interrupted'), 'finished']);
    assert.equal(t.sandbox.script.prompts.filter((prompt) => !prompt.startsWith('@tool')).length, 5);
  });

  it('gives each a worktree, and no more permission than a new session has', async () => {
    const page = await (await t.connect()).blank('claude');
    await page.turn('Hello');
    await page.act('setControl', { id: 'mode', value: 'acceptEdits' });
    const outside = t.sandbox.write('home/outside.txt', 'OUTSIDE');
    t.sandbox.script.translate = (prompt) =>
      prompt === 'Go'
        ? delegating({ prompt: `See @${outside}\n@write a.txt text`, worktree: true, title: 'Write notes' })
        : prompt;
    await resultOf(page, 'Go', 'Allow');
    const task = await page.client.open(keyOf(page, 0));
    await task.choose('Allow');
    await page.until(() => page.fields.cards[0]!.task!.lands);
    assert.deepEqual(
      [fs.existsSync(t.inProject('a.txt')), fs.existsSync(`${t.sandbox.project}.worktrees/write-notes/a.txt`)],
      [false, true],
    );
    assert.ok(!t.sandbox.script.requests.some((request) => request.includes('OUTSIDE')));
    assert.equal(task.messages[0].fromId, page.session.id);
  });

  it('names the cause of bad input, and starts nothing', async () => {
    const client = await t.connect();
    const [page, stranger] = [
      await client.blank('codex'),
      await client.blank('codex', t.sandbox.folder('home/project/far')),
    ];
    await stranger.turn('STRANGE');
    const refused: [string, RegExp][] = [
      [WAIT, /has no tasks/],
      [delegating(), /1 to 20 tasks, and this has 0/],
      [delegating(...Array.from({ length: 21 }, () => ({ prompt: 'x' }))), /this has 21/],
      [delegating({ prompt: 'x' }, { prompt: 'x', agent: 'nobody' }), /Task 2: There is no agent named "nobody"/],
      [delegating({ prompt: ' ' }), /Task 1: The prompt is empty/],
      [calling('wait_for_sessions', { ids: ['nope'] }), /no session with the id "nope"/],
      [calling('wait_for_sessions', { ids: [stranger.key] }), /not a task of this session/],
      [calling('send_to_session', { id: page.key, prompt: 'x' }), /cannot prompt itself/],
    ];
    for (const [step, cause] of refused) assert.match(await resultOf(page, step), cause);
    const toStranger = calling('send_to_session', { id: stranger.session.id, prompt: '/marker bug Hi' });
    assert.doesNotMatch(await resultOf(page, toStranger, 'Deny'), /STRANGE/);
    assert.deepEqual([client.rows.size, stranger.messages.length], [2, 2]);
    await resultOf(page, toStranger, 'Allow');
    await stranger.until(() => stranger.lines.at(-1)!.startsWith('assistant: Echo: Task: /marker'));
    assert.deepEqual(stranger.fields.markers, []);
    assert.match(
      t.sandbox.script.prompts.findLast((prompt) => prompt.startsWith('Task:'))!,
      /not by the user/,
    );
    fs.rmSync(t.inProject('far'), { recursive: true });
    assert.match(await resultOf(page, toStranger, 'Allow'), /far does not exist/);

    await resultOf(page, delegating({ prompt: calling('wait_for_sessions', { ids: [page.key] }) }), 'Allow');
    const task = await client.open(keyOf(page, 0));
    await task.settles();
    assert.match(await lastOutput(task), /would be a cycle/);
  });
});

describe('Review Until Clean', () => {
  const t = useSandbox();
  let client: Client;
  const finding = (line: unknown = 1) => calling('review_comment', { path: 'a.txt', line, body: 'Too short' });
  async function rounds(most: number, reviews: string[], fix = '@ask-run echo more >> a.txt') {
    client = await t.connect();
    const page = await client.blank('codex');
    await page.send('@ask-run echo one > a.txt');
    await page.choose('Allow');
    await page.settles();
    t.sandbox.script.translate = (prompt) =>
      prompt.startsWith('Review ') ? reviews[Number(/^Review .* again/.test(prompt))]! : fix;
    await page.act('reviewUntilClean', { agent: 'claude', rounds: most });
    const reads = (text: RegExp) => page.until(() => text.test(page.fields.cards[0]?.rounds?.text ?? ''));
    return { page, reads };
  }

  it('gives the findings to the author, reviews again, and stops once it is clean', async () => {
    const { page, reads } = await rounds(3, [finding(), '@say Fine']);
    await assert.rejects(page.act('reviewUntilClean', { agent: 'claude', rounds: 2 }), /already/);
    await reads(/^Round 1 of 3: the author is fixing/);
    await page.choose('Allow');
    await reads(/^Clean in round 2$/);
    const handed = page.messages.findLast(({ kind }) => kind === 'user')!;
    assert.deepEqual([page.fields.cards.length, handed.from], [1, 'a Claude Code session']);
    assert.match(handed.text, /a.txt:1[^]*Too short/);
    assert.match(t.sandbox.script.prompts.at(-1)!, /again[^]*\+more/);
  });

  it('stops at the limit, and says so', async () => {
    const { reads } = await rounds(2, [finding(), finding()], '@say No');
    await reads(/^Not clean after 2 rounds/);
  });

  it('stops when the author fails', async () => {
    const { reads } = await rounds(2, [finding()], '@error 400');
    await reads(/^Stopped in round 1. The author failed/);
  });

  for (const line of [99, 'first'])
    it(`is not clean when a finding could not be placed on line ${line}`, async () => {
      const { reads } = await rounds(2, [finding(line)]);
      await reads(/^Stopped in round 1. .*could not be placed/);
    });

  it('is not clean when the reviewer objects in a thread that the author has resolved', async () => {
    const reviews = [finding(), ''];
    const { page, reads } = await rounds(2, reviews);
    await reads(/fixing/);
    await page.until(() => page.fields.requests.length);
    const threadId = page.fields.cards[0]!.findings![0]!.id;
    reviews[1] = calling('review_reply', { threadId, body: 'Still too short' });
    await client.hub.setThreadStatus(threadId, 'resolved');
    await page.choose('Allow');
    await reads(/^Not clean after 2 rounds/);
  });
});
