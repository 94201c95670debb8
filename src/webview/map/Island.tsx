import type { JSX } from 'preact';
import { factLines } from '../../extension/protocol/status.ts';
import { tasksText } from '../../extension/protocol/tasks.ts';
import { age, ago, baseName } from '../../extension/protocol/text.ts';
import { Icon } from '../controls/Icon.tsx';
import { act } from './Details.tsx';
import { type Circle, isLarge } from './layout.ts';
import { agentOf, data, filter, selected, showNeedsYou, stateOf } from './state.ts';

const DAY_MS = 86_400_000;

interface Props {
  circle: Circle;
  /** The one session that Tab stops at. */
  tabStop: string | undefined;
}

const placed = ({ x, y, r }: Circle): Record<string, string> => ({ '--r': `${r}px`, translate: `${x}px ${y}px` });

function Session({ circle, tabStop }: Props): JSX.Element {
  const session = circle.session!;
  const { key, title, status, needsYou, stale, archived, updatedAt, row } = session;
  const { at } = data.peek()!;
  const agent = agentOf(session.agent);
  const label = `${title}, ${agent.label}, ${stateOf(session)}, ${ago(updatedAt, at)}`;
  const classes = [
    'disc session',
    `is-${status}`,
    isLarge(circle) && 'large',
    at - updatedAt < DAY_MS && 'today',
    needsYou && 'needs-you',
    (stale || archived) && 'stale',
  ]
    .filter(Boolean)
    .join(' ');
  return (
    <button
      type="button"
      id={`session-${key}`}
      data-key={key}
      class={classes}
      style={placed(circle)}
      tabIndex={key === tabStop ? 0 : -1}
      aria-pressed={selected.value === key}
      title={row ? [title, ...factLines(row, at)].join('\n') : label}
      onClick={() => (selected.value = key)}
      onDblClick={() => act(key, 'openSession')}
    >
      <span class="hidden-label">{label}</span>
      {!isLarge(circle) && <Icon name={status === 'unknown' ? 'question' : agent.icon} />}
      <span class="face" aria-hidden="true">
        <span class="line">
          <Icon name={agent.icon} />
          <span class="age">{age(row?.wait?.since ?? updatedAt, at)}</span>
        </span>
        <span class="title">{title}</span>
        <span class="state">{stateOf(session)}</span>
        {isLarge(circle) && <span class="preview">{row?.wait?.text ?? row?.preview}</span>}
      </span>
    </button>
  );
}

function Topic({ circle, tabStop }: Props): JSX.Element {
  const { topic, children = [] } = circle;
  const first = children[0]?.session;
  return (
    <div class="disc topic" style={placed(circle)} role="group" aria-label={topic} title={topic}>
      {children.map((child) => (
        <Session key={child.id} circle={child} tabStop={tabStop} />
      ))}
      <span class="name line" aria-hidden="true">
        <Icon name={first?.task ? 'issues' : first?.purpose ? 'target' : 'git-branch'} />
        <span class="ellipsis">{topic}</span>
      </span>
    </div>
  );
}

/** A project, and all that gathers in it. */
export function Island({ circle, tabStop }: Props): JSX.Element {
  const { project, host, older } = circle.project!;
  const { projectTasks, at } = data.peek()!;
  const tracked = host ? undefined : projectTasks.find((each) => each.project === project);
  const name = host ? `${baseName(project)} on ${host}` : baseName(project);
  const tasks = tracked && `${tracked.problem ? 'Tasks unknown' : tasksText(tracked)} · ${age(tracked.readAt, at)}`;
  return (
    <div class="disc island" style={placed(circle)} role="group" aria-label={name}>
      {circle.children!.map((child) =>
        child.session ? (
          <Session key={child.id} circle={child} tabStop={tabStop} />
        ) : (
          <Topic key={child.id} circle={child} tabStop={tabStop} />
        ),
      )}
      <div class="heading" title={project}>
        <h2 class="ellipsis">{name}</h2>
        {!!tracked?.waiting.length && (
          <button
            type="button"
            class="waiting"
            title={tracked.waiting.map(({ id, title }) => `${id} ${title}`).join('\n')}
            onClick={showNeedsYou}
          >
            <Icon name="issues" />
            {tracked.waiting.length}
            <span class="hidden-label"> waiting in {name}</span>
          </button>
        )}
      </div>
      <div class={circle.children!.length ? 'footing' : 'footing alone'}>
        {older > 0 && (
          <button
            type="button"
            title="Show this project's latest sessions alone"
            disabled={filter.peek().text === baseName(project)}
            onClick={() => (filter.value = { ...filter.value, text: baseName(project) })}
          >
            {older.toLocaleString('en')} older
          </button>
        )}
        {tasks && (
          <span class="tasks" title={tasks}>
            {tasks}
          </span>
        )}
      </div>
    </div>
  );
}
