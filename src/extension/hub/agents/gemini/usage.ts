import { isObject, str } from '../../../protocol/json.ts';
import { countOf, type Meter, timeOf } from '../../history/spending.ts';

/** Gemini's input includes the cache, and its output leaves out the thoughts. */
export const meter: Meter = ({ type, id, timestamp, model, tokens }, tally) => {
  if (type !== 'gemini' || typeof id !== 'string' || !isObject(tokens)) return;
  tally.spend({
    id,
    at: timeOf(timestamp),
    model: str(model),
    input: countOf(tokens.input) - countOf(tokens.cached) + countOf(tokens.tool),
    output: countOf(tokens.output) + countOf(tokens.thoughts),
    cacheRead: countOf(tokens.cached),
    cacheWrite: 0,
  });
};
