import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import zlib from 'node:zlib';
import { reportedOf } from '../../src/extension/hub/agents/acp/usage.ts';
import { stepOf } from '../../src/extension/hub/features/usage/reported.ts';
import { Counter } from '../support/ledger.ts';
import { ClaudeFile, CodexFile, jsonLines } from '../support/transcripts.ts';

const used = (input: unknown, output: unknown, more = {}) => ({ input_tokens: input, output_tokens: output, ...more });
const AT = Date.parse('2026-03-08T06:00:00Z');

describe('Counting usage', () => {
  let root: string;
  let counter: Counter;
  beforeEach(() => {
    root = fs.mkdtempSync(path.join(os.tmpdir(), 'usage-'));
    counter = new Counter(path.join(root, 'usage.db'));
  });
  afterEach(() => fs.rmSync(root, { recursive: true }));

  const write = (name: string, content: string | Buffer) => {
    fs.mkdirSync(path.dirname(path.join(root, name)), { recursive: true });
    fs.writeFileSync(path.join(root, name), content);
  };
  const count = (...files: (ClaudeFile | CodexFile)[]) => {
    for (const file of files) write(file.relativePath, file.text);
    return counter.read(root, ...files.map(({ sessionId }) => sessionId));
  };

  it('takes the largest of what Claude repeats, however the reading is split, and again after a rebuild', async () => {
    const file = new ClaudeFile();
    file.user('One');
    for (const output of [1, 90, 0, 90]) {
      file.paid('msg_a', output ? used(10, output, { cache_read_input_tokens: 500 }) : used(0, 0));
      await count(file);
    }
    file.paid('msg_error', used(7, 7), '<synthetic>');
    await count(file);
    counter.cursors.clear();
    await count(file);
    assert.deepEqual(counter.tokens(), { [file.sessionId]: [10, 90, 500, 0] });
  });

  for (const pointer of [true, false])
    for (const order of ['source', 'fork'])
      it(`credits what a fork copied to its source, ${pointer ? 'with' : 'without'} a pointer, reading the ${order} first`, async () => {
        const [source, fork] = [
          new ClaudeFile(),
          new ClaudeFile('/work', randomUUID(), Date.parse('2026-01-05T10:00:00Z')),
        ];
        source.user('One');
        source.paid('msg_a', used(100, 10));
        fork.user('One');
        fork.paid('msg_a', used(100, 10), undefined, pointer ? { requestSessionId: source.id } : {});
        fork.paid('msg_b', used(5, 1));
        await count(...(order === 'source' ? [source, fork] : [fork, source]));
        assert.deepEqual(counter.tokens(), { [source.sessionId]: [100, 10, 0, 0], [fork.sessionId]: [5, 1, 0, 0] });
      });

  it('adds subagents, compactions, advisors, searches and rewound turns to their session and turn', async () => {
    const file = new ClaudeFile('/work', randomUUID(), AT);
    const first = file.user('One');
    file.paid(
      'msg_a',
      used(1, 1, {
        iterations: [
          { type: 'message', ...used(1, 1) },
          { type: 'advisor_message', model: 'claude-fable-5-2', ...used(20, 2) },
        ],
      }),
    );
    file.leaf = null;
    const second = file.user('Instead');
    file.result('call', 'Found', { toolUseResult: { searchCount: 3, usage: used(9999, 9999) } });
    const agent = new ClaudeFile('/work', file.id, AT + 1000);
    agent.user('Task', { isSidechain: true });
    agent.paid('msg_b', used(300, 30), undefined, { isSidechain: true });
    const folder = file.relativePath.replace('.jsonl', '/subagents');
    write(`${folder}/workflows/w/agent-a1.jsonl`, agent.text);
    const call = (fields: object) => ({
      type: 'attachment',
      uuid: randomUUID(),
      timestamp: new Date(AT + 2000).toISOString(),
      attachment: { type: 'model_call', ...fields },
    });
    write(
      `${folder}/model-calls/calls.jsonl.record`,
      jsonLines([
        call({ sent: { model: 'claude-haiku-5-5' } }),
        call({ came: { requestId: null, stop_reason: 'end_turn', usage: used(4000, 400) } }),
      ]),
    );
    await count(file);
    await counter.read(root, `${file.sessionId}/a1`);
    assert.deepEqual(counter.tokens(), { [file.sessionId]: [4321, 433, 0, 0] });
    assert.deepEqual(counter.tokens({ by: 'model' }), {
      'claude-opus-5-6': [301, 31, 0, 0],
      'claude-fable-5-2': [20, 2, 0, 0],
      'claude-haiku-5-5': [4000, 400, 0, 0],
    });
    const turn = (id: string) => counter.ask((reports) => reports.turn(file.sessionId, id));
    assert.deepEqual(
      [turn(first)?.input, turn(second)?.input, turn(second)?.usd, turn('none')],
      [21, 4300, 0.0324, null],
    );
    assert.deepEqual(
      counter.ask((reports) => reports.costliestTurns(file.sessionId, { timeZone: 'UTC' }, 5)),
      [second, first],
    );
  });

  it('skips and counts malformed and absurd numbers, once', async () => {
    const file = new ClaudeFile();
    file.user('One');
    for (const bad of [-1, 1.5, '12', 1e12, {}, true]) file.paid(randomUUID(), used(bad, 1));
    file.paid('late', used(1, 1), undefined, { timestamp: '2999-01-01T00:00:00Z' });
    file.paid('timeless', used(1, 1), undefined, { timestamp: 'soon' });
    file.paid('good', used(3, null));
    const codex = new CodexFile().turn('One');
    codex.counted(used(10, 1, { cached_input_tokens: 50 }));
    await count(file, codex);
    counter.cursors.clear();
    await count(file, codex);
    assert.deepEqual([counter.tokens(), counter.report().skipped], [{ [file.sessionId]: [3, 0, 0, 0] }, 9]);
  });

  it("counts the steps of Codex's running total, and not its repeats or an older fork's copies", async () => {
    const [source, fork] = [0, 3 * 86_400_000].map((later) => new CodexFile('/work', randomUUID(), {}, AT + later));
    const turnId = randomUUID();
    for (const file of [source!, fork!]) {
      file.add('turn_context', { turn_id: turnId, model: 'gpt-5.5' });
      file.turn('One');
      for (let repeat = 0; repeat < 2; repeat++) file.counted(used(100, 10, { cached_input_tokens: 40 }));
      file.add('turn_context', { turn_id: randomUUID(), model: 'gpt-5.5' });
      file.counted(used(100, 10, { cached_input_tokens: 40 }));
    }
    fork!.counted(used(107, 11, { cached_input_tokens: 40 }), used(7, 1));
    const twin = new CodexFile('/work', randomUUID(), {}, AT).turn('The same size');
    twin.counted(used(100, 10, { cached_input_tokens: 40 }));
    await count(fork!, source!, twin);
    assert.deepEqual(counter.tokens(), {
      [source!.sessionId]: [60, 10, 40, 0],
      [fork!.sessionId]: [7, 1, 0, 0],
      [twin.sessionId]: [60, 10, 40, 0],
    });
  });

  it("prefers Codex's records of requests, passes over a fork's inherited total, and reads a compressed file", async () => {
    const source = new CodexFile();
    source.turn('One', 'Yes', () => {
      source.add('token_usage_record', {
        response_id: 'resp_1',
        thread_id: source.id,
        model: 'gpt-5.5',
        usage: used(100, 10),
      });
      source.counted(used(100, 10));
    });
    const fork = new CodexFile('/work', randomUUID(), {
      history_mode: 'paginated',
      history_base: { thread_id: source.id, end_byte_offset: source.text.length },
    });
    fork.counted(used(100, 10));
    fork.turn('Two').counted(used(105, 11), used(5, 1));
    await count(source, fork);
    fs.rmSync(path.join(root, source.relativePath));
    write(`${source.relativePath}.zst`, zlib.zstdCompressSync(source.text));
    counter = new Counter(path.join(root, 'other.db'));
    await counter.read(root, fork.sessionId, source.sessionId);
    assert.deepEqual(counter.tokens(), { [source.sessionId]: [100, 10, 0, 0], [fork.sessionId]: [5, 1, 0, 0] });
  });

  it("counts Gemini's thoughts as output, a repeated message once, and its subagents", async () => {
    const timestamp = new Date(AT).toISOString();
    const reply = (id: string) => ({
      id,
      timestamp,
      type: 'gemini',
      content: 'Hi',
      model: 'gemini-2.5-pro',
      tokens: { input: 100, output: 5, cached: 30, thoughts: 7, tool: 2 },
    });
    write(
      'tmp/p/chats/session-1.jsonl',
      jsonLines([{ sessionId: 'g1', startTime: timestamp }, reply('a'), reply('a'), reply('a')]),
    );
    write('tmp/p/chats/g1/sub.jsonl', jsonLines([{ sessionId: 'sub', kind: 'subagent' }, reply('b')]));
    await counter.read(root, 'gemini:g1');
    assert.deepEqual(counter.tokens(), { 'gemini:g1': [144, 24, 60, 0] });
  });

  it('divides by local days, and cuts a range at the exact time', async () => {
    const file = new ClaudeFile('/work', randomUUID(), AT);
    file.user('One');
    // New York's clocks go forward on March 8, and Kathmandu is 5:45 ahead.
    const times = ['08T04:59:59', '08T05:00:00', '08T18:14:00', '08T18:16:00', '09T03:59:00', '09T04:00:00'];
    for (const [index, time] of times.entries())
      file.paid(`msg_${index}`, used(10 ** index, 0), undefined, { timestamp: `2026-03-${time}Z` });
    await count(file);
    const inputs = (query: object) =>
      counter.report({ by: 'day', ...query }).rows.map(({ key, input }) => `${key} ${input}`);
    assert.deepEqual(inputs({ timeZone: 'America/New_York' }), [
      '2026-03-07 1',
      '2026-03-08 11110',
      '2026-03-09 100000',
    ]);
    assert.deepEqual(inputs({ timeZone: 'Asia/Kathmandu' }), ['2026-03-08 111', '2026-03-09 111000']);
    assert.deepEqual(inputs({ timeZone: 'America/New_York', since: '2026-03-08', until: '2026-03-08' }), [
      '2026-03-08 11110',
    ]);
    assert.deepEqual(inputs({ since: '2026-03-08T04:59:59Z', until: '2026-03-08T18:16:00.000Z' }), ['2026-03-08 111']);
    assert.deepEqual(inputs({ timeZone: 'Asia/Kathmandu', since: '2026-03-09T00:00:30' }), ['2026-03-09 111000']);
    for (const since of ['yesterday', '2026-02-30', '3/8/2026'])
      assert.throws(() => inputs({ since }), /is not an ISO day or time/);
  });

  it('never prices an unknown model at nothing, and says what a total leaves out', async () => {
    const file = new ClaudeFile();
    file.user('One');
    file.paid('a', used(1e6, 0), 'home-made');
    await count(file);
    assert.deepEqual([counter.report().total.usd, counter.report().total.unpriced], [null, ['home-made']]);
    file.paid('b', used(1e4, 0));
    await count(file);
    assert.deepEqual([counter.report().total.usd, counter.report().total.unpriced], [0.04, ['home-made']]);
    counter.prices = { 'home-*': { input: 2, output: 0 } };
    assert.deepEqual([counter.report().total.usd, counter.report().total.unpriced], [2.04, undefined]);
  });

  it('keeps a damaged ledger aside and starts another, and leaves a newer one alone', async () => {
    write('broken.db', 'x'.repeat(5000));
    assert.match(new Counter(path.join(root, 'broken.db')).ledger.id, /^[\da-f-]{36}$/);
    assert.equal(fs.globSync(`${root}/broken.db.damaged-*`).length, 1);
    counter.ledger.transaction('write', () => counter.ledger.sql('PRAGMA user_version = 2').run());
    assert.throws(() => new Counter(path.join(root, 'usage.db')).report(), /A newer Muster wrote/);
  });

  for (const size of [5000, 0])
    it(`starts a damaged ledger of ${size} bytes from its copy, under a new id`, async () => {
      const file = new ClaudeFile();
      file.user('One');
      file.paid('a', used(7, 1));
      await count(file);
      const { id } = counter.ledger;
      counter.ledger.keepCopy();
      for (const each of fs.globSync(`${root}/usage.db{,-wal,-shm}`)) fs.rmSync(each);
      write('usage.db', 'x'.repeat(size));
      counter = new Counter(path.join(root, 'usage.db'));
      assert.notEqual(counter.ledger.id, id);
      assert.deepEqual(counter.tokens(), { [file.sessionId]: [7, 1, 0, 0] });
    });

  it("takes the steps of an ACP agent's totals", () => {
    const total = (input: number) =>
      reportedOf(
        { inputTokens: input, outputTokens: 10, cachedReadTokens: 5, totalTokens: input + 10 },
        undefined,
        'any',
      );
    assert.deepEqual(
      [stepOf({}, total(100))?.input, stepOf(total(100), total(130))?.input, stepOf(total(100), total(20))?.input],
      [95, 30, 15],
    );
    assert.equal(stepOf(total(100), total(100)), undefined);
    const last = (usd: number) =>
      reportedOf(
        { inputTokens: 7, outputTokens: 1, thoughtTokens: 2, cachedReadTokens: 5, totalTokens: 15 },
        usd,
        'OpenCode',
      );
    assert.deepEqual(stepOf(last(1), last(1.5)), {
      input: 7,
      output: 3,
      cacheRead: 5,
      cacheWrite: 0,
      usd: 0.5,
      several: true,
      atLeast: true,
    });
  });
});
