import assert from 'node:assert/strict';
import { FileRows } from '../../src/extension/ui/changes/fileRows.ts';

const file = (path, more = {}) => ({ path, status: 'modified', added: 1, removed: 0, version: 'one', ...more });
const viewedIn = (rows) => rows.all.map((row) => row.file.viewed);

function rowsOf(...paths) {
  const rows = new FileRows();
  rows.update(paths.map((path) => file(path)));
  return rows;
}

describe('The rows of the Changes view', () => {
  it('are redrawn only where they differ, and all at once only for other files', () => {
    const rows = rowsOf('a', 'b');
    const [, second] = rows.all;
    assert.deepEqual(rows.update([file('a'), file('b')]), []);
    const changed = rows.update([file('a'), file('b', { version: 'two' })]);
    assert.deepEqual([changed.length, changed[0] === second, second.file.version], [1, true, 'two']);
    assert.equal(rows.update([file('a'), file('c')]), undefined);
    assert.equal(rows.update([file('a'), file('c', { edits: [] })]), undefined);
    assert.equal(rows.update([]), undefined);
  });

  it('keep a tick that an earlier list lacks, but not once the file has changed', async () => {
    const rows = rowsOf('a', 'b');
    await rows.tick(
      rows.all.map((row) => [row, true]),
      async (ticks) => {
        assert.deepEqual(ticks[0], { path: 'a', version: 'one', viewed: true });
        assert.deepEqual(rows.update([file('a'), file('b', { version: 'two' })]), [rows.all[1]]);
        assert.deepEqual(viewedIn(rows), [true, false]);
      },
    );
    assert.deepEqual(viewedIn(rows), [true, false]);
  });

  it('follow the later of two clicks, whichever is stored first', async () => {
    const [rows, saved] = [rowsOf('a'), Promise.withResolvers()];
    const first = rows.tick([[rows.all[0], true]], async () => {});
    const second = rows.tick([[rows.all[0], false]], () => saved.promise);
    await first;
    assert.deepEqual(rows.update([file('a', { viewed: true })]), []);
    assert.deepEqual(viewedIn(rows), [false]);
    saved.resolve();
    await second;
  });

  it('lose a tick that could not be stored', async () => {
    const rows = rowsOf('a');
    await assert.rejects(rows.tick([[rows.all[0], true]], () => Promise.reject(new Error('The hub has gone.'))));
    assert.deepEqual(rows.update([file('a')]), rows.all);
    assert.deepEqual(viewedIn(rows), [false]);
  });
});
