import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import type { Client } from '../support/client.ts';
import { useSandbox } from '../support/fixture.ts';
import { ClaudeFile, CodexFile, jsonLines } from '../support/transcripts.ts';
import { eventually, until } from '../support/until.ts';

describe('Search', () => {
  const t = useSandbox();
  const hits = async (client: Client, query: string) =>
    (
      await until(async () => {
        const results = await client.hub.search(query);
        return results.complete && results;
      }, 'the index')
    ).hits;
  const snippets = async (client: Client, query: string) => (await hits(client, query)).map(({ snippet }) => snippet);
  const index = () => path.join(t.sandbox.root, 'storage/index/search.db');

  it('finds words as people type them, newest first, and opens at the message', async () => {
    const claude = new ClaudeFile(t.sandbox.project)
      .turn('Call parseHttpHeader in snake_case_name', 'Un café très noir')
      .turn('東京都の天気', 'red green blue');
    const call = claude.tool('Bash', { command: 'cat src/deep/file.ts' }, `${'filler '.repeat(2200)}needle`);
    claude.save(t.sandbox);
    new CodexFile(t.sandbox.folder('home/other'), undefined, undefined, Date.parse('2026-03-01'))
      .turn('green red', 'Fine')
      .save(t.sandbox);
    const client = await t.connect();
    const { key } = await client.row(claude.sessionId);
    await client.hub.archive([key], true);
    for (const query of [
      'parseHttpHeader',
      'parsehttp',
      'http header',
      'snake_case',
      'CAFE tres',
      'cafe\u0301',
      '京都',
      '"red green"',
      '“green blue”',
      'deep/file.ts',
      'nee',
    ]) {
      assert.deepEqual(
        (await hits(client, query)).map(({ sessionKey }) => sessionKey),
        [key],
        query,
      );
    }
    assert.deepEqual(await snippets(client, 'red green'), ['green red', 'red green blue']);
    for (const filter of ['agent:codex', 'project:other', 'after:2026-02-01'])
      assert.deepEqual(await snippets(client, `${filter} red`), ['green red']);
    assert.deepEqual(await snippets(client, 'before:2026-02-01 red'), ['red green blue']);
    const [needle] = await hits(client, 'needle');
    assert.equal(needle!.messageId, call);
    assert.match(needle!.snippet, /^….*needle$/);

    await client.hub.act(key, 'createMarker', { kind: 'bug', messageId: call, name: 'Zebra' });
    assert.deepEqual(
      [await snippets(client, 'kind:bug zeb'), await snippets(client, 'kind:decision zeb')],
      [['Zebra'], []],
    );
    const syntax = fc
      .array(
        fc.oneof(
          fc.constantFrom('"', '*', '(', 'AND ', 'NEAR(', '-', '^', ':', 'after:', 'red ', '\0', '\ud800'),
          fc.string({ unit: 'grapheme' }),
        ),
      )
      .map((parts) => parts.join(''));
    await fc.assert(
      fc.asyncProperty(syntax, async (query) => Array.isArray(await hits(client, query))),
      { seed: 10, numRuns: 150 },
    );
  });

  it('counts what a fork shares once, and forgets a rewound branch', async () => {
    const source = new ClaudeFile(t.sandbox.project).turn('shared words', 'Yes');
    const fork = new ClaudeFile(t.sandbox.project);
    fork.records.push(...source.records.map((record) => ({ ...record, sessionId: fork.id })));
    const point = source.leaf;
    source.turn('abandoned', 'No').save(t.sandbox);
    fork.save(t.sandbox);
    const client = await t.connect();
    assert.deepEqual(
      [await snippets(client, 'shared'), await snippets(client, 'abandoned')],
      [['shared words'], ['abandoned']],
    );
    source.leaf = point;
    fs.appendFileSync(
      path.join(t.sandbox.home, source.relativePath),
      jsonLines(source.turn('instead', 'Good').records.slice(-2)),
    );
    await eventually(async () =>
      assert.deepEqual([await snippets(client, 'instead'), await snippets(client, 'abandoned')], [['instead'], []]),
    );
  });

  it('drops a deleted transcript from the results at once, and from the file', async () => {
    const file = new ClaudeFile(t.sandbox.project).turn('Opening', 'xylophonist').turn('More').save(t.sandbox);
    let client = await t.connect();
    assert.equal((await hits(client, 'xylophonist')).length, 1);
    fs.rmSync(file);
    assert.deepEqual((await client.hub.search('xylophonist')).hits, []);
    await client.stopHub();
    client = await t.connect();
    await eventually(() =>
      assert.ok(
        ['', '-wal'].every(
          (suffix) => !fs.existsSync(index() + suffix) || !fs.readFileSync(index() + suffix).includes('xylophonist'),
        ),
      ),
    );
  });

  it('resumes after a crash, and rebuilds a damaged index', async () => {
    for (let number = 0; number < 300; number++)
      new ClaudeFile(t.sandbox.project).turn(`Prompt ${number}`, number % 10 ? 'Plain' : 'tenth').save(t.sandbox);
    let client = await t.connect();
    await until(() => fs.existsSync(index()), 'indexing to begin');
    await client.stopHub('SIGKILL');
    client = await t.connect();
    assert.equal((await hits(client, 'tenth')).length, 30);
    await client.stopHub();
    const bytes = fs.readFileSync(index());
    fs.rmSync(`${index()}-wal`, { force: true });
    fs.writeFileSync(index(), bytes.fill(7, 4096 * 3));
    client = await t.connect();
    await eventually(async () => assert.equal((await hits(client, 'tenth')).length, 30));
  });
});
