import type { JSX } from 'preact';
import { type MapData, type MapFilter, STATE_FILTERS, THIS_MACHINE } from '../../extension/protocol/map.ts';
import { ago, baseName, count } from '../../extension/protocol/text.ts';
import { Select } from '../controls/Select.tsx';
import { agentOf, clockTime, filter } from './state.ts';

function covered({ coverage, at }: MapData): string[] {
  return [
    ...Map.groupBy(
      coverage.toSorted((a, b) => Number(!!a.host) - Number(!!b.host)),
      ({ host }) => host ?? THIS_MACHINE,
    ),
  ].map(([machine, places]) => {
    const readAt = Math.min(
      ...places.map(({ listedAt, checkedAt }) => (listedAt ? Math.max(listedAt, checkedAt ?? 0) : 0)),
    );
    return `${places.map(({ agent }) => agentOf(agent).label).join(', ')} on ${machine}, ${readAt ? `read ${ago(readAt, at)}` : 'not read yet'}`;
  });
}

export function Header({ data }: { data: MapData }): JSX.Element {
  const { drawing, agents, coverage, projectTasks, at, past, scripted } = data;
  const problems = past
    ? []
    : [
        ...new Set([
          ...coverage.flatMap(({ problems: [first] }) => first ?? []),
          ...projectTasks.flatMap(({ project, problem }) =>
            problem ? `Tasks of ${baseName(project)}: ${problem}` : [],
          ),
        ]),
      ];
  const unlinked = projectTasks.flatMap(({ waiting }) => waiting).filter(({ sessionKey }) => !sessionKey).length;
  const set =
    (name: keyof MapFilter) =>
    (value: string): void =>
      void (filter.value = { ...filter.value, [name]: value });
  const choice = (name: keyof MapFilter, label: string, options: [string, string][]): JSX.Element => (
    <Select
      label={label}
      value={filter.value[name]}
      onChange={set(name)}
      options={[['', `Any ${name}`] as const, ...options].map(([value, text]) => ({ value, label: text }))}
    />
  );
  const machines = [...new Set(coverage.map(({ host }) => host ?? THIS_MACHINE))];
  const [waiting, older] = [
    unlinked + (drawing?.sessions.filter(({ needsYou }) => needsYou).length ?? 0),
    drawing?.projects.reduce((sum, project) => sum + project.older, 0) ?? 0,
  ];
  const about = past
    ? `As it was on ${clockTime(at)}`
    : `Gathered at ${new Date(at).toLocaleTimeString()}: ${covered(data).join('; ')}`;
  return (
    <header>
      <h1 class="hidden-label">Map</h1>
      <div class="buttons">
        <input
          class="field"
          type="search"
          aria-label="Filter"
          placeholder="Filter"
          value={filter.value.text}
          onInput={({ currentTarget }) => set('text')(currentTarget.value)}
        />
        {choice(
          'agent',
          'Agent',
          agents.map(({ name, label }) => [name, label]),
        )}
        {choice(
          'machine',
          'Machine',
          machines.map((name) => [name, name]),
        )}
        {choice(
          'state',
          'State',
          Object.entries(STATE_FILTERS).map(([name, [label]]) => [name, label]),
        )}
        <span class="grow" />
        <span role="status" class="line">
          {waiting > 0 && <span class="waiting">{count(waiting, 'needs', 'need')} you</span>}
          {drawing && (
            <span class="muted">
              {count(drawing.sessions.length, 'session')}
              {older > 0 && `, ${older.toLocaleString('en')} older`}
              {!!scripted && `, ${scripted.toLocaleString('en')} scripted not shown`}
            </span>
          )}
        </span>
      </div>
      <p class="muted">{about}</p>
      {problems.length > 0 && (
        <details>
          <summary class="error-text">{count(problems.length, 'source')} could not be read</summary>
          {problems.map((problem) => (
            <p key={problem}>{problem}</p>
          ))}
        </details>
      )}
    </header>
  );
}
