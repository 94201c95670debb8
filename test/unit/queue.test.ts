import assert from 'node:assert/strict';
import { setImmediate as tick } from 'node:timers/promises';
import fc from 'fast-check';
import { isShown, isWaiting, nextOf, reduce, blockerOf } from '../../src/extension/hub/runtime/queue.ts';
import { Queues } from '../../src/extension/hub/runtime/queues.ts';
import { Runner } from '../../src/extension/hub/runtime/runner.ts';
import { Turns } from '../../src/extension/hub/runtime/turns.ts';
import { SessionList } from '../../src/extension/hub/sessions/list.ts';
import { useStorage } from '../support/storage.ts';

const add = (id, first = false) => ({ type: 'add', prompt: { id, text: id, images: [] }, first });
const after = (...events) => events.reduce((queue, event) => reduce(queue, event, 1), []);
const drawn = (queue) => queue.map(({ text, state }) => `${text} ${state}`).join(', ');

describe('The queue', () => {
  it('holds a prompt that comes after held ones, unless the person puts it first', () => {
    const paused = [add('a'), add('b'), { type: 'pause' }];
    assert.equal(drawn(after(...paused, add('c'))), 'a held, b held, c held');
    assert.equal(drawn(after(...paused, add('c'), { type: 'putFirst', id: 'c' })), 'c queued, a held, b held');
    assert.equal(nextOf(after(...paused, add('c'), { type: 'resume' })).id, 'a');
  });

  it('stops at a prompt that is being edited', () => {
    const editing = [add('a'), add('b'), { type: 'startEdit', id: 'a' }];
    assert.deepEqual([nextOf(after(...editing)), blockerOf(after(...editing)).id], [undefined, 'a']);
    assert.equal(nextOf(after(...editing, { type: 'endEdit', id: 'a', text: 'new', newId: 'n' })).text, 'new');
  });

  it('keeps the edit of a recovered prompt when the old words turn out to have arrived', () => {
    const recovered = [
      add('a'),
      { type: 'take', id: 'a' },
      { type: 'send', id: 'a', newId: 'a' },
      { type: 'turnOver', hold: true },
      { type: 'checked', ids: ['a'] },
      { type: 'startEdit', id: 'a' },
    ];
    const [arrived, saved] = [
      { type: 'written', id: 'a' },
      { type: 'endEdit', id: 'a', text: 'new', newId: 'n' },
    ];
    assert.equal(drawn(after(...recovered, saved, arrived)), 'new held');
    assert.equal(drawn(after(...recovered, arrived, saved)), 'new held');
    assert.equal(drawn(after(...recovered, { type: 'endEdit', id: 'a', newId: 'n' }, arrived)), '');
  });

  it('drops a prompt only when it is written or removed, and offers only the first that waits, under any events', () => {
    const types = [
      'add',
      'add',
      'take',
      'send',
      'steer',
      'confirm',
      'putFirst',
      'startEdit',
      'endEdit',
      'remove',
      'written',
      'checked',
      'turnOver',
      'pause',
      'resume',
    ];
    const steps = fc.array(fc.tuple(fc.constantFrom(...types), fc.nat(3), fc.boolean()), { size: 'large' });
    fc.assert(
      fc.property(steps, (all) => {
        let queue = [];
        for (const [number, [type, index, flag]] of all.entries()) {
          const id = queue[index]?.id ?? 'none';
          const before = queue;
          queue = reduce(
            before,
            type === 'add' ? add(`p${number}`) : { type, id, newId: id, ids: [id], hold: flag },
            1,
          );
          const kept = before.filter((old) => queue.some((each) => each.id === old.id)).map((each) => each.id);
          assert.equal(before.length - kept.length <= Number(type === 'remove' || type === 'written'), true);
          if (type !== 'putFirst')
            assert.deepEqual(
              queue.slice(0, kept.length).map((each) => each.id),
              kept,
            );
          const [next, shown] = [nextOf(queue), queue.filter((each) => isWaiting(each) && isShown(each))];
          assert.ok(!next || (next === shown[0] && !next.editing && !blockerOf(queue)));
          assert.doesNotMatch(shown.map(({ state }) => state).join(), /held.*queued/);
        }
      }),
      { numRuns: 500 },
    );
  });
});

