// Worktrees: how one is made, how it stands against its base, and landing it.
import { someOf, type Totals, totalsLabel } from './changes.ts';
import { baseName } from './text.ts';

/** What a session's first prompt will make. */
export interface WorktreePlan {
  /** The name of its branch. The default comes from the prompt. */
  name?: string;
  /** The branch that it starts from and lands in. The default is the folder's own. */
  base?: string;
  /** It starts from the folder's last commit, with a copy of what is uncommitted there. */
  bring?: boolean;
}

/** A worktree against its base. */
export interface BaseComparison {
  dirty: boolean;
  ahead: number;
  behind: number;
  /** The base has all of its work, and there was some. */
  merged: boolean;
  /** Since it left the base, uncommitted work included. */
  changes: Totals;
  /** The files that would conflict with the base. */
  conflicts: string[];
}

export interface PullRequest {
  number: number;
  state: string;
  url: string;
}

export interface WorktreeRow {
  path: string;
  project: string;
  /** Absent with a detached head. */
  branch?: string;
  base?: string;
  /** The variables that give it its ports. Only a worktree that Muster made has them. */
  variables?: Record<string, string>;
  /** Muster made it, and so may remove it. */
  ours?: boolean;
  /** Its folder was deleted, and not by Muster. */
  missing?: boolean;
  /** Absent until it has been looked at, or if `problem` says why that failed. */
  standing?: BaseComparison;
  problem?: string;
  /** The id of its files' content, so that an edit changes the row even if its counts stay. */
  tree?: string;
  /** The other worktrees that it would conflict with, and in which files. */
  clashes?: { path: string; name: string; files: string[] }[];
  /** What Muster is doing with it, as "Landing". */
  doing?: string;
  /** `outdated` means that its files have changed since. */
  check?: { passed: boolean; at: number; outdated: boolean };
  /** Why its last landing was refused, while its files are still as they were then. */
  refusal?: string;
  /** A conflict or a failure that its agent could be asked to fix. */
  fixable?: boolean;
  /** Its landing is the last commit of the base. */
  undoable?: boolean;
  pullRequest?: PullRequest;
}

export interface RemovedWorktree {
  path: string;
  name: string;
  at: number;
  merged: boolean;
}

/** What a removal would free, and the ignored folders that it would not save. */
export interface RemovalPreview {
  bytes: number;
  dropped: string[];
}

export type CommandKind = 'setup' | 'check';

/** What is in force for a repository's worktrees. An empty command is none. */
export interface RepositorySettings extends Partial<Record<CommandKind, string>> {
  copiesEnv?: boolean;
}

export interface SetupRun {
  command: string;
  output: string;
  state: 'running' | 'failed' | 'done';
}

export type LandHow = 'squash' | 'merge' | 'rebase';

export interface LandRequest {
  path: string;
  how?: LandHow;
  message?: string;
}

/** `cancelled` means that the person stopped it, so there is nothing to tell them. */
export type WorktreeOutcome<T extends string> =
  | { outcome: T }
  | { outcome: 'refused'; reason: string; cancelled?: true };

/** One of several sessions that got the same prompt. */
export interface Attempt {
  key: string;
  /** Its agent and model. */
  label: string;
  status: string;
  running: boolean;
  /** How long its finished turns took. */
  workedMs: number;
  worktree?: WorktreeRow;
}

export const nameOf = ({ branch, path }: Pick<WorktreeRow, 'branch' | 'path'>): string => branch ?? baseName(path);

export const hasWork = ({ standing }: WorktreeRow): boolean =>
  !!standing && !standing.merged && (standing.dirty || standing.ahead > 0);

export const checkLabel = ({ check }: WorktreeRow): string | undefined =>
  check && `${check.outdated ? 'earlier ' : ''}check ${check.passed ? 'passed' : 'failed'}`;

/** "main", or another worktree, with the files. */
export const conflictsOf = ({ base, standing, clashes = [] }: WorktreeRow): { name: string; files: string[] }[] => [
  ...(standing?.conflicts.length ? [{ name: base!, files: standing.conflicts }] : []),
  ...clashes,
];

export function conflictLabel(row: WorktreeRow): string | undefined {
  const names = conflictsOf(row).map(({ name }) => name);
  return names.length ? `conflicts with ${someOf(names, 1)}` : undefined;
}

/** What a row says of a worktree, the most pressing first. `brief` leaves out the conflicts. */
export function worktreeWords(row: WorktreeRow, brief = false): string[] {
  const { standing, pullRequest } = row;
  const state = standing?.merged
    ? ['landed']
    : standing && [
        standing.changes.files ? totalsLabel(standing.changes) : !standing.dirty && 'no changes',
        standing.dirty && 'uncommitted',
        standing.ahead && `${standing.ahead} ahead`,
        standing.behind && `${standing.behind} behind`,
      ];
  return [
    row.doing,
    row.missing && 'folder deleted',
    !brief && conflictLabel(row),
    !brief && row.refusal && 'did not land',
    ...(state ?? [row.problem]),
    !standing?.merged && checkLabel(row),
    row.base && !/^(main|master)$/.test(row.base) && `into ${row.base}`,
    pullRequest && `#${pullRequest.number} ${pullRequest.state}`,
  ].filter((word): word is string => !!word);
}

export interface WorktreeMethods {
  /** Looks at every worktree again. */
  worktrees(): WorktreeRow[];
  repositorySettings(project: string): RepositorySettings;
  /** The hub asks the person in a dialog, and takes the answer only from there. */
  changeSetting(project: string, which: keyof RepositorySettings): void;
  /** The subject that a commit of its work would get. */
  commitSubject(path: string): string;
  /** Queues them in this order, and resolves when the last has had its turn. */
  land(requests: LandRequest[], how?: { unattended?: boolean }): WorktreeOutcome<'landed'>[];
  /** Stops whatever check or landing of these worktrees runs or waits. */
  cancelLanding(paths: string[]): void;
  undoLanding(path: string): WorktreeOutcome<'undone'>;
  /** Null if the repository has no check. */
  runCheck(path: string): 'passed' | 'failed' | 'cancelled' | null;
  /** The end of what its last check, or the hook that refused it, printed. */
  checkOutput(path: string): string;
  /** The prompt that gives its conflict or its failure to an agent. */
  fixPrompt(path: string): string;
  createPullRequest(path: string, title: string): PullRequest;
  checkPullRequests(project: string): number;
  previewRemoval(path: string): RemovalPreview;
  removeWorktree(path: string, how?: { unattended?: boolean }): WorktreeOutcome<'removed'>;
  removedWorktrees(): RemovedWorktree[];
  restoreWorktree(path: string, how?: { unattended?: boolean }): WorktreeOutcome<'restored'>;
  /** Deletes what was saved of a removed worktree. */
  forgetWorktree(path: string): void;
}
