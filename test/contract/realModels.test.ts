// What real models and plans do, and the default script does not.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { useSandbox } from '../support/fixture.ts';
import { inTerminal } from '../support/terminal.ts';
import { eventually } from '../support/until.ts';
import { PICTURE } from '../support/models/script.ts';
import { PROGRAMS } from '../support/sandbox.ts';

const DEFAULT_MODEL = 'gpt-6.3-astra';

describe('What real Codex models do', () => {
  const t = useSandbox();
  const begin = async (client) =>
    client.open(
      (await client.hub.createBlank({ agent: 'codex', workdir: t.sandbox.project, model: DEFAULT_MODEL })).key,
    );
  const configure = (change: (text: string) => string) => {
    const file = path.join(t.sandbox.codexHome, 'config.toml');
    fs.writeFileSync(file, change(fs.readFileSync(file, 'utf8')));
  };
  const answer = async (page, text: string) => {
    const { questions } = await page.request();
    assert.deepEqual([page.session.wait.reason, page.session.wait.text], ['question', 'Which colour? Red / Blue']);
    await page.choose('Submit', { answers: { [questions[0].id]: [text] } });
    await page.settles(`assistant: Echo: Which colour? ${text}`);
  };

  it('lists a question that does not wait, in mid-turn and after a restart, until it is answered or dismissed', async () => {
    const first = await begin(await t.connect());
    await first.send('@ask-later ;; @gate working');
    await first.until(() => first.lines.includes('assistant: Holding.') && first.session.activity.value === 'active');
    await answer(first, 'Red');
    await first.turn('@ask-later');
    await first.client.stopHub();
    const page = await (await t.connect()).open(first.key);
    await answer(page, 'Green');
    await page.turn('@ask-later');
    await page.choose('Dismiss');
    await page.until(() => page.session.wait?.reason !== 'question');
  });

  it('keeps such a question open past a prompt that was queued before it', async () => {
    const page = await begin(await t.connect());
    await page.send('@ask-run true ;; @ask-later');
    await page.request();
    await page.send('Queued');
    await page.choose('Allow');
    await page.settles('assistant: Echo: Queued');
    await answer(page, 'Red');
  });

  it("lists such a question from a terminal, and answers it where Codex's daemon allows", async () => {
    t.sandbox.trustInAgents(t.sandbox.project);
    configure((text) => text.replace('scripted-model', DEFAULT_MODEL));
    const client = await t.connect();
    const alone = await inTerminal(client, 'codex', ['--no-daemon'], 'Alone');
    await alone.terminal.type('@ask-later');
    await alone.page.until(() => alone.page.session.wait?.reason === 'question' && !alone.page.session.request);
    const { terminal, page } = await inTerminal(client, 'codex', []);
    await terminal.type('@ask-later');
    await page.settles();
    await answer(page, 'Blue');
    await terminal.shows(/Echo: Which colour\? Blue/);
  });

  it('shows summaries of reasoning, generated images, and what is wrong in the configuration', async () => {
    t.sandbox.write('home/.codex/rules/broken.rules', 'prefix_rule(');
    const page = await begin(await t.connect());
    await page.turn('@think Weighing it ;; @say Yes', 'Yes');
    assert.ok(page.lines.includes('thinking: Weighing it'));
    assert.match(page.fields.warning!, /rules/);
    await page.send('@picture A dot');
    const { id } = await page.until(() => page.messages.find(({ images }) => images));
    assert.equal((await page.act('message', { id })).images![0]!.data, PICTURE);
  });

  it('forks from before a turn that is still running', async () => {
    const page = await (await t.connect()).blank('codex');
    await page.send('@tell Looking ;; @run true ;; @gate held');
    await page.until(() => page.lines.at(-1) === 'assistant: Holding.');
    await assert.rejects(page.client.hub.act(page.key, 'fork', {}), /no finished turn to fork from yet/);
    t.sandbox.script.gate('held').end();
    await page.settles('assistant: Holding. Released.');
    await page.send('@tell Again ;; @run true ;; @gate second');
    await page.until(() => page.lines.at(-1) === 'assistant: Holding.');
    const fork = await page.client.open(
      (await page.client.hub.act(page.key, 'fork', { messageId: page.messages.at(-1)!.id })).key,
    );
    await fork.turn('Forked');
    assert.deepEqual(fork.lines.slice(-3, -1), ['assistant: Holding. Released.', 'user: Forked']);
  });
});

