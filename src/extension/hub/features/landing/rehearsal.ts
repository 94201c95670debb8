// The checkout of Muster's own in which a landing is checked and committed, so that a refusal touches no other.
import fs from 'node:fs/promises';
import path from 'node:path';
import { nanoid } from 'nanoid';
import type { LandHow } from '../../../protocol/worktrees.ts';
import { listCheckouts } from '../../base/git/checkouts.ts';
import { type Git, GitError } from '../../base/git/run.ts';
import { namesBetween, testMerge } from '../../base/git/trees.ts';
import { deleteOwnCheckout, homeOfWorktrees } from '../worktrees/index.ts';
import { failedCommit } from './refusals.ts';

const PREFIX = '.landing-';
const COMMIT_HOOKS = /^(pre-commit|prepare-commit-msg|commit-msg|post-commit)$/;

export interface CommitPlan {
  how: LandHow;
  baseTip: string;
  head: string;
  /** The worktree's files as a tree, if it has uncommitted ones. */
  uncommitted?: string;
  /** The tree of the worktree's files merged with the base. */
  merged: string;
  /** The commit up to which the branch has landed before, which a rebase leaves out. */
  landedUpTo?: string;
  message: string;
}

/** The folder of the person's hooks as a checkout of theirs has it, if a commit would run any. */
export async function hooksOf(git: Git): Promise<{ folder: string; any: boolean }> {
  const folder = path.resolve(
    git.folder,
    (await git.run(['rev-parse', '--git-path', 'hooks'], { hooks: true })).trim(),
  );
  return { folder, any: (await fs.readdir(folder).catch(() => [])).some((name) => COMMIT_HOOKS.test(name)) };
}

/** Deletes those that a kill left behind. */
export async function deleteRehearsals(git: Git): Promise<void> {
  const home = homeOfWorktrees(git.folder);
  const onDisk = (await fs.readdir(home).catch(() => [])).map((name) => path.join(home, name));
  for (const folder of new Set([...onDisk, ...(await listCheckouts(git)).map((each) => each.path)]))
    if (folder.startsWith(path.join(home, PREFIX))) await deleteOwnCheckout(git, folder);
}

export class Rehearsal {
  readonly git: Git;

  /** Without `hasFiles` it is only an index, which is all that a squash without hooks or a check needs. */
  constructor(
    private readonly repository: Git,
    private readonly hasFiles: boolean,
    private readonly hooks: string,
    private readonly signal: AbortSignal,
  ) {
    this.git = repository.in(path.join(homeOfWorktrees(repository.folder), PREFIX + nanoid(6)));
  }

  async open(commit: string): Promise<void> {
    await this.repository.run(['worktree', 'add', '--quiet', '--detach', '--no-checkout', this.git.folder, commit]);
  }

  /** Puts the head on a commit, and the index and the files on a tree. */
  async set(commit: string, tree = commit): Promise<void> {
    await this.git.run(['update-ref', '--no-deref', 'HEAD', commit]);
    const files = this.hasFiles ? ['--reset', '-u', '--no-recurse-submodules'] : [];
    await this.git.run(['read-tree', ...files, tree], { asPerson: true, signal: this.signal });
  }

  /** Makes the commit that the base will move to, with git's own commands, so that hooks and signing apply. */
  async commit({
    how,
    baseTip,
    head,
    uncommitted,
    merged,
    landedUpTo = baseTip,
    message,
  }: CommitPlan): Promise<string> {
    await (how === 'squash' ? this.set(baseTip, merged) : this.set(head, uncommitted));
    if (how === 'squash' || uncommitted) await this.act(['commit', '--quiet', '--file=-'], message);
    const own = await this.git.line('rev-parse', 'HEAD');
    if (how === 'squash') return own;
    await this.set(how === 'merge' ? baseTip : own);
    if (how === 'merge')
      await this.act(['merge', '--quiet', '--no-ff', '--no-edit', '--no-autostash', '-m', message, own]);
    else await this.rebase(own, landedUpTo, baseTip);
    return this.git.line('rev-parse', 'HEAD');
  }

  close(): Promise<void> {
    return deleteOwnCheckout(this.repository, this.git.folder);
  }

  /** A rebase drops merge commits, and with them whatever was changed in one. So its result must equal the merge's. */
  private async rebase(own: string, from: string, onto: string): Promise<void> {
    const refusal = (what: string): Error => new Error(`${what} when rebased. Land it by squash or merge.`);
    const args = ['rebase', '--quiet', '--no-autostash', '--no-autosquash', '--no-update-refs', '--onto', onto, from];
    await this.act(args).catch(async (error: unknown) => {
      const [file] = await this.git.names('diff', '-z', '--name-only', '--diff-filter=U');
      throw file ? refusal(`One of its commits conflicts in ${file}`) : error;
    });
    const [file] = await namesBetween(this.git, (await testMerge(this.git, onto, own)).tree, 'HEAD');
    if (file) throw refusal(`${file} would come out differently`);
  }

  private async act(args: string[], input?: string): Promise<void> {
    const { hooks, signal } = this;
    await this.git.run(args, { hooks, input, signal, config: ['rerere.enabled=false'] }).catch((error: unknown) => {
      throw error instanceof GitError ? failedCommit(error.output) : error;
    });
  }
}