describe('Running a queue', () => {
  const storage = useStorage();

  /** A session whose agent does only what the test tells it to. */
  function session(db = storage.open()) {
    const { key } = new SessionList(db).add({ agent: 'any', workdir: '/', project: '/' });
    const transcript = [];
    const s = {
      key,
      transcript,
      /** What the agent has been handed and has not written. */
      unread: [],
      startFails: false,
      /** As a new hub would, on the same database. */
      boot() {
        const list = new SessionList(db);
        Object.assign(s, { list, queues: new Queues(db, list), turns: new Turns(db, list), unread: [] });
        const { queues, turns } = s;
        const alive = (result) => (s.queues === queues ? Promise.resolve(result) : new Promise(() => {}));
        const hand = async (id, { text }) => {
          assert.ok(!queues.of(key).find((each) => each.id === id).editing, 'it is being edited');
          s.unread.push({ id, text });
        };
        const agent = { send: hand, steer: hand, interrupt: async () => {} };
        const host = {
          agent,
          ensureRunning: () =>
            tick()
              .then(alive)
              .then(() => (s.startFails ? Promise.reject(new Error('No start')) : agent)),
          inTranscript: (prompts) =>
            tick().then(() =>
              alive(prompts.map(({ id }) => id).filter((id) => transcript.some((each) => each.id === id))),
            ),
          requireSoleWriter() {},
          show() {},
          sending() {},
          turnOver() {},
        };
        s.runner = new Runner(key, host, db, queues, turns);
        queues.apply(key, { type: 'turnOver', hold: true });
        queues.apply(key, { type: 'pause' });
        turns.recover();
      },
      apply(event) {
        s.queues.apply(key, event);
        s.runner.run({});
      },
      /** The agent writes what it was handed, and says so unless it is about to die. */
      write(says = true) {
        for (const prompt of s.unread.splice(0)) {
          transcript.push(prompt);
          if (says) s.runner.agentAccepted(prompt.id, true);
          s.runner.agentSpoke();
        }
      },
      get inTurn() {
        return s.runner.running && !!s.turns.last(key).sentAt;
      },
      async finish() {
        while (!s.inTurn) await tick();
        s.write();
        s.runner.agentEnded({ outcome: 'finished' });
      },
    };
    s.boot();
    return s;
  }

  it('waits for beforeTurn, announces each end once, and stores the turns', async () => {
    const [s, snapshot, events] = [session(), Promise.withResolvers(), []];
    s.turns.beforeTurn((_, { promptId }) => (events.push(`before ${promptId}`), snapshot.promise));
    s.turns.turnEnded((_, { promptId, outcome }) => events.push(`${outcome} ${promptId}`));
    for (const id of 'abc') s.apply(add(id));
    while (!events.length) await tick();
    await tick();
    assert.deepEqual(s.unread, []);
    snapshot.resolve();
    await s.finish();
    while (!s.inTurn) await tick();
    s.write();
    s.runner.cutOff('It died.');
    assert.deepEqual(events, ['before a', 'finished a', 'before b', 'interrupted b']);
    s.boot();
    assert.deepEqual(
      s.turns.of(s.key).map(({ outcome, problem }) => [outcome, problem?.text]),
      [
        ['finished', undefined],
        ['interrupted', 'It died. The turn did not finish.'],
      ],
    );
  });

  it('fails the turn and keeps its prompt when beforeTurn throws', async () => {
    const s = session();
    s.turns.beforeTurn(() => Promise.reject(new Error('No snapshot')));
    s.apply(add('a'));
    await s.runner.over;
    assert.deepEqual(
      [s.turns.last(s.key).problem.text, drawn(s.queues.of(s.key)), s.unread],
      ['No snapshot', 'a held', []],
    );
  });

  it('runs each prompt once and in order or still shows it, whatever fails or crashes', async () => {
    const db = storage.open();
    const moves = [
      'add',
      'add',
      'add',
      'tick',
      'tick',
      'tick',
      'write',
      'finish',
      'finish',
      'fail',
      'interrupt',
      'die',
      'crash',
      'edit',
      'endEdit',
      'resume',
      'noStart',
      'sendNow',
    ];
    await fc.assert(
      fc.asyncProperty(
        fc.array(fc.tuple(fc.constantFrom(...moves), fc.nat(2)), { maxLength: 50, size: 'max' }),
        async (steps) => {
          const [s, typed, hurried] = [session(db), [], new Set()];
          const waiting = () => s.queues.of(s.key).filter((each) => isWaiting(each) && isShown(each));
          for (const [move, index] of steps) {
            const target = waiting()[index];
            if (move === 'add') s.apply(add(typed[typed.push(`p${typed.length}`) - 1]));
            if (move === 'tick') await tick();
            if (move === 'write') s.write();
            if (move === 'finish' && s.inTurn) await s.finish();
            if (move === 'noStart') s.startFails = !s.startFails;
            if (move === 'resume') s.apply({ type: 'resume' });
            if (move === 'edit' && target) s.apply({ type: 'startEdit', id: target.id });
            if (move === 'endEdit' && target) s.apply({ type: 'endEdit', id: target.id });
            if (move === 'sendNow' && target) await s.runner.sendNow({}, (hurried.add(target.text), target.id));
            if (move === 'interrupt') await s.runner.interrupt();
            if ((move === 'fail' || move === 'interrupt') && s.inTurn) {
              s.unread = [];
              s.runner.agentEnded(move === 'fail' ? { outcome: 'failed', problem: 'No' } : { outcome: 'interrupted' });
            }
            if (move !== 'die' && move !== 'crash') continue;
            if (index) s.write(false);
            s.unread = [];
            if (move === 'die') s.runner.cutOff('It died.');
            else await (s.boot(), s.runner.reconcile(true));
          }
          for (let rest = 0; rest < 4; rest++) await tick();
          const known = [...s.transcript, ...s.unread, ...s.queues.of(s.key).filter(isShown)].map(({ text }) => text);
          assert.deepEqual(
            typed.filter((text) => !known.includes(text)),
            [],
            'lost',
          );

          s.startFails = false;
          for (const { id } of waiting()) s.apply({ type: 'endEdit', id });
          s.apply({ type: 'resume' });
          for (let rounds = 0; s.runner.running || s.queues.of(s.key).length; await tick()) {
            assert.ok(rounds++ < 500, `stuck at ${drawn(s.queues.of(s.key))}`);
            if (s.inTurn) await s.finish();
          }
          const ran = s.transcript.map(({ text }) => text);
          assert.deepEqual(ran.toSorted(), typed.toSorted());
          assert.deepEqual(
            ran.filter((text) => !hurried.has(text)),
            typed.filter((text) => !hurried.has(text)),
          );
          assert.ok(s.turns.of(s.key).every(({ outcome, endedAt }) => outcome !== 'running' && endedAt));
          s.list.delete(s.key);
        },
      ),
      { numRuns: 500 },
    );
  });
});
