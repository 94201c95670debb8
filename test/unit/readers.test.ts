import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import zlib from 'node:zlib';
import fc from 'fast-check';
import { LineSplitter } from '../../src/extension/hub/history/files/lines.ts';
import { localSource } from '../../src/extension/hub/history/files/localSource.ts';
import { findIn } from '../../src/extension/hub/history/find.ts';
import type { ReadableOutline } from '../../src/extension/hub/history/readableOutline.ts';
import { PackedOutline } from '../../src/extension/hub/history/packedOutline.ts';
import { OutlineCache } from '../../src/extension/hub/history/outlineCache.ts';
import { sliceOf } from '../../src/extension/hub/history/slice.ts';
import { LIMITS } from '../../src/extension/protocol/limits.ts';
import { reading, readingOf } from '../support/reading.ts';
import { showcase } from '../support/showcase.ts';
import { ClaudeFile, CodexFile, jsonLines } from '../support/transcripts.ts';

const END = { before: 0, after: 0, known: {}, locate: [] };
const ONE_TWO = ['user: one', 'assistant: Reply to one', 'user: two', 'assistant: Reply to two'];

describe('Reading transcripts', () => {
  let folder: string;
  beforeEach(() => (folder = fs.mkdtempSync(path.join(os.tmpdir(), 'muster-test-'))));
  afterEach(() => fs.rmSync(folder, { recursive: true }));

  it('shows a last line once it is complete, and reads only what was appended', async () => {
    const file = new ClaudeFile().turn('one', 'x'.repeat(50_000)).turn('two');
    const { source, path: at, transcript } = readingOf(file);
    source.set(at, file.text.slice(0, -30));
    assert.deepEqual([(await transcript.whole()).branch.length, (await transcript.whole()).data.skipped], [3, 0]);
    source.set(at, file.text).bytesRead = 0;
    assert.equal((await transcript.whole()).branch.length, 4);
    assert.ok(source.bytesRead < 2000, `read ${source.bytesRead} bytes`);
  });

  it('reads a file saved with a byte-order mark, CRLF, blank lines and no final newline', async () => {
    for (const file of [new ClaudeFile().turn('one').turn('two'), new CodexFile().turn('one').turn('two')]) {
      const { source, path: at, lines, transcript } = readingOf(file);
      source.set(at, `\ufeff${file.text.trimEnd().replaceAll('\n', '\r\n\r\n')}`);
      assert.deepEqual([await lines(), (await transcript.whole()).data.skipped], [ONE_TWO, 0]);
    }
  });

  it('counts a damaged line, marks the gap, and shows everything else', async () => {
    const file = new ClaudeFile().turn('one').turn('two');
    const { source, path: at, lines, transcript } = readingOf(file);
    source.set(at, file.text.replace('"Reply to one"', '"Reply to'));
    assert.deepEqual(await lines(), [
      'user: one',
      'gap: Some earlier messages are missing from the transcript',
      ...ONE_TWO.slice(2),
    ]);
    assert.equal((await transcript.whole()).data.skipped, 1);
  });

  it('keeps U+2028 inside its record, and replaces half an emoji', async () => {
    const { lines, summary } = readingOf(new ClaudeFile().turn(`${'a'.repeat(77)}👩‍👩‍👧 more`, 'b\u2028c\u2029 \ud83d'));
    assert.equal((await lines())[1], 'assistant: b\u2028c\u2029 \ufffd');
    assert.equal((await summary())!.firstPrompt, `${'a'.repeat(77)}…`);
  });

  it('hides the branch of an edited prompt unless the agent went back to it, and shows nothing twice', async () => {
    const file = new ClaudeFile().turn('one');
    const fork = file.leaf;
    const first = file.turn('two').leaf;
    file.leaf = fork;
    file.turn('other').records.push(file.records[0]!);
    assert.deepEqual((await readingOf(file).lines()).slice(2), ['user: other', 'assistant: Reply to other']);
    file.records.push({ type: 'last-prompt', leafUuid: first });
    assert.deepEqual(await readingOf(file).lines(), [...ONE_TWO, 'user: other', 'assistant: Reply to other']);
    file.records.push({ type: 'last-prompt', leafUuid: fork, rewound: true });
    assert.deepEqual(await readingOf(file).lines(), ONE_TWO.slice(0, 2));
  });

  it('joins parallel calls with their results, which are siblings in the file', async () => {
    const file = new ClaudeFile();
    file.user('go');
    const [a] = ['a', 'b'].map((id) =>
      file.block({ type: 'tool_use', id, name: 'Bash', input: { command: id } }, {}, 'reply'),
    );
    file.records.push({ type: 'last-prompt', leafUuid: file.result('b', 'B') });
    file.result('a', 'A', { parentUuid: a });
    file.assistant('done');
    assert.deepEqual(await readingOf(file).lines(), ['user: go', 'tool: a -> A', 'tool: b -> B', 'assistant: done']);
  });

  it('keeps a prompt, or a hook, that lies between the blocks of one reply', async () => {
    const file = new ClaudeFile();
    file.user('go');
    const a = file.block({ type: 'tool_use', id: 'a', name: 'Bash', input: { command: 'a' } }, {}, 'reply');
    file.user('meanwhile');
    file.block({ type: 'tool_use', id: 'b', name: 'Bash', input: { command: 'b' } }, {}, 'reply');
    file.result('b', 'B');
    file.result('a', 'A', { parentUuid: a });
    file.assistant('done');
    assert.deepEqual(await readingOf(file).lines(), [
      'user: go',
      'tool: a -> A',
      'user: meanwhile',
      'tool: b -> B',
      'assistant: done',
    ]);
  });

  it('keeps all history through several compactions, with dividers', async () => {
    const file = new ClaudeFile().turn('one');
    file.compact();
    file.turn('two').compact();
    const divider = 'compaction: Conversation compacted';
    assert.deepEqual(await readingOf(file).lines(), [...ONE_TWO.slice(0, 2), divider, ...ONE_TWO.slice(2), divider]);
  });

  it("shows as the person's words only what the person typed", async () => {
    const file = new ClaudeFile();
    file.user('Caveat: The messages below were generated by a command', { isMeta: true });
    file.user('<command-name>/model</command-name><command-args>opus</command-args>');
    file.user('<local-command-stdout>Set model</local-command-stdout>');
    file.user([
      { type: 'text', text: '<ide_opened_file>a.ts</ide_opened_file>' },
      { type: 'text', text: '<b>Real</b> words' },
    ]);
    file.user('[Request interrupted by user]');
    const { lines, summary } = readingOf(file);
    assert.deepEqual(await lines(), [
      'user: /model opus',
      'notice: Set model',
      'user: <b>Real</b> words',
      'notice: Interrupted',
    ]);
    assert.equal((await summary())!.firstPrompt, '<b>Real</b> words');
  });

  it("gives Codex's older messages ids that do not depend on their position", async () => {
    const file = new CodexFile('/work', undefined, {});
    file.turn('one', undefined, () => file.command('ls', 'a.txt')).turn('two');
    const { messages, lines } = readingOf(file);
    assert.deepEqual(await lines(), ONE_TWO.toSpliced(1, 0, 'tool: ls -> a.txt'));
    const ids = (await messages()).map(({ id }) => id);
    file.records.splice(2, 7);
    assert.deepEqual(
      (await readingOf(file).messages()).map(({ id }) => id),
      ids.slice(3),
    );
  });

  it('takes back the turns of an older Codex rollback', async () => {
    const file = new CodexFile('/work', undefined, {}).turn('one').turn('dropped');
    file.add('event_msg', { type: 'thread_rolled_back', num_turns: 1 });
    assert.deepEqual(await readingOf(file.turn('two')).lines(), ONE_TWO);
  });

  it('joins a fork to its base, and marks the gap if the base is gone', async () => {
    const base = new CodexFile().turn('one');
    const fork = new CodexFile('/work', undefined, {
      history_mode: 'paginated',
      history_base: { thread_id: base.id, end_byte_offset: base.text.length },
    }).turn('two');
    base.turn('after the fork');
    assert.deepEqual(await readingOf(fork, base).lines(), ONE_TWO);
    assert.deepEqual(
      (await readingOf(fork).messages()).map(({ kind }) => kind),
      ['gap', 'user', 'assistant'],
    );
  });

  it('reads a reverted thread, whose second file goes on from part of the first, without injected context', async () => {
    const first = new CodexFile('/work', '00000000-0000-7000-8000-000000000001');
    first.turn('one', undefined, () => first.command('ls', 'out'));
    const base = { thread_id: first.id, end_byte_offset: first.text.length };
    const meta = { history_mode: 'paginated', history_base: base };
    const second = new CodexFile('/work', first.id, meta, undefined, '00000000-0000-7000-8000-000000000002');
    assert.match(second.text, /injected/);
    assert.deepEqual(
      await readingOf(first.turn('reverted'), second.turn('two')).lines(),
      ONE_TWO.toSpliced(1, 0, 'tool: ls -> out'),
    );
  });

  it('reads a rollout the same before, during and after compression', async () => {
    const file = new CodexFile().turn('one').turn('two');
    const { source, path: at, messages } = readingOf(file);
    const plain = await messages();
    const packed = zlib.zstdCompressSync(file.text);
    source.set(`${at}.zst`, packed.subarray(0, 20));
    assert.deepEqual(await messages(), plain);
    source.set(`${at}.zst`, packed).files.delete(at);
    assert.deepEqual(await messages(), plain);
  });

  it('ignores unknown records, and says so when there are only those', async () => {
    const file = new ClaudeFile().turn('one');
    file.node({ type: 'hologram' });
    file.turn('two').records.unshift({ type: 'novelty' });
    const { source, path: at, lines, transcript } = readingOf(file);
    assert.deepEqual(await lines(), ONE_TWO);
    source.set(at, jsonLines([{ type: 'novelty' }]));
    assert.match((await sliceOf(transcript, END)).extent.unreadable!, /recognises nothing/);
  });

  it('opens a 2 GB file at its tail, and leaves a 12 MB line and its image for later', async () => {
    const file = new ClaudeFile();
    file.user([{ type: 'image', source: { media_type: 'image/png', data: 'A'.repeat(1_000_000) } }]);
    const id = file.tool('Bash', { command: 'yes' }, 'y\n'.repeat(4_000_000));
    const at = path.join(folder, `${file.id}.jsonl`);
    fs.writeFileSync(at, '');
    fs.truncateSync(at, 2 ** 31);
    fs.appendFileSync(at, `\n${file.text}`);
    let bytes = 0;
    const counting = {
      ...localSource,
      read: (ranges) =>
        localSource.read(ranges).then((parts) => (parts.forEach((part) => (bytes += part.length)), parts)),
    };
    const { transcript } = reading(file.sessionId, counting, folder);
    const slice = await sliceOf(transcript, END);
    assert.deepEqual(
      [slice.extent.total, slice.entries.map(({ message }) => [message!.kind, message!.clipped])],
      [
        null,
        [
          ['user', undefined],
          ['tool', true],
        ],
      ],
    );
    assert.ok(JSON.stringify(slice).length < 10_000 && bytes < 80_000_000, `read ${bytes} bytes`);
    assert.equal((await transcript.full(id)).output.length, 8_000_000);
    assert.equal((await transcript.full(slice.entries[0]!.id)).images[0].data.length, 1_000_000);
  });

  it('passes over a record past the limit without holding it, and refuses a compressed file that expands past its own', async () => {
    const seen: (string | null)[] = [];
    const splitter = new LineSplitter((line) => seen.push(line && line.toString()));
    const megabyte = Buffer.alloc(2 ** 20, 'x');
    for (let size = 0; size <= LIMITS.recordBytes; size += megabyte.length) splitter.push(megabyte);
    splitter.push(Buffer.from('\n{}\n'));
    assert.deepEqual(seen, [null, '{}']);

    const { source, path: at, messages } = readingOf(new CodexFile());
    const packer = Readable.from(Array(LIMITS.compressedTranscriptBytes / megabyte.length + 1).fill(megabyte));
    source.set(`${at}.zst`, await buffer(packer.pipe(zlib.createZstdCompress()))).files.delete(at);
    await assert.rejects(messages(), /expands to more than 512 MB/);
  });

  it('stores a large outline, and builds it again when the file is another', async () => {
    const file = new ClaudeFile();
    for (let turn = 0; turn < 300; turn++) file.turn(`prompt ${turn}`, 'x'.repeat(10_000));
    const { source, path: at } = readingOf(file);
    const open = () => reading(file.sessionId, source, '/', new OutlineCache(folder).slot('p', 'a')).transcript.whole();
    await open();
    source.set(at, file.turn('more').text).bytesRead = 0;
    assert.deepEqual([(await open()).branch.length, source.bytesRead < 5000], [602, true]);
    source.set(at, file.text.slice(file.text.indexOf('\n') + 1) + new ClaudeFile().turn('new root').text);
    assert.equal((await open()).branch.length, 604);
  });

  it('answers from a stored outline as from the transcript, without a pass over it', async () => {
    const file = showcase('/work');
    for (let turn = 0; turn < 250; turn++) file.turn(`prompt ${turn}`, 'x'.repeat(10_000));
    const { source, transcript } = readingOf(file);
    const open = () => reading(file.sessionId, source, '/', new OutlineCache(folder).slot('p', 'b'));
    await open().transcript.whole();
    source.bytesRead = 0;
    const [stored, fresh] = [await open().transcript.whole(), source.bytesRead];
    const names = [...file.records.map(({ uuid }) => String(uuid)), '', 'absent', '~'];
    const answers = (outline: ReadableOutline) => ({
      messages: outline.between(0).map((number) => [outline.idOf(number), outline.spansOf(number)]),
      places: names.map((name) => [outline.numberOf(name), outline.positionOf(name)]),
      others: [outline.rail, outline.counts, outline.lastCompaction, outline.editsFrom(0), outline.promptsFrom(3)],
    });
    assert.ok(stored instanceof PackedOutline && fresh < 5000);
    assert.deepEqual(answers(stored), answers(await transcript.whole()));
  });

  it('takes a first look for a text at the latest messages and the likely ones, and then finds all', async () => {
    const file = new ClaudeFile().turn('A needle').turn('Needles');
    for (let turn = 0; turn < 600; turn++) file.turn('Hay');
    const { transcript } = readingOf(file.turn('needle, needle', 'Hay'));
    const find = async (likely?: string[]) => {
      const { found, partial } = await findIn(transcript, { query: 'needle', from: 0, likely }, () => false);
      return [partial, ...found.map(({ position, matches }) => `${position}: ${matches}`)];
    };
    const [first, wrong] = [0, 4].map((index) => String(file.records[index]!.uuid));
    assert.deepEqual(await find([first!, wrong!, 'gone']), [true, '0: 1', '1204: 2']);
    assert.deepEqual(await find(), [false, '0: 1', '1: 1', '2: 1', '3: 1', '1204: 2']);
  });

  describe('on damaged files', () => {
    it("shows Codex's prompts without the record that names the format", async () => {
      const file = new CodexFile().turn('Asked', 'Answered');
      const { lines } = readingOf({ ...file, text: file.text.slice(10) });
      assert.deepEqual(await lines(), ['user: Asked', 'assistant: Answered']);
    });

    const claude = new ClaudeFile().turn('one');
    claude.tool('Edit', { file_path: '/a', old_string: 'a', new_string: 'b' }, 'ok', {
      filePath: '/a',
      structuredPatch: [{ lines: ['-a', '+b'] }],
    });
    claude.tool('TodoWrite', { todos: [{ content: 'x' }] });
    claude.compact();
    const codex = new CodexFile();
    codex.turn('one', undefined, () => codex.command('ls', 'out'));
    const files = fc.constantFrom(
      claude.turn('two'),
      codex.turn('two'),
      new CodexFile('/work', undefined, {}).turn('one').turn('two'),
    );

    async function readsSoundly(file, text) {
      const { source, path: at, messages, summary } = readingOf(file);
      source.set(at, text);
      const all = await messages();
      await summary();
      assert.equal(new Set(all.map(({ id }) => id)).size, all.length);
      for (const message of all) assert.deepEqual([typeof message.id, typeof message.text], ['string', 'string']);
      return all;
    }

    it('reads a file that grows in any pieces as it reads the whole', () =>
      fc.assert(
        fc.asyncProperty(files, fc.array(fc.nat(6000), { maxLength: 8 }), async (file, cuts) => {
          const { source, path: at, messages } = readingOf(file);
          for (const cut of cuts.toSorted((a, b) => a - b)) await (source.set(at, file.text.slice(0, cut)), messages());
          source.set(at, file.text);
          assert.deepEqual(await messages(), await readsSoundly(file, file.text));
        }),
      ));

    it('survives splices', () =>
      fc.assert(
        fc.asyncProperty(
          files,
          fc.nat(4000),
          fc.nat(4000),
          fc.string({ unit: 'binary' }),
          async (file, from, to, noise) => {
            await readsSoundly(file, file.text.slice(0, from) + noise + file.text.slice(to));
          },
        ),
        { numRuns: 300 },
      ));

    it('survives any field being any value, and records in any order', () =>
      fc.assert(
        fc.asyncProperty(
          files,
          fc.array(fc.tuple(fc.nat(200), fc.jsonValue({ maxDepth: 2 })), { maxLength: 12 }),
          fc.nat(12),
          async (file, changes, rotation) => {
            const replacements = new Map(changes);
            let field = 0;
            const lines = file.records.map((record) =>
              JSON.stringify(record, (key, value) =>
                key && replacements.has(++field) ? replacements.get(field) : value,
              ),
            );
            await readsSoundly(file, `${[...lines.slice(rotation), ...lines.slice(0, rotation)].join('\n')}\n`);
          },
        ),
        { numRuns: 400 },
      ));
  });
});
