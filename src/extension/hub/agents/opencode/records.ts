// A message is one prompt or one request to the model, and its parts are what it holds. Both change in place.
import { defined, type Json, num, obj, str } from '../../../protocol/json.ts';
import type { Message } from '../../../protocol/message.ts';
import type { Decoded, RecordFacts } from '../../history/records.ts';
import { countOf, type Spend } from '../../history/spending.ts';
import { imagesOf } from '../content.ts';
import { describeCall, isRefusal, resultOf } from './tools.ts';

const UNSHOWN = new Set<unknown>(['step-start', 'step-finish', 'snapshot', 'patch', 'retry', 'agent', 'file']);

/** A message or a part. */
export interface Row {
  id: string;
  data: Json;
}

/** What a row means now. Its `stage` rises whenever that changes, and is below 8. */
export interface Staged {
  stage: number;
  record: Decoded;
}

export const createdAt = ({ data }: Row): number => num(obj(data.time).created) ?? 0;

/** A time that no date can have reads as none. */
export const isoOf = (time: unknown): string | undefined => new Date(num(time) || Number.NaN).toJSON() ?? undefined;

export const hasEnded = ({ data }: Row): boolean => !!obj(data.time).completed;

/** A prompt is one record with all its parts. */
export function promptOf(message: Row, parts: Row[]): Staged | undefined {
  if (!parts.length) return undefined;
  const [{ id, data }, at, stage] = [message, isoOf(createdAt(message)), Math.min(parts.length, 7)];
  const all = parts.map((part) => part.data);
  if (all.some(({ type }) => type === 'compaction')) return { stage, record: { at, facts: { turn: 'open' } } };
  const textOf = (added: boolean): string =>
    all
      .flatMap(({ type, text, prompt, synthetic }) =>
        (type === 'text' || type === 'subtask') && !!synthetic === added ? (str(text) ?? str(prompt) ?? []) : [],
      )
      .join('\n');
  const [text, context, images] = [textOf(false), textOf(true), imagesOf(all)];
  const { providerID, modelID } = obj(data.model);
  const controls = defined({ mode: str(data.agent), model: str(modelID) && `${str(providerID)}/${str(modelID)}` });
  const shown: Message =
    text.trim() || images
      ? defined({ id, at, kind: 'user' as const, text, images, context: context || undefined })
      : { id, at, kind: 'context', from: 'OpenCode', text: context };
  return {
    stage,
    record: { at, facts: { turn: 'open', controls: controls as Record<string, string> }, pieces: [{ message: shown }] },
  };
}

/** One part of a reply. With `abandoned`, the process that wrote it has gone, so a call will get no result. */
export function partOf(message: Row, { id, data }: Row, abandoned: boolean): Staged | undefined {
  const { type, text, time, state } = data;
  if (UNSHOWN.has(type) || message.data.summary === true) return undefined;
  const at = isoOf(obj(time ?? obj(state).time).start ?? createdAt(message));
  const staged = (stage: number, shown: Message): Staged => ({
    stage,
    record: { at, facts: { turn: 'open' }, pieces: [{ message: shown }] },
  });
  if (type === 'text' || type === 'reasoning') {
    const kind = type === 'text' ? 'assistant' : 'thinking';
    return str(text)?.trim() ? staged(obj(time).end ? 1 : 0, { id, at, kind, text: String(text) }) : undefined;
  }
  if (type !== 'tool') return { stage: 0, record: { unknown: true } };
  const { status, input, metadata } = obj(state);
  // The model is still writing the call.
  if (status === 'pending') return undefined;
  // OpenCode answers a call of a tool that it lacks, or that the mode denies, as a call of this one.
  const result = resultOf(data.tool === 'invalid' ? { status: 'error', error: obj(input).error } : obj(state));
  const stage = result.status !== 'running' ? 3 : abandoned ? 2 : result.subagents ? 1 : 0;
  const call = describeCall(String(data.tool), obj(input), obj(metadata));
  if (stage === 2) result.status = 'interrupted';
  return staged(stage, defined({ ...call, ...result, id, at, callId: str(data.callID) ?? id, kind: 'tool' as const }));
}

/** How a request ended, which comes after its parts. */
export function endOf(message: Row, parts: Row[]): Staged | undefined {
  const { id, data } = message;
  if (data.role !== 'assistant') return { stage: 0, record: { unknown: true } };
  if (!hasEnded(message) && !data.error) return undefined;
  const at = isoOf(obj(data.time).completed ?? createdAt(message));
  const ending = (turn: RecordFacts['turn'], kind?: 'error' | 'notice' | 'compaction', text = ''): Staged => ({
    stage: data.error ? 1 : 0,
    record: { at, facts: { turn }, pieces: kind && [{ message: { id, at, kind, text } }] },
  });
  const { name, data: detail } = obj(data.error);
  // An interrupt between two tries leaves a request with no result at all.
  if (name === 'MessageAbortedError' || (!name && !data.finish && !parts.length))
    return ending('interrupted', 'notice', 'Interrupted');
  if (name) return ending('failed', 'error', str(obj(detail).message) ?? String(name));
  if (data.summary === true) return ending('finished', 'compaction', 'Conversation compacted');
  const calls = parts.filter((part) => part.data.type === 'tool');
  // OpenCode ends the turn where the person refuses a call without a reason.
  if (calls.some((call) => isRefusal(obj(call.data.state).error))) return ending('interrupted');
  return ending(data.finish === 'tool-calls' || (data.finish && calls.length) ? 'open' : 'finished');
}

/** OpenCode's input leaves out the cache, and its output the reasoning. */
export function spendOf(message: Row): Spend | undefined {
  const { input, output, reasoning, cache } = obj(message.data.tokens);
  const tokens = {
    input: countOf(input),
    output: countOf(output) + countOf(reasoning),
    cacheRead: countOf(obj(cache).read),
    cacheWrite: countOf(obj(cache).write),
  };
  if (Object.values(tokens).every((count) => count === 0)) return undefined;
  return { ...tokens, id: message.id, at: createdAt(message), model: str(message.data.modelID) };
}
