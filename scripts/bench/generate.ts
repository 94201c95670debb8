// A seeded history: mostly tool calls and their output, sizes with a long tail, and words as skewed as real ones.
import fs from 'node:fs';
import { type Json, obj } from '../../src/extension/protocol/json.ts';
import type { Sandbox } from '../../test/support/sandbox.ts';
import { ClaudeFile, CodexFile } from '../../test/support/transcripts.ts';

export const RARE_WORD = 'zyzzogeton';
const MEAN_BYTES = 500_000;

export interface History {
  files: string[];
  bytes: number;
  ids: string[];
  /** From the commonest to the rarest. */
  words: string[];
  long: { id: string; file: string; messageIds: string[] };
  short: string;
}

let state = 1;
const random = (): number => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
const below = (limit: number): number => Math.floor(random() * limit);
const uuid = (): string => 'xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx'.replaceAll('x', () => below(16).toString(16));
const longTail = (mean: number): number =>
  mean * Math.exp(Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random()) - 0.5);

const words = Array.from({ length: 60_000 }, (_, rank) =>
  Array.from(
    { length: 1 + Math.floor(Math.log10(rank + 2) * 0.7) },
    () => 'bcdfghklmnprstvw'[below(16)]! + 'aeiou'[below(5)]! + (below(3) ? '' : 'nrst'[below(4)]),
  ).join(''),
);
const word = (): string => words[Math.floor(words.length ** random()) - 1]!;
const identifier = (): string =>
  below(2) ? word() + word().replace(/^./, (first) => first.toUpperCase()) : `${word()}_${word()}`;
const prose = Array.from(
  { length: 60_000 },
  () => `${Array.from({ length: 5 + below(14) }, word).join(' ')}.${below(4) ? ' ' : '\n\n'}`,
).join('');
const code = Array.from(
  { length: 200_000 },
  () => `${'  '.repeat(below(5))}const ${word()} = ${identifier()}(${word()}, "${word()} ${word()}");\n`,
).join('');
const noise = Buffer.from(Array.from({ length: 100_000 }, () => below(256))).toString('base64');

function some(pool: string, mean: number): string {
  const length = Math.min(60_000, Math.ceil(longTail(mean)));
  const start = below(pool.length - length);
  return pool.slice(start, start + length);
}

export const text = (meanLength: number): string => some(prose, meanLength);
export const someWord = word;

/** Gives the records of one reply their request, which each of them repeats. */
function bill(records: Json[]): void {
  const usage = {
    input_tokens: below(50),
    cache_creation_input_tokens: below(8000),
    cache_read_input_tokens: below(180_000),
    output_tokens: below(1500),
  };
  const request = {
    id: `msg_${uuid()}`,
    model: below(4) ? 'claude-opus-4-8' : 'claude-haiku-5-5',
    stop_reason: 'end_turn',
    usage,
  };
  const requestId = `req_${uuid()}`;
  for (const record of records.filter(({ type }) => type === 'assistant'))
    Object.assign(record, { requestId, message: { ...obj(record.message), ...request } });
}

function claudeTurn(file: ClaudeFile, prompt: string): void {
  file.user(prompt);
  for (let step = below(12); step >= 0; step--) {
    const output = some(code, 2500);
    file.block({ type: 'thinking', thinking: some(prose, 250), signature: some(noise, 1200) });
    file.tool('Bash', { command: `cat src/${word()}/${identifier()}.ts` }, output, {
      stdout: output,
      stderr: '',
      interrupted: false,
    });
    bill(file.records.slice(-3));
    file.wait(below(40_000));
  }
  file.assistant(some(prose, 700));
  bill(file.records.slice(-1));
  file.wait(below(300_000));
}

function codexTurn(file: CodexFile, prompt: string, total: Record<string, number>): void {
  file.add('turn_context', { turn_id: uuid(), cwd: file.cwd, model: 'gpt-5.5' });
  file.turn(prompt, some(prose, 700), () => {
    for (let step = below(12); step >= 0; step--) {
      file.add('response_item', { type: 'reasoning', summary: [], encrypted_content: some(noise, 3000) });
      file.command(`cat src/${word()}/${identifier()}.ts`, some(code, 2500));
      const [cached, fresh, output] = [below(180_000), below(8000), below(1500)];
      const last = {
        input_tokens: cached + fresh,
        cached_input_tokens: cached,
        output_tokens: output,
        total_tokens: cached + fresh + output,
      };
      for (const [name, tokens] of Object.entries(last)) total[name] = (total[name] ?? 0) + tokens;
      file.counted({ ...total }, last);
      file.wait(below(40_000));
    }
  });
  file.wait(below(300_000));
}

/** Three in four are Claude Code's. */
export function generate(sandbox: Sandbox, sessions: number): History {
  const [files, ids]: [string[], string[]] = [[], []];
  const save = (file: ClaudeFile | CodexFile, time: number): string => {
    files.push(file.save(sandbox));
    ids.push(file.sessionId);
    fs.utimesSync(files.at(-1)!, time / 1000, time / 1000);
    return files.at(-1)!;
  };
  for (let index = 0; index < sessions; index++) {
    const [folder, time] = [
      sandbox.folder(`home/work/${words[Math.floor(40 ** random()) + 500]}`),
      Date.now() - 86_400_000 - (index + 2) * ((86_400_000 * 25) / sessions),
    ];
    const file = index % 4 ? new ClaudeFile(folder, uuid(), time) : new CodexFile(folder, uuid(), {}, time);
    const total = {};
    for (let turn = Math.ceil(longTail(MEAN_BYTES) / 54_000); turn > 0; turn--) {
      const prompt = some(prose, 200) + (index % 400 === 399 && turn === 1 ? ` ${RARE_WORD}` : '');
      if (file instanceof ClaudeFile) claudeTurn(file, prompt);
      else codexTurn(file, prompt, total);
    }
    save(file, time);
  }
  const [long, short] = [50_000, 5].map((turns) => {
    const file = new ClaudeFile(sandbox.project, uuid(), Date.now() - 3_600_000);
    for (let turn = 0; turn < turns; turn++) file.turn(`Prompt ${turn}. ${some(prose, 100)}`, some(prose, 500));
    return {
      id: file.sessionId,
      file: save(file, Date.now() - 60_000),
      messageIds: file.records.map((record) => String(record.uuid)),
    };
  });
  return {
    files,
    ids,
    words,
    long: long!,
    short: short!.id,
    bytes: files.reduce((sum, file) => sum + fs.statSync(file).size, 0),
  };
}
