// What the search box shows of a query.
import { dayOf, parseQuery, placeOf, SHORTEST_PREFIX, type Term } from '../../protocol/search.ts';
import { folded } from '../../protocol/text.ts';

/** A text with each term between « and ». */
export function marked(terms: Term[], text: string): string {
  const places = terms.flatMap((term) => [placeOf([term], text)].filter((place) => place !== undefined));
  const inside = (at: number): boolean => places.some(([start, end]) => start <= at && at < end);
  const edge = (at: number): string => (inside(at) === inside(at - 1) ? '' : inside(at) ? '«' : '»');
  return text.replace(/[^]/g, (unit, at: number) => edge(at) + unit) + edge(text.length);
}

/** Why a query may have found nothing, given the names that its filters can take. */
export function adviceOn(
  text: string,
  { agents, kinds, projects }: Record<'agents' | 'kinds' | 'projects', readonly string[]>,
): string | undefined {
  const { terms, agent, kind, project } = parseQuery(text);
  if (project && !projects.some((folder) => folded(folder).includes(project))) return 'No project has that name';
  const last = terms.at(-1);
  if (agent && !agents.some((name) => folded(name).startsWith(agent))) return `agent: takes ${agents.join(', ')}`;
  if (kind && !kinds.includes(kind)) return `kind: takes ${kinds.join(', ')}`;
  if ([...text.matchAll(/\b(?:after|before):(\S+)/gi)].some(([, day = '']) => dayOf(day) === undefined))
    return 'A day is like 2026-03-14, yesterday or 7d';
  return last?.prefix && /^[a-z\d]{1,2}$/.test(last.spellings[0]!.join(' '))
    ? `The start of a word needs ${SHORTEST_PREFIX} characters`
    : undefined;
}
