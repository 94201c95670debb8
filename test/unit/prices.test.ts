import assert from 'node:assert/strict';
import { calcPrice, findProvider } from '@pydantic/genai-prices';
import { follow, isPlausible } from '../../src/extension/hub/features/plans/pace.ts';
import { ownPricesIn } from '../../src/extension/hub/features/usage/ownPrices.ts';
import { periodsOf } from '../../src/extension/hub/features/usage/prices.ts';
import { type Kind, SIZES } from '../../src/extension/hub/features/usage/sums.ts';
import { priceOf } from '../../src/extension/hub/features/usage/total.ts';
import { usageCsv } from '../../src/extension/ui/usage/usageCsv.ts';
import { barsOf, rangeOf } from '../../src/webview/usage/ranges.ts';

const NOW = Date.parse('2027-01-02T12:00:00Z');
/** Input, output, cache read, cache write and its part for an hour. */
const usd = (kind: Kind, counts: number[], at = NOW, own = {}) =>
  Number(priceOf([at, 0, ...counts, 0, 0, 0, 0], 0, { ...kind, periods: periodsOf(kind, own) }).toFixed(8));

describe('Prices', () => {
  it("equal the table's own sums for every model of four providers, at every size and date", () => {
    for (const providerId of ['anthropic', 'openai', 'google', 'deepseek'])
      for (const { id } of findProvider({ providerId })!.models) {
        const listed = calcPrice({}, id)?.model_price;
        if (!listed?.input_mtok || !listed.output_mtok || /image|audio|realtime|tts|live/.test(id)) continue;
        for (const size of [3000, 110_000, 150_000, 250_000, 300_000])
          for (const at of [Date.parse('2025-07-01'), Date.parse('2026-02-20T18:00Z'), NOW - 36e6, NOW]) {
            const usage = {
              input_tokens: size,
              output_tokens: 700,
              cache_read_tokens: 1000,
              cache_write_tokens: 500,
              cache_write_1h_tokens: 200,
            };
            const expected = calcPrice(usage, id, { timestamp: new Date(at) })!.total_price;
            const found = usd(
              { model: id, over: SIZES.findLast((each) => size > each) },
              [size - 1500, 700, 1000, 500, 200],
              at,
            );
            assert.ok(Math.abs(found - expected) < 1e-7, `${id} at ${size} tokens: ${found}, not ${expected}`);
          }
      }
  });

  it('know the newer models, fast mode, the premium for a region, and names with prefixes and dates', () => {
    const million = [1e6, 1e6, 1e6, 2e6, 1e6];
    for (const model of [
      'claude-opus-5-6',
      'Claude-Opus-5-6[1m]',
      'anthropic/claude-opus-5-6',
      'us.anthropic.claude-opus-5-6-20261101-v1:0',
    ])
      assert.equal(usd({ model }, million), 37.2, model);
    assert.equal(usd({ model: 'claude-opus-5-6', fast: true, regional: true }, million), 81.84);
    assert.equal(usd({ model: 'claude-opus-4-8', fast: true }, [1e6, 0, 0, 0, 0]), 10);
    assert.equal(usd({ model: 'gpt-5.5', fast: true }, [1e6, 0, 0, 0, 0], Date.parse('2026-06-01')), 12.5);
    assert.equal(usd({ model: 'gpt-6.3-astra', over: 272_000 }, [1e6, 1e6, 0, 0, 0]), 76);
    for (const model of ['codex-auto-review', 'claude-opus-9', 'constructor', 'unknown'])
      assert.ok(Number.isNaN(usd({ model }, million)), model);
  });

  it("take the person's own first, and name an entry that is wrong", () => {
    const { prices, problems } = ownPricesIn({
      ' Claude-Opus-5-6 ': { input: '$1.50', output: 0 },
      'claude-*': { input: 9, output: 9 },
      typo: { input: 1, ouput: 2 },
      minus: { input: -1, output: 1 },
    });
    assert.deepEqual(
      ['claude-opus-5-6', 'claude-haiku-5-5'].map((model) => usd({ model }, [1e6, 1e6, 1e6, 0, 0], NOW, prices)),
      [3, 27],
    );
    assert.deepEqual(
      problems.map((problem) => problem.split(' ')[0]),
      ['"typo"', '"minus"'],
    );
  });
});

describe("A plan's pace", () => {
  const MINUTE = 60_000;
  const after = (...readings: [minute: number, percent: number, resetMinute?: number][]) =>
    readings.reduce<ReturnType<typeof follow> | undefined>(
      (before, [minute, percent, reset = 240]) =>
        follow(before, { name: '5-hour', percent, at: NOW + minute * MINUTE, resetsAt: NOW + reset * MINUTE }),
      undefined,
    )!;

  it('is given only where it would reach the limit before the reset', () => {
    assert.equal(after([0, 40], [30, 60]).fullAt, NOW + 90 * MINUTE);
    for (const calm of [
      after([0, 40], [30, 42]),
      after([0, 40], [1, 60]),
      after([0, 10], [30, 60], [120, 61]),
      after([0, 10], [30, 60, 320]),
    ])
      assert.equal(calm.fullAt, undefined);
  });

  it('ignores an older reading, a stale copy and nonsense', () => {
    assert.equal(after([30, 60], [0, 99]).percent, 60);
    const reading = { name: '', percent: 5, at: NOW, resetsAt: NOW + MINUTE };
    assert.deepEqual(
      [
        {},
        { resetsAt: NOW - 60 * MINUTE },
        { percent: Number.NaN },
        { percent: -1 },
        { at: NOW * 2 },
        { resetsAt: NOW * 1000 },
      ].map((odd) => isPlausible({ ...reading, ...odd }, NOW)),
      [true, false, false, false, false, false],
    );
  });
});

describe('The usage page', () => {
  it('exports text that stays text, and no cost where there is no price', () => {
    const names = [
      '=HYPERLINK("x")',
      ' +1',
      '@x',
      '-2+3',
      '007',
      '1e5',
      '3/4',
      'TRUE',
      'Mar 5',
      'a;=1+1',
      'Größe, "two"',
      '2 bugs',
    ];
    const rows = names.map((name) => ({
      key: 'claude:1',
      name,
      input: 1,
      output: 2,
      cacheRead: 3,
      cacheWrite: 0,
      usd: null,
      unpriced: ['=m'],
    }));
    const [header, ...lines] = usageCsv('session', rows).trimEnd().split('\r\n');
    assert.match(header!, /^\ufeffsession,title,project,started,input,/);
    assert.deepEqual(
      lines.map((line) => /^claude:1,(.*),,,1,2,3,0,0\.7500,,'=m$/.exec(line)?.[1]),
      [
        `"'=HYPERLINK(""x"")"`,
        "' +1",
        "'@x",
        "'-2+3",
        "'007",
        "'1e5",
        "'3/4",
        "'TRUE",
        "'Mar 5",
        '"a;=1+1"',
        '"Größe, ""two"""',
        '2 bugs',
      ],
    );
  });

  it('has ranges across the turn of a year, and weeks for a long one', () => {
    const now = new Date(2027, 0, 2, 23, 59);
    assert.deepEqual(
      [rangeOf('week', now), rangeOf('lastMonth', now)],
      [
        { since: '2026-12-27', until: '2027-01-02' },
        { since: '2026-12-01', until: '2026-12-31' },
      ],
    );
    assert.deepEqual(
      [barsOf('2026-12-04', '2027-01-02').length, barsOf('2026-01-01', '2026-12-31').at(-1)],
      [30, { since: '2026-12-31', until: '2026-12-31' }],
    );
  });
});
