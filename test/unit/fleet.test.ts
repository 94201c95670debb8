import assert from 'node:assert/strict';
import { setImmediate as breathe } from 'node:timers/promises';
import { Fleet } from '../../src/extension/ui/overview/fleet.ts';

const rowOf = (index: number, more = {}) => ({
  key: `s${index}`,
  title: `Session ${index}`,
  agent: 'claude',
  project: '/shop',
  process: { value: 'stopped' },
  activity: { value: 'idle' },
  work: { value: 'unknown' },
  ...more,
});

function withRows(total: number) {
  const rows = new Map(Array.from({ length: total }, (_, index) => [`s${index}`, rowOf(index)]));
  const quiet = { event() {} };
  const store = {
    listener: (_changes) => {},
    read: 0,
    changed: { event: (listener) => (store.listener = listener) },
    worktreesChanged: quiet,
    coverageChanged: quiet,
    each: () => rows.values().filter(() => ++store.read),
    worktreeOf() {},
    agent: () => ({ label: 'Claude Code' }),
  };
  const change = (key: string, after?) => {
    const before = rows.get(key);
    if (after) rows.set(key, after);
    else rows.delete(key);
    store.listener([{ before, after }]);
  };
  return { store, change, fleet: new Fleet(store) };
}

describe("The overview's sessions", () => {
  it('are taken in by parts, with whatever changes meanwhile', async () => {
    const { store, change, fleet } = withRows(7000);
    const filling = fleet.fill();
    assert.ok(store.read < 7000);
    for (const index of [0, 6999, 7000]) change(`s${index}`, rowOf(index, { title: 'Renamed' }));
    for (const key of ['s1', 's6998']) change(key);
    await filling;
    await fleet.fillTexts();
    assert.equal(fleet.size, 6999);
    assert.deepEqual(
      fleet.matching({ text: 'renamed' }).map(({ key }) => key),
      ['s0', 's6999', 's7000'],
    );
  });

  it('are all there for whoever asks in mid-course', () => {
    const { fleet } = withRows(7000);
    void fleet.fill();
    assert.equal(fleet.get('s6999').title, 'Session 6999');
  });

  it('are read no further once the overview is hidden, and whole when it shows again', async () => {
    const { store, fleet } = withRows(7000);
    const filling = fleet.fill();
    await breathe();
    const { read } = store;
    fleet.drop();
    await filling;
    assert.equal(store.read, read);
    await fleet.fill();
    assert.equal(fleet.size, 7000);
  });

  it('have folders that tell projects of one name apart, which the filter finds, also when the second comes later', () => {
    const { change, fleet } = withRows(0);
    const add = (project: string, more = {}) => change(project, rowOf(0, { key: project, project, ...more }));
    const found = (text: string) => fleet.matching({ text }).map(({ key }) => key);
    add('/home/work/shop');
    add('/home/work/blog');
    add('/srv/shop', { host: 'far' });
    assert.deepEqual([fleet.namesakes, found('work')], [{}, []]);
    add('/home/play/shop');
    assert.deepEqual(
      [found('work/shop'), found('play'), found('home')],
      [['/home/work/shop'], ['/home/play/shop'], []],
    );
    for (const project of ['/a/x/api', '/b/x/api', '/a/y/api', 'C:\\src\\app', 'D:\\src\\app']) add(project);
    assert.deepEqual(Object.values(fleet.namesakes), ['work', 'play', 'a/x', 'b/x', 'a/y', 'C:/src', 'D:/src']);
  });
});
