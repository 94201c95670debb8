// Real transcripts from the folders in MUSTER_CORPUS, in any layout. They are no part of the repository.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { claudeFormat } from '../../src/extension/hub/agents/claude/files.ts';
import { codexFormat } from '../../src/extension/hub/agents/codex/files.ts';
import { historyOf } from '../../src/extension/hub/agents/histories.ts';
import { Transcript } from '../../src/extension/hub/history/transcript.ts';
import { localSource } from '../../src/extension/hub/history/files/localSource.ts';
import { claudeCensus, codexCensus } from '../support/census.ts';
import { Counter } from '../support/ledger.ts';
import { reading } from '../support/reading.ts';

/** Those of `wanted` that do not begin a message of their own among `texts`. */
function missing(wanted: string[], texts: string[]): string[] {
  const left = texts.map((text) => text.trim());
  return wanted
    .toSorted((a, b) => b.length - a.length)
    .filter((start) => {
      const index = left.findIndex((text) => text.startsWith(start));
      return index < 0 || !left.splice(index, 1);
    });
}

/** Input, output, cache read and cache write of transcripts that were also counted by other means, by the start of their ids. */
const KNOWN_TOKENS: Record<string, number[]> = {
  '0fae0449': [360, 22_976, 66_925_567, 2_395_354],
  '9a9eadc8': [2005, 3675, 4_890_806, 1_129_638],
  '67a8478e': [14, 3, 76_406, 483],
  '982581eb': [4, 1, 16_999, 0],
  '019c8a4c': [367_673, 36_075, 6_836_352, 0],
  '019c8a4d': [99_460, 14_600, 1_651_968, 0],
  '019c8a53': [403_949, 36_950, 6_337_024, 0],
  '019c8a59': [2_188_981, 133_999, 31_621_504, 0],
  '019c8a70': [31_013, 431, 3456, 0],
  '019c8bfe': [59_525, 1123, 238_848, 0],
};

/** The same for each session of a whole store. */
const OTHER_STORES = [
  ['copilot/finished', 'copilot', [[4230, 380, 2800, 0]]],
  [
    'opencode/history.db',
    'opencode',
    [
      [614, 64, 400, 0],
      [6678, 628, 4400, 0],
    ],
  ],
];

for (const root of (process.env.MUSTER_CORPUS ?? '').split(path.delimiter).filter(Boolean)) {
  describe(`Real transcripts in ${path.basename(root)}`, () => {
    const all = fs.globSync(`${root}/**/*.jsonl`).toSorted();
    for (const [pattern, agent, tokens] of OTHER_STORES)
      for (const store of fs.globSync(`${root}/**/${pattern}`))
        it(`reads and counts ${path.relative(root, store)}`, async () => {
          const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'usage-'));
          const home = path.join(folder, 'store');
          fs.cpSync(store, home, { recursive: true });
          const reader = historyOf(agent).open(localSource, home);
          const ids = [...(await reader.list()).conversations.keys()];
          const counter = new Counter(path.join(folder, 'usage.db'));
          await counter.read(home, ...ids.map((id) => `${agent}:${id}`));
          const found = Object.values(counter.tokens());
          for (const id of ids)
            assert.equal((await new Transcript(reader, () => reader.locate(id)).whole()).data.skipped, 0);
          fs.rmSync(folder, { recursive: true });
          assert.deepEqual(found.toSorted(), tokens);
        });
    for (const [agent, format] of Object.entries({ claude: claudeFormat, codex: codexFormat })) {
      const files = all.filter((file) => format.identify(file));
      for (const id of files
        .map((file) => format.identify(file)!)
        .filter((each) => KNOWN_TOKENS[each.slice(0, 8)] && !each.includes('/')))
        it(`counts the tokens of ${id}`, async () => {
          const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'usage-'));
          const counter = new Counter(path.join(folder, 'usage.db'));
          await counter.read(root, `${agent}:${id}`);
          const found = counter.tokens();
          fs.rmSync(folder, { recursive: true });
          assert.deepEqual(found, { [`${agent}:${id}`]: KNOWN_TOKENS[id.slice(0, 8)] });
        });
      // Of a reverted thread's two files, the later one is the conversation.
      for (const [id, file] of new Map(files.map((each) => [format.identify(each), each]))) {
        it(path.relative(root, file).slice(0, 70), async () => {
          const { messages, transcript, summary } = reading(
            `${agent}:${id}`,
            localSource,
            agent === 'claude' ? path.dirname(file) : root,
          );
          const [read, outline] = [await messages(), await transcript.whole()];
          const census = agent === 'claude' ? claudeCensus(file) : codexCensus(file, files);
          const texts = (kind: string) => read.filter((message) => message.kind === kind).map(({ text }) => text);
          const shown = (messageId: string) => read[outline.positionOf(messageId) ?? -1];
          const faults = {
            lostPrompts: missing(census.prompts, texts('user')),
            lostReplies: missing(census.replies, texts('assistant')),
            lostCalls: census.calls.filter((call) => !shown(call)),
            lostResults: census.results.filter((call) => shown(call)?.status === 'running'),
            shownThoughRewound: census.rewound.filter(shown),
            posingAsPrompts: census.injected.filter((each) => shown(each)?.kind === 'user'),
            extraPrompts: texts('user').slice(census.mostPrompts),
            shownTwice: read.filter((message, index) => outline.positionOf(message.id) !== index),
          };
          assert.deepEqual(
            Object.entries(faults).filter(([, found]) => found.length),
            [],
          );
          assert.equal(!!(await summary())?.preview, read.length > 0);
        });
      }
    }
  });
}