describe('What real Claude models do', () => {
  const t = useSandbox();

  it('shows a progress note as it streams, and takes back a reply that was superseded', async () => {
    const page = await (await t.connect()).blank('claude');
    await page.send('@think Checking the tests ;; @gate held');
    await page.until(() => page.lines.includes('assistant: Holding.'));
    t.sandbox.script.gate('held').end();
    await page.settles('assistant: Holding. Released.');
    assert.deepEqual(
      [page.lines[1], JSON.stringify(page.updates).includes('"thinking"')],
      ['assistant: Checking the tests', false],
    );
    await page.turn('@garble', 'Recovered.');
    assert.ok(!page.lines.includes('assistant: A false start.'));
  });

  it('makes threads of reported findings, once, and resolves those that are reported fixed', async () => {
    const page = await (await t.connect()).blank('claude');
    const finding = {
      file: 'README.md',
      line: 1,
      summary: 'No title',
      failure_scenario: 'It confuses',
      severity: 'important',
    };
    const report = (...findings: object[]) => page.turn(`@tool ReportFindings ${JSON.stringify({ findings })}`);
    const threads = async () =>
      (await page.client.hub.sessionThreads(page.key)).map(({ line, severity, status, comments }) => [
        line,
        severity,
        status,
        comments[0]!.body,
      ]);
    await report(finding, finding, { ...finding, file: '../.gitconfig' });
    await eventually(async () => assert.deepEqual(await threads(), [[1, 'high', 'open', 'No title\n\nIt confuses']]));
    await report({ ...finding, failure_scenario: 'Another' }, { ...finding, outcome: 'fixed' });
    await eventually(async () =>
      assert.deepEqual(
        (await threads()).map(([, , status]) => status),
        ['resolved', 'open'],
      ),
    );
    const pastTheEnd = { ...finding, summary: 'Far', line: 99 };
    await report(pastTheEnd, pastTheEnd, finding);
    await eventually(async () =>
      assert.deepEqual(
        (await threads()).map(([, , status]) => status),
        ['open', 'open', 'open'],
      ),
    );
    await page.send('@ask-run touch unrelated');
    await page.request();
    assert.equal(page.session.review?.state, 'complete');
  });

  it('shows what hooks tell the model, and never as a prompt', async () => {
    const run = (command: string) => [{ hooks: [{ type: 'command', command }] }];
    const hooks = { PostToolUse: run('echo lint-quince >&2; exit 2'), UserPromptSubmit: run('echo from-a-hook') };
    t.sandbox.write('home/.claude/settings.json', JSON.stringify({ hooks }));
    const page = await (await t.connect()).blank('claude');
    await page.send('@run true');
    await page.until(() => /context: from-a-hook[^]*context: .*lint-quince/.test(page.lines.join('\n')));
  });

  it("passes on an option's preview", async () => {
    const page = await (await t.connect()).blank('claude');
    const options = ['Rows', 'Grid'].map((label) => ({ label, description: label, preview: `[${label}]` }));
    await page.send(
      `@tool AskUserQuestion ${JSON.stringify({ questions: [{ question: 'Which?', header: 'Layout', multiSelect: false, options }] })}`,
    );
    assert.deepEqual(
      (await page.request()).questions![0]!.options.map(({ preview }) => preview),
      ['[Rows]', '[Grid]'],
    );
  });

  it('follows a session into a worktree and out again, and resumes it where it is', async () => {
    const page = await (await t.connect()).blank('claude');
    for (const [call, folder] of [
      ['EnterWorktree {"name":"side"}', t.inProject('.claude/worktrees/side')],
      ['ExitWorktree {"action":"keep"}', t.sandbox.project],
    ]) {
      await page.turn(`@tool ${call}`);
      await page.until(() => page.session.workdir === folder);
      await page.client.hub.act(page.key, 'go', { verb: 'close' });
      await page.turn('@run pwd');
      assert.equal(page.messages.findLast(({ kind }) => kind === 'tool')!.output.trim(), folder);
    }
  });

  it('resends a prompt from before a compaction after a restart, and keeps the markers', async () => {
    const first = await (await t.connect()).blank('claude');
    for (const prompt of ['One', 'Mistaken']) await first.turn(prompt);
    await first.act('createMarker', { kind: 'decision', messageId: first.messages[1]!.id });
    await first.send('/compact');
    await first.settles('compaction: Conversation compacted');
    await first.turn('Three');
    await first.client.stopHub();
    const page = await (await t.connect()).open(first.key);
    await page.act('resend', { messageId: page.messages[2]!.id, text: 'Meant', restoreFiles: false });
    await page.settles('assistant: Echo: Meant');
    assert.deepEqual(
      [page.lines.filter((line) => line.startsWith('user')), page.fields.markers[0]!.position, page.session.title],
      [['user: One', 'user: Meant'], 1, 'One'],
    );
    assert.doesNotMatch(t.sandbox.script.requests.at(-1)!, /Mistaken/);
  });

  it('builds a handoff from the latest message and from an unprompted fork, without credentials', async () => {
    const page = await (await t.connect()).blank('claude');
    await page.turn(`@say Fine\nThe plan, with DB_PASSWORD=hunter22`, 'Fine');
    await page.turn('Last');
    const { hub } = page.client;
    const marker = await page.act('createMarker', { kind: 'handoff', messageId: page.messages.at(-1)!.id });
    const fork = await hub.act(page.key, 'fork', { messageId: page.messages[1]!.id });
    for (const made of [
      await hub.act(page.key, 'handOff', { agent: 'codex', markerId: marker.id }),
      await hub.act(fork.key, 'handOff', { agent: 'codex' }),
    ]) {
      const { draftText } = (await page.client.open(made.key)).fields;
      assert.match(draftText, /> The plan, with DB_PASSWORD=‹masked›[^]*credentials? (was|were) masked\.\n$/);
      assert.doesNotMatch(draftText + made.title, /hunter22/);
    }
  });

  it("runs the claude in Anthropic's extension when PATH has none", async () => {
    fs.rmSync(path.join(t.sandbox.root, 'bin/claude'));
    fs.symlinkSync(PROGRAMS.claude, path.join(t.sandbox.folder('extension/resources/native-binary'), 'claude'));
    const extensions = { 'anthropic.claude-code': path.join(t.sandbox.root, 'extension') };
    await (await (await t.connect({ settings: { extensions } })).blank('claude')).turn('Hello');
  });
});
