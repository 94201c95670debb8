import assert from 'node:assert/strict';
import fc from 'fast-check';
import { mergeLines } from '../../src/extension/hub/features/snapshots/merge.ts';

describe('Merging lines', () => {
  const merged = (...texts: string[]) =>
    mergeLines(...(texts.map((text) => Buffer.from(text)) as [Buffer, Buffer, Buffer]))?.toString();

  it('takes changes to neighbouring lines, and refuses those to the same line or gap', () => {
    assert.equal(merged('a\nagent\n', 'a\n', 'a\nagent\nperson\n'), 'a\nperson\n');
    assert.equal(merged('a\nb\n', 'A\nb\n', 'a\nB\n'), 'A\nB\n');
    assert.equal(merged('a\nagent\n', 'a', 'a\nagent\nperson\n'), 'a\nperson\n');
    assert.equal(merged('a\nb\n', 'A\nb\n', 'x\nb\n'), undefined);
    assert.equal(merged('a\nd\n', 'a\nb\nd\n', 'A\nc\nd\n'), undefined);
    assert.equal(merged('a\nd\n', 'a\nb\nd\n', 'A\nd\n'), 'A\nb\nd\n');
    assert.equal(merged('a\nc\nd\n', 'a\nb\nc\nd\n', 'a\nb\nC\nd\n'), undefined);
    assert.equal(merged('1\n2\n5\n', '1\n2\n3\n5\n', '1\n4\n5\n'), undefined);
    assert.equal(merged('a\nb\n', 'a\n1\nb\n', 'a\n2\nb\n'), undefined);
    assert.equal(merged('a\nb\nc\n', 'a\n', 'a\nb\nperson\nc\n'), undefined);
  });

  it('gives one side whole where the other has not changed, or has changed alike', () => {
    const text = fc.array(fc.constantFrom('a\n', 'b\r\n', '\n', 'é'), { maxLength: 8 }).map((parts) => parts.join(''));
    fc.assert(
      fc.property(text, text, (base, side) =>
        assert.deepEqual(
          [merged(base, side, base), merged(base, base, side), merged(base, side, side)],
          [side, side, side],
        ),
      ),
    );
  });
});
