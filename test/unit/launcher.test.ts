import assert from 'node:assert/strict';
import { setImmediate as tick } from 'node:timers/promises';
import fc from 'fast-check';
import { AgentSet } from '../../src/extension/hub/agents/index.ts';
import { placeId } from '../../src/extension/hub/history/placeId.ts';
import { Controls } from '../../src/extension/hub/runtime/controls.ts';
import { Launcher } from '../../src/extension/hub/runtime/launcher.ts';
import { Turns } from '../../src/extension/hub/runtime/turns.ts';
import { SessionList } from '../../src/extension/hub/sessions/list.ts';
import { Trust } from '../../src/extension/hub/sessions/trust.ts';
import { useStorage } from '../support/storage.ts';
import { until } from '../support/until.ts';

describe('The launcher', () => {
  const storage = useStorage();
  const TERMINAL = { id: 'a', kind: 'terminal', lineage: [{ pid: 7, name: 'agent' }] };

  /** Agents that start when the test says, and the evidence that the test sets. */
  function setUp(db = storage.open()) {
    const [list, starts, world] = [new SessionList(db), [], { holders: [], doubt: undefined, exists: true }];
    const places = {
      hasFiles: () => true,
      reader: { exists: async () => world.exists },
      freshEvidence: async () => world,
    };
    const launcher = new Launcher(
      db,
      list,
      places,
      {},
      new Trust(db),
      new Controls(db, list, new Turns(db, list)),
      {},
      () => ({}),
    );
    const agent = (name) => ({
      info: { name, label: name, lacks: {} },
      home: () => '/home',
      trusts: async () => false,
      start(launch) {
        const { promise, resolve, reject } = Promise.withResolvers();
        const start = { name, launch, open: true };
        start.end = (works = true) => {
          start.open = false;
          return works ? resolve({ id: launch.resume ?? crypto.randomUUID() }) : reject(new Error('No start'));
        };
        starts.push(start);
        return promise;
      },
    });
    const caller = {
      agents: new AgentSet(['one', 'two'].map(agent), []),
      context: { trusted: true, folders: [storage.folder], env: {} },
    };
    const add = (fields = {}) =>
      list.add({ agent: 'one', workdir: storage.folder, project: storage.folder, ...fields }).key;
    const stored = (fields = {}) =>
      add({ nativeId: 'a', place: placeId({ agent: 'one', home: '/home' }), summary: {}, ...fields });
    const launch = (key, signal = new AbortController().signal) => launcher.launch(key, caller, () => {}, signal);
    return { list, launcher, starts, world, add, stored, launch };
  }

  it('starts nothing beside another writer, in doubt, without a transcript, elsewhere or in an untrusted folder', async () => {
    const cases = [
      [{ holders: [TERMINAL] }, {}, /already running in a terminal/],
      [{ doubt: 'No records.' }, {}, /cannot tell .* No records/],
      [{ exists: false }, {}, /deleted this session's transcript/],
      [{}, { host: 'server' }, /on server, and takes its prompts in a terminal there/],
      [{}, { summary: { parentId: 'b' } }, /subagent/],
      [{}, { workdir: '/' }, /not a trusted folder/],
      [{}, { place: 'another' }, /this one is elsewhere/],
    ];
    for (const [evidence, fields, cause] of cases) {
      const { world, stored, launch, starts, launcher } = setUp();
      Object.assign(world, evidence);
      const key = stored(fields);
      await assert.rejects(launch(key), cause);
      assert.deepEqual([starts, launcher.isAttempting(key)], [[], false]);
    }
  });

  it('resumes by the exact id, once, and leaves a record that outlasts a crash', async () => {
    const db = storage.open();
    const { stored, launch, starts, launcher } = setUp(db);
    const key = stored();
    const first = launch(key);
    await assert.rejects(launch(key), /already being started/);
    await until(() => starts.length);
    await assert.rejects(setUp(db).launch(key), /already being started/);
    starts[0].end();
    assert.deepEqual([(await first).id, starts.length, launcher.isAttempting(key)], ['a', 1, false]);
  });

  it('judges the evidence after the wait in line, lets a start leave the line, and holds up no other agent', async () => {
    const { add, stored, launch, starts, world } = setUp();
    const ahead = Array.from({ length: 8 }, () => launch(add()));
    await until(() => starts.length === 8);
    const cancel = new AbortController();
    const [late, leaving, other] = [launch(stored()), launch(add(), cancel.signal), launch(add({ agent: 'two' }))];
    await until(() => starts.length === 9);
    cancel.abort(new Error('Stopped'));
    await assert.rejects(leaving, /Stopped/);
    world.holders = [TERMINAL];
    for (const start of starts) start.end();
    await Promise.all([assert.rejects(late, /already running/), other, ...ahead]);
    assert.deepEqual(
      starts.slice(8).map(({ name }) => name),
      ['two'],
    );
  });

  it('has eight starts of an agent under way at most, and gets to every one, however they end', async () => {
    const db = storage.open();
    await fc.assert(
      fc.asyncProperty(
        fc.array(fc.tuple(fc.nat(7), fc.boolean()), { minLength: 1, maxLength: 40, size: 'max' }),
        async (ends) => {
          const { add, launch, starts } = setUp(db);
          const outcomes = Promise.allSettled(ends.map(() => launch(add())));
          const open = () => starts.filter((start) => start.open);
          for (const [done, [index, works]] of ends.entries()) {
            while (open().length < Math.min(8, ends.length - done)) await tick();
            await tick();
            assert.ok(open().length <= 8);
            open()[index % open().length].end(works);
          }
          const started = (await outcomes).filter(({ status }) => status === 'fulfilled');
          assert.deepEqual([started.length, starts.length], [ends.filter(([, works]) => works).length, ends.length]);
        },
      ),
      { numRuns: 20 },
    );
  });
});
