// The price of a token: the person's own, else Muster's for a newer model, else the bundled table's. Nothing is fetched.
import { calcPrice, type ConditionalPrice, type ModelPrice } from '@pydantic/genai-prices';
import { FAST_FACTORS, NEWER_PRICES, type Price, REGIONAL_FACTOR } from './newerPrices.ts';
import { type Kind, SLOT_MS, SLOTS_A_DAY } from './sums.ts';

/** Dollars for one token. */
export type Rates = Required<Price>;

/**
 * The rates of one kind, the latest first, each with the time from which it holds. Empty if there is no price. Several
 * `rates` divide the UTC day evenly, for a model whose price follows the clock.
 */
export type Periods = { from: number; rates: Rates[] }[];

/** By lower-case name. One that ends in "*" stands for every name that begins so. */
export type OwnPrices = Record<string, Price>;

/** Without a gateway's or a cloud's prefix, a date, and the mark of a long context. */
const plainName = (model: string): string =>
  model
    .replace(/^.*\/|^(\w+\.)?anthropic\./, '')
    .replace(/(\[1m\]|-v\d:\d)$/, '')
    .replace(/[-@]\d{4}-?\d\d-?\d\d$/, '');

function ratesOf(price: Price, factor: number, outputFactor = factor): Rates {
  const { input, output, cacheRead = input, cacheWrite = input, cacheWrite1h = cacheWrite } = price;
  const each = factor / 1e6;
  return {
    input: input * each,
    output: (output * outputFactor) / 1e6,
    cacheRead: cacheRead * each,
    cacheWrite: cacheWrite * each,
    cacheWrite1h: cacheWrite1h * each,
  };
}

function priceIn(listed: ModelPrice, over: number): Price {
  const of = (name: string): number | undefined => {
    const price = listed[`${name}_mtok`];
    return typeof price === 'object'
      ? (price.tiers.findLast(({ start }) => start <= over)?.price ?? price.base)
      : price;
  };
  return {
    input: of('input') ?? 0,
    output: of('output') ?? 0,
    cacheRead: of('cache_read'),
    cacheWrite: of('cache_write'),
    cacheWrite1h: of('cache_write_1h'),
  };
}

const startOf = ({ constraint }: ConditionalPrice): number =>
  constraint?.type === 'start_date' ? Date.parse(constraint.start_date) : 0;

function fromTable(name: string, { fast, over = 0 }: Kind, factor: number): Periods {
  const model = calcPrice({}, name)?.model;
  if (!model) return [];
  const dated = Array.isArray(model.prices) ? model.prices : [];
  const priority = (model.price_variants ?? [])
    .filter(({ when }) => fast && when.service_tier === 'priority')
    .map(startOf);
  const slots = dated.some(({ constraint }) => constraint?.type === 'time_of_date') ? SLOTS_A_DAY : 1;
  const ratesAt = (time: number): Rates => {
    const options = { timestamp: new Date(time), priceContext: fast ? { service_tier: 'priority' } : undefined };
    return ratesOf(
      priceIn(calcPrice({}, name, options)!.model_price, over),
      factor * ((fast && FAST_FACTORS[model.id]) || 1),
    );
  };
  // The table dates a fast price from the day that it was added, and it held before that too.
  const earliest = priority.length ? Math.min(...priority) : 0;
  return [...new Set([0, ...dated.map(startOf), ...priority])]
    .toSorted((a, b) => b - a)
    .map((from) => ({
      from,
      rates: Array.from({ length: slots }, (_, slot) => ratesAt(Math.max(from, earliest) + slot * SLOT_MS)),
    }));
}

export function periodsOf(kind: Kind, own: OwnPrices): Periods {
  const full = kind.model.toLowerCase();
  const name = plainName(full);
  const factor = kind.regional ? REGIONAL_FACTOR : 1;
  const pattern = Object.keys(own)
    .filter((each) => each.endsWith('*') && [full, name].some((model) => model.startsWith(each.slice(0, -1))))
    .toSorted((a, b) => b.length - a.length)[0];
  const chosen = [full, name, pattern ?? ''].find((each) => Object.hasOwn(own, each));
  const fast = factor * ((kind.fast && Object.hasOwn(FAST_FACTORS, name) && FAST_FACTORS[name]) || 1);
  if (chosen !== undefined) return [{ from: 0, rates: [ratesOf(own[chosen]!, fast)] }];
  if (!Object.hasOwn(NEWER_PRICES, name)) return fromTable(calcPrice({}, full) ? full : name, kind, factor);
  const { long, ...price } = NEWER_PRICES[name]!;
  const { input = 1, output = 1 } = long && (kind.over ?? 0) >= long.over ? long : {};
  return [{ from: 0, rates: [ratesOf(price, fast * input, fast * output)] }];
}
