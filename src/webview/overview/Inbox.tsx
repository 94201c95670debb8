import type { JSX } from 'preact';
import type { Line } from '../../extension/protocol/overview.ts';
import { Button } from '../controls/Button.tsx';
import { Icon } from '../controls/Icon.tsx';
import { run } from './acting.ts';
import { DetailPane } from './DetailPane.tsx';
import { domId, Lines } from './Lines.tsx';
import { Key, State } from './State.tsx';
import { current, data, detail, lines, projectName, select, tell, view } from './state.ts';
import { classes } from './words.ts';

function Item({ line, index }: { line: Line; index: number }): JSX.Element {
  if (line.type === 'heading')
    return (
      <div class="heading" aria-hidden="true">
        {line.label}
        <span class="muted">{line.count.toLocaleString('en')}</span>
      </div>
    );
  const { id } = line;
  const state = line.type === 'task' ? ({ mood: 'waiting', word: 'Task', since: line.since } as const) : line.session;
  const [title, where, what] =
    line.type === 'task'
      ? [line.title, line.note]
      : [line.session.title, projectName(line.session), line.session.doing];
  const alike = line.type === 'session' && line.alike;
  return (
    <div
      id={domId(id)}
      role="option"
      class={classes('item', id === current.value && 'current')}
      aria-selected={id === current.value}
      aria-posinset={index + 1}
      aria-setsize={data.value!.list!.total}
      onClick={() => select(id)}
      onDblClick={() => run('openSession')}
    >
      <div class="line">
        <span class="ellipsis grow title">{title}</span>
        <State session={state} now={data.value!.at} />
      </div>
      <div class="line muted">
        <span class="ellipsis grow">
          {where}
          {what && ` · ${what}`}
        </span>
        {alike && (
          <span class="alike" title={`${alike} sessions wait for the same`}>
            ×{alike}
          </span>
        )}
      </div>
    </div>
  );
}

function Beside(): JSX.Element | null {
  const line = lines.value.find(({ id }) => id === current.value);
  if (line?.type === 'task')
    return (
      <section class="detail" aria-label="Selected item">
        <h2>{line.title}</h2>
        <p class="muted">{line.note} waits for you in its tracker.</p>
        <div class="buttons">
          <Button primary onClick={() => tell('attendTask', { id: line.id })}>
            <Key name="Enter" />
            Go There
          </Button>
        </div>
      </section>
    );
  if (detail.value) return <DetailPane key={current.value} detail={detail.value} inInbox />;
  if (detail.value === undefined) return <section class="detail" />;
  return (
    <p class="nothing" role="status">
      <Icon name="check" />
      <span>
        This no longer waits. <Key name="J" /> goes to the first item.
      </span>
    </p>
  );
}

export function Inbox(): JSX.Element {
  const { text, quick } = view.value;
  const [{ running = 0 }, { offline }] = [data.value!.counts, data.value!];
  if (!lines.value.some(({ type }) => type !== 'heading') && !data.value!.list!.from)
    return (
      <p class="nothing" role="status">
        <Icon name={offline ? 'warning' : text || quick ? 'search' : 'inbox'} />
        {offline ??
          (text || quick
            ? 'Nothing that waits fits the filter.'
            : `Nothing needs you.${running ? ` ${running} working.` : ''}`)}
      </p>
    );
  return (
    <div class="inbox">
      <Lines face="inbox" role="listbox" aria-label="Inbox">
        {(line, index) => <Item key={line.id} line={line} index={index} />}
      </Lines>
      <Beside />
    </div>
  );
}
