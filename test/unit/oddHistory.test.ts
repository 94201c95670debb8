// Shapes that real transcripts have, and that are easy to read wrongly.
import assert from 'node:assert/strict';
import { hash } from 'node:crypto';
import { ClaudeStream } from '../../src/extension/hub/agents/claude/stream.ts';
import { prettyInput } from '../../src/extension/hub/agents/content.ts';
import { MemorySource, reading, readingOf } from '../support/reading.ts';
import { ClaudeFile, CodexFile } from '../support/transcripts.ts';

const lines = (file) => readingOf(file).lines();
const summary = async (file, whole = true) => (await readingOf(file).summary(whole))!;
const prompts = async (file) =>
  (await lines(file)).filter((line) => line.startsWith('user: ')).map((line) => line.slice(6));
const command = (name: string, args = '') =>
  `<command-name>${name}</command-name>\n<command-args>${args}</command-args>`;
const filler = (file: ClaudeFile) => {
  for (let step = 0; step < 100; step++) file.assistant('x'.repeat(10_000));
};

describe('Branches of a transcript', () => {
  it('keeps what came before a record without a parent, unless that is the first prompt again', async () => {
    const resumed = new ClaudeFile().turn('lamps');
    resumed.leaf = null;
    assert.deepEqual(await prompts(resumed.turn('rugs')), ['lamps', 'rugs']);
    resumed.leaf = null;
    resumed.user('anew', { turnPosition: { promptIndex: 1 } });
    assert.deepEqual([await prompts(resumed), (await summary(resumed)).firstPrompt], [['anew'], 'anew']);
  });

  it('keeps a side branch that no prompt replaced, and the branches of two writers', async () => {
    const file = new ClaudeFile();
    const prompt = file.user('root');
    file.assistant('An aside');
    file.leaf = prompt;
    const root = file.assistant('The main line');
    const first = file.turn('B1').leaf;
    file.leaf = root;
    file.turn('A1').leaf = first;
    file.turn('B2');
    assert.deepEqual(
      [(await lines(file))[1], await prompts(file)],
      ['assistant: An aside', ['root', 'B1', 'A1', 'B2']],
    );
  });

  it("tells a second terminal's prompt from an edited one, where the agent records its rewinds", async () => {
    const file = new ClaudeFile().turn('root');
    let root = file.leaf;
    const beside = (text: string) => {
      file.leaf = root;
      file.user(text, { turnPosition: { promptIndex: 2 } });
    };
    const edit = (text: string) => {
      beside(text);
      file.records.push({ type: 'last-prompt', leafUuid: '00000000-0000-0000-0000-000000000000', explicit: true });
    };
    beside('typo');
    edit('typo again');
    edit('in A');
    assert.deepEqual(await prompts(file), ['root', 'in A']);

    file.turn('shared');
    root = file.leaf;
    for (const text of ['A goes on', 'B goes on']) beside(text);
    edit('edited in either');
    assert.deepEqual((await prompts(file)).slice(3), ['A goes on', 'B goes on', 'edited in either']);
  });

  it('takes back a superseded reply', async () => {
    const file = new ClaudeFile();
    file.user('go');
    file.assistant('Second try', { supersedesUuids: [file.assistant('False start')] });
    assert.deepEqual(await lines(file), ['user: go', 'assistant: Second try']);
  });

  it('shows /compact before its divider, and no gap where only the parent of a compaction is missing', async () => {
    const file = new ClaudeFile().turn('one');
    file.leaf = 'never-written';
    file.compact();
    file.user(command('/compact'));
    assert.deepEqual((await lines(file)).slice(2), ['user: /compact', 'compaction: Conversation compacted']);
  });
});

