// The table's lines, in order.
import { projectIdOf, projectNameOf } from '../../protocol/map.ts';
import type { OverviewQuery } from '../../protocol/overviewIntents.ts';
import type { Column } from '../../protocol/overview.ts';
import { type Mood, MOODS } from '../../protocol/status.ts';
import type { SessionStore } from '../sessionStore.ts';
import type { Fleet, Member } from './fleet.ts';
import type { Slot } from './inbox.ts';

const RANKS = Object.fromEntries(Object.keys(MOODS).map((mood, rank) => [mood, rank])) as Record<Mood, number>;
const GROUP_NAMES: Record<Mood, string> = {
  waiting: 'Needs you',
  failed: 'Failed',
  working: 'Working',
  finished: 'Finished',
  later: 'Later',
  idle: 'Idle',
  unknown: 'Unknown',
  stopped: 'Stopped',
};

/** What has no value in a column comes last, whichever way it is sorted. */
type Value = number | string | undefined;

const parentOf = ({ origin, row }: Member): string | undefined =>
  row.attemptOf ?? (['async', 'spawn', 'review'].includes(origin?.type ?? '') ? origin?.key : undefined);

export function tableSlots(
  store: SessionStore,
  fleet: Fleet,
  query: OverviewQuery,
  usdOf: (member: Member) => number | undefined,
): Slot[] {
  const { sort, descending, group } = query;
  const members = fleet.matching(query);
  const { namesakes } = fleet;
  const projectName = (member: Member): string => projectNameOf(member, namesakes);
  const inWorktree = (member: Member): ReturnType<Fleet['briefOf']> | undefined =>
    member.row.worktree ? fleet.briefOf(member) : undefined;
  const values: Record<Column, (member: Member) => Value> = {
    state: ({ mood }) => RANKS[mood],
    title: ({ title }) => title.toLowerCase(),
    project: (member) => projectName(member).toLowerCase(),
    agent: ({ agent, row }) => `${agent} ${row.model ?? ''}`,
    doing: ({ updatedAt }) => updatedAt,
    plan: ({ row: { plan } }) => plan && plan[0] / plan[1],
    changes: (member) =>
      [inWorktree(member)?.changes ?? member.row.changes].map((each) => each && each.added + each.removed)[0],
    check: (member) => inWorktree(member)?.check?.label,
    cost: usdOf,
    context: ({ row }) => row.contextPercent,
  };
  // Those that wait keep the inbox's order, and those at work the order in which they began.
  const tieOf = ({ mood, row, updatedAt, createdAt }: Member): number =>
    RANKS[mood] < RANKS.working
      ? (row.wait?.since ?? updatedAt)
      : mood === 'working' || mood === 'later'
        ? createdAt
        : -updatedAt;
  const sorted = members
    .map((member) => ({ member, value: values[sort](member), tie: tieOf(member) }))
    .toSorted((a, b) => {
      if (a.value === b.value) return a.tie - b.tie;
      if (a.value === undefined || b.value === undefined) return a.value === undefined ? 1 : -1;
      return a.value > b.value === descending ? -1 : 1;
    })
    .map(({ member }) => member);

  const nameOf = (member: Member): string =>
    group === 'project'
      ? projectName(member)
      : group === 'agent'
        ? store.agent(member.agent).label
        : GROUP_NAMES[member.mood];
  if (group === 'none') return nested(sorted, sort === 'state');
  const groups = [...Map.groupBy(sorted, (member) => (group === 'project' ? projectIdOf(member) : nameOf(member)))];
  return (
    group === 'state' ? groups.toSorted(([, a], [, b]) => RANKS[a[0]!.mood] - RANKS[b[0]!.mood]) : groups
  ).flatMap(([id, own]) =>
    [{ type: 'heading', id: `group ${id}`, label: nameOf(own[0]!), count: own.length } as Slot].concat(
      nested(own, sort === 'state'),
    ),
  );
}

/** Children follow their parent. With `pulls`, a family stands where its foremost member would, and else where the parent does. */
function nested(sorted: Member[], pulls: boolean): Slot[] {
  const withParent = sorted.filter(parentOf);
  const wanted = new Set(withParent.map(parentOf));
  const parents = new Map(sorted.filter(({ key }) => wanted.has(key)).map((member) => [member.key, member]));
  const children = Map.groupBy(
    withParent.toSorted((a, b) => a.createdAt - b.createdAt),
    parentOf,
  );
  const [slots, placed] = [[] as Slot[], new Set<Member>()];
  const place = (member: Member, depth: number): void => {
    if (placed.has(member)) return;
    if (depth || parents.has(member.key) || parentOf(member)) placed.add(member);
    slots.push({ type: 'session', id: member.key, key: member.key, depth: depth || undefined });
    for (const child of children.get(member.key) ?? []) place(child, depth + 1);
  };
  for (const member of sorted) {
    let root = member;
    for (let steps = parents.size; steps && parents.has(parentOf(root) ?? ''); steps--)
      root = parents.get(parentOf(root)!)!;
    if (pulls || root === member) place(root, 0);
  }
  return slots;
}
