// Circles within circles. Each keeps its place from one drawing to the next, and only a collision moves it.
import { forceCollide, forceSimulation, forceX, forceY } from 'd3-force';
import { packEnclose, packSiblings } from 'd3-hierarchy';
import { type Drawing, isLive, type MapProject, type MapSession, projectIdOf } from '../../extension/protocol/map.ts';
import { topicOf } from './relations.ts';

const [LARGE, SMALL] = [47, 11];
/** Up to this many, every session has room for its title. */
const FEW = 24;
const QUIET_PROJECTS = 12;
const GOLDEN_ANGLE = 2.39996;

/** `x` and `y` count from the centre of the parent. */
export interface Circle {
  id: string;
  x: number;
  y: number;
  r: number;
  children?: Circle[];
  session?: MapSession;
  topic?: string;
  project?: MapProject;
}

export const isLarge = ({ r }: Circle): boolean => r === LARGE;

export class Layout {
  /**
   * Where the origin of each circle's own children lies, so that a circle that grows on one side shifts none of them.
   */
  private readonly places = new Map<string, { x: number; y: number }>();
  /** A session that has had room for its title keeps it, so that its neighbours stay put when it stops. */
  private readonly large = new Set<string>();

  /** `aspect` is the width of the view over its height. */
  of({ sessions, projects }: Drawing, aspect: number): Circle[] {
    for (const session of sessions) if (isLive(session)) this.large.add(session.key);
    const leaf = (session: MapSession): Circle => ({
      id: session.key,
      x: 0,
      y: 0,
      r: sessions.length <= FEW || this.large.has(session.key) ? LARGE : SMALL,
      session,
    });
    const byProject = Map.groupBy(sessions, projectIdOf);
    const quiet = new Set(projects.filter(({ id }) => !byProject.has(id)).slice(0, QUIET_PROJECTS));
    const islands = projects
      .filter((project) => byProject.has(project.id) || quiet.has(project))
      .map((project) => {
        const members = [...Map.groupBy(byProject.get(project.id) ?? [], topicOf)].flatMap(([topic, group]) => {
          const leaves = group.map(leaf);
          return topic === undefined
            ? leaves
            : [{ ...this.enclose(`${project.id}\n${topic}`, leaves, 1.5, leaves.some(isLarge) ? 16 : 12), topic }];
        });
        // A topic's name needs room below the project's.
        const margin = sessions.length <= FEW && members.some(({ topic }) => topic) ? 36 : 18;
        const island = this.enclose(project.id, members, sessions.length <= FEW ? 9 : 2.5, margin);
        return { ...island, r: Math.max(island.r, 46), project };
      });
    this.arrange('', islands, sessions.length <= FEW ? 20 : 28, aspect);
    return islands;
  }

  private enclose(id: string, children: Circle[], gap: number, margin: number): Circle {
    this.arrange(id, children, gap);
    const { x, y, r } = children.length ? packEnclose(children) : { x: 0, y: 0, r: 0 };
    return {
      id,
      x,
      y,
      r: r + margin,
      children: children.map((child) => ({ ...child, x: child.x - x, y: child.y - y })),
    };
  }

  private arrange(parent: string, circles: Circle[], gap: number, aspect?: number): void {
    circles.sort((a, b) => (a.id < b.id ? -1 : 1));
    const nodes = circles.map(({ id, x, y, r, session }) => {
      const [key, from] = [`${parent}\n${id}`, `${parent}\n${session?.origin?.key}`];
      return { key, from, x: x + (this.places.get(key)?.x ?? 0), y: y + (this.places.get(key)?.y ?? 0), r: r + gap };
    });
    const known = nodes.filter(({ key }) => this.places.has(key));
    const fresh = known.length < nodes.length * 0.6;
    const sourceOf = (node: (typeof nodes)[number]): typeof node | undefined =>
      nodes.find(({ key }) => key === node.from);
    const placed = fresh ? [] : known;
    // A session lies beside the one that it came from, so that their arrow is short.
    const place = (node: (typeof nodes)[number]): void => {
      if (placed.includes(node)) return;
      placed.push(Object.assign(node, freeSpot(node.r, placed, sourceOf(node))));
      nodes.filter(({ from }) => from === node.key).forEach(place);
    };
    const largestFirst = nodes.toSorted((a, b) => b.r - a.r);
    if (fresh && (nodes.length > FEW || !nodes.some(sourceOf))) packSiblings(largestFirst);
    else [...largestFirst.filter((node) => !sourceOf(node)), ...nodes].forEach(place);
    const simulation = forceSimulation(nodes)
      .stop()
      .force('collide', forceCollide<(typeof nodes)[number]>(({ r }) => r - 0.01).iterations(3));
    if (fresh && aspect) {
      for (const node of nodes) Object.assign(node, { x: node.x * aspect, y: node.y / aspect });
      simulation
        .force('x', forceX().strength(0.05 / aspect ** 1.5))
        .force('y', forceY().strength(0.05 * aspect ** 1.5))
        .tick(200)
        .force('x', null)
        .force('y', null);
    }
    const overlaps = (): boolean =>
      nodes.some((a, index) =>
        nodes.some((b, other) => other < index && Math.hypot(a.x - b.x, a.y - b.y) < a.r + b.r - 1),
      );
    for (let round = 0; round < 20 && overlaps(); round++) simulation.tick(10);
    nodes.forEach(({ key, x, y }, index) => {
      this.places.set(key, { x: x - circles[index]!.x, y: y - circles[index]!.y });
      Object.assign(circles[index]!, { x, y });
    });
  }
}

/** The first place on a spiral from `near` that touches nothing. */
function freeSpot(
  r: number,
  taken: { x: number; y: number; r: number }[],
  near = { x: 0, y: 0 },
): { x: number; y: number } {
  for (let step = 0; ; step++) {
    const [distance, angle] = [(r / 4) * Math.sqrt(step), step * GOLDEN_ANGLE];
    const [x, y] = [near.x + distance * Math.cos(angle), near.y + distance * Math.sin(angle)];
    if (taken.every((other) => Math.hypot(other.x - x, other.y - y) >= other.r + r)) return { x, y };
  }
}

/** Every session's circle, with its place on the whole map. */
export const leavesOf = (circles: Circle[], x = 0, y = 0): Circle[] =>
  circles.flatMap((circle) =>
    circle.children
      ? leavesOf(circle.children, x + circle.x, y + circle.y)
      : [{ ...circle, x: x + circle.x, y: y + circle.y }],
  );

/** The control point of a curve between two circles: the flattest that passes behind the fewest others. */
export function bendOf(a: Circle, b: Circle, all: Circle[]): { x: number; y: number } {
  const bends = [0.4, -0.4, 0.8, -0.8, 1.3, -1.3].map((sway) => {
    const [x, y] = [(a.x + b.x) / 2 + (b.y - a.y) * sway, (a.y + b.y) / 2 - (b.x - a.x) * sway];
    const points = [0.2, 0.35, 0.5, 0.65, 0.8].map((t) => ({
      x: (1 - t) ** 2 * a.x + 2 * t * (1 - t) * x + t ** 2 * b.x,
      y: (1 - t) ** 2 * a.y + 2 * t * (1 - t) * y + t ** 2 * b.y,
    }));
    const crossed = all.filter(
      (other) =>
        other !== a && other !== b && points.some((at) => (at.x - other.x) ** 2 + (at.y - other.y) ** 2 < other.r ** 2),
    );
    return { x, y, cost: crossed.length + Math.abs(sway) };
  });
  return bends.reduce((best, bend) => (bend.cost < best.cost ? bend : best));
}