describe('Who wrote a text', () => {
  it('goes by the origin that a record states, whatever the text looks like', async () => {
    const file = new ClaudeFile();
    file.user('<my-widget>typed</my-widget>', { origin: { kind: 'human' } });
    file.user('Plain words', { origin: { kind: 'peer', from: 'a1', name: 'packer' } });
    file.user('Go on', { origin: { kind: 'a-kind-of-next-year' } });
    file.user('Timer', { promptSource: 'system' });
    file.user('Stop hook feedback:\nRun the tests', { isMeta: true });
    file.node({
      type: 'attachment',
      attachment: { type: 'queued_command', prompt: 'Queued', origin: { kind: 'coordinator' } },
    });
    assert.deepEqual(
      (await readingOf(file).messages()).map(({ kind, from }) => `${kind} ${from ?? ''}`),
      [
        'user ',
        'relayed packer',
        'context Claude Code',
        'context Claude Code',
        'context a hook',
        'relayed the coordinator',
      ],
    );
  });

  it("takes a program's tags for a program's where no origin is stated, and names each teammate", async () => {
    const file = new ClaudeFile();
    file.user('<ide_selection>line 3</ide_selection>\n<b>Typed</b>');
    file.user('<never-seen-before>text</never-seen-before>');
    file.user(
      '<teammate-message teammate_id="a">One</teammate-message>\n<teammate-message teammate_id="b">Two</teammate-message>',
    );
    assert.deepEqual(
      (await readingOf(file).messages()).map(({ kind, from, text, context }) => [kind, from ?? context, text]),
      [
        ['user', 'line 3', '<b>Typed</b>'],
        ['context', 'Claude Code', '<never-seen-before>text</never-seen-before>'],
        ['relayed', 'a', 'One'],
        ['relayed', 'b', 'Two'],
      ],
    );
  });

  for (const meta of [{ history_mode: 'paginated' }, {}])
    it(`separates what Codex adds from the words of each side, in ${meta.history_mode ?? 'older'} files`, async () => {
      const file = new CodexFile('/work', undefined, meta)
        .turn(
          '# Context from my IDE setup:\n\n## Active file: a.js\n\n## My request for Codex:\nRound it',
          'Port 1.\n\n<oai-mem-citation>\nx\n</oai-mem-citation>',
        )
        .turn('# Files mentioned by the user:\n\n## My request:\nAgain', 'Done')
        .turn('<subagent_notification>{}</subagent_notification>', 'Seen')
        .turn(
          '<send_user_message_question_reply>\n[{"answer":"Red","question":"Which?"}]\n</send_user_message_question_reply>',
          'Red',
        );
      const [first, reply] = await readingOf(file).messages();
      assert.deepEqual(
        [await prompts(file), reply!.text, (await summary(file)).firstPrompt],
        [['Round it', 'Again', 'Which? Red'], 'Port 1.', 'Round it'],
      );
      assert.match(first!.context, /Active file: a\.js$/);
    });
});

describe('Titles and folders', () => {
  it("keeps a reminder that the record says the person typed, and sets apart one in front of the person's words", async () => {
    const tag = '<system-reminder>\nbe brief\n</system-reminder>';
    const file = new ClaudeFile();
    for (const content of [`Why?\n${tag}\nExplain`, tag, `${tag}\nGo on`])
      file.node({ type: 'user', origin: { kind: 'human' }, message: { content } });
    assert.deepEqual(await prompts(file), [`Why?\n${tag}\nExplain`, tag, 'Go on']);
  });

  it('keeps a command as the title through a retry, and a tag that the person typed', async () => {
    const file = new ClaudeFile();
    file.user(command('/triage', 'slow page'));
    file.node({ type: 'system', subtype: 'api_error' });
    file.turn('Why <system-reminder>this</system-reminder>?');
    assert.deepEqual(
      [(await summary(file)).firstPrompt, (await prompts(file))[1]],
      ['/triage slow page', 'Why <system-reminder>this</system-reminder>?'],
    );
    assert.deepEqual(await prompts(new CodexFile().turn('<error_log>x</error_log>')), ['<error_log>x</error_log>']);
  });

  it('titles by a command that the model answers, and never by one that changes a setting', async () => {
    const file = new ClaudeFile();
    file.user(command('/model', 'opus'));
    file.user('<local-command-stdout>Set model</local-command-stdout>');
    const { firstPrompt, firstCommand } = await summary(file);
    assert.deepEqual([firstPrompt, firstCommand], [undefined, undefined]);
    assert.equal(
      (await summary(file.turn(command('/triage', 'slow page')).turn('yes'))).firstPrompt,
      '/triage slow page',
    );
  });

  it('titles by the heading of an accepted plan', async () => {
    const file = new ClaudeFile();
    file.user('Implement the following plan:\n\n# Use cents\n\n1. Do', { planContent: '# Use cents\n\n1. Do' });
    assert.equal((await summary(file.turn('yes'))).firstPrompt, 'Use cents');
  });

  it("takes a summary as the title only if its leaf is this file's, however far away", async () => {
    const file = new ClaudeFile().turn('hm');
    filler(file);
    const leafUuid = file.leaf;
    filler(file);
    file.records.unshift({ type: 'summary', summary: 'Of another', leafUuid: 'elsewhere' });
    assert.equal((await summary(file)).title, undefined);
    file.records.unshift({ type: 'summary', summary: 'Its own', leafUuid });
    assert.equal((await summary(file)).title, 'Its own');
  });

  it('finds a title, a move and a mode in the middle of a long file, and says when it has read only the ends', async () => {
    const file = new ClaudeFile('/shop').turn('first');
    filler(file);
    file.records.push(
      { type: 'custom-title', customTitle: 'Middle' },
      { type: 'relocated', relocatedCwd: '/shop/side' },
    );
    file.user('second', { permissionMode: 'plan' });
    filler(file);
    const { name, workdir, controls, partial } = await summary(file);
    assert.deepEqual([name, workdir, controls, partial], ['Middle', '/shop/side', { mode: 'plan' }, undefined]);
    assert.equal((await summary(file, false)).partial, true);
    file.records.push({ type: 'relocated', relocatedCwd: '/shop' });
    assert.equal((await summary(file)).workdir, '/shop');
  });
});

