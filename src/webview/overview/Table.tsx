import type { ComponentChildren, JSX } from 'preact';
import { memo } from 'preact/compat';
import { topicOf } from '../../extension/protocol/map.ts';
import { type Brief, type Column, COLUMNS, type Line } from '../../extension/protocol/overview.ts';
import { costLabel } from '../../extension/protocol/usage.ts';
import { Icon } from '../controls/Icon.tsx';
import { run } from './acting.ts';
import { Changes, Check, Plan } from './cells.tsx';
import { tick, tickAll } from './keys.ts';
import { domId, Lines } from './Lines.tsx';
import { agentOf, choices, choose, current, data, lines, projectName, select, ticked, view } from './state.ts';
import { State } from './State.tsx';
import { classes, shortModel } from './words.ts';

/** `from` is the width of the table from which a column shows, until the person has chosen. */
export const LOOKS: Record<
  Column,
  { label: string; track: string; from: number; cell(session: Brief, now: number): ComponentChildren }
> = {
  state: { label: 'State', track: '136px', from: 0, cell: (session, now) => <State session={session} now={now} /> },
  title: {
    label: 'Title',
    track: 'minmax(130px, 3fr)',
    from: 0,
    cell: ({ title, agent, archived }) => (
      <>
        <Icon name={archived ? 'archive' : agentOf(agent).icon} />
        <span class="ellipsis" title={title}>
          {title}
        </span>
      </>
    ),
  },
  project: {
    label: 'Project',
    track: 'minmax(96px, 1.7fr)',
    from: 460,
    cell: (session) => (
      <span class="ellipsis" title={[projectName(session), session.branch].filter(Boolean).join(' · ')}>
        {projectName(session)} <span class="muted">{topicOf({ ...session, task: undefined, purpose: undefined })}</span>
      </span>
    ),
  },
  agent: {
    label: 'Agent',
    track: 'minmax(84px, 1.6fr)',
    from: 1250,
    cell: (session) => (
      <span class="ellipsis">
        {agentOf(session.agent).label} <span class="muted">{shortModel(session)}</span>
      </span>
    ),
  },
  doing: {
    label: 'Latest',
    track: 'minmax(120px, 3fr)',
    from: 640,
    cell: ({ doing }) => (
      <span class="ellipsis muted" title={doing}>
        {doing}
      </span>
    ),
  },
  plan: { label: 'Steps', track: '50px', from: 880, cell: ({ plan }) => plan && <Plan plan={plan} /> },
  changes: {
    label: 'Changes',
    track: '88px',
    from: 760,
    cell: ({ changes }) => changes && <Changes changes={changes} />,
  },
  check: { label: 'Check', track: '84px', from: 1040, cell: ({ check }) => check && <Check check={check} /> },
  cost: {
    label: 'Cost',
    track: '64px',
    from: 820,
    cell: ({ cost }) => cost && <span class={cost.usd === null ? 'muted' : undefined}>{costLabel(cost)}</span>,
  },
  context: {
    label: 'Context',
    track: '68px',
    from: 1140,
    cell: ({ contextPercent }) => contextPercent !== undefined && `${contextPercent}%`,
  },
};
const LARGEST_FIRST: Column[] = ['doing', 'plan', 'changes', 'cost', 'context'];

export const columnsAt = (width: number): Column[] =>
  COLUMNS.filter((column) => choices.value.columns?.includes(column) ?? width >= LOOKS[column].from);

interface RowProps {
  line: Line;
  index: number;
  columns: Column[];
  /** Changes often enough to keep the ages true. */
  clock: number;
  isCurrent: boolean;
  isTicked: boolean;
}

