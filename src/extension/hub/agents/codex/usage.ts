// The requests in Codex's records, and what it says of the plan's limits.
import { isObject, type Json, num, obj, objects, str } from '../../../protocol/json.ts';
import { type PlanLimit, type Tokens, tokensOf } from '../../../protocol/usage.ts';
import { countOf, type Meter, type Spend, type Tally, timeOf } from '../../history/spending.ts';
import { millisecondsOf } from '../values.ts';

/** Codex's own percentage can stop just short of the limit that it then reports as reached. */
const FULL_PERCENT = 95;

interface Memory {
  model?: string;
  fast?: boolean;
  /** The id of the turn, or of the thread where turns have none. Copies in an older fork keep it. */
  scope?: string;
  /** The running total, as last seen. */
  total?: string;
  /** This turn has a record for each request, so its running totals add nothing. */
  recorded?: boolean;
  /** The file goes on from another, and the model has said nothing in it yet. */
  inherits?: boolean;
}

function countsOf(usage: Json): Tokens {
  const [cacheRead, cacheWrite] = [countOf(usage.cached_input_tokens), countOf(usage.cache_write_input_tokens)];
  return {
    input: countOf(usage.input_tokens) - cacheRead - cacheWrite,
    output: countOf(usage.output_tokens),
    cacheRead,
    cacheWrite,
  };
}

/** Codex's ids begin with the time at which they were made. */
const timeIn = (id = ''): number => Number.parseInt(id.replace('-', '').slice(0, 12), 16) || 0;

const requestOf = (
  { model, fast, scope }: Memory,
  at: number,
): Pick<Spend, 'at' | 'model' | 'fast' | 'sharedTime'> => ({ at, model, fast, sharedTime: timeIn(scope) });

/** Older files have only a running total, which they repeat at will. A request is a step of that total. */
function countStep({ info, rate_limits: limits }: Json, at: number, tally: Tally, memory: Memory): void {
  const { total_token_usage: total, last_token_usage: last } = obj(info);
  const before = memory.total;
  if (isObject(total)) memory.total = Object.values(countsOf(total)).join();
  const counts = countsOf(obj(last));
  const repeats = memory.total === before;
  if (!memory.inherits || before) for (const limit of limitsIn(obj(limits), at)) tally.limit(limit);
  if (repeats || memory.recorded || memory.inherits || tokensOf(counts) === 0) return;
  tally.spend({ ...requestOf(memory, at), ...counts, id: `${memory.scope} ${memory.total}` });
}

export const meter: Meter = (record, tally, stored, threadId) => {
  const memory: Memory = stored;
  const payload = obj(record.payload);
  // The oldest files number their turns from 0.
  const turnId = str(payload.turn_id)?.includes('-') ? str(payload.turn_id) : undefined;
  switch (record.type === 'event_msg' ? payload.type : record.type) {
    case 'session_meta':
      memory.scope = str(payload.id) ?? threadId;
      memory.inherits ??= !!payload.history_base;
      return;
    case 'response_item':
      memory.inherits &&= payload.type === 'message' && payload.role !== 'assistant';
      return;
    case 'task_started':
      memory.recorded = false;
      memory.scope = turnId ?? memory.scope;
      return;
    case 'turn_context':
      memory.model = str(payload.model) ?? memory.model;
      memory.scope = turnId ?? memory.scope;
      return;
    case 'thread_settings_applied':
      memory.fast = ['priority', 'fast'].includes(str(obj(payload.thread_settings).service_tier) ?? '');
      return;
    case 'token_count':
      memory.scope ??= threadId;
      return countStep(payload, timeOf(record.timestamp), tally, memory);
    case 'token_usage_record':
      memory.recorded = true;
      return tally.spend({
        ...requestOf({ ...memory, scope: turnId ?? memory.scope }, timeOf(record.timestamp)),
        ...countsOf(obj(payload.usage)),
        id: str(payload.response_id) || `${turnId} ${JSON.stringify(payload.thread_token_usage ?? record.timestamp)}`,
        model: str(payload.model) ?? memory.model,
        paidBy: payload.thread_id === threadId ? undefined : str(payload.thread_id),
      });
  }
};

function lengthOf(minutes: number): string {
  const hours = Math.round(minutes / 60);
  if (hours === 168) return 'Weekly';
  return hours >= 48 ? `${Math.round(hours / 24)}-day` : hours ? `${hours}-hour` : 'Usage';
}

/** From a snapshot in a file, or a live one, whose names are in camel case. */
export function limitsIn(snapshot: Json, at: number): PlanLimit[] {
  const id = str(snapshot.limit_id ?? snapshot.limitId);
  const bucket = id === 'codex' ? undefined : (str(snapshot.limit_name ?? snapshot.limitName) ?? id);
  return objects([snapshot.primary, snapshot.secondary]).map((window) => ({
    name: [lengthOf(num(window.window_minutes ?? window.windowDurationMins) ?? 0), bucket].filter(Boolean).join(' '),
    percent: num(window.used_percent ?? window.usedPercent) ?? Number.NaN,
    resetsAt: millisecondsOf(window.resets_at ?? window.resetsAt),
    at,
  }));
}

/** When the limits that are used up will all have reset. A refusal itself says so only in prose. */
export function fullUntil(snapshot: Json): number | undefined {
  const full = limitsIn(snapshot, 0).filter(({ percent }) => percent >= FULL_PERCENT);
  const most = Math.min(100, Math.max(...full.map(({ percent }) => percent)));
  return Math.max(0, ...full.map(({ percent, resetsAt = 0 }) => (percent >= most ? resetsAt : 0))) || undefined;
}

export const isLimitError = (error: Json): boolean =>
  /^usage_?limit_?exceeded$/i.test(str(error.codex_error_info ?? error.codexErrorInfo) ?? '');
