// Where each session goes in the tree. No editor API here, so that it can be tested at any size.
import { wordsIn } from '../../protocol/map.ts';
import { isBlocking, type SessionRow } from '../../protocol/session.ts';
import { baseName, folded } from '../../protocol/text.ts';
import { DAY_MS } from '../../protocol/time.ts';
import { nameOf, type WorktreeRow } from '../../protocol/worktrees.ts';
import { isInside } from '../../system/paths.ts';

const RECENT_MS = 3 * DAY_MS;
const FEWEST_SHOWN = 8;
const MOST_SHOWN = 25;
const PROJECTS_SHOWN = 15;
const PAGE = 100;
/** A shorter word would be found by chance in ids, which no row shows. */
const SHORTEST_ID = 4;
/** More worktrees without a session than this are folded. */
const FEW_WORKTREES = 3;

export interface Group {
  type: 'project' | 'worktree' | 'fold' | 'host';
  id: string;
  label: string;
  /** The folder of a project or a worktree. */
  path?: string;
  host?: string;
  expanded: boolean;
  size: number;
  children: (Group | SessionRow)[];
}

export interface Arrangement {
  /** This window's folders, with symlinks resolved. */
  folders: string[];
  filter: string;
  showArchived: boolean;
  now: number;
  /** The worktrees that Muster follows on this machine. */
  worktrees?: Pick<WorktreeRow, 'path' | 'project' | 'branch'>[];
}

export const isLive = ({ process, wait, startsLater }: SessionRow): boolean =>
  process.value === 'running' || process.value === 'launching' || !!wait || !!startsLater;

/** Tells whether a row has every word of a filter. */
export function matcher(filter: string): (row: SessionRow) => boolean {
  const words = wordsIn(filter);
  return ({ title, purpose, task, preview, workdir, branch, agent, host, id }) => {
    const fields = [title, purpose, task?.id, task?.title, preview, workdir, branch, agent, host];
    const has = (word: string): boolean =>
      fields.some((field) => field && folded(field).includes(word)) ||
      (word.length >= SHORTEST_ID && !!id?.toLowerCase().includes(word));
    return words.every(has);
  };
}

export const isHere = (row: SessionRow, folders: string[]): boolean =>
  !row.host &&
  folders.some(
    (folder) => isInside(folder, row.project) || (isInside(row.worktree ?? row.project, folder) && !!row.branch),
  );

const sharesFolder = (a: SessionRow, b?: SessionRow): boolean =>
  !!b && a.worktree === b.worktree && !a.branch === !b.branch;

let dates: Intl.DateTimeFormat | undefined;
const day = (time: number): string =>
  (dates ??= new Intl.DateTimeFormat(undefined, { dateStyle: 'medium' })).format(time);

function fold(id: string, label: string, rows: SessionRow[]): Group[] {
  const group = (suffix: string, name: string, size: number, children: Group['children']): Group => ({
    type: 'fold',
    id: `${id}/${suffix}`,
    label: name,
    expanded: false,
    size,
    children,
  });
  if (rows.length <= PAGE) return rows.length ? [group(label, label, rows.length, rows)] : [];
  const pages = Array.from({ length: Math.ceil(rows.length / PAGE) }, (_, index) => {
    const page = rows.slice(index * PAGE, (index + 1) * PAGE);
    return group(
      `${label}/${index}`,
      [...new Set([day(page[0]!.updatedAt), day(page.at(-1)!.updatedAt)])].join(' – '),
      page.length,
      page,
    );
  });
  return [group(label, label, rows.length, pages)];
}

/**
 * Arranges sessions by project. A row keeps its rank, and stays unfolded once shown, until `reorder`: a tree cannot
 * know where the pointer is, so nothing moves while it could be there.
 */
export class Grouping {
  private ranks = new Map<string, number>();
  private shown = new Set<string>();
  /** The sessions that the last arrangement put under a row of their worktree. Any other is its worktree's row too. */
  grouped = new Set<string>();

  reorder(): void {
    this.ranks = new Map();
    this.shown = new Set();
  }

  arrange(all: SessionRow[], how: Arrangement): Group[] {
    this.grouped = new Set();
    const ids = new Set(how.filter ? [] : all.map(({ id }) => id));
    const matches = matcher(how.filter);
    const listed = all.filter((row) =>
      how.filter
        ? matches(row)
        : !(row.parent && ids.has(row.parent)) && (how.showArchived || !row.archived || isBlocking(row.wait)),
    );
    const rows = listed
      .map((row) => ({ row, pin: Number(!!row.pinned), rank: this.rank(row.key, row.updatedAt) }))
      .toSorted((a, b) => b.pin - a.pin || b.rank - a.rank)
      .map(({ row }) => row);
    const hosts = Map.groupBy(rows, ({ host }) => host);
    const remote = [...hosts.keys()]
      .filter((host) => host !== undefined)
      .toSorted()
      .map((host): Group => {
        const onHost = hosts.get(host) ?? [];
        return {
          type: 'host',
          id: `host ${host}`,
          label: host,
          host,
          expanded: true,
          size: onHost.length,
          children: this.projects(onHost, how, host),
        };
      });
    return [...this.projects(hosts.get(undefined) ?? [], how), ...remote];
  }

