import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import fc from 'fast-check';
import { type Hit, parseQuery } from '../../src/extension/protocol/search.ts';
import { marked } from '../../src/extension/ui/commands/searchAdvice.ts';
import type { Client } from '../support/client.ts';
import { useSandbox } from '../support/fixture.ts';
import { ClaudeFile, CodexFile, jsonLines } from '../support/transcripts.ts';
import { eventually, isAlive, until } from '../support/until.ts';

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

  it('lists sessions that have the words in different messages after the direct hits, and keeps signs apart', async () => {
    const scattered = new ClaudeFile(t.sandbox.project, undefined, Date.parse('2026-05-01'))
      .turn('The retry logic', 'In C#')
      .turn('And the queue', 'Shipped 🚀');
    const direct = new CodexFile(t.sandbox.project).turn('A retry queue', 'In C++').turn('The queue again', 'Yes');
    const nested = new ClaudeFile(t.sandbox.project);
    nested.user('Write the notes', { isSidechain: true });
    nested.assistant('Only retry, and marzipan', { isSidechain: true });
    t.sandbox.write(
      path.join('home', scattered.relativePath.replace('.jsonl', '/subagents/workflows/wf_01/agent-a7.jsonl')),
      nested.text,
    );
    for (const file of [scattered, direct]) file.save(t.sandbox);
    const client = await t.connect();
    assert.deepEqual(await snippets(client, 'retry queue'), ['A retry queue', 'The retry logic | And the queue']);
    assert.deepEqual([await snippets(client, 'C++'), await snippets(client, '🚀')], [['In C++'], ['Shipped 🚀']]);
    assert.deepEqual(await snippets(client, 'agent:codex logic queue'), []);
    assert.equal(client.rows.get((await hits(client, 'marzipan'))[0]!.sessionKey)!.parent, scattered.sessionId);
  });

  it('reads again what an earlier edition of the readers listed, and the middles of long files after their ends', async () => {
    const long = new ClaudeFile(t.sandbox.project).turn('Opening');
    for (let step = 0; step < 40; step++) {
      long.assistant('x'.repeat(500_000));
      if (step === 20) long.records.push({ type: 'custom-title', customTitle: 'From the middle' });
    }
    long.save(t.sandbox);
    const first = await t.connect();
    const { key } = await first.row(long.sessionId);
    await until(() => first.rows.get(key)!.title === 'From the middle');
    await first.stopHub();
    const db = new DatabaseSync(path.join(t.sandbox.root, 'storage/muster.db'));
    db.exec(
      "UPDATE sessions SET value = json_set(value, '$.summary.name', 'Wrong', '$.stamp', substr(value ->> '$.stamp', 3))",
    );
    db.close();
    const client = await t.connect();
    await until(() => client.rows.get(key)!.title === 'From the middle');
  });

  it('finds words as people type them, newest first, and opens at the message', async () => {
    const claude = new ClaudeFile(t.sandbox.project)
      .turn('Call parseHttpHeader in snake_case_name', 'Un café très noir, Straße Łódź')
      .turn('東京都の天気', 'red green blue');
    const call = claude.tool('Bash', { command: 'cat src/deep/file.ts' }, `${'filler '.repeat(2200)}needle`);
    claude.save(t.sandbox);
    new CodexFile(t.sandbox.folder('home/other'), undefined, undefined, Date.parse('2026-03-01'))
      .turn('green red', 'Fine')
      .save(t.sandbox);
    const client = await t.connect();
    const { key } = await client.row(claude.sessionId);
    await client.hub.act(key, 'archive', { archived: true });
    for (const query of [
      'parseHttpHeader',
      'parsehttp',
      'http header',
      'snake_case',
      'CAFE tres',
      'cafe\u0301',
      'strasse LODZ',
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
    assert.deepEqual(await snippets(client, 'after:yesterday red'), []);
    assert.equal((await hits(client, 'before:Today red')).length, 2);
    const [needle] = await hits(client, 'needle');
    assert.equal(needle!.messageId, call);
    assert.match(needle!.snippet, /^…(filler )+needle$/);
    assert.deepEqual(await snippets(client, 'cat needle'), [needle!.snippet]);
    assert.equal(marked(parseQuery('http header call').terms, 'Call parseHttpHeader'), '«Call» parse«HttpHeader»');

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

  it('reads only what was appended, says while it is behind, and finds titles and what compactions left behind', async () => {
    const file = new ClaudeFile(t.sandbox.project).turn('Opening', 'aardvark').turn('Filler', 'x '.repeat(500));
    const marked = file.records[1]!.uuid as string;
    for (let round = 0; round < 2; round++) {
      file.compact();
      file.turn('After');
    }
    const saved = file.save(t.sandbox);
    const client = await t.connect();
    const [{ sessionKey: key, messageId }] = (await hits(client, 'aardvark')) as [Hit];
    await client.hub.act(key, 'createMarker', { kind: 'bug', messageId });
    assert.deepEqual([messageId, (await client.hub.markers(key))[0]!.position], [marked, 1]);
    await client.hub.act(key, 'rename', { title: 'Größe prüfen' });
    assert.deepEqual(await snippets(client, 'prufen'), ['Größe prüfen']);

    const blocker = new DatabaseSync(index(), { timeout: 5000 });
    blocker.exec('BEGIN IMMEDIATE');
    fs.writeFileSync(saved, file.turn('appended', 'Yes').text.replace('aardvark', 'unreread'), { flag: 'r+' });
    await until(async () => (await client.hub.search('appended')).pending, 'the index to be behind');
    assert.deepEqual(await client.hub.search('appended'), { complete: false, pending: 1, hits: [] });
    blocker.close();
    assert.deepEqual([await snippets(client, 'appended'), await snippets(client, 'unreread')], [['appended'], []]);
  });

  it('gives back the memory of a large job, though a running session keeps the index busy', async () => {
    const running = new ClaudeFile(t.sandbox.project).turn('First');
    running.save(t.sandbox);
    const client = await t.connect();
    await hits(client, 'First');
    const { pid } = t.sandbox.processes().find(({ command }) => command.includes('indexer.cjs'))!;
    const large = new ClaudeFile(t.sandbox.project);
    for (let turn = 0; turn < 2000; turn++) large.turn(`Prompt ${turn}`, 'many words '.repeat(1000));
    large.turn('Marzipan').save(t.sandbox);
    await until(async () => {
      running.turn('More').save(t.sandbox);
      return !isAlive(pid) && (await client.hub.search('Marzipan')).hits.length;
    });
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
    const second = index().replace('.db', '-2.db');
    fs.rmSync(`${second}-wal`, { force: true });
    fs.writeFileSync(second, fs.readFileSync(second).fill(7, 4096 * 3));
    client = await t.connect();
    await eventually(async () => assert.equal((await hits(client, 'tenth')).length, 30));
  });
});
