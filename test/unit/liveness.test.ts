import assert from 'node:assert/strict';
import { readSteadily } from '../../src/extension/hub/history/liveness.ts';

describe('Reading live records', () => {
  const process = { pid: 7, parent: 1, start: '100', name: 'agent' };
  const holder = { id: 'a', kind: 'terminal', lineage: [process] };
  const [held, empty] = [[holder], []].map((holders) => ({ holders, doubts: [] }));
  const unreadable = (start) => ({ holders: [], doubts: [{ note: '', process: { ...process, start } }] });
  const holdersAfter = async (...readings) => (await readSteadily(async () => readings.shift(), [holder])).holders;

  it('keeps a holder that one reading missed, and lets it go after two', async () => {
    assert.deepEqual(await holdersAfter(held), [holder]);
    assert.deepEqual(await holdersAfter(empty, held), [holder]);
    assert.deepEqual(await holdersAfter(empty, empty), []);
  });

  it('keeps a holder whose record is being rewritten, unless another process has its pid', async () => {
    assert.deepEqual(await holdersAfter(unreadable('100'), unreadable('100')), [holder]);
    assert.deepEqual(await holdersAfter(unreadable('200'), unreadable('200')), []);
  });
});