  private rank(id: string, time: number): number {
    if (!this.ranks.has(id)) this.ranks.set(id, time);
    return this.ranks.get(id)!;
  }

  private projects(rows: SessionRow[], how: Arrangement, host?: string): Group[] {
    const byProject = Map.groupBy(rows, ({ project }) => project);
    const worktrees = Map.groupBy(host || how.filter ? [] : (how.worktrees ?? []), ({ project }) => project);
    for (const project of worktrees.keys()) byProject.set(project, byProject.get(project) ?? []);
    const projects = [...byProject]
      .map(([path, members]) => {
        const id = `project ${host ?? ''} ${path}`;
        const here =
          (!host && how.folders.includes(path)) ||
          members.some((row, index) => !sharesFolder(row, members[index - 1]) && isHere(row, how.folders));
        const latest = members.reduce((time, { updatedAt }) => Math.max(time, updatedAt), 0);
        const current = here || !!how.filter || members.some((row) => row.pinned || isLive(row));
        const group: Group = {
          type: 'project',
          id,
          label: baseName(path),
          path,
          host,
          expanded: current || how.now - latest < RECENT_MS,
          size: members.length,
          children: this.members(id, members, how, worktrees.get(path)),
        };
        return { group, here, current, rank: this.rank(id, latest) };
      })
      .toSorted((a, b) => Number(b.here) - Number(a.here) || b.rank - a.rank);
    const first = projects
      .filter(({ current, group }, index) => this.stays(group.id, current || index < PROJECTS_SHOWN))
      .map(({ group }, index) => ({
        ...group,
        expanded: how.filter ? index < PROJECTS_SHOWN : group.expanded || index < 3,
      }));
    const rest = projects.map(({ group }) => group).filter(({ id }) => !this.shown.has(id));
    return rest.length
      ? [
          ...first,
          {
            type: 'fold',
            id: `other ${host}`,
            label: 'Older Projects',
            expanded: false,
            size: rest.length,
            children: rest,
          },
        ]
      : first;
  }

  private stays(id: string, shows: boolean): boolean {
    if (shows) this.shown.add(id);
    return this.shown.has(id);
  }

  private members(
    id: string,
    rows: SessionRow[],
    how: Arrangement,
    known: Arrangement['worktrees'] = [],
  ): Group['children'] {
    if (how.filter) return [...rows.slice(0, MOST_SHOWN), ...fold(id, 'More', rows.slice(MOST_SHOWN))];
    let ordinary = 0;
    const parts = Object.groupBy(rows, (row) => {
      if (row.archived && !isBlocking(row.wait)) return 'archived';
      if (row.scripted && !row.pinned) return 'scripted';
      const recent = ordinary++ < (how.now - row.updatedAt < RECENT_MS ? MOST_SHOWN : FEWEST_SHOWN);
      return this.stays(row.key, recent || !!row.pinned || isLive(row)) ? 'shown' : 'older';
    });
    const byWorktree = Map.groupBy(parts.shown ?? [], ({ worktree, worktreeGone }) =>
      worktreeGone && !known.some(({ path }) => path === worktree) ? undefined : worktree,
    );
    const groupOf = (path: string, children: SessionRow[]): Group => ({
      type: 'worktree',
      id: `${id}/${path}`,
      label: nameOf(known.find((each) => each.path === path) ?? { path, branch: children[0]?.branch }),
      path,
      expanded: true,
      size: children.length,
      children,
    });
    const shared = [...byWorktree].flatMap(([path, children]) =>
      path && children.length > 1 ? groupOf(path, children) : [],
    );
    for (const { children } of shared) for (const child of children) this.grouped.add((child as SessionRow).key);
    const vacant = known.filter(({ path }) => !byWorktree.has(path)).map(({ path }) => groupOf(path, []));
    const vacantFold: Group = {
      type: 'fold',
      id: `${id}/worktrees`,
      label: 'Other Worktrees',
      expanded: false,
      size: vacant.length,
      children: vacant,
    };
    const folds = [
      fold(id, 'Older', parts.older ?? []),
      fold(id, 'Scripted', parts.scripted ?? []),
      fold(id, 'Archived', parts.archived ?? []),
    ];
    // A project with nothing else to show does not hide what it has.
    const opened = folds
      .flat()
      .map((group, index) =>
        index === 0 && !parts.shown && group.size <= MOST_SHOWN ? { ...group, expanded: true } : group,
      );
    const single = (parts.shown ?? []).filter(({ key }) => !this.grouped.has(key));
    return [...single, ...shared, ...(vacant.length > FEW_WORKTREES ? [vacantFold] : vacant), ...opened];
  }
}
