import type { JSX } from 'preact';
import { type MapData, type MapFilter, STATE_FILTERS, THIS_MACHINE } from '../../extension/protocol/map.ts';
import { ago, count } from '../../extension/protocol/text.ts';
import { Select } from '../controls/Select.tsx';
import { agentOf, clockTime, filter } from './state.ts';

function covered({ coverage, at }: MapData): string[] {
  return [...Map.groupBy(coverage, ({ host }) => host ?? THIS_MACHINE)].map(([machine, places]) => {
    const readAt = Math.min(...places.map(({ listedAt }) => listedAt ?? 0));
    const problems = [...new Set(places.flatMap((place) => place.problems))];
    return `${places.map(({ agent }) => agentOf(agent).label).join(', ')} on ${machine}, ${readAt ? `read ${ago(readAt, at)}` : 'not read yet'}${problems.length ? ` (${problems.join(' ')})` : ''}`;
  });
}

export function Header({ data }: { data: MapData }): JSX.Element {
  const { drawing, agents, coverage, at, past } = data;
  const set = (name: keyof MapFilter) => (value: string): void => void (filter.value = { ...filter.value, [name]: value });
  const choice = (name: keyof MapFilter, label: string, options: [string, string][]): JSX.Element =>
    <Select label={label} value={filter.value[name]} onChange={set(name)} options={[['', `Any ${name}`] as const, ...options].map(([value, text]) => ({ value, label: text }))} />;
  const machines = [...new Set(coverage.map(({ host }) => host ?? THIS_MACHINE))];
  const [waiting, older] = [drawing?.sessions.filter(({ needsYou }) => needsYou).length ?? 0, drawing?.projects.reduce((sum, project) => sum + project.older, 0) ?? 0];
  const about = past ? `As it was on ${clockTime(at)}` : `Gathered at ${new Date(at).toLocaleTimeString()}: ${covered(data).join('; ')}`;
  return (
    <header>
      <h1 class="hidden-label">Map</h1>
      <div class="buttons">
        <input class="field" type="search" aria-label="Filter" placeholder="Filter" value={filter.value.text} onInput={({ currentTarget }) => set('text')(currentTarget.value)} />
        {choice('agent', 'Agent', agents.map(({ name, label }) => [name, label]))}
        {choice('machine', 'Machine', machines.map((name) => [name, name]))}
        {choice('state', 'State', Object.entries(STATE_FILTERS).map(([name, [label]]) => [name, label]))}
        <span class="grow" />
        <span role="status" class="line">
          {waiting > 0 && <span class="waiting">{count(waiting, 'needs', 'need')} you</span>}
          {drawing && <span class="muted">{count(drawing.sessions.length, 'session')}{older > 0 && `, ${older.toLocaleString('en')} older`}</span>}
        </span>
      </div>
      <p class="muted ellipsis" title={about}>{about}</p>
    </header>
  );
}
