import { isObject, obj, str } from '../../../protocol/json.ts';
import { countOf, type Meter, timeOf } from '../../history/spending.ts';

/** Copilot's input includes the cache, and its output the reasoning. A fork's copies name the session that paid. */
export const meter: Meter = ({ type, id, timestamp, data }, tally, _memory, conversationId) => {
  const usage =
    type === 'session.usage_record'
      ? obj(data).usage
      : type === 'session.compaction_complete' && obj(data).compactionTokensUsed;
  if (!isObject(usage)) return;
  const { sourceSessionId, sequence, usageId = id } = obj(usage.accounting);
  const [cacheRead, cacheWrite] = [countOf(usage.cacheReadTokens), countOf(usage.cacheWriteTokens)];
  tally.spend({
    // The id comes from the provider, and some providers repeat theirs.
    id: [sourceSessionId, sequence, usageId].join(' '),
    at: timeOf(timestamp),
    model: str(usage.model) ?? str(obj(data).model),
    input: countOf(usage.inputTokens) - cacheRead - cacheWrite,
    output: countOf(usage.outputTokens),
    cacheRead,
    cacheWrite,
    paidBy: sourceSessionId === conversationId ? undefined : str(sourceSessionId),
  });
};
