// What the map shows, now or at an earlier time.
import { isBlocking, type Origin, type SessionRow } from './session.ts';
import type { Glance, Mood } from './status.ts';
import { baseName, folded } from './text.ts';
import { DAY_MS } from './time.ts';

/** However many sessions wait, the page gets no more tiles than this. */
const MOST_TILES = 400;
/** Stopped sessions that fit a filter fill the map up to this many tiles, since more would slow each key. */
const MOST_SOUGHT = 150;
/** Of a project's sessions that have finished and stopped, this many have a tile. */
const MOST_FINISHED = 12;
const MOST_FOLDED_PROJECTS = 40;
/** A session whose state is unknown may still be at work, if it was this recently. */
const RECENT_MS = DAY_MS;

/** What seldom changes about a session. */
export interface Look extends Pick<
  SessionRow,
  'title' | 'agent' | 'host' | 'project' | 'branch' | 'task' | 'purpose' | 'archived' | 'origin'
> {
  links?: string[];
}

/** What it takes to give a session its place. */
export interface Placed extends Look, Glance {
  key: string;
  createdAt: number;
  updatedAt: number;
  /** It has a process. */
  runs: boolean;
  /** Its worktree has work that has not landed. */
  unlanded?: boolean;
}

export interface MapQuery {
  /** The sessions that have tiles now, in order. They keep their places, whatever becomes of them. */
  held: string[];
  /** How many of its folded sessions each project shows, by its id. */
  opened: Record<string, number>;
  /** A filter is on, so the stopped sessions that fit it have tiles too. */
  sought: boolean;
}

/** One project, with its sessions in the order of their topics. */
export interface Lane<T = Placed> {
  id: string;
  project: string;
  host?: string;
  sessions: T[];
  /** How many more it has, by state. */
  folded: Partial<Record<Mood, number>>;
}

export interface Lanes<T = Placed> {
  lanes: Lane<T>[];
  /** Projects that have no tile and are too old to be named. */
  moreProjects: number;
}

/** When Muster was watching. The last span ends now. */
export type Spans = [start: number, end: number][];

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

export const projectIdOf = ({ host, project }: Project): string => `${host ?? ''}:${project}`;

export type Project = Pick<Look, 'host' | 'project'>;
/** For each project whose name another has too, by its id: the folders above it that tell it apart. */
export type Namesakes = Record<string, string>;

/** "shop", or "shop (work) on build-box". */
export function projectNameOf(project: Project, namesakes: Namesakes): string {
  const above = namesakes[projectIdOf(project)];
  return [baseName(project.project), above && `(${above})`, project.host && `on ${project.host}`]
    .filter(Boolean)
    .join(' ');
}

/** What sessions gather around within a project. The main branch is the project itself. */
export const topicOf = ({ task, purpose, branch }: Look): string | undefined =>
  task ? `${task.id} ${task.title}` : (purpose ?? (/^(main|master|HEAD)$/.test(branch ?? '') ? undefined : branch));

/** What the filter looks in. Only a project's own name counts, since the folders above it are the same for most. */
export const searchTextOf = ({
  title,
  project,
  branch,
  task,
  purpose,
  host,
  agent,
  word,
  mood,
  archived,
}: Placed): string =>
  folded(
    [
      title,
      baseName(project),
      branch,
      task?.id,
      task?.title,
      purpose,
      host,
      agent,
      word,
      mood,
      archived ? 'archived' : '',
    ].join(' '),
  );

export const wordsIn = (typed: string): string[] => folded(typed).split(/\s+/).filter(Boolean);

export const callsForYou = ({ mood }: Glance): boolean => mood === 'waiting' || mood === 'failed';

const RELATIONS: Record<Origin, string> = {
  async: 'Side work',
  spawn: 'Spawned',
  fork: 'Fork',
  handoff: 'Handoff',
  review: 'Review',
};

type Related = Pick<Placed, 'key' | 'origin' | 'links'> & Pick<SessionRow, 'attemptOf'>;

