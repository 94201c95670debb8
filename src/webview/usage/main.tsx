import { type JSX, render } from 'preact';
import { capitalized, count } from '../../extension/protocol/text.ts';
import {
  cacheShare,
  costLabel,
  GROUPINGS,
  shortNumber,
  tokensOf,
  type UsageData,
} from '../../extension/protocol/usage.ts';
import { followChanges } from '../controls/bridge.ts';
import { ESTIMATE, unpricedNote } from '../controls/costNotes.ts';
import { Icon } from '../controls/Icon.tsx';
import { Select } from '../controls/Select.tsx';
import { Chart } from './Chart.tsx';
import { Limits } from './Limits.tsx';
import { type RangeName, rangeOf, RANGES } from './ranges.ts';
import { choices, choose, data, failure, reload, tell, viewNow } from './state.ts';
import { Table } from './Table.tsx';
import './usage.css';

const AGES_MS = 30_000;
const COUNTING_MS = 1000;

function Choosers(): JSX.Element {
  const { range, custom, within } = choices.value;
  const pickRange = (name: string): void =>
    choose({
      range: name as RangeName,
      custom: custom.since ? custom : rangeOf('custom', new Date()),
      within: within.filter(({ by }) => by !== 'day'),
    });
  const day = (end: 'since' | 'until', label: string): JSX.Element => (
    <input
      type="date"
      class="field"
      aria-label={label}
      min="2020-01-01"
      max="9999-12-31"
      defaultValue={custom[end]}
      onChange={({ currentTarget: input }) =>
        input.validity.valid && choose({ custom: { ...custom, [end]: input.value || undefined } })
      }
    />
  );
  return (
    <div class="choosers">
      <Select
        label="Range"
        value={range}
        options={Object.entries(RANGES).map(([value, label]) => ({ value, label }))}
        onChange={pickRange}
      />
      {range === 'custom' && (
        <>
          {day('since', 'From')}
          {day('until', 'To')}
        </>
      )}
      {within.map((step) => (
        <button
          key={step.by}
          type="button"
          class="chip line"
          title={`Remove this filter: ${step.name}`}
          onClick={() => choose({ by: step.by, within: within.filter((each) => each !== step) })}
        >
          <span class="ellipsis">{step.name}</span>
          <Icon name="close" />
        </button>
      ))}
    </div>
  );
}

function Summary({ total, complete, skipped, hosts }: UsageData): JSX.Element {
  return (
    <>
      <p class="total">
        {tokensOf(total) > 0 && (
          <>
            <strong>{costLabel(total)}</strong>
            <span class="muted">
              {shortNumber(tokensOf(total))} tokens · {Math.round(cacheShare(total) * 100)}% of input from the cache
            </span>
          </>
        )}
        {!complete && (
          <span class="line muted">
            <Icon name="loading" spin />
            Still counting
          </span>
        )}
      </p>
      <p class="muted small">
        {total.usd !== null && `${ESTIMATE} `}
        {total.unpriced && (
          <>
            {unpricedNote(total)} {total.usd !== null && 'The total leaves that out. '}
            <button type="button" class="link-button" onClick={() => tell('setPrices')}>
              Set Prices
            </button>{' '}
          </>
        )}
        {skipped > 0 &&
          `${count(skipped, 'request')} with malformed or absurd numbers ${skipped === 1 ? 'was' : 'were'} skipped.`}
      </p>
      {hosts.some(({ state, problem }) => state === 'left out' || problem) && (
        <p class="muted small">
          {hosts.map(({ name, state, problem }) =>
            state === 'left out' ? (
              <span key={name}>
                <button
                  type="button"
                  class="link-button"
                  title="Reads all of its transcripts once, and then what changes"
                  onClick={() => tell('countHost', { host: name })}
                >
                  Include {name}
                </button>{' '}
              </span>
            ) : (
              problem && `The latest usage on ${name} is missing. ${problem} `
            ),
          )}
        </p>
      )}
    </>
  );
}

function App(): JSX.Element {
  const report = data.value;
  const { since = '', until = '9' } = report?.range ?? {};
  return (
    <main aria-busy={!report && !failure.value}>
      <h1 class="hidden-label">Usage</h1>
      {report && <Limits accounts={report.accounts} />}
      <Choosers />
      {failure.value && (
        <p class="error-text" role="alert">
          {failure.value}
        </p>
      )}
      {report && <Summary {...report} />}
      {report?.count === 0 && report.complete && (
        <p class="nothing muted">{since > until ? 'This range ends before it begins.' : 'No usage in this range.'}</p>
      )}
      {!!report?.count && (
        <>
          <Chart {...report} />
          <div class="groupings" role="group" aria-label="Group by">
            {GROUPINGS.map((by) => (
              <button
                key={by}
                type="button"
                aria-pressed={by === choices.value.by}
                onClick={() => choose({ by, sort: by === 'day' ? 'name' : 'usd', descending: true })}
              >
                {capitalized(by)}s
              </button>
            ))}
            <span class="grow" />
            <button type="button" class="link-button" onClick={() => tell('export', viewNow())}>
              Export CSV…
            </button>
          </div>
          <Table {...report} />
        </>
      )}
    </main>
  );
}

const renew = followChanges(reload, AGES_MS);
setInterval(() => data.value?.complete === false && renew(), COUNTING_MS);
void reload();
render(<App />, document.body);
