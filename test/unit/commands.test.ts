import assert from 'node:assert/strict';
import fc from 'fast-check';
import MarkdownIt from 'markdown-it';
import { parseAsync } from '../../src/extension/hub/features/links/command.ts';
import { checkedColor } from '../../src/extension/hub/features/markers/color.ts';
import { parseMarker } from '../../src/extension/hub/features/markers/command.ts';
import { musterCommand } from '../../src/extension/hub/features/slash.ts';
import { nearestError, suggestedName } from '../../src/extension/protocol/markers.ts';
import { defanged, markersMarkdown, messagesMarkdown } from '../../src/extension/ui/exportMarkdown.ts';
import { markerAt, neighbour } from '../../src/webview/conversation/markers/order.ts';

const parse = (text: string) => parseAsync(text, ['claude', 'codex']);

describe('/async', () => {
  it('reads flags as people and autocorrect type them', () => {
    const expected = {
      agent: 'codex',
      title: 'Bob’s fix',
      workdir: 'my dir',
      worktree: true,
      prompt: 'go --fast  “now”\n',
    };
    for (const flags of [
      '--codex --title "Bob’s fix" --workdir \'my dir\' --worktree',
      '—Codex –title “Bob’s fix” —workdir=‘my dir’\u00a0—worktree',
      '--agent=CODEX\n--title „Bob’s fix“ --workdir «my dir» --worktree --',
    ]) {
      assert.deepEqual(parse(`${flags} ${expected.prompt}`), expected);
    }
  });

  it('passes on any prompt exactly', () =>
    fc.assert(
      fc.property(fc.string({ unit: 'binary' }), (prompt) => {
        assert.deepEqual(parse(`--model m -- ${prompt}`), { model: 'm', prompt });
        assert.equal(parse(`x${prompt}`).prompt, `x${prompt}`);
        assert.deepEqual(musterCommand(`/async ${prompt}`), { name: 'async', rest: prompt });
      }),
    ));

  it('gives a result or names the cause, whatever is typed', () =>
    fc.assert(
      fc.property(
        fc.array(fc.constantFrom('--', '—', '-', 'title', 'codex', 'x', '=', '"', '“', "'", ' ', '\n'), {
          maxLength: 14,
          size: 'max',
        }),
        (pieces) => {
          try {
            assert.ok(pieces.join('').endsWith(parse(pieces.join('')).prompt));
          } catch (error) {
            assert.match(error.message, /has no flag|needs a value|is not closed|Choose one agent/);
          }
        },
      ),
      { numRuns: 2000 },
    ));

  it('refuses what is wrong, and takes a list or a rule as the prompt', () => {
    assert.throws(() => parse('--modle x go'), /no flag --modle/);
    assert.throws(() => parse('--title --codex go'), /--title needs a value/);
    assert.throws(() => parse('--claude --codex go'), /not both/);
    assert.deepEqual(
      [parse('- one').prompt, parse('--- one').prompt, musterCommand('/asynchronous')],
      ['- one', '--- one', undefined],
    );
  });
});

