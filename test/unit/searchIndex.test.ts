import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import fc from 'fast-check';
import { shardFiles } from '../../src/extension/hub/features/search/indexFile.ts';
import { IndexReader } from '../../src/extension/hub/features/search/indexReader.ts';
import { IndexWriter } from '../../src/extension/hub/features/search/writer.ts';
import { parseQuery } from '../../src/extension/protocol/search.ts';

const KEYS = ['a', 'b', 'c', 'd'];
const WORDS = ['retry', 'retro', 'queue'];
const START = Date.UTC(2026, 0);

describe('A search index in many parts', () => {
  let root: string;
  before(() => (root = fs.mkdtempSync(path.join(os.tmpdir(), 'parts-'))));
  after(() => fs.rmSync(root, { recursive: true, force: true }));

  /** Each record's address is its second, by which the model and the index are compared. */
  function indexOf(partBytes: number) {
    const folder = fs.mkdtempSync(path.join(root, 'index-'));
    const writers = shardFiles(folder).map((file) => new IndexWriter(file, '', partBytes));
    async function change(key: string, work: (writer: IndexWriter) => void) {
      const writer = writers[KEYS.indexOf(key) % 2];
      await writer.transaction(async () => work(writer));
    }
    const add = (key: string, second: number, text: string, clears = false) =>
      change(key, (writer) => {
        writer.open(key, folder);
        if (clears) writer.clear();
        writer.add({
          at: START + second * 1000,
          text,
          address: second,
          length: 1,
          message: '',
          storesMessage: false,
          edited: [],
        });
        writer.save('stamp', undefined);
      });
    return { folder, writers, change, add, reader: new IndexReader(folder) };
  }

  it('gives the newest matches, whatever was added, rewritten or dropped in which order', async () => {
    const step = fc.record({
      key: fc.constantFrom(...KEYS),
      second: fc.nat(999),
      words: fc.subarray(WORDS, { minLength: 1 }),
      does: fc.constantFrom('add', 'add', 'add', 'add', 'rewrite', 'drop'),
    });
    const steps = fc.uniqueArray(step, { selector: ({ second }) => second, minLength: 10, maxLength: 30 });
    // Time moves forward within a session, and the sessions are read in any order.
    const inOrder = (all) => {
      const sorted = Object.groupBy(
        all.toSorted((a, b) => a.second - b.second),
        ({ key }) => key,
      );
      return all.map(({ key }) => sorted[key].shift());
    };
    await fc.assert(
      fc.asyncProperty(steps.map(inOrder), fc.constantFrom(1, 30), fc.subarray(KEYS), async (all, partBytes, some) => {
        const { writers, change, add, reader } = indexOf(partBytes);
        let model: typeof all = [];
        for (const each of all) {
          const { key, second, words, does } = each;
          if (does !== 'add') model = model.filter((other) => other.key !== key);
          if (does === 'drop') await change(key, (writer) => writer.drop(key));
          else await add(key, second, words.join(' '), does === 'rewrite').then(() => model.push(each));
        }
        for (const tidies of [false, true]) {
          for (const writer of tidies ? writers : []) writer.tidy();
          for (const text of ['ret', 'queue ', 'queue ret']) {
            const query = parseQuery(text);
            const fitting = model
              .filter(({ words }) => text.match(/\w+/g).every((start) => words.some((word) => word.startsWith(start))))
              .toSorted((a, b) => b.second - a.second);
            const secondsOf = (keys: string[]) =>
              fitting.flatMap(({ key, second }) => (keys.includes(key) ? second : []));
            for (const keys of [undefined, some])
              assert.deepEqual(
                reader.matches(query, keys, 3).map(({ address }) => address),
                secondsOf(keys ?? KEYS).slice(0, 3),
              );
            for (const key of query.terms.length === 1 ? KEYS : []) {
              const found = reader.oneIn(key, query.terms[0], query)?.address;
              assert.ok(secondsOf([key]).length ? secondsOf([key]).includes(found) : found === undefined);
            }
          }
        }
      }),
      { numRuns: 15 },
    );
  });

  it("finds a session's first and latest match across parts, and lets go of parts that have become empty", async () => {
    const { folder, writers, change, add, reader } = indexOf(1);
    for (const second of [1, 2, 3]) await add('a', second, 'retry');
    await add('c', 4, 'retry');
    const query = parseQuery('retry');
    assert.deepEqual(
      [false, true].map((latest) => reader.oneIn('a', query.terms[0], query, latest).address),
      [1, 3],
    );
    await change('a', (writer) => writer.drop('a'));
    writers[0].tidy();
    using db = new DatabaseSync(shardFiles(folder)[0], { readOnly: true });
    const tables = db.prepare("SELECT name FROM sqlite_schema WHERE sql LIKE 'CREATE VIRTUAL%'").all();
    assert.deepEqual(
      tables.map(({ name }) => name),
      ['words4', 'words5'],
    );
  });
});
