// Where the overview's data is from, how old it is, and what could not be read.
import type { OverviewData } from '../../protocol/overview.ts';
import { ago, baseName } from '../../protocol/text.ts';
import type { SessionStore } from '../sessionStore.ts';

export function sourcesOf(
  store: SessionStore,
  offline: string | null,
  now: number,
): Pick<OverviewData, 'sources' | 'readAt' | 'problems'> {
  const coverage = [...store.coverage.values()].toSorted((a, b) => Number(!!a.host) - Number(!!b.host));
  const machines = [...Map.groupBy(coverage, ({ host }) => host ?? 'this machine')].map(([machine, places]) => {
    const readAt = Math.min(
      ...places.map(({ listedAt, checkedAt }) => (listedAt ? Math.max(listedAt, checkedAt ?? 0) : 0)),
    );
    const agents = places.map(({ agent }) => store.agent(agent).label).join(', ');
    return { readAt, text: `${agents} on ${machine}: ${readAt ? `read ${ago(readAt, now)}` : 'not read yet'}` };
  });
  const problems = [
    offline ?? [],
    coverage.flatMap(({ host, problems: [first] }) =>
      first ? [host && !first.includes(host) ? `${host}: ${first}` : first] : [],
    ),
    store.projectTasks.flatMap(({ project, problem }) => (problem ? `Tasks of ${baseName(project)}: ${problem}` : [])),
  ];
  return {
    sources: machines.map(({ text }) => text),
    readAt: machines.length ? Math.min(...machines.map(({ readAt }) => readAt)) : 0,
    problems: [...new Set(problems.flat())],
  };
}
