// Real transcripts from the folders in MUSTER_CORPUS, which are no part of the repository. The expected counts come
// from patterns over the raw bytes, and share nothing with the readers.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { filesOf } from '../../src/extension/hub/agents/files.ts';
import { localSource } from '../../src/extension/hub/history/localSource.ts';
import { reading } from '../support/reading.ts';

const matching = (lines: string[], pattern: RegExp, unless = /$^/) =>
  lines.filter((line) => pattern.test(line) && !unless.test(line)).length;

function claudeCounts(file: string) {
  const all = fs
    .readFileSync(file, 'utf8')
    .split('\n')
    .filter((line) => line.includes('"parentUuid":'));
  const field = (line: string, name: string) =>
    [...line.matchAll(new RegExp(`"${name}":"([0-9a-f-]{36})"`, 'g'))].at(name === 'uuid' ? 0 : -1)?.[1];
  // Where one record has two prompts as children, one branch was left. It is the one that the last named leaf is not on.
  const isPrompt = (line: string) =>
    /"type":"user"/.test(line) &&
    !/"tool_result"|"isMeta":true|"isCompactSummary":true|<local-command-stdout>|<task-notification>|\[Request interrupted/.test(
      line,
    );
  const parentOf = new Map(
    all.map((line) => [field(line, 'uuid'), field(line, 'parentUuid') ?? field(line, 'logicalParentUuid')]),
  );
  const ancestors = (id: string | undefined): string[] => (id ? [id, ...ancestors(parentOf.get(id))] : []);
  const leaf = [...fs.readFileSync(file, 'utf8').matchAll(/"type":"last-prompt".*"leafUuid":"([^"]+)"/g)].at(-1)?.[1];
  const kept = new Set(ancestors(leaf));
  const lastKept = all.findLastIndex((line) => kept.has(field(line, 'uuid')!) && isPrompt(line));
  const left = all
    .filter(
      (line, index) =>
        leaf &&
        isPrompt(line) &&
        !kept.has(field(line, 'uuid')!) &&
        (index < lastKept || !ancestors(field(line, 'uuid')).includes(leaf)),
    )
    .map((line) => field(line, 'uuid'));
  const lines = all.filter((line) => !ancestors(field(line, 'uuid')).some((id) => left.includes(id)));
  return {
    user:
      lines.filter(isPrompt).length +
      matching(lines, /"type":"queued_command"|"subtype":"local_command","content":"<command-name>/),
    assistant: matching(lines, /"role":"assistant".*"content":\[\{"type":"text"/),
    tool: matching(lines, /"role":"assistant".*"content":\[\{"type":"tool_use"/),
    results: matching(lines, /"type":"tool_result"/),
  };
}

function codexCounts(file: string, all: string[]) {
  const linesOf = (at: string, end?: number): string[] => {
    const text = fs.readFileSync(at).subarray(0, end).toString();
    const [, base, offset] = /"history_base":\{"thread_id":"([^"]+)".*?"end_byte_offset":(\d+)/.exec(text) ?? [];
    return [
      ...(base
        ? linesOf(
            all.find((other) => other.endsWith(`-${base}.jsonl`))!,
            Number(offset),
          )
        : []),
      ...text.split('\n'),
    ];
  };
  const lines = linesOf(file);
  return {
    user: matching(lines, /"type":"(user_message|UserMessage)"/),
    assistant: matching(lines, /"type":"(agent_message|AgentMessage)"/),
    tool: matching(lines, /"payload":\{"type":"(function_call|custom_tool_call|web_search_call)"/),
    results: matching(lines, /"payload":\{"type":"(function_call_output|custom_tool_call_output|web_search_call)"/),
  };
}

for (const root of (process.env.MUSTER_CORPUS ?? '').split(path.delimiter).filter(Boolean)) {
  describe(`Real transcripts in ${path.basename(root)}`, () => {
    const all = fs.globSync(`${root}/**/*.jsonl`).toSorted();
    for (const agent of ['claude', 'codex']) {
      const files = all.filter((file) => path.relative(root, file).startsWith(agent));
      // Of a reverted thread's two files, the later one is the conversation.
      for (const [id, file] of new Map(files.map((each) => [filesOf(agent).format.identify(each), each]))) {
        it(path.relative(root, file).slice(0, 70), async () => {
          const { messages, transcript, summary } = reading(`${agent}:${id}`, localSource, path.join(root, agent));
          const read = await messages();
          const of = (kind: string) => read.filter((message) => message.kind === kind);
          const counts = {
            user: of('user').length,
            assistant: of('assistant').length,
            tool: of('tool').length,
            results: of('tool').filter(({ status }) => status !== 'running').length,
          };
          assert.deepEqual(counts, agent === 'claude' ? claudeCounts(file) : codexCounts(file, files));
          assert.deepEqual(
            [(await transcript.whole()).data.skipped, new Set(read.map((message) => message.id)).size],
            [0, read.length],
          );
          assert.equal(!!(await summary())?.preview, read.length > 0);
        });
      }
    }
  });
}
