// What a transcript holds, counted from its raw records. This shares nothing with the readers.
import fs from 'node:fs';

export interface Census {
  /** The start of each prompt that the person certainly typed, and of each reply. */
  prompts: string[];
  replies: string[];
  /** The ids of the tool calls, and of those that have a result. */
  calls: string[];
  results: string[];
  /** The ids of records that a rewind took back, and of those that the person certainly did not type. */
  rewound: string[];
  injected: string[];
  /** How many texts the person may have typed. */
  mostPrompts: number;
}

const empty = (): Census => ({
  prompts: [],
  replies: [],
  calls: [],
  results: [],
  rewound: [],
  injected: [],
  mostPrompts: 0,
});
const start = (text: string) =>
  text
    .trim()
    .split('\n')[0]!
    .slice(0, 40)
    .toWellFormed()
    .replace(/\uFFFD$/, '')
    .trim();

function recordsOf(file: string, end?: number) {
  return fs
    .readFileSync(file)
    .subarray(0, end)
    .toString()
    .split('\n')
    .flatMap((line) => {
      try {
        return [JSON.parse(line)];
      } catch {
        return [];
      }
    });
}

const blocksOf = (content) => (typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []));
const textsOf = (content): string[] => blocksOf(content).flatMap(({ text }) => text ?? []);

/** A rewind is one that the agent recorded, or a prompt that took the place of another, whose branch then ended. */
function claudeRewound(records, isPrompt): Set<string> {
  const nodes = new Map(records.filter(({ uuid }) => uuid).map((record) => [record.uuid, record]));
  const parentOf = (record) => nodes.get(record.parentUuid ?? record.logicalParentUuid);
  const speaks = (record) => record.type === 'user' || record.type === 'assistant' || isPrompt(record);
  const lineOf = (record) => {
    const line = new Set();
    for (let each = record; each && !line.has(each); each = parentOf(each)) line.add(each);
    return [...line];
  };
  const gone = new Set();
  const promptAfter = new Map();
  const seen = [];
  for (const record of records) {
    if (record.rewound) {
      const from = nodes.get(record.cutUuid);
      const leaf = from ? parentOf(from) : nodes.get(record.leafUuid);
      for (const each of seen) if (!leaf || parentOf(each) === leaf) gone.add(each);
    } else if (record.type === 'last-prompt') for (const each of lineOf(nodes.get(record.leafUuid))) gone.delete(each);
    if (!record.uuid || nodes.get(record.uuid) !== record) continue;
    if (record.parentUuid === null && record.turnPosition?.promptIndex === 1) for (const each of seen) gone.add(each);
    if (gone.size && speaks(record)) for (const each of lineOf(record)) gone.delete(each);
    seen.push(record);
    if (!isPrompt(record) || !parentOf(record)) continue;
    let before = parentOf(record);
    while (!speaks(before) && parentOf(before)) before = parentOf(before);
    const next =
      promptAfter.has(before) &&
      records.slice(records.indexOf(record) + 1).find((each) => each.explicit || isPrompt(each));
    if (!record.turnPosition || (next?.explicit && !next.rewound))
      for (const earlier of promptAfter.get(before) ?? []) gone.add(earlier);
    promptAfter.set(before, [...(promptAfter.get(before) ?? []), record]);
  }
  const superseded = records.flatMap((record) => record.supersedesUuids ?? []);
  for (const record of seen) if (gone.has(parentOf(record))) gone.add(record);
  return new Set([...[...gone].map(({ uuid }) => uuid), ...superseded]);
}

