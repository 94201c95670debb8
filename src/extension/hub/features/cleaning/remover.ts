// Removes a worktree after saving it, and restores it. Each step is stored first, so that a kill loses nothing.
import fs from 'node:fs/promises';
import path from 'node:path';
import { isInside, realPath } from '../../../system/paths.ts';
import type { Database } from '../../base/database.ts';
import { branchTips, exists, forgetWorktree, holderOf } from '../../base/git/checkouts.ts';
import { Git } from '../../base/git/run.ts';
import { standIn } from '../../base/git/trees.ts';
import { logError } from '../../base/log.ts';
import type { Windows } from '../../runtime/windows.ts';
import type { Caller } from '../../sessions/trust.ts';
import { deleteOwnCheckout, type Found, freeBranches, setAsideIfTouched, type Worktrees } from '../worktrees/index.ts';
import { contentsOf, requireSavable } from './contents.ts';
import { refOf, type Save, type Saves } from './saves.ts';
import { rename } from '../../base/rename.ts';

/** A worktree is first renamed to this, so that nothing can write to it by its path while it is saved. */
const asideOf = ({ path: folder, at }: Save): string =>
  path.join(path.dirname(folder), `.removing-${path.basename(folder)}-${at}`);

export class Remover {
  constructor(
    private readonly db: Database,
    private readonly windows: Windows,
    private readonly worktrees: Worktrees,
    private readonly saves: Saves,
  ) {}

  /** Throws with the cause if it refuses, and the worktree is then as it was. */
  async remove(given: string, caller: Caller): Promise<void> {
    const { survey, checkouts, occupants } = this.worktrees;
    const { path: folder, project } = (await survey.find(given, caller)).row;
    await checkouts.hold(folder, async () => {
      const found = await survey.find(folder, caller);
      const { row, watched, git } = found;
      if (!row.ours) throw new Error('Muster did not make this worktree, so it does not remove it.');
      if (row.doing) throw new Error('It is being checked or landed. Wait for that, or cancel it.');
      if (watched.listed.locked) throw new Error('It is locked. Run "git worktree unlock" first.');
      if (row.missing && (await exists(folder)))
        throw new Error(`${folder} is no longer a git worktree, so Muster leaves it alone.`);
      const open = await Promise.all(this.windows.contexts.flatMap(({ folders }) => folders.map(realPath)));
      if (!row.missing && open.some((each) => isInside(folder, each)))
        throw new Error('It is open in a window. Close that first.');
      occupants.requireNoTurn(folder);
      if (!row.missing) await Promise.all([requireSavable(git), occupants.requireSaved(folder)]);
      await occupants.vacate(folder);
      await this.saveAndDelete(found);
    });
    await this.announce(project, folder, caller.context.env);
  }

  async restore(given: string, caller: Caller): Promise<void> {
    const { survey, checkouts, records } = this.worktrees;
    const folder = path.join(await realPath(path.dirname(path.resolve(given))), path.basename(given));
    const made = records.get(folder);
    if (made?.state === 'deleted') throw new Error('What was saved of it has been deleted.');
    if (!made) throw new Error(`Muster has not removed a worktree at ${given}.`);
    await survey.requireTrust(made.project, caller);
    if (made.state === 'ready' && !(await exists(folder))) await this.remove(folder, caller);
    await checkouts.hold(folder, async () => {
      const save = this.saves.get(folder);
      if (!save) throw new Error('It has not been removed.');
      if (await exists(folder)) throw new Error(`Something else is at ${folder} now. Move it away first.`);
      await this.putBack(new Git(made.project, caller.context.env), save, caller);
    });
    await this.announce(made.project, folder, caller.context.env);
  }

  async forget(folder: string, env: Git['env']): Promise<void> {
    await this.worktrees.checkouts.hold(folder, async () => {
      const save = this.saves.get(folder);
      if (!save) return;
      this.db.transaction(() => {
        this.saves.set(folder, undefined);
        this.worktrees.records.update(folder, { state: 'deleted', brought: undefined });
      });
      await this.saves.drop(new Git(save.project, env), folder);
      this.worktrees.survey.touch(folder);
    });
  }

  /** Takes back a save or a restore that a kill cut short, and finishes a deletion. */
  async recover(env: Git['env']): Promise<void> {
    const recoverOne = async (folder: string): Promise<void> => {
      const save = this.saves.get(folder);
      if (!save?.step) return;
      const git = new Git(save.project, env);
      if (save.step === 'saving') await this.takeBackRemoval(git, save);
      else if (save.step === 'deleting') await this.delete(git, save);
      else {
        await setAsideIfTouched(git, folder, (name) => this.saves.has(folder, name));
        await this.takeBackRestore(git, save);
      }
      await this.announce(save.project, folder, env);
    };
    const cutShort = this.saves.all().filter(({ step }) => step);
    await Promise.all(
      cutShort.map(({ path: folder }) =>
        this.worktrees.checkouts.hold(folder, () => recoverOne(folder)).catch(logError),
      ),
    );
  }

