import assert from 'node:assert/strict';
import { EventEmitter } from 'node:events';
import { setImmediate as tick } from 'node:timers/promises';
import fc from 'fast-check';
import { reasonToRelease } from '../../src/extension/hub/runtime/idle.ts';
import { ProcessKeeper } from '../../src/extension/hub/runtime/process.ts';
import { Conversations } from '../../src/extension/hub/runtime/conversations.ts';
import { SessionList } from '../../src/extension/hub/sessions/list.ts';
import { useStorage } from '../support/storage.ts';
import { until } from '../support/until.ts';

const OWNER = { is: 'owner', caller: {} };

/** A keeper whose processes start, stop and exit when the test says. */
function kept(patienceMs = 60_000) {
  const [processes, heard] = [[], []];
  const keeper = new ProcessKeeper(
    {
      event: ({ type }) => heard.push(type),
      started: () => heard.push('started'),
      left: (_, how) => heard.push(`left: ${how}`),
      gone() {},
      changed() {},
    },
    patienceMs,
  );
  const connect = (emit) => {
    const [ready, ended, stopped] = [Promise.withResolvers(), Promise.withResolvers(), Promise.withResolvers()];
    const process = {
      emit,
      over: false,
      answer: () => ready.resolve({ stop: () => ((process.asked = true), stopped.promise) }),
      refuse: () => ready.reject(new Error('Refused')),
      comply: () => process.asked && ((process.over = true), stopped.resolve()),
      exit: () => ((process.over = true), ended.resolve('It exited.')),
    };
    ready.promise.catch(() => (process.over = true));
    assert.deepEqual(
      processes.filter(({ over }) => !over),
      [],
      'a second writer',
    );
    processes.push(process);
    emit({ type: 'process', link: { pid: processes.length, ended: ended.promise } });
    return ready.promise;
  };
  return { keeper, processes, heard, start: (role = OWNER) => keeper.start(role, connect) };
}

describe("A conversation's process", () => {
  it('is none again when the agent dies while it starts, even if the start then succeeds', async () => {
    const { keeper, processes, start, heard } = kept();
    const starting = start();
    processes[0].exit();
    await tick();
    processes[0].answer();
    await assert.rejects(starting, /It exited/);
    await tick();
    assert.deepEqual([keeper.state, heard], ['none', []]);
  });

  it('counts as not responding while a stop is overdue, and hears nothing more of the agent', async () => {
    const { keeper, processes, start, heard } = kept(1);
    await Promise.all([start(), start(), processes[0].answer()]);
    const stopping = keeper.stop('Closed.');
    processes[0].emit({ type: 'turnStarted' });
    await until(() => keeper.hung);
    assert.equal(keeper.state, 'stopping');
    processes[0].exit();
    await stopping;
    assert.deepEqual(
      [keeper.state, keeper.hung, processes.length, heard],
      ['none', false, 1, ['started', 'left: Closed.']],
    );
  });

  it('never has two processes, and leaves no caller waiting, in any order of events', async () => {
    const moves = fc.constantFrom('start', 'guest', 'stop', 'answer', 'refuse', 'comply', 'exit', 'tick');
    await fc.assert(
      fc.asyncProperty(fc.array(moves, { maxLength: 30, size: 'max' }), async (steps) => {
        const { keeper, processes, start, heard } = kept();
        const calls = [];
        const call = (work) =>
          calls.push(
            work.then(
              () => {},
              ({ message }) => message,
            ),
          );
        for (const move of steps) {
          if (move === 'start' || move === 'guest') call(start(move === 'guest' ? { is: 'guest' } : OWNER));
          else if (move === 'stop') call(keeper.stop('Stopped'));
          else await (move === 'tick' ? tick() : processes.at(-1)?.[move]());
          assert.equal(!!keeper.agent, keeper.state === 'running');
        }
        do {
          for (const process of processes) {
            process.exit();
            process.answer();
          }
          await tick();
        } while (keeper.state !== 'none');
        assert.deepEqual(
          (await Promise.all(calls)).filter((message) => /second writer/.test(message)),
          [],
        );
        assert.doesNotMatch(heard.join(), /started,started|started$/);
      }),
      { numRuns: 500 },
    );
  });
});

describe('Conversations in memory', () => {
  const storage = useStorage();

  it('are let go once they have had no page and no use for a while', () => {
    const list = new SessionList(storage.open());
    const conversations = new Conversations({ list, places: new EventEmitter() });
    const [shown, closed] = [0, 1].map(() => list.add({ agent: 'any', workdir: '/' }).key);
    conversations.keep(shown);
    conversations.keep(closed)();
    const heldAfter = (ms) => (
      conversations.dropUnused(performance.now() + ms),
      conversations.all().map(({ key }) => key)
    );
    assert.deepEqual([heldAfter(1000), heldAfter(120_000)], [[shown, closed], [shown]]);
  });
});

describe('Letting go of a process unasked', () => {
  const [MINUTE, HOUR] = [60_000, 3_600_000];
  const releases = (needed, quietMs, aloneMs) => !!reasonToRelease({ needed, quietMs, aloneMs, idleMinutes: 10 });

  it('ends an idle one after its idle time, or soon after the last window', () =>
    assert.deepEqual(
      [
        releases(false, 9 * MINUTE, 0),
        releases(false, 11 * MINUTE, 0),
        releases(false, 0, 5000),
        releases(false, 0, MINUTE),
      ],
      [false, true, false, true],
    ));

  it('lets a request wait for a day with no window, and for good with one', () =>
    assert.deepEqual(
      [
        releases(true, 23 * HOUR, 99 * HOUR),
        releases(true, 99 * HOUR, 23 * HOUR),
        releases(true, 25 * HOUR, 25 * HOUR),
        releases(true, 99 * HOUR, 0),
      ],
      [false, false, true, false],
    ));
});