export function claudeCensus(file: string): Census {
  const inSubagent = /[\\/]subagents[\\/]/.test(file);
  const records = recordsOf(file).filter(({ isSidechain }) => inSubagent || !isSidechain);
  const carrier = (record) => (record.attachment?.type === 'queued_command' ? record.attachment : record);
  const userTexts = (record) =>
    record.type === 'user'
      ? textsOf(record.message.content)
      : textsOf(carrier(record).prompt ?? (record.subtype === 'local_command' ? record.content : undefined));
  const isInjected = (record) => {
    const { origin, isMeta, isCompactSummary, promptSource, planContent } = carrier(record);
    if (origin) return origin.kind !== 'human' || !!isMeta || !!planContent;
    const own = userTexts(record).filter((text) => !/^<(system-reminder|ide_\w+)>/.test(text));
    const written =
      own.length &&
      own.every((text) => /^(<(?!command-|bash-input)[a-z]+[-_][^]*>\s*$|\[Request interrupted)/.test(text));
    return !!(
      isMeta ||
      isCompactSummary ||
      planContent ||
      promptSource === 'system' ||
      inSubagent ||
      (written && !promptSource)
    );
  };
  const isResult = (record) =>
    record.type === 'user' && blocksOf(record.message.content).some(({ type }) => type === 'tool_result');
  const isPrompt = (record) =>
    !isResult(record) && !isInjected(record) && (record.type === 'user' || userTexts(record).length > 0);
  const rewound = claudeRewound(records, isPrompt);
  const census = { ...empty(), rewound: [...rewound] };
  for (const record of new Map(
    records.filter(({ uuid }) => uuid && !rewound.has(uuid)).map((each) => [each.uuid, each]),
  ).values()) {
    const blocks = blocksOf(record.message?.content);
    if (isPrompt(record)) {
      census.mostPrompts++;
      const typed = userTexts(record)
        .map((text) => /<command-name>(.*?)</.exec(text)?.[1] ?? text)
        .findLast((text) => !/^\s*<|^\w+ hook feedback:/.test(text));
      if (typed?.trim()) census.prompts.push(start(typed));
    } else if (userTexts(record).length) census.injected.push(record.uuid);
    census.results.push(
      ...blocks.flatMap(({ tool_use_id: id, type }) =>
        type === 'tool_result' && !record.toolUseResult?.isAsync ? id : [],
      ),
    );
    if (record.type !== 'assistant' || record.message.model === '<synthetic>' || record.isApiErrorMessage) continue;
    const notes = record.thinkingDisplay === 'updates' ? blocks.flatMap(({ thinking }) => thinking ?? []) : [];
    census.replies.push(...[...notes, ...textsOf(blocks)].filter((text) => text.trim()).map(start));
    census.calls.push(...blocks.flatMap(({ type, id }) => (type === 'tool_use' ? id : [])));
  }
  return census;
}

/** `all` are the files that a fork or a reverted thread may begin in. */
export function codexCensus(file: string, all: string[]): Census {
  const withBase = (at: string, end?: number) => {
    const records = recordsOf(at, end);
    const base = records[0]?.payload?.history_base;
    const baseFile = base && all.find((other) => other.endsWith(`${base.thread_id}.jsonl`));
    return [...(baseFile ? withBase(baseFile, base.end_byte_offset) : []), ...records];
  };
  const inSubagent = !!recordsOf(file)[0]?.payload?.source?.subagent?.thread_spawn;
  const said = ({ type, message, item }, role: string): string | undefined =>
    type === `${role.toLowerCase()}_message`
      ? message
      : item?.type === `${role}Message`
        ? textsOf(item.content).join('\n')
        : undefined;
  let payloads = [];
  for (const { payload = {}, metadata } of withBase(file)) {
    if (!metadata?.compaction_output) payloads.push(payload);
    for (let left = payload.type === 'thread_rolled_back' ? payload.num_turns : 0; left > 0; left--)
      payloads = payloads.slice(
        0,
        Math.max(
          0,
          payloads.findLastIndex((each) => said(each, 'User') !== undefined),
        ),
      );
  }
  const census = empty();
  const raw: string[] = [];
  let events = 0;
  for (const payload of payloads) {
    const [prompt, reply] = [said(payload, 'User'), said(payload, 'Agent')];
    const injected =
      inSubagent || /^<(subagent_notification|turn_aborted|environment_context|user_action)/.test(prompt ?? '');
    if (prompt !== undefined && !injected) census.mostPrompts++;
    const typed = prompt?.split(/^## My request(?: for Codex)?:/m).at(-1);
    if (typed?.trim() && !injected && !typed.startsWith('<')) census.prompts.push(start(typed));
    // An older file has each reply twice. Its event only counts it, since published files redact the two differently.
    if (reply?.trim() && payload.item) census.replies.push(start(reply));
    else if (reply?.trim()) events++;
    if (payload.type === 'message' && payload.role === 'assistant')
      raw.push(start(textsOf(payload.content).join('\n')));
    if (/^(function|custom_tool|local_shell)_call$/.test(payload.type)) census.calls.push(payload.call_id);
    if (payload.type?.endsWith('_call_output')) census.results.push(payload.call_id);
  }
  if (events) census.replies.push(...raw.filter(Boolean), ...Array(Math.max(0, events - raw.length)).fill(''));
  return census;
}
