// What the bundled table lacks. Prices are in dollars for a million tokens.

export interface Price {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
  /** For writing to the cache that lasts an hour. */
  cacheWrite1h?: number;
}

/** With `long`, a request whose input is over that size costs so many times more. */
type Newer = Price & { long?: { over: number; input: number; output: number } };

const LONG_GPT = { over: 272_000, input: 2, output: 1.5 };

/** Claude's are as Claude Code itself charges them. */
export const NEWER_PRICES: Record<string, Newer> = {
  'claude-opus-5-6': { input: 4, output: 20, cacheRead: 0.2, cacheWrite: 5, cacheWrite1h: 8 },
  'claude-sonnet-5-6': { input: 2, output: 10, cacheRead: 0.1, cacheWrite: 2.5, cacheWrite1h: 4 },
  'claude-fable-5-2': { input: 8, output: 40, cacheRead: 0.2, cacheWrite: 10, cacheWrite1h: 16 },
  'gpt-6.2-astra': { input: 8, output: 40, cacheRead: 0.4, cacheWrite: 10, long: LONG_GPT },
  'gpt-6.3-astra': { input: 8, output: 40, cacheRead: 0.4, cacheWrite: 10, long: LONG_GPT },
  'gpt-6.2-sol': { input: 2, output: 10, cacheRead: 0.1, cacheWrite: 2.5, long: LONG_GPT },
};

/** How many times more fast mode costs, where the table does not say. It changes nothing for other models. */
export const FAST_FACTORS: Record<string, number> = {
  'claude-opus-4-6': 6,
  'claude-opus-4-7': 6,
  'claude-opus-4-8': 2,
  'claude-opus-5': 2,
  'claude-opus-5-5': 2,
  'claude-opus-5-6': 2,
  'claude-fable-5-2': 2,
  'gpt-6.2-astra': 2,
  'gpt-6.3-astra': 2,
  'gpt-6.2-sol': 2,
};

export const REGIONAL_FACTOR = 1.1;
export const SEARCH_USD = 0.01;
