import * as z from 'zod';
import { isObject, obj } from '../../../protocol/json.ts';
import type { OwnPrices } from './prices.ts';

const amount = z
  .union([
    z.number(),
    z
      .string()
      .trim()
      .regex(/^\$?\d*\.?\d+$/)
      .transform((text) => Number(text.replace('$', ''))),
  ])
  .pipe(z.number().min(0));
const price = z.strictObject({
  input: amount,
  output: amount,
  cacheRead: amount.optional(),
  cacheWrite: amount.optional(),
  cacheWrite1h: amount.optional(),
});

/** Checks the setting `muster.prices`. An entry that is wrong is left out, with a problem that names it. */
export function ownPricesIn(setting: unknown): { prices: OwnPrices; problems: string[] } {
  if (setting && !isObject(setting))
    return { prices: {}, problems: ['muster.prices must have a price for each model name, so it is not used.'] };
  const entries = Object.entries(obj(setting)).map(([name, value]) => [name, price.safeParse(value).data] as const);
  return {
    prices: Object.fromEntries(entries.flatMap(([name, value]) => (value ? [[name.trim().toLowerCase(), value]] : []))),
    problems: entries
      .filter(([, value]) => !value)
      .map(
        ([name]) =>
          `"${name}" in muster.prices needs "input" and "output", in dollars for a million tokens. It may also have "cacheRead", "cacheWrite" and "cacheWrite1h".`,
      ),
  };
}
