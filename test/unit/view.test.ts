import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { diffView, receive } from '../../src/extension/protocol/view.ts';

const change = fc.record({
  verb: fc.constantFrom('add', 'prepend', 'token', 'finish', 'drop', 'field'),
  at: fc.nat(),
  text: fc.string({ unit: 'grapheme' }),
});

function step({ fields, messages }, { verb, at, text }, index) {
  const fresh = { id: `m${index}`, kind: 'assistant', text, streaming: true };
  const edit = (changed) =>
    messages.flatMap((message, position) => (position === at % messages.length ? changed(message) : [message]));
  const next = {
    add: () => [...messages, fresh],
    prepend: () => [fresh, ...messages],
    token: () => edit((message) => [{ ...message, text: message.text + text }]),
    finish: () => edit(() => [{ id: `m${index}`, kind: 'assistant', text }]),
    drop: () => edit(() => []),
    field: () => messages,
  };
  return { fields: verb === 'field' ? { ...fields, draftText: text } : fields, messages: next[verb]() };
}

/** The states that a hub goes through, and the updates that it sends. */
function run(batches) {
  let count = 0;
  const states = [{ fields: { draftText: '', note: null }, messages: [] }];
  for (const batch of batches) states.push(batch.reduce((state, each) => step(state, each, count++), states.at(-1)));
  const updates = states.map((state, seq) =>
    seq
      ? { epoch: 'e', seq, delta: diffView(states[seq - 1], state, isDeepStrictEqual) }
      : { epoch: 'e', seq, snapshot: state },
  );
  return { states, updates: JSON.parse(JSON.stringify(updates)) };
}

const batches = fc.array(fc.array(change, { maxLength: 4 }), { minLength: 3, maxLength: 30 });

describe('The delta channel', () => {
  it("brings a page to the hub's state, whatever repeats or strays arrive", () =>
    fc.assert(
      fc.property(batches, (all) => {
        const { states, updates } = run(all);
        let channel;
        updates.forEach((update, seq) => {
          const strays = seq ? [update, { ...update, epoch: 'other', seq: seq + 1 }] : [];
          for (const each of [update, ...strays]) channel = receive(channel, each);
          assert.deepEqual(channel.state, states[seq]);
        });
      }),
    ));

  it('reports a gap when a delta is missed', () =>
    fc.assert(
      fc.property(batches, (all) => {
        const { updates } = run(all);
        assert.equal(receive(receive(undefined, updates[0]), updates[2]), 'gap');
      }),
    ));

  it('sends a token as an append, and reports one that does not fit', () => {
    const { updates } = run([[{ verb: 'add', text: 'abc' }], [{ verb: 'token', at: 0, text: 'de' }]]);
    assert.deepEqual(updates[2].delta, { append: [{ id: 'm0', from: 3, text: 'de' }] });
    updates[1].delta.put[0].text = 'ab';
    assert.equal(updates.reduce(receive, undefined), 'gap');
  });
});
