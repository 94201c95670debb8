import assert from 'node:assert/strict';
import fs from 'node:fs';
import fc from 'fast-check';
import { Stream } from '../../src/extension/hub/agents/acp/stream.ts';
import { ClaudeStream } from '../../src/extension/hub/agents/claude/stream.ts';
import { CodexStream } from '../../src/extension/hub/agents/codex/stream.ts';
import type { AgentEvent } from '../../src/extension/hub/agents/contract.ts';
import { decodeRecord } from '../../src/extension/hub/agents/gemini/records.ts';
import { identify } from '../../src/extension/hub/agents/ledger.ts';
import { forPage } from '../../src/extension/hub/history/forPage.ts';
import { Outline } from '../../src/extension/hub/history/outline.ts';
import type { Message } from '../../src/extension/protocol/message.ts';

/** Any JSON made of the words that an adapter's own source looks for, so that it reaches its branches. */
function recordsFor(folder: string, ...files: string[]) {
  const source = files.map((file) => fs.readFileSync(`src/extension/hub/agents/${folder}/${file}.ts`, 'utf8')).join('');
  const words = (pattern: RegExp) =>
    fc.constantFrom(...new Set([...source.matchAll(pattern)].map(([, word]) => word!)));
  const [word, field] = [words(/'([\w/]+)'/g), words(/[.{,] ?([a-z$][\w$]*)\b(?![(.])/g)];
  const leaf = fc.oneof({ arbitrary: word, weight: 4 }, fc.constantFrom(null, true, 0, -1, '', [], {}));
  const object = (value: fc.Arbitrary<unknown>, minKeys: number) =>
    fc
      .tuple(fc.dictionary(field, value, { minKeys, maxKeys: minKeys + 4 }), word, word)
      .map(([fields, type, other]) => ({ ...fields, type, sessionUpdate: type, subtype: other }));
  const inner = fc.oneof(leaf, object(leaf, 4), fc.array(object(leaf, 4), { maxLength: 2 }));
  return fc.array(fc.tuple(word, object(inner, 12)), { minLength: 10, maxLength: 20 });
}

function assertWellFormed(message: Message) {
  assert.deepEqual([typeof message.id, typeof forPage(message).text], ['string', 'string']);
}

const onEvent = (event: AgentEvent) => {
  if (event.type === 'message') assertWellFormed(event.message);
  if (event.type === 'token') assert.equal(typeof event.text, 'string');
};

describe("The agents' streams", () => {
  const feeds = {
    claude: [
      ['stream', 'records', 'tools'],
      (stream = new ClaudeStream(onEvent)) =>
        (_: string, record: never) =>
          stream.take(record),
    ],
    codex: [
      ['stream', 'tools'],
      (stream = new CodexStream(onEvent)) =>
        (method: string, record: never) =>
          stream.take(method, record),
    ],
    acp: [
      ['stream', 'tools'],
      (stream = new Stream(assertWellFormed)) =>
        (_: string, record: never) =>
          stream.take(record),
    ],
    gemini: [
      ['records'],
      () => (_: string, record: never) =>
        decodeRecord(record)?.pieces?.forEach((piece) => 'message' in piece && assertWellFormed(piece.message)),
    ],
  } as const;
  for (const [folder, [files, make]] of Object.entries(feeds)) {
    it(`of ${folder} give well-formed messages or none, whatever arrives`, () => {
      fc.assert(
        fc.property(recordsFor(folder, ...files), (records) => {
          const feed = make();
          for (const [method, record] of records) feed(method, record as never);
        }),
        { numRuns: 60 },
      );
    });
  }

  it('of Claude Code end a turn whatever becomes of its prompt', () => {
    const fate = (state: string) => ({ type: 'command_lifecycle', command_uuid: 'p', state });
    const [init, result] = [{ type: 'system', subtype: 'init' }, { type: 'result' }];
    const outcomes = [
      [fate('queued'), fate('refused')],
      [fate('queued'), fate('discarded')],
      [fate('queued'), fate('cancelled')],
      [fate('started'), init, { ...result, is_error: true }],
      [fate('started'), init, fate('cancelled')],
      [fate('started'), init, result, fate('completed')],
    ].map((messages) => {
      const ends: string[] = [];
      const stream = new ClaudeStream((event) => event.type === 'turnEnded' && ends.push(event.outcome));
      stream.expect('p');
      for (const message of messages) stream.take(message);
      return ends.join();
    });
    assert.deepEqual(outcomes, ['failed', 'failed', 'interrupted', 'failed', '', 'finished']);
  });

  it('of ACP never give a replayed message the id of another, whichever turns the replay leaves out', () => {
    const turn = fc.record({
      prompt: fc.constantFrom('a', 'b', 'c'),
      reply: fc.constantFrom('x', 'y'),
      kept: fc.boolean(),
    });
    fc.assert(
      fc.property(fc.array(turn), (turns) => {
        const all = turns.flatMap(({ prompt, reply, kept }, index) => [
          { id: `p${index}`, kind: 'user' as const, text: prompt, kept },
          { id: `r${index}`, kind: 'assistant' as const, text: reply, kept },
        ]);
        const kept = all.filter((message) => message.kept);
        const { messages } = identify(
          kept.map((message) => ({ ...message, id: 'new' })),
          identify(all, []).ledger,
        );
        messages.forEach(({ id }, index) =>
          assert.ok(id === kept[index]!.id || (id === 'new' && kept.length < all.length)),
        );
      }),
    );
  });

  it('of Gemini lose what a rewind took back, and nothing before it', () => {
    const outline = new Outline();
    const records = [
      ...['a', 'b', 'c'].map((id) => ({ id, type: 'user', content: id })),
      { $rewindTo: 'b' },
      { id: 'd', type: 'gemini', content: 'd' },
      { $rewindTo: 'unknown' },
    ];
    records.forEach((record, index) => outline.add(decodeRecord(record)!, index, 1));
    assert.deepEqual(
      outline.branch.map((number) => outline.data.ids[number]),
      ['a', 'd'],
    );
  });
});

describe("Claude Code's scheduled work", () => {
  it('needs its process until every job is deleted and the loop is stopped', () => {
    const stream = new ClaudeStream(() => {});
    const pendingAfter = (name, input = {}) => {
      stream.take({
        type: 'assistant',
        uuid: name,
        message: { content: [{ type: 'tool_use', id: name, name, input }] },
      });
      return stream.schedule.isPending;
    };
    assert.deepEqual(
      [
        pendingAfter('CronCreate'),
        pendingAfter('CronDelete'),
        pendingAfter('ScheduleWakeup', { delaySeconds: 5 }),
        pendingAfter('ScheduleWakeup', { stop: true }),
      ],
      [true, false, true, false],
    );
  });
});
