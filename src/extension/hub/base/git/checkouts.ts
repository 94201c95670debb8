// The checkouts of one repository.
import fs from 'node:fs/promises';
import path from 'node:path';
import { realPath } from '../../../system/paths.ts';
import { ownFolder, projectOf } from '../projects.ts';
import type { Git } from './run.ts';

const OPERATIONS = {
  'rebase-merge': 'a rebase',
  'rebase-apply': 'a rebase',
  MERGE_HEAD: 'a merge',
  CHERRY_PICK_HEAD: 'a cherry-pick',
  REVERT_HEAD: 'a revert',
  BISECT_LOG: 'a bisection',
};

export interface ListedCheckout {
  path: string;
  head?: string;
  branch?: string;
  locked: boolean;
  /** Git still lists it, and its folder is gone. */
  missing: boolean;
}

export const exists = (file: string): Promise<boolean> => fs.lstat(file).then(Boolean, () => false);

/** The main checkout comes first. */
export async function listCheckouts(git: Git): Promise<ListedCheckout[]> {
  const blocks = (await git.line('worktree', 'list', '--porcelain')).split('\n\n');
  return Promise.all(
    blocks.map(async (block, index) => {
      const field = (name: string): string | undefined => new RegExp(`^${name}(.*)`, 'm').exec(block)?.[1];
      const listed = await realPath(path.resolve(field('worktree ')!));
      // For a submodule, or with a separate git folder, git names that folder in place of the main checkout.
      const folder =
        index || (await exists(path.join(listed, '.git'))) ? listed : (await projectOf(git.folder)).project;
      return {
        path: folder,
        head: field('HEAD (?!0+$)'),
        branch: field('branch refs/heads/'),
        locked: field('locked') !== undefined,
        missing: !(await exists(path.join(folder, '.git'))),
      };
    }),
  );
}

/** The folder that all checkouts of a repository share. */
export const commonFolder = async (git: Git): Promise<string> =>
  path.resolve(git.folder, await git.line('rev-parse', '--git-common-dir'));

/** What the person has begun in a checkout and not finished, as "a merge". */
export async function unfinishedIn(checkout: string): Promise<string | undefined> {
  const names = await fs.readdir(await ownFolder(checkout)).catch((): string[] => []);
  return Object.entries(OPERATIONS).find(([name]) => names.includes(name))?.[1];
}

/** The checkout that has a branch. A rebase detaches the head, and holds the branch all the same. */
export async function holderOf(git: Git, branch: string): Promise<ListedCheckout | undefined> {
  const all = await listCheckouts(git);
  if (all[0]?.missing && all[0].branch === branch)
    throw new Error(`Muster cannot find the checkout that has ${branch}.`);
  for (const checkout of all.filter(({ missing }) => !missing)) {
    if (checkout.branch === branch) return checkout;
    for (const kind of checkout.branch ? [] : ['rebase-merge', 'rebase-apply']) {
      const file = path.join(await ownFolder(checkout.path), kind, 'head-name');
      if ((await fs.readFile(file, 'utf8').catch(() => '')).trim() === `refs/heads/${branch}`) return checkout;
    }
  }
  return undefined;
}

/** The last commit of each local branch, the latest first. */
export async function branchTips(git: Git, names?: string[]): Promise<Map<string, string>> {
  if (names?.length === 0) return new Map();
  const refs = names?.map((name) => `refs/heads/${name}`) ?? ['refs/heads'];
  const text = await git.run(['for-each-ref', '--sort=-committerdate', '--format=%(refname) %(objectname)', ...refs]);
  return new Map(text.matchAll(/^refs\/heads\/(\S+) (\w+)$/gm).map(([, name, tip]) => [name!, tip!]));
}

/** Whether the head or a branch has a commit that no remote is known to have. */
export const hasUnpushed = async (git: Git, branchesToo = true): Promise<boolean> =>
  !!(await git.line('rev-list', '-1', 'HEAD', ...(branchesToo ? ['--branches'] : []), '--not', '--remotes'));

/** Makes git forget a worktree whose folder is gone. Unlike `prune`, it touches no other. */
export async function forgetWorktree(git: Git, folder: string): Promise<void> {
  if ((await listCheckouts(git)).some((each) => each.path === folder)) await git.run(['worktree', 'remove', folder]);
}

export const branchOf = (ref: string): string => ref.replace('refs/heads/', '');