describe('Markers', () => {
  it('reads /marker', () => {
    assert.deepEqual(['', 'Bug: “Off by one”', ' decision  Use "x" here '].map(parseMarker), [
      { kind: 'checkpoint', name: undefined },
      { kind: 'bug', name: 'Off by one' },
      { kind: 'decision', name: 'Use "x" here' },
    ]);
    assert.throws(() => parseMarker('note this'), /"note" is not a kind/);
    fc.assert(
      fc.property(fc.string({ unit: 'grapheme' }), (text) =>
        assert.equal(parseMarker(`bug x${text}`).name, `x${text}`.trim()),
      ),
    );
  });

  it('suggests a name for each kind', () => {
    const messages = [
      { kind: 'tool', status: 'failed', output: 'running\n\u001b[31mTypeError: x\u001b[0m' },
      { kind: 'assistant', text: 'We use **v1.2** now. It is faster.' },
    ];
    const names = ['checkpoint', 'decision', 'review', 'bug', 'question', 'handoff', 'custom'].map((kind) =>
      suggestedName(kind, messages[1], nearestError(messages, 1)),
    );
    assert.deepEqual(names, [
      'Checkpoint',
      'We use v1.2 now.',
      'Review feedback',
      'Bug: TypeError: x',
      'Question',
      'Handoff point',
      '',
    ]);
  });

  it('steps by position, then time, then id, wrapping and passing over unresolved ones', () => {
    const markers = [
      ['d', 9, 't1'],
      ['c', 2, 't2'],
      ['b', 2, 't1'],
      ['x', null, 't1'],
      ['a', 2, 't1'],
    ].map(([id, position, createdAt]) => ({ id, position, createdAt, messageIndexHint: 5 }));
    const walk = (step) => ['a', 'b', 'c', 'd'].map((id) => neighbour(markers, { id }, step)!.id).join('');
    assert.deepEqual([walk(1), walk(-1)], ['bcda', 'dabc']);
    assert.deepEqual(
      [
        neighbour(markers, { position: 3 }, 1)!.id,
        neighbour(markers, { position: 10 }, 1)!.id,
        neighbour(markers, { position: 1 }, -1)!.id,
        neighbour([], { id: 'a' }, 1),
      ],
      ['d', 'a', 'd', undefined],
    );
    assert.deepEqual(
      [0, 3, 6].map(
        (at) =>
          markerAt(
            [
              { id: 'point', position: 1 },
              { id: 'range', position: 2, endPosition: 4 },
            ],
            at,
          )?.id,
      ),
      [undefined, 'range', 'point'],
    );
  });

  it('takes colours, and nothing else', () => {
    assert.deepEqual([' Amber ', 'charts.orange', '#E06C75', 'rebeccapurple', 'rgb(1 2 3 / 50%)'].map(checkedColor), [
      'amber',
      'charts.orange',
      '#E06C75',
      'rebeccapurple',
      'rgb(1 2 3 / 50%)',
    ]);
    for (const bad of ['', 'bleu', '#12', 'red;x:y', 'url(x)', 'var(--x)'])
      assert.throws(() => checkedColor(bad), /is not a colour/);
  });
});

describe('Exports', () => {
  const viewer = Object.assign(new MarkdownIt({ html: true }), { validateLink: () => true });
  const active = (markdown: string) => viewer.render(markdown).match(/<(script|img|x)\b|href="(?!https?:)/g);
  const hostile = fc
    .array(
      fc.constantFrom(
        '<script>',
        '<x>',
        '![a](http://x/y)',
        '[a](command:b)',
        '[r]: command:b',
        '[r]',
        '```',
        '~~~',
        '`',
        '\\',
        '\n',
        '\n\n',
        '  ',
        '- ',
        '> ',
        '\r',
        'text',
      ),
      { maxLength: 25, size: 'max' },
    )
    .map((pieces) => pieces.join(''));

  it('of markers keep hostile names, notes and titles as text', () =>
    fc.assert(
      fc.property(hostile, hostile, (a, b) => {
        const marker = {
          kind: 'bug',
          name: a,
          body: b,
          excerpt: a + b,
          createdAt: '2026-01-05T09:00:00Z',
          position: 0,
        };
        assert.equal(active(markersMarkdown({ title: b, workdir: a }, 'Agent', [marker])), null);
      }),
    ));

  it('keep hostile text as text in a viewer that allows HTML', () =>
    fc.assert(
      fc.property(hostile, hostile, (a, b) => {
        const messages = [
          { id: '1', kind: 'user', text: a },
          { id: '2', kind: 'assistant', text: b },
          { kind: 'thinking', text: a },
          { kind: 'tool', tool: 'command', name: a, text: b, output: a, status: 'done' },
        ];
        assert.equal(
          active(
            messagesMarkdown('Agent', messages, [{ kind: 'bug', name: a, body: b, messageId: '2', createdAt: '' }]),
          ),
          null,
        );
      }),
      { numRuns: 1500 },
    ));

  it('leave ordinary Markdown and code as they are', () => {
    const text =
      '## Title\n\nA [link](https://x.org), and `List<T>`.\n\n```ts\nconst a: List<T> = ![1];\n```\n\n1. Step\n   ```sh\n   a < b\n   ```';
    assert.equal(viewer.render(defanged(text)), viewer.render(text));
  });
});