  private async saveAndDelete({ row, watched, git }: Found): Promise<void> {
    const { path: folder, project, branch, missing } = row;
    const repository = git.in(project);
    const made = this.worktrees.records.get(folder)!;
    const head =
      watched.listed.head ??
      (await repository.commitOf(`refs/heads/${branch}`)) ??
      (await repository.commitOf(made.start ?? 'HEAD'));
    if (!head) throw new Error('Git no longer has any commit of it.');
    const baseTip = await repository.commitOf(`refs/heads/${row.base ?? made.base}`);
    const merged =
      !!row.standing?.merged || (!row.standing?.dirty && !!baseTip && (await repository.isAncestor(head, baseTip)));
    let save: Save = {
      path: folder,
      project,
      branch,
      head,
      merged,
      missing,
      at: Date.now(),
      files: [],
      kept: [],
      dropped: [],
      step: 'saving',
    };
    this.saves.set(folder, save);
    try {
      if (!missing) await rename(folder, asideOf(save));
      const aside = git.in(asideOf(save));
      if (!missing && (await aside.commitOf('HEAD')) !== head)
        throw new Error('It got a new commit meanwhile. Remove it again.');
      const index = missing ? `${head}^{tree}` : await aside.line('write-tree');
      await repository.run(['update-ref', refOf(folder), await standIn(repository, index, head)]);
      if (!missing) save = { ...save, ...(await contentsOf(aside, made.included)) };
      await this.saves.store(aside.folder, save);
      this.db.transaction(() => {
        this.saves.set(folder, { ...save, step: 'deleting' });
        this.worktrees.records.update(folder, {
          state: 'removed',
          setupDue: made.setupDue || missing || save.dropped.length > 0,
        });
      });
    } catch (error) {
      await this.takeBackRemoval(repository, save);
      throw error;
    }
    await this.delete(repository, save);
  }

  private async takeBackRemoval(git: Git, save: Save): Promise<void> {
    const { path: folder } = save;
    if (await exists(asideOf(save))) await rename(asideOf(save), folder);
    await this.saves.drop(git, folder);
    this.saves.set(folder, undefined);
  }

  /** The branch goes too if Muster made it, the base has all of it, and nothing else builds on it. */
  private async delete(git: Git, save: Save): Promise<void> {
    const { path: folder, project, branch, head, merged } = save;
    const { records, repositories } = this.worktrees;
    if (!(await exists(folder))) await repositories.hold(project, () => forgetWorktree(git, folder));
    // All is saved by now, so a file that may not be deleted costs only its space.
    await fs.rm(asideOf(save), { recursive: true, force: true, maxRetries: 3 }).catch(logError);
    const isBase = records.of(project).some(({ base, state }) => base === branch && state === 'ready');
    if (merged && branch === records.get(folder)?.branch && !isBase && !(await holderOf(git, branch!)))
      await git.run(['update-ref', '-d', `refs/heads/${branch}`, head], { upTo: 128 });
    this.saves.set(folder, { ...save, step: undefined });
  }

  private async putBack(git: Git, save: Save, caller: Caller): Promise<void> {
    const { path: folder, project, head } = save;
    const { records, repositories, occupants } = this.worktrees;
    if (!(await git.commitOf(head))) throw new Error(`The repository no longer has its commit ${head.slice(0, 10)}.`);
    this.saves.set(folder, { ...save, step: 'restoring' });
    try {
      const branch = await repositories.hold(project, () => this.checkOut(git, save));
      await this.saves.putBack(save);
      await git.in(folder).run(['read-tree', '--reset', (await git.commitOf(refOf(folder))) ?? head]);
      for (const { workdir } of occupants.of(folder))
        if (isInside(folder, workdir)) await fs.mkdir(workdir, { recursive: true });
      const made = records.get(folder)!;
      if (save.missing) await this.worktrees.maker.copyIgnored(made, project, caller);
      this.db.transaction(() => {
        this.saves.set(folder, undefined);
        const own = branch && save.branch === made.branch ? branch : made.branch;
        records.update(folder, { state: 'ready', branch: own, port: records.freePort(made.port) });
      });
    } catch (error) {
      await this.takeBackRestore(git, save);
      throw error;
    }
    await this.saves.drop(git, folder);
  }

  /** A branch that has moved or is in use stays as it is, and the worktree gets one with a name like it. */
  private async checkOut(git: Git, { path: folder, branch, head }: Save): Promise<string | undefined> {
    const tips = await branchTips(git);
    const isFree = !!branch && tips.get(branch) === head && !(await holderOf(git, branch));
    const name = isFree ? branch : branch && freeBranches(branch, [...tips.keys()]).next().value;
    const args = isFree ? [folder, branch] : [...(name ? ['-b', name] : ['--detach']), folder, head];
    await git.run(['worktree', 'add', '--quiet', ...args], { hooks: true });
    return name;
  }

  private async takeBackRestore(git: Git, save: Save): Promise<void> {
    await this.worktrees.repositories.hold(save.project, () => deleteOwnCheckout(git, save.path));
    this.saves.set(save.path, { ...save, step: undefined });
  }

  private async announce(project: string, folder: string, env: Git['env']): Promise<void> {
    await this.worktrees.survey.lookNow(project, env, [folder]).catch(logError);
    this.worktrees.survey.touch(folder);
  }
}
