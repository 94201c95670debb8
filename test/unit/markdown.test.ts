import assert from 'node:assert/strict';
import fc from 'fast-check';
import { renderBlocks } from '../../src/webview/markdown/render.ts';
import { StreamingMarkdown } from '../../src/webview/markdown/stream.ts';

const html = (text: string) => renderBlocks(text).map((block) => block.html);
const PIECES = [
  'text',
  '# head',
  '- item',
  '  - inner',
  '1. one',
  '2',
  '- [x] done',
  '```',
  '```js',
  '~~~',
  '    code',
  '  indented',
  '> quote',
  '>',
  '| a | b |',
  '|---|--:|',
  '---',
  '===',
  '**bold',
  '[a]: http://x',
  '[a]',
  'a.ts:3',
  '',
  '',
  '',
  ' ',
  '\t',
];
const documents = fc
  .array(fc.tuple(fc.constantFrom(...PIECES), fc.constantFrom('\n', '\n', '\n\n', '\r\n', ' ')), {
    maxLength: 40,
    size: 'max',
  })
  .map((parts) => parts.flat().join(''));

describe('Markdown', () => {
  it('is at every chunk boundary what a one-shot render gives, and never changes a settled block', () =>
    fc.assert(
      fc.property(documents, fc.array(fc.integer({ min: 1, max: 12 }), { minLength: 1 }), (text, sizes) => {
        const stream = new StreamingMarkdown();
        let settled: string[] = [];
        for (let end = 0, chunk = 0; end < text.length;) {
          end += sizes[chunk++ % sizes.length]!;
          const result = stream.render(text.slice(0, end));
          assert.deepEqual(result.blocks, html(text.slice(0, end)));
          assert.deepEqual(result.blocks.slice(0, settled.length), settled);
          settled = result.blocks.slice(0, result.settled);
        }
      }),
      { numRuns: 500 },
    ));

  it('settles all but the tail of a long reply', () => {
    assert.equal(new StreamingMarkdown().render(`${'A paragraph.\n\n'.repeat(50)}\`\`\`js\nopen\n\nstill`).settled, 50);
  });

  it('renders tables, task lists and code', () => {
    assert.match(html('| a |\n|--:|\n| 1 |')[0]!, /<td class="align-right">1<\/td>/);
    assert.match(html('- [x] done\n- [ ] not')[0]!, /aria-label="Done"><\/i>done.*aria-label="To do"><\/i>not/s);
    assert.match(html('```ts\na < b\n```')[0]!, /data-copy.*<code data-language="ts">a &lt; b\n<\/code>/s);
  });

  it('links file references, and nothing that only looks like one', () => {
    const links = (text: string) =>
      [
        ...html(text)
          .join('')
          .matchAll(/data-path="([^"]*)"(?: data-line="(\d+)")?/g),
      ].map(([, file, line]) => `${file}@${line}`);
    assert.deepEqual(
      links(String.raw`[a](/home/My Shop (old)/notes.md:3) and [b](C:\shop\.github\ci.yml) and [c](a/b\_c.md "title")`),
      ['/home/My Shop (old)/notes.md@3', String.raw`C:\shop\.github\ci.yml@undefined`, 'a/b_c.md@undefined'],
    );
    assert.match(html('**结论：**库存不足。')[0]!, /<strong>结论：<\/strong>库存/);
    assert.deepEqual(links('See src/a.ts:12, `b.py:3:7`, (/x/ü.rs:9-11), `lib/c.js` and [it](</my dir/d.go#L4>).'), [
      'src/a.ts@12',
      'b.py@3',
      '/x/ü.rs@9',
      'lib/c.js@undefined',
      '/my dir/d.go@4',
    ]);
    assert.deepEqual(links('At 10:30, example.com:80, 1.2.3.4:22, `user.name` and https://x.org/a.ts:1'), []);
  });

  it('makes no script, command link or remote image', () => {
    const hostile =
      '<script>x</script><img src=x onerror=y> [a](command:workbench.action.quit) [b](javascript:x) ![c](https://x.test/c.png) <vscode://a/b> [d](//host/share)\n\n```"><b>\nx\n```';
    const tags = html(hostile)
      .join('')
      .match(/<[a-z][^>]*>/g)!;
    assert.deepEqual(
      tags.filter((tag) => /^<(script|img|b)\b|href|data-path/.test(tag)),
      ['<a href="https://x.test/c.png" title="https://x.test/c.png">'],
    );
  });
});
