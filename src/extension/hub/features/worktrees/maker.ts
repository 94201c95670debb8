// Makes a worktree, wholly or not at all.
import fs from 'node:fs/promises';
import path from 'node:path';
import { LIMITS } from '../../../protocol/limits.ts';
import type { WorktreePlan } from '../../../protocol/worktrees.ts';
import { eachOf, fingerprint, replaceAll } from '../../base/copying.ts';
import { branchOf, branchTips } from '../../base/git/checkouts.ts';
import { Git } from '../../base/git/run.ts';
import { requireReadableNames, type Status, statusOf } from '../../base/git/status.ts';
import { logError } from '../../base/log.ts';
import type { Caller } from '../../sessions/trust.ts';
import { deleteOwnCheckout, setAsideIfTouched } from './deleting.ts';
import { copyIncluded } from './include.ts';
import type { Locks } from './locks.ts';
import { freeName } from './names.ts';
import { homeOfWorktrees, type Made, REMOVED_REFS, type WorktreeRecords } from './records.ts';
import type { Settings } from './settings.ts';

export interface Order extends WorktreePlan, Pick<Made, 'group'> {
  project: string;
  /** The checkout that its files come from. */
  source: string;
  prompt: string;
  /** Which attempt of its group it is, which ends its name. */
  number?: number;
}

async function bring(source: string, target: string, status: Status): Promise<Record<string, string>> {
  const names = [...status.dirty.keys()];
  if (status.unmerged.length) throw new Error(`${source} has unresolved conflicts, so its changes cannot be brought.`);
  if (names.length > LIMITS.snapshotFiles)
    throw new Error(`${source} has more than ${LIMITS.snapshotFiles.toLocaleString('en')} uncommitted files to bring.`);
  requireReadableNames(names);
  await replaceAll(source, target, names);
  const brought: [string, string][] = [];
  await eachOf(names, async (name) => brought.push([name, await fingerprint(path.join(target, name))]));
  return Object.fromEntries(brought);
}

export class Maker {
  /** The worktrees that the last hub was making when it ended. */
  private readonly cutShort: Made[];

  constructor(
    private readonly records: WorktreeRecords,
    private readonly settings: Settings,
    /** Git can fail when two worktrees of a repository are added or removed at once. */
    private readonly repositories: Locks,
  ) {
    this.cutShort = records.all().filter(({ state }) => state === 'making');
  }

  /** Takes back what the last hub left half made. */
  async recover(env: Git['env']): Promise<void> {
    const recoverOne = (made: Made): Promise<void> =>
      this.repositories.hold(made.project, async () => {
        const git = new Git(made.project, env);
        await setAsideIfTouched(git, made.path, async () => false);
        await this.takeBack(git, made);
      });
    await Promise.all(this.cutShort.splice(0).map((made) => recoverOne(made).catch(logError)));
  }

  /** The record is still `making`. The caller ends that in the transaction that puts the worktree to use. */
  async make(order: Order, caller: Caller): Promise<Made> {
    const { project, source } = order;
    const git = new Git(source, caller.context.env);
    await this.recover(git.env);
    const [looking, adding] = [statusOf(git), this.repositories.hold(project, () => this.add(git, order))];
    await Promise.allSettled([looking, adding]);
    const made = await adding;
    try {
      const status = await looking;
      if (order.bring && status.head !== made.start) throw new Error(`${source} moved to another commit meanwhile.`);
      const brought = order.bring ? await bring(source, made.path, status) : undefined;
      return { ...made, brought, included: await this.copyIgnored(made, source, caller, status) };
    } catch (error) {
      await this.discard(made, git.env);
      throw error;
    }
  }

  /** Gives a worktree the ignored files of `source` that the repository's settings name, and returns those. */
  async copyIgnored(
    { project, path: folder }: Made,
    source: string,
    caller: Caller,
    status?: Status,
  ): Promise<string[]> {
    const git = new Git(source, caller.context.env);
    const { ignored } = status ?? (await statusOf(git));
    return copyIncluded(source, git.in(folder), await this.settings.included(project, source, ignored, caller));
  }

  /** For a worktree in which no agent has run. */
  discard(made: Made, env: Git['env']): Promise<void> {
    return this.repositories.hold(made.project, () => this.takeBack(new Git(made.project, env), made));
  }

  private async add(
    git: Git,
    { project, name, base: chosen, bring: brings, prompt, group, number }: Order,
  ): Promise<Made> {
    const [tips, own, removed] = await Promise.all([
      branchTips(git),
      git.ask('symbolic-ref', '--quiet', 'HEAD'),
      git.line('for-each-ref', '--format=%(refname:lstrip=-1)', REMOVED_REFS),
    ]);
    const base = chosen ?? (own && branchOf(own));
    const start = base && !brings ? tips.get(base) : await git.commitOf('HEAD');
    if (!start)
      throw new Error(
        chosen
          ? `There is no branch ${chosen} to start from.`
          : `${project} has no commit yet, so it cannot have a worktree.`,
      );
    const free = await freeName(
      project,
      { typed: name, prompt, number },
      [...tips.keys()],
      (each) => !!this.records.get(each) || removed.split('\n').includes(path.basename(each)),
    );
    const made = this.records.add({ ...free, project, base, start, group, state: 'making', setupDue: true });
    try {
      await fs.mkdir(homeOfWorktrees(project), { recursive: true });
      // The hooks are those of the main checkout, since an agent may have written to any other.
      await git.in(project).run(['worktree', 'add', '--quiet', '-b', made.branch, made.path, start], { hooks: true });
    } catch (error) {
      await this.takeBack(git, made);
      throw error;
    }
    return made;
  }

  private async takeBack(git: Git, { path: folder, branch, start }: Made): Promise<void> {
    const tip = await git.commitOf(`refs/heads/${branch}`);
    // A commit on its branch is someone's work.
    if (tip && tip !== start) return this.records.update(folder, { state: 'ready' });
    await deleteOwnCheckout(git, folder);
    if (tip) await git.run(['update-ref', '-d', `refs/heads/${branch}`, tip]);
    this.records.delete(folder);
  }
}
