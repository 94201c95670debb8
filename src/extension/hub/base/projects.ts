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

/** A worktree counts only if its repository names it too: any folder can claim to be one, and trust follows this. */
async function repositoryOf(worktree: string): Promise<string | undefined> {
  const pointer = /^gitdir: (.+)/.exec((await textOf(path.join(worktree, '.git'))) ?? '')?.[1];
  if (!pointer) return undefined;
  const gitDir = await realPath(path.resolve(worktree, pointer));
  const back = await textOf(path.join(gitDir, 'gitdir'));
  if (!back || path.basename(path.dirname(gitDir)) !== 'worktrees') return undefined;
  if ((await realPath(path.resolve(gitDir, back))) !== path.join(worktree, '.git')) return undefined;
  const common = path.resolve(gitDir, '../..');
  return path.basename(common) === '.git' ? path.dirname(common) : common;
}

/** Reads git's own files and runs nothing, since the folder may not be trusted. */
export async function projectOf(workdir: string): Promise<Project> {
  const real = await fs.realpath(workdir).catch(() => undefined);
  if (!real) return { project: workdir };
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
