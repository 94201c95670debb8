// The requests in Claude Code's records, and what it says of the plan's limits.
import { isObject, type Json, num, obj, objects, str } from '../../../protocol/json.ts';
import { capitalized } from '../../../protocol/text.ts';
import type { PlanLimit } from '../../../protocol/usage.ts';
import { countOf, type Meter, type Spend, timeOf } from '../../history/spending.ts';
import { millisecondsOf } from '../values.ts';

function countsOf(usage: Json): Omit<Spend, 'id' | 'at' | 'model'> {
  return {
    input: countOf(usage.input_tokens),
    output: countOf(usage.output_tokens),
    cacheRead: countOf(usage.cache_read_input_tokens),
    cacheWrite: countOf(usage.cache_creation_input_tokens),
    hourWrite: countOf(obj(usage.cache_creation).ephemeral_1h_input_tokens),
    searches: countOf(obj(usage.server_tool_use).web_search_requests),
    fast: usage.speed === 'fast',
    regional: usage.inference_geo === 'us',
  };
}

/** A fork copies its source's records, and names the session that paid for each. */
function payerOf({ requestSessionId, forkedFrom, sessionId }: Json): string | undefined {
  const payer = str(requestSessionId) ?? str(obj(forkedFrom).sessionId);
  return payer === sessionId ? undefined : payer;
}

export const meter: Meter = (record, tally, memory) => {
  const call = obj(record.attachment);
  const searches = obj(record.toolUseResult).searchCount;
  if (record.type !== 'assistant' && call.type !== 'model_call' && !searches) return;
  const [at, paidBy] = [timeOf(record.timestamp), payerOf(record)];
  if (isObject(record.quotaLimits)) for (const limit of limitsIn(record.quotaLimits, at)) tally.limit(limit);
  // A call beside the conversation, such as a compaction, has its model in one record and its usage in a later one.
  const reply = obj(record.message ?? call.came);
  const model = str(reply.model ?? obj(call.sent).model);
  if (model === '<synthetic>') return;
  memory.model = model ?? memory.model;
  const id = str(reply.id) ?? str(reply.requestId) ?? str(record.uuid);
  if (!id) return;
  const request = { id, at, paidBy, model: str(memory.model) };
  if (searches) return tally.spend({ ...request, ...countsOf({}), searches: countOf(searches) });
  if (reply.usage === undefined || reply.usage === null) return;
  const usage = isObject(reply.usage) ? reply.usage : { input_tokens: Number.NaN };
  tally.spend({ ...request, ...countsOf(usage), atLeast: !reply.stop_reason });
  // An advisor has its own model, and is not in the request's own counts.
  for (const [index, step] of objects(usage.iterations).entries())
    if (step.type === 'advisor_message')
      tally.spend({ ...request, ...countsOf(step), id: `${id} ${index}`, model: str(step.model) });
};

/** "seven_day_opus" is "Weekly Opus". */
const nameOf = (type: string): string =>
  type.replace('five_hour', '5-hour').replace('seven_day', 'weekly').split('_').map(capitalized).join(' ');

/** From a live `rate_limit_info`, or its copy in a transcript. Both count from 0 to 1. */
export function limitsIn(
  { unifiedWindows, rateLimitType, status, utilization, resetsAt, isUsingOverage }: Json,
  at: number,
): PlanLimit[] {
  const windows = { ...obj(unifiedWindows) };
  const type = str(rateLimitType);
  if (type && status === 'rejected') windows[type] = { utilization: 1, resetsAt };
  else if (type && !isUsingOverage) windows[type] ??= { utilization, resetsAt };
  return Object.entries(windows).map(([name, window]) => ({
    name: nameOf(name),
    percent: Math.round((num(obj(window).utilization) ?? Number.NaN) * 1000) / 10,
    resetsAt: millisecondsOf(obj(window).resetsAt),
    at,
  }));
}

/** What Claude Code last fetched for its own usage screen, which counts from 0 to 100. */
export const cachedLimits = ({ fetchedAtMs, utilization }: Json): PlanLimit[] =>
  Object.entries(obj(utilization))
    .filter(([type]) => /^(five_hour|seven_day)/.test(type))
    .map(([type, window]) => ({
      name: nameOf(type),
      percent: num(obj(window).utilization) ?? Number.NaN,
      resetsAt: timeOf(obj(window).resets_at) || undefined,
      at: num(fetchedAtMs) ?? Number.NaN,
    }));

/** Whether a reply is the plan's refusal, live or in a transcript. Any other 429 passes by itself, and is an error. */
export function limitReached(record: Json): { resetsAt?: number } | undefined {
  const info = obj(record.quotaLimits ?? obj(record.apiErrorParams ?? record.api_error_params).rate_limit_info);
  const reached = (record.apiError ?? record.api_error) === 'usage_limit_reached' || info.status === 'rejected';
  return reached ? { resetsAt: millisecondsOf(info.resetsAt) } : undefined;
}
