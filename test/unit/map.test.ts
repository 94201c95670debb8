import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { Database } from '../../src/extension/hub/base/database.ts';
import { claimIn } from '../../src/extension/hub/features/tasks/claims.ts';
import { Timeline } from '../../src/extension/hub/features/timeline/timeline.ts';
import { arrange, type Placed, searchTextOf } from '../../src/extension/protocol/map.ts';
import type { SessionRow } from '../../src/extension/protocol/session.ts';
import { tasksIn } from '../../src/webview/overview/taskList.ts';
import { tileSize } from '../../src/webview/overview/tileSize.ts';

const NOW = Date.parse('2026-06-01');
const ALL = { text: '', held: [], opened: {}, sought: false };
const STOPPED = { mood: 'stopped', word: 'Stopped', runs: false };
const session = (index: number, more = {}): Placed => ({
  key: `s${index}`,
  title: `Session ${index}`,
  agent: 'claude',
  project: `/home/work/p${index % 9}`,
  branch: index % 4 ? 'main' : `b${index % 5}`,
  mood: 'working',
  word: 'Active',
  runs: true,
  createdAt: index,
  updatedAt: NOW - index * 60_000,
  ...more,
});
const many = (total: number, more = (_index: number) => ({})) =>
  Array.from({ length: total }, (_, index) => session(index, more(index)));
const tilesOf = (sessions: Placed[], query = {}) =>
  arrange(sessions, { ...ALL, ...query }, NOW).lanes.flatMap((lane) => lane.sessions.map(({ key }) => key));

describe('A pasted list of tasks', () => {
  const lists = [
    ['One\r\n\r\nTwo  \r\n', ['One', 'Two']],
    ['To do:\n1. One\n   with detail\n   - and a step\n2) Two', ['One\nwith detail\n- and a step', 'Two']],
    ['# Plan\n- [x] Done\n- [ ] Open\n---\n• Third', ['Open', 'Third']],
    ['  * One\n  * -v is ignored', ['One', '-v is ignored']],
    ['2024 was slow\n3.5 must build', ['2024 was slow', '3.5 must build']],
    ['a\nb\n- c\nd', ['a', 'b', 'c', 'd']],
    ['Front:\n- a\n- b\nBack:\n- c', ['a', 'b', 'c']],
    ['Fix these:\n  - a\n  - b', ['Fix these:\n- a\n- b']],
    [' \n', []],
    ['- a\n\t- sub\n- b', ['a\n- sub', 'b']],
    ['- [ ] a\n- [ ]\n- \n- b', ['a', 'b']],
    ['  - a\n  - b\n- c', ['a', 'b', 'c']],
    ['Please do these\n1. a\n2. b\nThanks!', ['a', 'b']],
  ];
  it('is read as people write it', () => {
    for (const [text, tasks] of lists) assert.deepEqual(tasksIn(text), tasks);
  });
});

