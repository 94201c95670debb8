// What the map draws, now or at an earlier time.
import { type AgentInfo, type Coverage, isBlocking, type SessionRow } from './session.ts';
import type { Status } from './status.ts';
import type { ProjectTasks } from './tasks.ts';
import { hasWords } from './text.ts';

const RECENT_MS = 7 * 86_400_000;
const MOST_DRAWN = 300;
/** At least this many sessions are drawn, however old they are, so that a quiet week does not leave the map empty. */
const FEWEST_DRAWN = 12;

/** What seldom changes about a session. */
export interface Look extends Pick<
  SessionRow,
  'title' | 'agent' | 'host' | 'project' | 'branch' | 'task' | 'purpose' | 'archived' | 'origin'
> {
  links?: string[];
}

export interface MapSession extends Look {
  key: string;
  status: Status;
  needsYou: boolean;
  updatedAt: number;
  stale?: boolean;
  /** The session's current row. Absent when the map shows an earlier time. */
  row?: SessionRow;
}

export type MapFilter = Record<'text' | 'agent' | 'machine' | 'state', string>;
/** No host can have this name. */
export const THIS_MACHINE = 'this machine';

export interface MapProject {
  id: string;
  project: string;
  host?: string;
  /** Sessions that are folded into it. */
  older: number;
}

export interface Drawing {
  sessions: MapSession[];
  projects: MapProject[];
}

/** When Muster was watching. The last span ends now. */
export type Spans = [start: number, end: number][];

export interface MapData {
  /** Null for a time when Muster was not watching. */
  drawing: Drawing | null;
  at: number;
  past: boolean;
  spans: Spans;
  agents: AgentInfo[];
  coverage: Coverage[];
  projectTasks: ProjectTasks[];
  /** Scripted runs, which the map leaves out. */
  scripted?: number;
}

export const isOnMap = ({ blank, parent, scripted, wait }: SessionRow): boolean =>
  !blank && !parent && (!scripted || isBlocking(wait));

export function lookOf({
  title,
  agent,
  host,
  project,
  branch,
  task,
  purpose,
  archived,
  origin,
  links,
}: SessionRow): Look {
  return {
    title,
    agent,
    host,
    project,
    branch,
    task,
    purpose,
    archived,
    origin,
    links: links?.length ? links : undefined,
  };
}

export const needsYou = ({ wait, work }: SessionRow): boolean => isBlocking(wait) || work.value === 'needs-you';

export const projectIdOf = ({ host, project }: Pick<Look, 'host' | 'project'>): string => `${host ?? ''}:${project}`;

export const isLive = (session: MapSession): boolean =>
  session.needsYou || !['stopped', 'unavailable', 'unknown'].includes(session.status);

export const STATE_FILTERS: Record<string, [label: string, fits: (session: MapSession) => boolean]> = {
  needsYou: ['Needs you', (session) => session.needsYou],
  active: ['Active', ({ status }) => ['active', 'launching', 'running'].includes(status)],
  idle: ['Idle', ({ status }) => status === 'idle'],
  stopped: ['Stopped', ({ status }) => status === 'stopped'],
  unknown: ['Unknown or stale', ({ status, stale }) => !!stale || status === 'unknown' || status === 'unavailable'],
  archived: ['Archived', ({ archived }) => !!archived],
};

function fitting({ text, agent, machine, state }: MapFilter): (session: MapSession) => boolean {
  const typed = text.trim();
  const matches = ({ title, project, branch, task, purpose, host }: MapSession): boolean =>
    hasWords([title, project, branch, task?.id, task?.title, purpose, host], typed);
  const inState = Object.hasOwn(STATE_FILTERS, state) ? STATE_FILTERS[state]![1] : undefined;
  return (session) =>
    (!session.archived || session.needsYou || !!typed || state === 'archived') &&
    (!agent || session.agent === agent) &&
    (!machine || (session.host ?? THIS_MACHINE) === machine) &&
    (!inState || inState(session)) &&
    (!typed || matches(session));
}

/** Draws what is live or recent, and folds the rest into its project. */
export function draw(all: MapSession[], filter: MapFilter, now: number): Drawing {
  const found = all
    .filter(fitting(filter))
    .toSorted((a, b) => Number(isLive(b)) - Number(isLive(a)) || b.updatedAt - a.updatedAt);
  const sought = !!filter.text.trim() || !!filter.state;
  const sessions = found.filter(
    (session, rank) =>
      isLive(session) || rank < (sought || now - session.updatedAt < RECENT_MS ? MOST_DRAWN : FEWEST_DRAWN),
  );
  const drawn = new Set(sessions);
  const projects = [...Map.groupBy(found, projectIdOf)].map(([id, members]) => ({
    id,
    project: members[0]!.project,
    host: members[0]!.host,
    older: members.filter((member) => !drawn.has(member)).length,
  }));
  return { sessions, projects };
}
