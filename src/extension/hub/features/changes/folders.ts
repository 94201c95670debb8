import fs from 'node:fs/promises';
import os from 'node:os';
import path from 'node:path';
import { isInside, realPath } from '../../../system/paths.ts';
import { projectOf } from '../../base/projects.ts';
import { type Entry, topOf } from '../../sessions/entry.ts';

/** The checkout that a folder is in now. Undefined outside a repository, and for one that holds the home folder. */
export async function checkoutOf(workdir: string): Promise<string | undefined> {
  const root = topOf(await projectOf(workdir));
  if (isInside(root, await realPath(os.homedir()))) return undefined;
  const git = await fs.stat(path.join(root, '.git')).catch(() => undefined);
  // Codex's sandbox can leave an empty .git in any folder that it may write to.
  return git && (git.isFile() || (await fs.readdir(path.join(root, '.git'))).includes('HEAD')) ? root : undefined;
}

/** The full path of a file that a session names, through the real path of its folder. */
export function fullPath({ host, workdir, realWorkdir = workdir }: Entry, file: string): string {
  if (host) return path.posix.resolve(workdir, file);
  const full = path.resolve(workdir, file);
  return isInside(workdir, full) ? path.join(realWorkdir, path.relative(workdir, full)) : full;
}

/** A path from the top of a checkout, with forward slashes. One outside it stays as it is. */
export const pathIn = (root: string, file: string): string =>
  isInside(root, file) ? path.relative(root, file).replaceAll(path.sep, '/') : file;

/** Two folders are one, or one is a checkout that holds the other, as it does a submodule. It holds no linked worktree. */
export async function shareFiles(a: string, b: string): Promise<boolean> {
  const [outer, inner] = a.length < b.length ? [a, b] : [b, a];
  if (outer === inner || !isInside(outer, inner)) return outer === inner;
  return (await checkoutOf(outer)) === outer && !(await projectOf(inner)).worktree;
}