describe('Tool calls', () => {
  it('ends a background task whose notification names only the task', async () => {
    const file = new ClaudeFile();
    for (const [agentId, status] of [
      ['a1', 'completed'],
      ['a2', 'killed'],
    ]) {
      file.tool('Task', { description: agentId }, 'Started', { isAsync: true, agentId });
      file.user(
        `<task-notification><task-id>${agentId}</task-id><status>${status}</status><result>R</result></task-notification>`,
      );
    }
    const calls = (await readingOf(file).messages()).filter(({ kind }) => kind === 'tool');
    assert.deepEqual(
      calls.map(({ status, output }) => `${status} ${output}`),
      ['done R', 'interrupted R'],
    );
  });

  it('shows inputs as words, in which no value can pass for a field', async () => {
    const file = new ClaudeFile();
    file.tool('Skill', { skill: 'deploy', args: 'to staging' });
    file.tool('TaskOutput', { task_id: 'b7', block: true });
    file.tool('mcp__db__query', { sql: 'select 1', options: { tables: ['a', 'b'] } });
    assert.deepEqual(
      (await readingOf(file).messages()).map(({ name, text, input }) => [name, text, input]),
      [
        ['Skill', 'deploy to staging', undefined],
        ['Output of', 'background task b7', undefined],
        ['db: query', 'select 1', 'sql: select 1\noptions:\n  tables:\n    - a\n    - b'],
      ],
    );
    assert.equal(prettyInput({ note: 'hi\nforce: false' }), 'note:\n  hi\n  force: false');
  });
});

describe("Gemini's older chats", () => {
  it('finds the folder behind a directory that is named by its hash, or says that it is unknown', async () => {
    const directory = `/.gemini/tmp/${hash('sha256', '/home/dev/shop')}`;
    const source = new MemorySource().set(
      `${directory}/chats/session-1.json`,
      '{"sessionId":"s","messages":[{"id":"m","type":"user","content":"Hi"}]}',
    );
    const folder = async () => (await reading('gemini:s', source).summary())!.workdir;
    assert.equal(await folder(), `${directory}/Unknown folder`);
    source.set('/.gemini/trustedFolders.json', '{"/home/dev/shop/web":"TRUST_FOLDER"}');
    assert.equal(await folder(), '/home/dev/shop');
  });

  it('reads one JSON document, also with a byte-order mark and after it is rewritten', async () => {
    const messages = [{ id: 'm1', type: 'user', content: [{ text: 'List the shelves' }] }];
    const save = () =>
      source.set('/tmp/shop/chats/session-1.json', `\uFEFF${JSON.stringify({ sessionId: 's', messages }, null, 2)}`);
    const source = new MemorySource().set('/tmp/shop/.project_root', '/shop');
    save();
    const chat = reading('gemini:s', source);
    assert.deepEqual([await chat.lines(), (await chat.summary())!.workdir], [['user: List the shelves'], '/shop']);
    messages.push({ id: 'm2', type: 'gemini', content: 'Three shelves.' });
    save();
    assert.equal((await chat.lines())[1], 'assistant: Three shelves.');
  });
});

describe("Claude Code's report of lost writes", () => {
  it('is a problem only where lines of the transcript were lost', () => {
    const events = [];
    const stream = new ClaudeStream((event) => events.push(event));
    for (const lost of [['global_config'], ['transcript']])
      stream.take({ type: 'system', subtype: 'session_writes_lost', error_code: 'ENOSPC', lost });
    assert.deepEqual(
      events.map(({ type, problem }) => [type, /the disk was full/.test(problem)]),
      [['unwritten', true]],
    );
  });
});