describe('The map', () => {
  it('gathers a project by task, purpose or branch', () => {
    const topics = [{ branch: 'x' }, { purpose: 'Docs' }, { branch: 'x' }, {}, { purpose: 'Docs', branch: 'x' }];
    const all = many(5, (index) => ({ project: '/p', branch: 'main', ...topics[index] }));
    assert.deepEqual(tilesOf(all), ['s0', 's2', 's1', 's4', 's3']);
  });

  it('folds what has stopped, and opens the latest of it', () => {
    const all = many(5000, (index) => (index === 4995 ? { mood: 'failed', runs: false } : STOPPED));
    const { lanes } = arrange(all, ALL, NOW);
    assert.deepEqual([tilesOf(all), lanes.reduce((sum, { folded }) => sum + folded.stopped!, 0)], [['s4995'], 4999]);
    assert.deepEqual(tilesOf(all, { opened: { ':/home/work/p0': 2 } }), ['s4995', 's0', 's9']);
  });

  it('has no more tiles however many sessions wait or have finished, and counts the rest', () => {
    const waiting = many(20_000, () => ({ mood: 'waiting' }));
    const folded = arrange(waiting, ALL, NOW).lanes.reduce((sum, lane) => sum + lane.folded.waiting!, 0);
    assert.deepEqual([tilesOf(waiting).length, folded], [400, 19_600]);
    assert.equal(tilesOf(many(20_000, () => ({ mood: 'finished', runs: false }))).length, 9 * 12);
  });

  it('moves no tile for a change of state, and keeps the order when one is added', () => {
    const held = tilesOf(many(100));
    const changed = many(100, (index) => ({ ...[STOPPED, { mood: 'waiting' }, {}][index % 3], updatedAt: index % 7 }));
    assert.deepEqual(tilesOf(changed.toReversed(), { held }), held);
    const grown = tilesOf([session(100, { project: '/a' }), ...changed], { held });
    assert.deepEqual(grown, [...held, 's100']);
  });

  it('fits 60 tiles beside a sidebar at 1280 by 800, and 100 at 1920 by 1080', () => {
    const windows = [
      [[10, 5, 5, 4, 10, 6, 5, 15], 796, 636],
      [[18, 9, 9, 9, 18, 6, 9, 22], 1436, 916],
    ];
    for (const [counts, width, height] of windows) {
      const size = tileSize(counts, width, height);
      const rows = counts.reduce((sum, count) => sum + Math.ceil(count / size.columns), 0);
      assert.ok(rows * (size.height + 4) + counts.length * 5 <= height && width / size.columns >= 150);
    }
  });

  it("looks for words in a project's name and a purpose, and not in the folders above", () => {
    const text = searchTextOf(session(1, { purpose: 'Café menu', project: '/clients/p1' }));
    assert.deepEqual(
      ['p1', 'cafe', 'clients'].map((word) => text.includes(word)),
      [true, true, false],
    );
  });

  it('stores a week of heavy use in a 52nd of 50 MB, and no time asleep', async () => {
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'timeline-'));
    const db = Database.open(path.join(folder, 'muster.db'));
    const size = () => Number(db.statement('PRAGMA page_count').get()!.page_count) * 4096;
    let now = NOW;
    const [timeline, empty] = [new Timeline(db, () => now), size()];
    // Each day has 75 sessions of 10 turns, and every turn waits for one approval.
    db.transaction(() => {
      for (let index = 0; index < 7 * 75; index++) {
        for (let change = 0; change < 40; change++) {
          const activity = { value: ['active', 'approval', 'active', 'idle'][change % 4] };
          const row = {
            ...session(index),
            key: String(index).padStart(21, 'k'),
            title: `${'A long title '.repeat(5)}${change && 1}`,
            links: [],
            updatedAt: (now += 10_000),
            process: { value: 'running' },
            activity,
            work: {},
          };
          timeline.record({ rows: [row, row] as unknown as SessionRow[] });
          timeline.beat();
        }
      }
    });
    assert.ok((size() - empty) * 52 < 50e6, `${size() - empty} bytes`);
    now += 3_600_000;
    timeline.beat();
    assert.equal(await timeline.at(now - 60_000, ALL), null);
    assert.deepEqual(
      (await timeline.at(NOW + 25_000, ALL))!.lanes.flatMap(({ sessions }) => sessions.map(({ word }) => word)),
      ['Waited'],
    );
    db.close();
    fs.rmSync(folder, { recursive: true });
  });

  it('sees a claim however it is typed, and only a claim', () => {
    for (const command of [
      'bd update a-1.2 --claim',
      'bd update --status=in_progress a-1.2',
      "git pull; bd update 'a-1.2' -s in_progress --json",
    ])
      assert.equal(claimIn(command), 'a-1.2');
    for (const command of ['bd update a-1 --status open', 'echo bd update a-1 --claim', 'bd show a-1'])
      assert.equal(claimIn(command), undefined);
  });
});
