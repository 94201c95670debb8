import assert from 'node:assert/strict';
import { structuredPatch } from 'diff';
import fc from 'fast-check';
import { describeResult } from '../../src/extension/hub/agents/claude/tools.ts';
import { hunksBetween, hunksFrom, wholeFile } from '../../src/extension/hub/agents/content.ts';
import { takeBack, wholeText } from '../../src/extension/ui/review/takeBack.ts';

function reverted(text: string, hunk) {
  const found = takeBack(text, hunk);
  return found && text.slice(0, found.start) + found.text + text.slice(found.end);
}

describe('Reverting a hunk', () => {
  // Few distinct lines, so that the same context stands in many places.
  const file = fc
    .tuple(fc.array(fc.constantFrom('a', 'b', 'ab', ''), { maxLength: 9 }), fc.boolean())
    .map(([lines, ended]) =>
      lines
        .map((line) => `${line}\n`)
        .join('')
        .slice(0, ended ? undefined : -1),
    );

  it('restores exactly what was there or refuses, and a second time changes nothing', () =>
    fc.assert(
      fc.property(file, file, fc.constantFrom(1, 3), (before, after, context) => {
        const hunks = hunksFrom(structuredPatch('', '', before, after, '', '', { context }).hunks);
        fc.pre(hunks.length === 1);
        assert.ok([before, undefined].includes(reverted(after, hunks[0])));
        assert.equal(reverted(before, hunks[0]), undefined);
      }),
      { numRuns: 3000, examples: [['\na\n\n\nb\n', '\n\n\nb\n', 1]] },
    ));

  it('puts a deleted line back once, at either end or in the middle, also after other lines have moved it', () => {
    for (const line of ['one', 'five', 'nine']) {
      const before = 'one two three four five six seven eight nine '.replaceAll(' ', '\n');
      const after = before.replace(`${line}\n`, '');
      const [hunk] = hunksBetween(before, after, false);
      const above = line === 'one' ? '' : 'new\n';
      assert.deepEqual([reverted(above + after, hunk), reverted(above + before, hunk)], [above + before, undefined]);
    }
  });

  it('is not blocked by an edit to a neighbouring line, and happens once', () => {
    const before = 'one two three four five six seven eight nine '.replaceAll(' ', '\n');
    for (const change of ['FIVE\n', '', 'five\nadded\n'])
      for (const neighbour of ['three', 'four', 'six']) {
        const after = before.replace('five\n', change);
        const edit = (text: string) => `top\n${text.replace(neighbour, 'mine')}`;
        const [hunk] = hunksBetween(before, after, false);
        assert.deepEqual([reverted(edit(after), hunk), reverted(edit(before), hunk)], [edit(before), undefined]);
      }
  });

  it('reverts a short line after lines were put in or taken out on both sides of it', () => {
    const hunk = { oldStart: 1, newStart: 1, lines: [' l1', ' l2', '-l3', '+L3', ' l4', ' l5'] };
    assert.equal(reverted('l1\nl2\nin\nL3\nin\nl4\nl5\n', hunk), 'l1\nl2\nin\nl3\nin\nl4\nl5\n');
    assert.deepEqual([reverted('l1\nL3\nl5\n', hunk), reverted('x\nL3\ny\n', hunk)], ['l1\nl3\nl5\n', undefined]);
  });

  it('reverts a fragment once', () => {
    const [hunk] = hunksBetween('a, b', 'a', true);
    assert.deepEqual([reverted('f(a)', hunk), reverted('f(a, b)', hunk)], ['f(a, b)', undefined]);
  });

  it("restores the tabs that Claude Code's patch shows as spaces", () => {
    const toolUseResult = {
      filePath: 't.go',
      oldString: '\tb\n',
      newString: '',
      originalFile: 'a\n\tb\nc\n',
      structuredPatch: [{ oldStart: 1, newStart: 1, lines: [' a', '-  b', ' c'] }],
    };
    assert.equal(reverted('a\nc\n', describeResult({}, { toolUseResult }).edits![0]!.hunks[0]), 'a\n\tb\nc\n');
  });

  it('gives a deleted file back with its own line ends', () => {
    for (const text of ['a\r\nb\r\n', 'a\nb', '', '\n'])
      assert.equal(wholeText({ change: 'delete', hunks: wholeFile(text, '-') }), text);
  });
});
