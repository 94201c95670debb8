import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { AGENTS, useSandbox } from '../support/fixture.ts';
import { until } from '../support/until.ts';

const spawning = (input: object) => `@tool mcp__muster.spawn_session ${JSON.stringify(input)}`;

describe('Link cards', () => {
  const t = useSandbox();
  const card = (page, index = 0) => page.fields.cards[index];

  for (const [agent, other] of [AGENTS, AGENTS.toReversed()]) {
    it(`start ${other} from a busy ${agent} with /async, which ${agent} never sees, and answer its request`, async () => {
      const page = await (await t.connect()).blank(agent);
      await page.send('@gate busy');
      await page.until(() => page.lines.includes('assistant: Holding.'));
      await page.send(`/async —${other} --title “Side work” @ask-run touch side ;; @say The answer`);
      const { id, target } = await page.until(() => card(page)?.target?.request && card(page));
      assert.deepEqual(
        [target.title, target.agent, target.wait.text, page.fields.queue],
        ['Side work', other, 'Run: touch side', []],
      );
      await page.act('answerCard', { id, requestId: target.request.id, answer: { choice: 'allow' } });
      await page.until(() => card(page).target.finished);
      assert.equal(await page.act('cardAnswer', { id }), 'From the session "Side work":\n\nThe answer\n');
      t.sandbox.script.gate('busy').end();
      await page.settles('assistant: Holding. Released.');
      assert.deepEqual(
        [
          card(page).position,
          card(page).sessionId,
          page.messages.length,
          t.sandbox.script.requests.some((request) => request.includes('/async')),
        ],
        [1, target.id, 2, false],
      );
    });

    it(`let ${agent} spawn ${other} once the person allows it, with no wider permissions and no edit to its settings`, async () => {
      const settings = () =>
        ['.claude/settings.json', '.codex/config.toml'].map((file) =>
          fs.readFileSync(path.join(t.sandbox.home, file), 'utf8'),
        );
      const before = settings();
      const page = await (await t.connect()).blank(agent);
      await page.act('loadControls');
      await page.act('setControl', { id: 'mode', value: agent === 'claude' ? 'acceptEdits' : ':danger-full-access' });
      await page.send(`${spawning({ prompt: 'Refused' })} ;; ${spawning({ prompt: 'Spawned work', agent: other })}`);
      await page.choose('Deny');
      assert.equal((await page.choose('Allow')).call!.input, 'Spawned work');
      await page.settles();
      const child = await page.client.open(
        (await page.until(() => card(page)?.target?.finished && card(page))).target.key,
      );
      assert.deepEqual(
        [page.fields.cards.length, card(page).author, card(page).originMessageId],
        [1, 'agent', page.messages[2]!.id],
      );
      assert.equal(child.messages[0].fromId, page.session.id);
      assert.deepEqual(
        [child.session.agent, child.lines, child.control('mode'), settings()],
        [
          other,
          ['user: Spawned work', 'assistant: Echo: Spawned work'],
          other === 'claude' ? 'default' : ':read-only',
          before,
        ],
      );
    });

    it(`fork ${agent} at a message, and leave the source as it was`, async () => {
      const page = await (await t.connect()).blank(agent);
      for (const prompt of ['One', 'Left behind']) await page.turn(prompt);
      const fork = await page.client.open(
        (await page.client.hub.act(page.key, 'fork', { messageId: page.messages[0]!.id })).key,
      );
      await fork.send('Other way');
      await fork.settles('assistant: Echo: Other way');
      assert.deepEqual(fork.lines, [
        'user: One',
        'assistant: Echo: One',
        'user: Other way',
        'assistant: Echo: Other way',
      ]);
      assert.doesNotMatch(t.sandbox.script.requests.at(-1)!, /Left behind/);
      assert.deepEqual(
        [page.messages.length, card(page).sessionId, card(page).position, fork.session.predecessors],
        [4, fork.session.id, 1, [page.key]],
      );
    });
  }

  it('stop spawning at four running, and at three deep', async () => {
    const client = await t.connect();
    const page = await client.blank('codex');
    await page.send([1, 2, 3, 4, 5].map((n) => spawning({ prompt: `@gate child${n}` })).join(' ;; '));
    for (let allowed = 0; allowed < 4; allowed++) await page.choose('Allow');
    await page.settles();
    assert.match(page.messages.at(-2).output, /already has 4 spawned sessions running/);

    let parent = await client.blank('codex');
    await parent.send(
      spawning({ prompt: spawning({ prompt: spawning({ prompt: spawning({ prompt: 'Too deep' }) }) }) }),
    );
    for (let depth = 0; depth < 3; depth++) {
      await parent.choose('Allow');
      parent = await client.open((await parent.until(() => card(parent))).target.key);
    }
    await parent.settles();
    assert.match(parent.messages[1].output, /3 deep at most/);
  });

  it('create nothing for a bad /async, and offer Retry when the start fails', async () => {
    const client = await t.connect({ settings: { paths: { codex: '/nowhere' } } });
    const page = await client.blank('claude');
    await page.act('saveDraft', { text: 'Kept' });
    for (const [text, error] of [
      ['--nope go', /no flag --nope/],
      ['--codex', /needs a prompt/],
      ['--workdir gone go', /gone does not exist/],
      ['--agent who go', /no agent named "who"/],
    ]) {
      await assert.rejects(page.send(`/async ${text}`), error);
    }
    await client.hub.settled();
    assert.deepEqual([client.rows.size, page.fields.draftText], [1, 'Kept']);
    await page.send('/async --codex Try this');
    assert.match(
      (await page.until(() => card(page)?.target?.queuePaused && card(page).target.wait)).text,
      /Codex was not found/,
    );
    await client.hub.setContext({ ...client.context, settings: { ...client.context.settings, paths: {} } });
    await page.act('retryCard', { id: card(page).id });
    await page.until(() => card(page).target.preview === 'Echo: Try this');
    assert.deepEqual([page.session.id, page.session.blank], [null, undefined]);
  });

  it('leave both the session and its card, or neither, whenever the hub dies', async () => {
    let client = await t.connect();
    const { key } = await client.hub.createBlank({ agent: 'codex', workdir: t.sandbox.project, title: 'Board' });
    for (const acknowledged of [0, 1, 3]) {
      const sent = [0, 1, 2, 3].map((n) =>
        client.hub.act(key, 'send', { text: `/async Work ${acknowledged}.${n}`, images: [] }).catch(() => {}),
      );
      await Promise.all(sent.slice(0, acknowledged));
      await client.stopHub('SIGKILL');
      client = await t.connect();
      await client.hub.settled();
      assert.deepEqual(
        client.rows.get(key)!.links?.toSorted() ?? [],
        [...client.rows.keys()].filter((each) => each !== key).toSorted(),
      );
    }
    assert.ok(client.rows.size >= 5);
  });

  it('run /async in a new worktree of the last commit', async () => {
    t.sandbox.write(t.inProject('uncommitted'), '');
    const page = await (await t.connect()).blank('claude');
    await page.send('/async --worktree Tidy $(the) café');
    const { workdir, project, branch } = await page.until(() => card(page)?.target?.finished && card(page).target);
    assert.equal(branch, 'muster/tidy-cafe');
    assert.deepEqual([project, fs.readdirSync(workdir).toSorted()], [t.sandbox.project, ['.git', 'README.md']]);
  });

  it('link to each other, outlive their message and their session, and hand off with a draft', async () => {
    const client = await t.connect();
    const [a, b] = [await client.blank('claude'), await client.blank('codex')];
    for (const prompt of ['First', 'Second']) await a.turn(prompt);
    await b.turn('Other');
    await Promise.all([
      client.hub.act(a.key, 'link', { targetKey: b.key }),
      client.hub.act(a.key, 'link', { targetKey: b.key }),
      client.hub.act(b.key, 'link', { targetKey: a.key }),
    ]);
    await a.act('resend', { messageId: a.messages[2]!.id, text: 'Instead', restoreFiles: false });
    await a.settles('assistant: Echo: Instead');
    assert.deepEqual([a.fields.cards.length, card(a).position, card(b).target.title], [1, null, 'First']);

    await a.send('/marker decision Settled');
    const next = await client.open((await client.hub.act(a.key, 'handOff', { agent: 'codex' })).key);
    assert.match(next.fields.draftText, /decision: Settled[^]*> First[^]*> Echo: Instead/);
    await next.turn('Taken over');
    const third = await client.hub.act(next.key, 'handOff', { agent: 'claude' });
    assert.deepEqual([third.predecessors, third.process.value], [[next.key, a.key], 'stopped']);

    await client.hub.act(b.key, 'go', { verb: 'close' });
    await client.hub.act(b.key, 'remove', {});
    await until(() => !card(a).target);
    assert.deepEqual([card(a).title, a.session.process.value], ['Other', 'running']);
  });
});
