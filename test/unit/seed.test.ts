import assert from 'node:assert/strict';
import fc from 'fast-check';

describe('Property tests', () => {
  it('draw the same values on every run', () => assert.deepEqual(fc.sample(fc.nat(), 5), fc.sample(fc.nat(), 5)));
});
