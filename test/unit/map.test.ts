import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { Timeline } from '../../src/extension/hub/features/timeline/timeline.ts';
import { Database } from '../../src/extension/hub/base/database.ts';
import { claimIn } from '../../src/extension/hub/features/tasks/claims.ts';
import { draw, type MapSession } from '../../src/extension/protocol/map.ts';
import type { SessionRow } from '../../src/extension/protocol/session.ts';
import { Layout, leavesOf } from '../../src/webview/map/layout.ts';

const NOW = Date.parse('2026-06-01');
const ALL = { text: '', agent: '', machine: '', state: '' };
const session = (index: number, more = {}): MapSession => ({
  key: `s${index}`,
  title: `Session ${index}`,
  agent: 'claude',
  project: `/p${index % 9}`,
  branch: index % 4 ? 'main' : `b${index % 5}`,
  status: index % 20 ? 'stopped' : 'idle',
  needsYou: false,
  updatedAt: NOW - index * 60_000,
  ...more,
});

describe('The map', () => {
  it('draws a session beside the one that it came from', () => {
    const all = Array.from({ length: 14 }, (_, index) =>
      session(index, { project: '/p', branch: 'main', origin: index > 9 && { type: 'fork', key: `s${index - 9}` } }),
    );
    const leaves = new Map(leavesOf(new Layout().of(draw(all, ALL, NOW), 1.6)).map((leaf) => [leaf.id, leaf]));
    for (const { key, origin } of all.slice(10)) {
      const [a, b] = [leaves.get(key)!, leaves.get(origin!.key!)!];
      assert.ok(Math.hypot(a.x - b.x, a.y - b.y) < 3 * a.r, key);
    }
  });

  it('folds older sessions into their project, and finds archived ones by the filter', () => {
    const all = Array.from({ length: 5000 }, (_, index) =>
      session(index, { status: 'stopped', needsYou: index === 4999, archived: index === 7 }),
    );
    const { sessions, projects } = draw(all, ALL, NOW);
    assert.deepEqual(
      [sessions.length, sessions[0]!.key, projects.reduce((sum, { older }) => sum + older, 0)],
      [300, 's4999', 4699],
    );
    assert.ok(!sessions.some(({ archived }) => archived));
    assert.ok(draw(all, { ...ALL, text: ' SESSION  7' }, NOW).sessions.some(({ archived }) => archived));
  });

  it('lets no sessions overlap, and moves none for a change of state', () => {
    const layout = new Layout();
    const all = Array.from({ length: 290 }, (_, index) => session(index));
    const place = (sessions: MapSession[]) =>
      leavesOf(layout.of(draw(sessions, ALL, NOW), 1.6)).map(({ id, x, y, r }) => ({
        id,
        x: Math.round(x * 97) / 97 + 0,
        y: Math.round(y * 97) / 97 + 0,
        r,
      }));
    const first = place(all);
    assert.deepEqual(
      place(
        all.map((each, index) => ({
          ...each,
          status: 'stopped',
          needsYou: index === 20,
          updatedAt: NOW - (index % 7),
        })),
      ),
      first,
    );
    const grown = place([...all, session(300)]);
    for (const leaves of [first, grown])
      for (const a of leaves)
        for (const b of leaves) assert.ok(a === b || Math.hypot(a.x - b.x, a.y - b.y) >= a.r + b.r);
    const shifts = first.map((a) =>
      Math.min(...grown.filter(({ id }) => id === a.id).map((b) => Math.hypot(a.x - b.x, a.y - b.y))),
    );
    assert.ok(shifts.filter((shift) => shift < 30).length > first.length / 2, 'a newcomer nudges only its neighbours');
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
      (await timeline.at(NOW + 25_000, ALL))!.sessions.map(({ status }) => status),
      ['approval'],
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
