import { isObject } from '../../../protocol/json.ts';
import { countOf } from '../../history/spending.ts';
import type { Reported } from '../contract.ts';

/** From the answer to a prompt. ACP asks for the whole conversation's tokens, and OpenCode gives the last request's. */
export function reportedOf(usage: unknown, usd: number | undefined, agentName: string | undefined): Reported {
  if (!isObject(usage)) return { usd };
  const [input, output] = [countOf(usage.inputTokens), countOf(usage.outputTokens)];
  const [cacheRead, cacheWrite] = [countOf(usage.cachedReadTokens), countOf(usage.cachedWriteTokens)];
  // Agents differ in whether the cache and the thoughts are part of these two, and the total tells which.
  const tokens =
    usage.totalTokens === input + output && input >= cacheRead + cacheWrite
      ? { input: input - cacheRead - cacheWrite, output, cacheRead, cacheWrite }
      : { input, output: output + countOf(usage.thoughtTokens), cacheRead, cacheWrite };
  return { tokens, usd, lastRequestOnly: agentName === 'OpenCode' };
}
