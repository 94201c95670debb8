// The worktrees that Muster made, and what the person has chosen for each repository.
import path from 'node:path';
import type { RepositorySettings } from '../../../protocol/worktrees.ts';
import { realPathSync } from '../../../system/paths.ts';
import type { Database } from '../../base/database.ts';
import { branchTips } from '../../base/git/checkouts.ts';
import type { Git } from '../../base/git/run.ts';
import { Collection } from '../../base/tables.ts';

/** The blocks lie below the ports that systems hand out by themselves. */
const FIRST_PORT = 20_000;
const PORTS_EACH = 10;
export const BRANCH_PREFIX = 'muster/';

export interface Made {
  path: string;
  project: string;
  branch: string;
  base?: string;
  port: number;
  /** One that is still `making` when the hub starts was cut short. A `deleted` one only keeps its path from being reused. */
  state: 'making' | 'ready' | 'removed' | 'deleted';
  /** The commit that its branch began on. */
  start?: string;
  /** Its setup has neither succeeded nor been skipped. */
  setupDue?: boolean;
  /** The ignored files and folders that were copied into it. */
  included?: string[];
  /** The uncommitted files that were copied into it, each with a fingerprint of the original. */
  brought?: Record<string, string>;
  /** Worktrees of one group are attempts at one task, so they are expected to conflict. */
  group?: string;
}

/** A setting that is absent has not been offered yet. */
interface Choices extends RepositorySettings {
  inWorktree?: boolean;
}

export const homeOfWorktrees = (project: string): string => realPathSync(`${project}.worktrees`);

/** Where the commits of a removed worktree are kept, under the name of its folder. */
export const REMOVED_REFS = 'refs/muster/removed';

export const variablesOf = ({ port, project }: Pick<Made, 'port' | 'project'>): Record<string, string> => ({
  PORT: String(port),
  MUSTER_PORT: String(port),
  MUSTER_PROJECT: project,
});

export class WorktreeRecords {
  private readonly made: Collection<Made>;
  private readonly repositories: Collection<Choices>;

  constructor(db: Database) {
    this.made = new Collection<Made>(db, 'worktrees', ({ project }) => [project]);
    this.repositories = new Collection(db, 'repositories');
  }

  get(folder: string | undefined): Made | undefined {
    return this.made.get(folder ?? '');
  }

  all(): Made[] {
    return this.made.all();
  }

  of(project: string): Made[] {
    return this.made.find(project);
  }

  add(fields: Omit<Made, 'port'>): Made {
    const made = { ...fields, port: this.freePort() };
    this.made.set(made.path, made);
    return made;
  }

  update(folder: string, patch: Partial<Made>): void {
    const made = this.get(folder);
    if (made) this.made.set(folder, { ...made, ...patch });
  }

  delete(folder: string): void {
    this.made.set(folder, undefined);
  }

  /** A worktree is Muster's, with a record or without, if its folder and a branch have the names that Muster would give them. */
  async recognize(git: Git, folders: string[]): Promise<void> {
    const project = git.folder;
    const isUnknown = (folder: string): boolean =>
      !this.get(folder) && path.dirname(folder) === homeOfWorktrees(project);
    const names = folders.filter(isUnknown).map((folder) => BRANCH_PREFIX + path.basename(folder));
    for (const branch of (await branchTips(git, names)).keys()) {
      const folder = path.join(homeOfWorktrees(project), branch.slice(BRANCH_PREFIX.length));
      if (isUnknown(folder)) this.add({ path: folder, project, branch, state: 'ready' });
    }
  }

  /** Undefined unless Muster made it and has not removed it. */
  ready(folder: string | undefined): Made | undefined {
    return this.get(folder)?.state === 'ready' ? this.get(folder) : undefined;
  }

  /** A removed worktree gives up its ports. */
  freePort(preferred = FIRST_PORT): number {
    const taken = new Set(
      this.all().flatMap(({ state, port }) => (state === 'ready' || state === 'making' ? port : [])),
    );
    let port = taken.has(preferred) ? FIRST_PORT : preferred;
    while (taken.has(port)) port += PORTS_EACH;
    return port;
  }

  choices(project: string): Choices {
    return this.repositories.get(project) ?? {};
  }

  choose(project: string, patch: Choices): void {
    this.repositories.set(project, { ...this.choices(project), ...patch });
  }
}
