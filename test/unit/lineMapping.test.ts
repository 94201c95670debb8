import assert from 'node:assert/strict';
import fc from 'fast-check';
import { nearby } from '../../src/extension/ui/review/nearby.ts';
import { LineMap } from '../../src/extension/protocol/lineMapping.ts';
import { applyHunks } from '../../src/extension/ui/review/hunks.ts';

const follow = (before: string, after: string, line: number) =>
  new LineMap(before, after).range({ line, endLine: line })?.line;
const SEEDED = { seed: 7, numRuns: 400 };
/** Lines that no two of which are alike. */
const words = (count: number, from: number) =>
  Array.from({ length: count }, (_, index) => String.fromCodePoint(0x4e00 + from + index).repeat(6));
const changes = fc.array(fc.record({ at: fc.nat(), removed: fc.nat(3), added: fc.nat(3) }), { maxLength: 5 });

describe('A line that is gone', () => {
  it('keeps its former place among the lines that are left', () => {
    const place = (now: string) => new LineMap('a\nb\nc\nd', now).formerPlace(3);
    assert.deepEqual(['a\nb\nd', 'new\nnew\na\nb\nother\nd', 'a\nb', 'd'].map(place), [3, 5, 2, 1]);
  });
});

describe('Line mapping', () => {
  it('puts every kept line where it went, and no deleted line anywhere', () => {
    fc.assert(
      fc.property(fc.integer({ min: 1, max: 40 }), changes, fc.constantFrom('\n', '\r\n'), (count, edits, ending) => {
        const before = words(count, 0);
        const after = [...before];
        edits.forEach(({ at, removed, added }, index) =>
          after.splice(at % (after.length + 1), removed, ...words(added, 100 + index * 5)),
        );
        before.forEach((line, index) =>
          assert.equal(follow(before.join('\n'), after.join(ending), index + 1), after.indexOf(line) + 1 || undefined),
        );
      }),
      SEEDED,
    );
  });

  it('never moves a comment to the same line of another function', () => {
    const block = (name: string) => [
      `function ${name}() {`,
      `  const ${name}${name} = ${name};`,
      '  return null;',
      '}',
      `// ${name}`,
    ];
    fc.assert(
      fc.property(fc.subarray(words(8, 0)), fc.nat(7), (kept, marked) => {
        const name = words(8, 0)[marked]!;
        const line = follow(words(8, 0).flatMap(block).join('\n'), kept.flatMap(block).join('\n'), marked * 5 + 3);
        assert.equal(line, kept.includes(name) ? kept.indexOf(name) * 5 + 3 : undefined);
      }),
      SEEDED,
    );
  });

  it('follows a line that is typed in, indented or moved', () => {
    const text = 'one();\nconst total = price * quantity;\nthree();\n';
    assert.equal(follow(text, `zero();\n${text.replace('quantity', 'quantity + tax')}`, 2), 3);
    assert.equal(follow(text, `if (a) {\n${text.replace(/^/gm, '  ')}}`, 2), 3);
    assert.equal(follow(text, 'one();\nthree();\nfour();\nconst total = price * quantity;\n', 2), 4);
    assert.equal(follow(text, 'one();\nlaunch(rockets);\nthree();\n', 2), undefined);
  });

  it('takes a hunk back only where its text still stands', () => {
    const hunk = { oldStart: 2, newStart: 2, lines: [' b', '-c', '+C'] };
    assert.equal(applyHunks('a\nb\nC\n', [hunk], 'back'), 'a\nb\nc\n');
    assert.equal(applyHunks('new\na\nb\nC\n', [hunk], 'back'), 'new\na\nb\nc\n');
    assert.equal(applyHunks('a\nb\nChanged\n', [hunk], 'back'), undefined);
  });
});

describe('The threads that a crowded file draws', () => {
  const threads = Array.from({ length: 100 }, (_, index) => ({ line: index * 10 + 1, endLine: index * 10 + 1 }));
  const drawn = (all, views: number[][], before: number[] = []) =>
    nearby(
      all,
      views.map(([line, endLine]) => ({ line: line!, endLine: endLine! })),
      ({ line }) => before.includes(line),
    ).map(({ line }) => line);

  it('are those in view and the next, and those above that were there', () => {
    assert.deepEqual(drawn(threads, []), [1, 11, 21, 31, 41, 51, 61, 71]);
    assert.deepEqual(drawn(threads, [[500, 520]], [11, 901]), [11, 481, 491, 501, 511, 521, 531, 541, 551, 561, 571]);
    assert.equal(drawn(threads, [[1, 200]]).length, 20);
    assert.equal(
      drawn(threads, [
        [1, 20],
        [900, 905],
      ]).at(-1),
      901,
    );
    assert.equal(drawn(threads.slice(0, 8), [[900, 905]]).length, 8);
  });
});
