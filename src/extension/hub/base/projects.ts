import fs from 'node:fs/promises';
import os from 'node:os';
import path from 'node:path';
import { realPath } from '../../system/paths.ts';

export interface Project {
  /** The repository's main folder, or the folder itself outside one. Symlinks are resolved. */
  project: string;
  /** The linked worktree that the folder is in. */
  worktree?: string;
  realWorkdir?: string;
}

const textOf = (file: string): Promise<string | undefined> =>
  fs.readFile(file, 'utf8').then(
    (text) => text.trim(),
    () => undefined,
  );

async function gitFolderOf(checkout: string): Promise<string | undefined> {
  const pointer = /^gitdir: (.+)/.exec((await textOf(path.join(checkout, '.git'))) ?? '')?.[1];
  return pointer && realPath(path.resolve(checkout, pointer));
}

/** The folder with a checkout's own index and head. */
export const ownFolder = async (checkout: string): Promise<string> =>
  (await gitFolderOf(checkout)) ?? path.join(checkout, '.git');

/** A worktree counts only if its repository names it too: any folder can claim to be one, and trust follows this. */
async function repositoryOf(worktree: string): Promise<string | undefined> {
  const gitDir = await gitFolderOf(worktree);
  if (!gitDir) return undefined;
  const back = await textOf(path.join(gitDir, 'gitdir'));
  if (!back || path.basename(path.dirname(gitDir)) !== 'worktrees') return undefined;
  if ((await realPath(path.resolve(gitDir, back))) !== path.join(worktree, '.git')) return undefined;
  const common = path.resolve(gitDir, '../..');
  if (path.basename(common) === '.git') return path.dirname(common);
  // Git does not record where the checkout of a separate git folder is. Muster's worktrees lie beside it.
  const beside = path.dirname(worktree).replace(/\.worktrees$/, '');
  return (await gitFolderOf(beside)) === common ? beside : common;
}

/** Reads git's own files and runs nothing, since the folder may not be trusted. */
export async function projectOf(workdir: string): Promise<Project> {
  const real = await fs.realpath(workdir).catch(() => undefined);
  if (!real) return { project: await realPath(workdir) };
  // A home folder that is a repository of dotfiles is not the project of all that lies in it.
  const home = await realPath(os.homedir());
  for (let folder = real; folder !== path.dirname(folder) && folder !== home; folder = path.dirname(folder)) {
    const git = await fs.stat(path.join(folder, '.git')).catch(() => undefined);
    // Codex's sandbox can leave an empty .git in any folder that it may write to.
    if (!git || (git.isDirectory() && !(await textOf(path.join(folder, '.git', 'HEAD'))))) continue;
    const repository = git.isFile() ? await repositoryOf(folder) : undefined;
    return repository
      ? { project: repository, worktree: folder, realWorkdir: real }
      : { project: folder, realWorkdir: real };
  }
  return { project: real, realWorkdir: real };
}
