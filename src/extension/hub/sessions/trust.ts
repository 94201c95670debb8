import type { Dialogs, WindowContext } from '../../protocol/hub.ts';
import type { Remote } from '../../protocol/rpc.ts';
import { isInside, realPath } from '../../system/paths.ts';
import type { Agent } from '../agents/contract.ts';
import type { AgentSet } from '../agents/index.ts';
import type { Database } from '../base/database.ts';
import { projectOf } from '../base/projects.ts';
import { Collection } from '../base/tables.ts';

/** The window on whose behalf something is done. */
export interface Caller {
  context: WindowContext;
  agents: AgentSet;
  /** Absent for a script, which cannot answer a dialog. */
  dialogs?: Remote<Dialogs>;
}

export function requireTrustedWindow({ context }: Caller): void {
  if (!context.trusted)
    throw new Error(
      'This workspace is in Restricted Mode, so Muster starts nothing. Run "Manage Workspace Trust" to change that.',
    );
}

/** Headless agents run a folder's hooks unasked, so nothing starts in a folder that the person has not trusted. */
export class Trust {
  private readonly folders: Collection<{ at: number }>;

  constructor(db: Database) {
    this.folders = new Collection(db, 'trusted_folders');
  }

  /**
   * By this workspace, by the agent itself, or by the person in a dialog. Trust in a repository covers its worktrees.
   */
  async covers(workdir: string, { trusted, folders, env }: WindowContext, agent?: Agent): Promise<boolean> {
    if (!trusted) return false;
    const real = await realPath(workdir);
    const { project, worktree } = await projectOf(real);
    const roots = [...(await Promise.all(folders.map(realPath))), ...this.folders.keys()];
    if (roots.some((root) => isInside(root, real) || (worktree && isInside(root, project)))) return true;
    return (
      !!agent && (await Promise.all([workdir, real, project].map((folder) => agent.trusts(folder, env)))).includes(true)
    );
  }

  async require(workdir: string, caller: Caller, agent?: Agent): Promise<void> {
    requireTrustedWindow(caller);
    if (await this.covers(workdir, caller.context, agent)) return;
    const { project } = await projectOf(workdir);
    if (!(await caller.dialogs?.confirmTrust(project).catch(() => false))) {
      throw new Error(
        `${workdir} is not a trusted folder, so nothing was started. Open it in a trusted window, or start a session there by hand and confirm.`,
      );
    }
    this.folders.set(project, { at: Date.now() });
  }
}
