import assert from 'node:assert/strict';
import { setImmediate as tick } from 'node:timers/promises';
import { DrawnRows } from '../../src/extension/ui/tree/drawnRows.ts';
import { until } from '../support/until.ts';

/** A tree that has drawn so many rows, and takes each again when it is asked to. */
function treeOf(length: number) {
  const rows = Array.from({ length }, (_, number) => ({ number, rest: 'Working', words: 'One' }));
  const redrawn = [];
  const drawn = new DrawnRows(
    (row) => ({ ...row }),
    (changed) => changed.forEach((row) => redrawn.push(row.number) && drawn.add(row)),
    500,
  );
  for (const row of rows) drawn.add(row);
  return { rows, drawn, redrawn };
}

describe("Redrawing the tree's rows", () => {
  it('passes over a row that looks the same, and one that VS Code does not have', async () => {
    const { rows, drawn, redrawn } = treeOf(2);
    rows[1].rest = 'Approval';
    drawn.check([...rows, { number: 2, rest: 'Approval' }]);
    drawn.check(rows);
    await tick();
    assert.deepEqual(redrawn, [1]);
  });

  it('lets talking rows take turns, and keeps no change of state waiting for them', async () => {
    const { rows, drawn, redrawn } = treeOf(100);
    for (const words of ['Two', 'Three']) {
      for (const row of rows) row.words = words;
      drawn.check(rows);
      await tick();
    }
    rows[99].rest = 'Approval';
    drawn.check(rows);
    assert.deepEqual(redrawn, [0, 99]);
    await until(() => redrawn.length > 2);
    assert.deepEqual(redrawn, [0, 99, 1]);
    drawn.clear();
  });

  it('leaves a row alone while its tooltip is read, and then draws it again, since the tooltip has become old', async () => {
    const { rows, drawn, redrawn } = treeOf(1);
    drawn.noteTooltip(rows[0], 0);
    rows[0].words = 'Two';
    drawn.check(rows, 5000);
    await tick();
    assert.deepEqual(redrawn, []);
    rows[0].words = 'One';
    drawn.check(rows, 60_000);
    drawn.check(rows, 61_000);
    assert.deepEqual(redrawn, [0]);
  });
});