/** What `other` is to the chosen session, if anything. */
export function relationOf(other: Related, chosen: Related): string | undefined {
  if (other.key === chosen.key) return undefined;
  if (other.origin?.key === chosen.key) return RELATIONS[other.origin.type];
  if (chosen.origin?.key === other.key) return 'Source';
  if ((other.attemptOf ?? other.key) === (chosen.attemptOf ?? chosen.key)) return 'Attempt';
  return chosen.links?.includes(other.key) || other.links?.includes(chosen.key) ? 'Linked' : undefined;
}

/** Who gets a tile first. What is stopped gets none unless it is asked for. */
function claimOf(session: Placed, now: number): number {
  if (callsForYou(session)) return 3;
  if (session.runs || session.mood === 'later') return 2;
  return Number(
    session.unlanded ||
      session.mood === 'finished' ||
      (session.mood === 'unknown' && now - session.updatedAt < RECENT_MS),
  );
}

/** The latest few of a long list, without sorting all of it. */
function latest<T extends Placed>(sessions: T[], most: number): T[] {
  if (sessions.length <= most || !most) return sessions.slice(0, most);
  const oldest = Float64Array.from(sessions, ({ updatedAt }) => updatedAt)
    .toSorted()
    .at(-most)!;
  return sessions
    .filter(({ updatedAt }) => updatedAt >= oldest)
    .toSorted((a, b) => b.updatedAt - a.updatedAt)
    .slice(0, most);
}

export function arrange<T extends Placed>(sessions: T[], { held, opened, sought }: MapQuery, now: number): Lanes<T> {
  const places = new Map(held.map((key, index) => [key, index]));
  const tiles = new Set<T>();
  const admit = (candidates: T[], most = MOST_TILES): void => {
    for (const session of latest(
      candidates.filter((each) => !tiles.has(each)),
      Math.max(0, most - tiles.size),
    ))
      tiles.add(session);
  };
  const [byClaim, byProject] = [
    Map.groupBy(sessions, (session) => claimOf(session, now)),
    // On this machine the folder is enough, which saves making an id for each of thousands.
    Map.groupBy(sessions, (session) => (session.host ? projectIdOf(session) : session.project)),
  ];
  admit(byClaim.get(3) ?? []);
  admit(sessions.filter(({ key }) => places.has(key)));
  admit(byClaim.get(2) ?? []);
  admit(
    [...Map.groupBy(byClaim.get(1) ?? [], projectIdOf).values()].flatMap((members) => latest(members, MOST_FINISHED)),
  );
  if (sought) admit(sessions, MOST_SOUGHT);

  const placeOf = ({ key }: T): number => places.get(key) ?? held.length;
  const lanes = [...byProject.values()].map((members) => {
    const id = projectIdOf(members[0]!);
    const rest = members.filter((member) => !tiles.has(member));
    const asked = new Set(latest(rest, Object.hasOwn(opened, id) ? opened[id]! : 0));
    const own = members
      .filter((member) => tiles.has(member))
      .toSorted((a, b) => placeOf(a) - placeOf(b) || a.createdAt - b.createdAt);
    const lane: Lane<T> = {
      id,
      project: members[0]!.project,
      host: members[0]!.host,
      folded: {},
      sessions: [...[...Map.groupBy(own, topicOf).values()].flat(), ...asked],
    };
    for (const { mood } of rest.filter((member) => !asked.has(member)))
      lane.folded[mood] = (lane.folded[mood] ?? 0) + 1;
    return {
      lane,
      place: own[0] ? placeOf(own[0]) : Infinity,
      updatedAt: members.reduce((time, { updatedAt }) => Math.max(time, updatedAt), 0),
    };
  });
  const byName = (a: Lane<T>, b: Lane<T>): number =>
    (a.host ?? '').localeCompare(b.host ?? '') || baseName(a.project).localeCompare(baseName(b.project));
  const shown = lanes
    .filter(({ lane }) => lane.sessions.length)
    .toSorted((a, b) => a.place - b.place || byName(a.lane, b.lane));
  const quiet = lanes.filter(({ lane }) => !lane.sessions.length).toSorted((a, b) => b.updatedAt - a.updatedAt);
  return {
    lanes: [...shown, ...quiet.slice(0, MOST_FOLDED_PROJECTS)].map(({ lane }) => lane),
    moreProjects: Math.max(0, quiet.length - MOST_FOLDED_PROJECTS),
  };
}