/** Every answer brings new objects, so rows are compared by what they say. */
const Row = memo(
  ({ line, index, columns, isCurrent, isTicked }: RowProps): JSX.Element | null => {
    if (line.type === 'task') return null;
    if (line.type === 'heading')
      return (
        <div role="row" class="heading" aria-rowindex={index + 2}>
          <span role="rowheader">
            {line.label} <span class="muted">{line.count.toLocaleString('en')}</span>
          </span>
        </div>
      );
    const { id, session, depth = 0 } = line;
    const click = ({ ctrlKey, metaKey, shiftKey }: MouseEvent): void => {
      if (shiftKey) tickUpTo(id);
      else if (ctrlKey || metaKey) tick(id);
      select(id);
    };
    return (
      <div
        id={domId(id)}
        role="row"
        class={classes('row', session.mood, isCurrent && 'current')}
        aria-rowindex={index + 2}
        aria-selected={isTicked}
        onClick={click}
        onDblClick={() => run('openSession', id)}
      >
        <span role="gridcell">
          <input
            type="checkbox"
            tabIndex={-1}
            aria-label={`Tick ${session.title}`}
            checked={isTicked}
            onClick={(event) => event.shiftKey || event.ctrlKey || event.metaKey || tick(id)}
            onDblClick={(event) => event.stopPropagation()}
          />
        </span>
        {columns.map((column) => (
          <span key={column} role="gridcell" class={`cell-${column}`}>
            {column === 'title' && depth > 0 && (
              <span class="nest muted" style={{ marginLeft: `${Math.min(depth - 1, 4) * 14}px` }} aria-hidden="true">
                └
              </span>
            )}
            {LOOKS[column].cell(session, Date.now())}
          </span>
        ))}
      </div>
    );
  },
  (before, after) => JSON.stringify(before) === JSON.stringify(after),
);

function tickUpTo(id: string): void {
  const ids = lines.peek().flatMap((line) => (line.type === 'session' ? line.id : []));
  const ends = [ids.indexOf(id), ids.indexOf(current.peek() ?? id)].filter((end) => end >= 0);
  ticked.value = new Set([...ticked.value, ...ids.slice(Math.min(...ends), Math.max(...ends) + 1)]);
}

export function Table({ width }: { width: number }): JSX.Element {
  const [{ sort, descending }, columns, { list, at }] = [choices.value, columnsAt(width), data.value!];
  if (!list!.total)
    return (
      <p class="nothing" role="status">
        {view.value.text || view.value.quick
          ? 'No session fits the filter.'
          : 'No sessions to show. The filter "archived" finds any that are archived.'}
      </p>
    );
  const header = (
    <div role="row" class="row head" aria-rowindex={1}>
      <span role="columnheader">
        <input
          type="checkbox"
          aria-label="Tick all"
          checked={ticked.value.size >= list!.sessions}
          indeterminate={ticked.value.size > 0 && ticked.value.size < list!.sessions}
          onClick={(event) => {
            event.preventDefault();
            setTimeout(() => (ticked.value.size ? (ticked.value = new Set()) : tickAll()));
          }}
        />
      </span>
      {columns.map((column) => (
        <span
          key={column}
          role="columnheader"
          class={`cell-${column}`}
          aria-sort={sort === column ? (descending ? 'descending' : 'ascending') : undefined}
        >
          <button
            type="button"
            class="line"
            onClick={() =>
              choose({ sort: column, descending: sort === column ? !descending : LARGEST_FIRST.includes(column) })
            }
          >
            {LOOKS[column].label}
            {sort === column && <Icon name={descending ? 'arrow-down' : 'arrow-up'} />}
          </button>
        </span>
      ))}
    </div>
  );
  return (
    <Lines
      face="table"
      role="grid"
      aria-label="Sessions"
      aria-multiselectable
      aria-rowcount={list!.total + 1}
      header={header}
      style={{ '--tracks': ['28px', ...columns.map((column) => LOOKS[column].track)].join(' ') }}
    >
      {(line, index) => (
        <Row
          key={line.id}
          line={line}
          index={index}
          columns={columns}
          clock={Math.floor(at / 20_000)}
          isCurrent={line.id === current.value}
          isTicked={ticked.value.has(line.id)}
        />
      )}
    </Lines>
  );
}
