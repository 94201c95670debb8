import assert from 'node:assert/strict';
import { setImmediate as tick } from 'node:timers/promises';
import { DrawnRows } from '../../src/extension/ui/tree/drawnRows.ts';
import { until } from '../support/until.ts';

/** A tree that has drawn these rows, and takes each again when it is asked to. */
function treeOf(keys) {
  const rows = new Map(keys.map((key) => [key, { facts: 'Working', words: 'One' }]));
  const redrawn = [];
  const drawn = new DrawnRows(
    (key) => ({ ...rows.get(key) }),
    (changed) => changed.forEach((key) => redrawn.push(key) && drawn.add(key)),
  );
  for (const key of keys) drawn.add(key);
  return { rows, drawn, redrawn };
}

describe("Redrawing the tree's rows", () => {
  it('passes over a row that looks the same, and one that VS Code does not have', async () => {
    const { rows, drawn, redrawn } = treeOf(['a', 'b']);
    rows.get('b').facts = 'Approval';
    rows.set('folded', { facts: 'Approval' });
    drawn.check(['a', 'b', 'folded']);
    drawn.check();
    await tick();
    assert.deepEqual(redrawn, ['b']);
  });

  it('lets talking rows take turns, and keeps no change of state waiting for them', async () => {
    const keys = Array.from({ length: 100 }, (_, index) => `row${index}`);
    const { rows, drawn, redrawn } = treeOf(keys);
    for (const words of ['Two', 'Three']) {
      for (const row of rows.values()) row.words = words;
      drawn.check(keys);
      await tick();
    }
    rows.get('row99').facts = 'Approval';
    drawn.check(keys);
    assert.deepEqual(redrawn, ['row0', 'row99']);
    await until(() => redrawn.length > 2);
    assert.deepEqual(redrawn, ['row0', 'row99', 'row1']);
    drawn.clear();
  });

  it('draws a row again whose tooltip may have become old', () => {
    const { drawn, redrawn } = treeOf(['a']);
    drawn.noteTooltip('a');
    drawn.check();
    drawn.check();
    assert.deepEqual(redrawn, ['a']);
  });
});
