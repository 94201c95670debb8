import fs from 'node:fs/promises';
import path from 'node:path';
import { customAlphabet } from 'nanoid';
import { realPath } from '../../../system/paths.ts';
import { git } from '../../base/git.ts';
import { projectOf } from '../../base/projects.ts';
import type { Caller, Trust } from '../../sessions/trust.ts';

const suffix = customAlphabet('0123456789abcdefghijklmnopqrstuvwxyz', 4);

/** Makes a worktree of the last commit, on a new branch, beside the repository. Returns the matching folder in it. */
export async function addWorktree(trust: Trust, caller: Caller, workdir: string, about: string): Promise<string> {
  // Checking out runs the repository's hooks and filters.
  await trust.require(workdir, caller);
  const { env } = caller.context;
  const top = await git(workdir, env, 'rev-parse', '--show-toplevel').then(
    (text) => text.trim(),
    () => undefined,
  );
  if (!top) throw new Error(`${workdir} is not in a git repository, so it cannot have a worktree.`);
  await git(top, env, 'rev-parse', '--verify', 'HEAD').catch(() => {
    throw new Error(`${top} has no commit yet, so it cannot have a worktree.`);
  });
  const words =
    about
      .normalize('NFKD')
      .toLowerCase()
      .match(/[a-z0-9]{1,20}/g) ?? [];
  const name = [...words.slice(0, 4), suffix()].join('-');
  const folder = path.join(`${(await projectOf(top)).project}.worktrees`, name);
  await git(top, env, 'worktree', 'add', '-b', `muster/${name}`, folder, 'HEAD');
  const inside = path.join(folder, path.relative(top, await realPath(workdir)));
  await fs.mkdir(inside, { recursive: true });
  return inside;
}
