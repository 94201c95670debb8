import { type Tokens, tokensOf } from '../../../protocol/usage.ts';
import type { Reported } from '../../agents/contract.ts';
import type { Spend } from '../../history/spending.ts';

const NONE: Tokens = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

/** What one turn added to the totals that an agent reports. A total that has fallen was started again. */
export function stepOf(
  before: Reported,
  { tokens, usd, lastRequestOnly }: Reported,
): Omit<Spend, 'id' | 'at' | 'model'> | undefined {
  const [now, earlier] = [tokens ?? NONE, before.tokens ?? NONE];
  const names = Object.keys(NONE) as (keyof Tokens)[];
  const goesOn = !lastRequestOnly && names.every((name) => now[name] >= earlier[name]);
  const step = { ...now };
  if (goesOn) for (const name of names) step[name] -= earlier[name];
  // An agent adds nothing for a model that it has no price for.
  const paid = usd ? usd - (usd >= (before.usd ?? 0) ? (before.usd ?? 0) : 0) : undefined;
  return tokensOf(step) !== 0 || paid
    ? { ...step, usd: paid || undefined, several: true, atLeast: lastRequestOnly }
    : undefined;
}
