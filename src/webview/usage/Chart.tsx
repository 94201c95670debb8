import type { JSX } from 'preact';
import { dollars, shortNumber, tokensOf, type UsageData, type UsageRow } from '../../extension/protocol/usage.ts';
import { barsOf, dayLabel, type Range, rangeOf } from './ranges.ts';
import { choose, enter, inDollars } from './state.ts';

/** The theme's own orange for charts is translucent. */
const COLORS = [
  'symbolIcon-classForeground',
  'charts-blue',
  'charts-green',
  'charts-purple',
  'charts-yellow',
  'charts-red',
];

/** The least round number that is no smaller. */
function roundUp(value: number): number {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * [1, 2, 3, 4, 6, 8, 10].find((step) => step * unit >= value)!;
}

/** A bar for each day, stacked by agent. The table by day says the same to the keyboard and to a screen reader. */
export function Chart({ days, agents: labels, range }: UsageData & { range: Range }): JSX.Element | null {
  const used = days.filter((day) => day.agents.length);
  // Days that are still to come get no bars.
  const latest = [used.at(-1)?.day ?? '', rangeOf('today', new Date()).until!].toSorted().at(-1)!;
  const lastDay = range.until ? (range.until < latest ? range.until : latest) : (used.at(-1)?.day ?? '');
  const bars = used.length ? barsOf(range.since ?? used[0]!.day, lastDay) : [];
  if (bars.length < 2) return null;
  const amountOf = (row: UsageRow): number => (inDollars.value ? (row.usd ?? 0) : tokensOf(row));
  const format = inDollars.value ? dollars : (tokens: number): string => `${shortNumber(tokens)} tokens`;
  const present = new Set(used.flatMap((day) => day.agents.filter(amountOf).map(({ key }) => key)));
  // An agent keeps its colour in every range.
  const all = [...new Set([...Object.keys(labels), ...present])];
  const series = all
    .map((name, index) => ({
      name,
      label: labels[name] ?? name,
      color: `var(--vscode-${COLORS[index % COLORS.length]})`,
    }))
    .filter(({ name }) => present.has(name));
  const stacks = bars.map((bar) => {
    const rows = used.filter(({ day }) => day >= bar.since && day <= bar.until).flatMap((day) => day.agents);
    const amounts = series.map(({ name }) =>
      rows.reduce((sum, row) => sum + (row.key === name ? amountOf(row) : 0), 0),
    );
    return { ...bar, amounts, total: amounts.reduce((a, b) => a + b, 0) };
  });
  const top = roundUp(Math.max(...stacks.map(({ total }) => total)));
  return (
    <figure
      class="chart"
      role="img"
      aria-label={`Usage by day, from ${dayLabel(bars[0]!.since)} to ${dayLabel(bars.at(-1)!.until)}`}
    >
      <div class="plot">
        {[top, top / 2].map((level) => (
          <span key={level} class="level" style={{ bottom: `${(level / top) * 100}%` }}>
            {format(level).replace(/\.00$/, '')}
          </span>
        ))}
        {stacks.map(({ since, until, amounts, total }) => (
          <div
            key={since}
            class="bar"
            title={[
              `${dayLabel(since)}${since === until ? '' : ` to ${dayLabel(until)}`}: ${format(total)}`,
              ...series.flatMap(({ label }, index) => (amounts[index] ? `${label}: ${format(amounts[index])}` : [])),
            ].join('\n')}
            onClick={() =>
              since === until
                ? enter('day', { key: since, name: dayLabel(since) })
                : choose({ range: 'custom', custom: { since, until } })
            }
          >
            {series.map(
              ({ name, color }, index) =>
                !!amounts[index] && (
                  <div key={name} style={{ height: `${(amounts[index] / top) * 100}%`, background: color }} />
                ),
            )}
          </div>
        ))}
      </div>
      <figcaption class="muted">
        <span>{dayLabel(bars[0]!.since)}</span>
        <span class="legend">
          {series.map(({ name, label, color }) => (
            <span key={name} class="line">
              <i style={{ background: color }} />
              {label}
            </span>
          ))}
        </span>
        <span>{dayLabel(bars.at(-1)!.until)}</span>
      </figcaption>
    </figure>
  );
}
