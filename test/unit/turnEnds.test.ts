import assert from 'node:assert/strict';
import { turnEnds } from '../../src/webview/conversation/changes/turnEnds.ts';

describe('The line that ends a turn', () => {
  const KINDS = { p: 'user', a: 'assistant', t: 'tool', e: 'tool' };
  /** Each id begins with its kind: prompt, answer, tool call, or edit. A line is the ids of its prompt and its last call. */
  function ends(ids: string, lines: string[], lastIsOpen = false) {
    const messages = ids
      .split(' ')
      .map((id) => ({ id, kind: KINDS[id[0]], status: 'done', edits: id[0] === 'e' ? [{ path: id }] : undefined }));
    const given = lines.map((line) => ({
      id: line,
      promptId: line.split(' ')[0],
      messageId: line.split(' ')[1],
      files: 1,
    }));
    return [...turnEnds(messages, given, lastIsOpen)].map(
      ([after, found]) => `${after}: ${found.map((end) => end.line?.id ?? `${end.edits.length} edited`)}`,
    );
  }

  it('follows its last message, also when a prompt was sent into the turn or its start is not loaded', () => {
    assert.deepEqual(ends('p1 t1 a1 p2 e1 p3 t2 a2', ['p1 t1', 'p2 t2']), ['a1: p1 t1', 'a2: p2 t2']);
    assert.deepEqual(ends('t1 a1 p2 a2', ['p1 t1']), ['a1: p1 t1']);
  });

  it('comes from the edit calls where there is no snapshot, once the turn is over', () => {
    assert.deepEqual(ends('p1 e1 e2 a1 p2 e3', [], true), ['a1: 2 edited']);
    assert.deepEqual(ends('e0 a0 p1 e1 a1', []), ['a1: 1 edited']);
  });
});
