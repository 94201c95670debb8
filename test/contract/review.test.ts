import assert from 'node:assert/strict';
import fs from 'node:fs';
import type { ReviewScope } from '../../src/extension/protocol/review.ts';
import type { Client } from '../support/client.ts';
import { AGENTS, useSandbox } from '../support/fixture.ts';
import { eventually } from '../support/until.ts';

const finding = (fields: object) =>
  `@tool mcp__muster.review_comment ${JSON.stringify({ path: 'a.js', line: 2, body: 'Wrong sum\nMore', ...fields })}`;

describe('Reviews', () => {
  const t = useSandbox();
  const write = (name: string, text: string | Buffer) => t.sandbox.write(t.inProject(name), text);
  const git = (...args: string[]) => t.sandbox.git(t.sandbox.project, ...args);
  const review = async (
    client: Client,
    agent: string,
    instructions: string,
    scope: ReviewScope = { type: 'uncommitted' },
    workdir = t.sandbox.project,
  ) => client.open((await client.hub.startReview({ agent, workdir, scope, instructions })).key);
  const promptOf = async (client: Client, scope: ReviewScope, workdir?: string) => {
    const page = await review(client, 'claude', '@say Fine', scope, workdir);
    await page.settles('assistant: Fine');
    return t.sandbox.script.prompts.at(-1)!;
  };

  for (const agent of AGENTS) {
    it(`${agent} reports findings unasked, is told of bad ones, and cannot write`, async () => {
      write('a.js', 'one\r\ntwo\r\nthree\r\n');
      fs.symlinkSync(t.sandbox.write('home/secret', 'a\nb\n'), t.inProject('link'));
      const client = await t.connect();
      const steps = [
        finding({ severity: 'P1' }),
        finding({ line: 4 }),
        finding({ path: '../secret' }),
        finding({ path: 'link' }),
        finding({ path: 'none.js' }),
      ];
      const page = await review(client, agent, steps.join('\n'));
      await page.settles();
      const outputs = page.messages.flatMap((message) => (message.kind === 'tool' ? [message.output] : [])).join('\n');
      assert.match(outputs, /Added thread[^]*has 3 lines[^]*outside[^]*outside[^]*no file/);
      const [thread, ...others] = await client.hub.sessionThreads(page.key);
      assert.deepEqual(
        [thread!.path, thread!.line, thread!.severity, thread!.status, others],
        ['a.js', 2, 'high', 'open', []],
      );
      assert.ok(page.messages.some(({ id }) => id === thread!.comments[0]!.source!.messageId));
      await page.until(() => page.session.review?.state === 'complete' && page.session.review.open === 1);
      await page.send('@write made.txt text');
      await page.until(
        () =>
          page.fields.requests.length ||
          (page.lines.some((line) => line.includes('made.txt')) && page.lines.at(-1) === 'assistant: Done.'),
      );
      assert.ok(!fs.existsSync(t.inProject('made.txt')));
    });
  }

  it('never reads as clean when it failed, was stopped, or had all its findings refused', async () => {
    write('a.js', 'one\n');
    const client = await t.connect();
    const [failed, stopped, refused, clean] = await Promise.all(
      ['@error 400', '@gate held', finding({ line: 9 }), '@say Fine'].map((steps) => review(client, 'claude', steps)),
    );
    await stopped!.until(() => stopped!.lines.at(-1) === 'assistant: Holding.');
    assert.equal(stopped!.session.review!.state, 'running');
    await stopped!.act('interrupt');
    await refused!.settles();
    await eventually(() =>
      assert.deepEqual(
        [failed, stopped, refused, clean].map((page) => page!.session.review!.state),
        ['incomplete', 'incomplete', 'incomplete', 'complete'],
      ),
    );
  });

  it('describes each scope, whatever the files', async () => {
    const client = await t.connect();
    await assert.rejects(review(client, 'claude', ''), /no changes|nothing/i);
    await assert.rejects(review(client, 'claude', '', { type: 'commit', ref: '--output=x' }), /no commit or branch/);
    write('gone.txt', 'bye\n');
    git('add', '.');
    git('commit', '-m', 'More');
    git('switch', '-c', 'work');
    git('mv', '--', 'README.md', '-odd "name".md');
    git('rm', 'gone.txt');
    write('picture.bin', Buffer.from([0, 1, 2]));
    git('add', '.');
    write('ünïcode new.txt', 'new\n');
    const uncommitted = await promptOf(client, { type: 'uncommitted' });
    for (const part of [
      '"README.md" renamed to "-odd \\"name\\".md"',
      '"picture.bin" (binary)',
      '"ünïcode new.txt"',
      '-bye',
    ])
      assert.ok(uncommitted.includes(part), part);
    write('large.txt', 'line\n'.repeat(20_000));
    git('add', '.');
    git('commit', '-m', 'Large');
    assert.match(
      await promptOf(client, { type: 'branch', base: 'main' }),
      /^Review work against main\.[^]*too large to include. Read it in parts with: git diff/,
    );
    assert.match(
      await promptOf(client, { type: 'commit', ref: 'main^' }),
      /^Review commit \w+, "Begin"[^]*\+# project/,
    );
    assert.match(
      await promptOf(client, { type: 'file', path: t.inProject('large.txt'), range: { line: 3, endLine: 4 } }),
      /large\.txt/,
    );

    const fresh = t.sandbox.folder('home/fresh');
    const other = await t.connect({ folders: [fresh] });
    await assert.rejects(review(other, 'claude', '', undefined, fresh), /not in a git repository/);
    t.sandbox.write('home/fresh/first.txt', 'first\n');
    t.sandbox.git(fresh, 'init');
    t.sandbox.git(fresh, 'add', '.');
    assert.match(await promptOf(other, { type: 'uncommitted' }, fresh), /\+first/);
  });

  it('keeps a thread on its line through edits and a crash, and lets another agent answer it', async () => {
    const file = write('a.js', 'one\ntwo\nthree\n');
    let client = await t.connect();
    await client.hub.addThread(file, 'one\ntwo\nthree\n', { line: 2, endLine: 2 }, 'Why?');
    await client.stopHub('SIGKILL');
    write('a.js', 'zero\none\ntwo\nthree\n');
    client = await t.connect();
    const [{ id } = { id: '' }] = await client.hub.allThreads();
    const fixer = await client.blank('codex');
    assert.match(
      await client.hub.act(fixer.key, 'useFindings', { ids: [id] }),
      new RegExp(`a\\.js:3 \\(thread ${id}\\)[^]*User: Why\\?`),
    );
    await fixer.turn(
      `@tool mcp__muster.review_reply ${JSON.stringify({ threadId: id, body: 'Removed', resolve: true })}`,
    );
    write('a.js', 'zero\none\nthree\n');
    const [thread] = await client.hub.sessionThreads(fixer.key);
    assert.deepEqual(
      [thread!.status, thread!.outdated, thread!.comments.map(({ author }) => author)],
      ['resolved', true, ['You', 'Codex']],
    );
  });

  it('knows which sessions changed a file, and warns both while they run', async () => {
    write('a.js', 'one\ntwo\n');
    const client = await t.connect();
    const pages = [await client.blank('claude'), await client.blank('codex')];
    for (const [page, steps] of [
      [pages[0]!, '@read a.js\n@edit a.js one ONE'],
      [pages[1]!, '@edit a.js two TWO'],
    ] as const) {
      await page.send(steps);
      await page.until(() => page.fields.requests.length || page.lines.at(-1) === 'assistant: Done.');
      if (page.fields.requests.length) await page.choose('Allow');
      await page.settles();
    }
    const { authors: edits } = await client.hub.authors(t.inProject('a.js'));
    assert.deepEqual(
      edits.map(({ sessionKey }) => sessionKey),
      [pages[1]!.key, pages[0]!.key],
    );
    for (const page of pages) {
      assert.ok(page.messages.some(({ id }) => edits.some(({ messageId }) => messageId === id)));
      await page.until(() => page.session.overlaps?.[0]?.path === 'a.js');
    }
    assert.match(await promptOf(client, { type: 'session', key: pages[1]!.key }), /-two\n\+TWO/);

    const fork = await client.open((await client.hub.act(pages[0]!.key, 'fork', {})).key);
    await fork.turn('Edits nothing');
    assert.deepEqual((await fork.act('changes', { scope: 'session' })).files, []);
    assert.equal((await client.hub.authors(t.inProject('a.js'))).authors.length, 2);
    assert.deepEqual([fork.session.overlaps, pages[1]!.session.overlaps!.length], [undefined, 1]);
  });
});
