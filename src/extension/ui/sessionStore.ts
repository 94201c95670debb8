import type { ListChange } from '../protocol/hub.ts';
import { type AgentInfo, type Coverage, type SessionId, type SessionRow } from '../protocol/session.ts';
import type { ProjectTasks } from '../protocol/tasks.ts';
import type { Account } from '../protocol/usage.ts';
import type { WorktreeRow } from '../protocol/worktrees.ts';
import { sharing } from '../system/sharing.ts';
import { withCoverage } from './freshness.ts';
import type { HubClient } from './hubClient.ts';
import * as vscode from './vscode.ts';

export interface RowChange {
  before?: SessionRow;
  after?: SessionRow;
}

/** How markers, cards and usage name a conversation, on whichever machine it is. */
export const withoutHost = (id: SessionId): string => id.replace(/@.*/s, '');

/** These fields are alike in most stopped sessions, and would be half of their rows' memory. */
const ALIKE = ['refusals', 'process', 'work', 'place', 'workdir', 'project', 'agent', 'model'] as const;

/** This window's copy of the session list. */
export class SessionStore {
  readonly changed = new vscode.EventEmitter<RowChange[]>();
  readonly coverageChanged = new vscode.EventEmitter<void>();
  /** The paths of the worktrees that came, went or changed. */
  readonly worktreesChanged = new vscode.EventEmitter<string[]>();
  readonly accountsChanged = new vscode.EventEmitter<void>();
  accounts: Account[] = [];
  worktrees = new Map<string, WorktreeRow>();
  agents: AgentInfo[] = [];
  projectTasks: ProjectTasks[] = [];
  coverage = new Map<string, Coverage>();
  private readonly rows = new Map<string, SessionRow>();
  private readonly keysById = new Map<SessionId, string>();
  /** While the list is sent again: the rows that have not come yet. */
  private unconfirmed = new Set<string>();
  private readonly shared = sharing();

  constructor(private readonly hub: HubClient) {
    hub.listChanged.event((change) => this.apply(change));
    hub.connecting.event(() => (this.unconfirmed = new Set(this.rows.keys())));
    hub.offline.event((reason) => reason === null && this.apply({ removed: [...this.unconfirmed] }));
  }

  /** Each agent's folder on this machine has been listed, or has failed. */
  get isListed(): boolean {
    const coverage = [...this.coverage.values()];
    return coverage.length > 0 && coverage.every(({ host, listedAt, problems }) => host || listedAt || problems.length);
  }

  /** Every session that a list may show, as sent. `current` adds the times of the latest reading. */
  all(): SessionRow[] {
    return this.each().toArray();
  }

  /** The same, one at a time. Each is as it is when its turn comes. */
  each(): IteratorObject<SessionRow> {
    return this.rows.values().filter(({ blank }) => !blank);
  }

  get(key: string): SessionRow | undefined {
    const row = this.rows.get(key);
    return row && this.current(row);
  }

  current(row: SessionRow): SessionRow {
    return withCoverage(row, this.coverage.get(row.place ?? ''), Date.now());
  }

  byId(id: SessionId): SessionRow | undefined {
    const row = this.get(this.keysById.get(id) ?? '');
    return row?.id === id ? row : undefined;
  }

  /** The session that an id names, or else the same conversation on another machine. */
  anywhere(id: SessionId): SessionRow | undefined {
    const owner = withoutHost(id);
    const hosts = new Set([...this.coverage.values()].flatMap(({ host }) => host ?? []));
    return this.byId(id) ?? this.byId(owner) ?? [...hosts].map((host) => this.byId(`${owner}@${host}`)).find(Boolean);
  }

  /** Looks again before giving up, since the transcript may be only a moment old. */
  async require(id: SessionId): Promise<SessionRow> {
    if (!this.byId(id)) await this.hub.call.settled();
    if (!this.byId(id)) await this.hub.call.checkAgain();
    const row = this.byId(id);
    if (!row) throw new Error(`There is no session "${id}".`);
    return row;
  }

  agent(name: string): AgentInfo {
    return this.agents.find((agent) => agent.name === name) ?? { name, label: name, icon: 'agent', lacks: {} };
  }

  worktreeOf({ host, worktree }: SessionRow): WorktreeRow | undefined {
    return host ? undefined : this.worktrees.get(worktree ?? '');
  }

  isTracked({ id, host, project }: SessionRow): boolean {
    return !!id && !host && this.projectTasks.some((tracked) => tracked.project === project);
  }

  private apply({ rows = [], removed = [], coverage, agents, projectTasks, worktrees, accounts }: ListChange): void {
    const changes: RowChange[] = [
      ...rows.map((after) => ({ before: this.rows.get(after.key), after })),
      ...removed.map((key) => ({ before: this.rows.get(key) })),
    ];
    for (const row of rows) {
      if (row.process.value === 'stopped') for (const field of ALIKE) this.share(row, field);
      this.rows.set(row.key, row);
      this.unconfirmed.delete(row.key);
      if (row.id) this.keysById.set(row.id, row.key);
    }
    for (const key of removed) this.rows.delete(key);
    this.agents = agents ?? this.agents;
    this.projectTasks = projectTasks ?? this.projectTasks;
    if (coverage) {
      this.coverage = new Map(coverage.map((each) => [each.place, each]));
      this.coverageChanged.fire();
    }
    if (accounts && JSON.stringify(accounts) !== JSON.stringify(this.accounts)) {
      this.accounts = accounts;
      this.accountsChanged.fire();
    }
    if (worktrees) this.takeWorktrees(worktrees);
    if (changes.length) this.changed.fire(changes);
  }

  private share<F extends keyof SessionRow>(row: SessionRow, field: F): void {
    if (row[field]) row[field] = this.shared(row[field]);
  }

  private takeWorktrees(rows: WorktreeRow[]): void {
    const [before, after] = [this.worktrees, new Map(rows.map((row) => [row.path, row]))];
    const paths = [...new Set([...before.keys(), ...after.keys()])];
    const changed = paths.filter((path) => JSON.stringify(before.get(path)) !== JSON.stringify(after.get(path)));
    this.worktrees = after;
    if (changed.length) this.worktreesChanged.fire(changed);
  }
}
