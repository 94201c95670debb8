import type { JSX } from 'preact';
import type { UsageView } from '../../extension/protocol/usageIntents.ts';
import { capitalized, count } from '../../extension/protocol/text.ts';
import {
  cacheShare,
  type Cost,
  costLabel,
  type Grouping,
  type NamedRow,
  shortNumber,
  tokensOf,
  type UsageData,
} from '../../extension/protocol/usage.ts';
import { unpricedNote } from '../controls/costNotes.ts';
import { Icon } from '../controls/Icon.tsx';
import { dayLabel } from './ranges.ts';
import { choices, choose, enter, inDollars, PAGE_ROWS, reload, shown } from './state.ts';

const TOKENS = { input: 'Input', output: 'Output', cacheRead: 'Cache read', cacheWrite: 'Cache write' } as const;
const COUNTED = Object.keys(TOKENS) as (keyof typeof TOKENS)[];

function Heading({ column, label, hint }: { column: UsageView['sort']; label: string; hint?: string }): JSX.Element {
  const { sort, descending } = choices.value;
  const sorts = sort === column;
  return (
    <th scope="col" class={column} aria-sort={sorts ? (descending ? 'descending' : 'ascending') : undefined}>
      <button
        type="button"
        title={hint}
        onClick={() => choose({ sort: column, descending: sorts ? !descending : column !== 'name' })}
      >
        {label}
        {sorts && <Icon name={descending ? 'arrow-down' : 'arrow-up'} />}
      </button>
    </th>
  );
}

function Row({ row, by, part }: { row: NamedRow; by: Grouping; part: number }): JSX.Element {
  const name = by === 'day' ? dayLabel(row.key) : row.name;
  const atLeast = (column: string): string => (row.atLeast && column === 'output' ? 'At least ' : '');
  return (
    <tr onClick={({ detail }) => detail > 1 || enter(by, { key: row.key, name })}>
      <th scope="row" class="name">
        <button
          type="button"
          class="line"
          title={`${name}\n${by === 'session' ? 'Open at its costliest turn' : 'Show its sessions'}`}
        >
          <span class="ellipsis">{name}</span>
          <span class="ellipsis muted detail">{row.detail}</span>
        </button>
      </th>
      {COUNTED.map((column) => (
        <td key={column} class={column} title={`${atLeast(column)}${count(row[column], 'token')}`}>
          {atLeast(column) && '≥ '}
          {row[column] ? shortNumber(row[column]) : '–'}
        </td>
      ))}
      <td class="share">{Math.round(cacheShare(row) * 100)}%</td>
      <td
        class={row.usd === null ? 'usd muted' : 'usd'}
        title={unpricedNote(row)}
        style={{ '--part': `${part * 100}%` }}
      >
        {costLabel(row)}
      </td>
    </tr>
  );
}

export function Table({ rows, by, count: all }: UsageData & { by: Grouping }): JSX.Element {
  const amountOf = (cost: Cost): number => (inDollars.value ? (cost.usd ?? 0) : tokensOf(cost));
  const most = Math.max(...rows.map(amountOf));
  const showMore = (): void => {
    shown.value += PAGE_ROWS * 4;
    void reload();
  };
  return (
    <>
      <table>
        <thead>
          <tr>
            <Heading column="name" label={capitalized(by)} />
            {COUNTED.map((column) => (
              <Heading key={column} column={column} label={TOKENS[column]} />
            ))}
            <Heading column="share" label="Cached" hint="How much of all input came from the cache" />
            <Heading column="usd" label="Cost" />
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <Row key={row.key} row={row} by={by} part={amountOf(row) / most} />
          ))}
        </tbody>
      </table>
      {all > rows.length && (
        <button type="button" class="link-button more" onClick={showMore}>
          Show More of {count(all, by)}
        </button>
      )}
    </>
  );
}
