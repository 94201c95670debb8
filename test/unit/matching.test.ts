import assert from 'node:assert/strict';
import { matchesWords, wordLine } from '../../src/extension/hub/features/search/words.ts';
import { matchesIn } from '../../src/extension/protocol/message.ts';
import { parseQuery } from '../../src/extension/protocol/search.ts';
import { marked } from '../../src/extension/ui/commands/searchAdvice.ts';

const finds = (query: string, text: string) => matchesWords(parseQuery(`${query} `).terms, wordLine(text));

describe('Matching a query', () => {
  it('keeps the signs and marks that carry meaning', () => {
    const pairs = [
      ['C++', 'C#'],
      ['C#', 'C++'],
      ['F#', 'F'],
      ['🚀', '🎉'],
      ['5€', '5$'],
      ['año', 'ano'],
      ['schön', 'schon'],
      ['мой', 'мои'],
      ['мои', 'мой'],
      ['काम', 'कम'],
      ['がき', 'かき'],
      ['ข้าว', 'ขาว'],
      ['mã', 'ma'],
    ];
    for (const [query, other] of pairs)
      assert.deepEqual([finds(query!, `In ${query}.`), finds(query!, `In ${other}.`)], [true, false], query);
  });

  it('folds the marks that people leave out', () => {
    const pairs = [
      ['cafe', 'café'],
      ['café', 'cafe'],
      ['ano', 'año'],
      ['еж', 'ёж'],
      ['كتب', 'كَتَبَ'],
      ['οδος', 'οδός'],
      ['C++', 'c++17'],
      ['❤', '❤️'],
      ['schön', 'SCHO\u0308N'],
    ];
    for (const [query, text] of pairs) assert.ok(finds(query!, text!), query);
  });

  it('marks a name with its signs', () => {
    assert.equal(marked(parseQuery('c++ 🚀').terms, 'C or C++ 🚀'), 'C or «C++» «🚀»');
  });

  it('finds a text in a reply as the reply reads', () => {
    const text = 'Run **the `test` suite** in [the _main_ folder](x/y), not `a **b**` or snake_case_name';
    for (const query of ['run the test suite in the main folder', 'a **b** or snake_case_name', '(x/y)'])
      assert.equal(matchesIn({ kind: 'assistant', text }, query), 1, query);
  });
});
