// Deleting checkouts that hold nothing of anyone's.
import fs from 'node:fs/promises';
import path from 'node:path';
import { forgetWorktree, listCheckouts } from '../../base/git/checkouts.ts';
import type { Git } from '../../base/git/run.ts';
import { statusOf } from '../../base/git/status.ts';
import { rename } from '../../base/rename.ts';

/** Deletes a checkout that only Muster has written to. */
export async function deleteOwnCheckout(git: Git, folder: string): Promise<void> {
  await fs.rm(folder, { recursive: true, force: true, maxRetries: 3 });
  // Git locks a worktree while it makes it, and a kill leaves that lock.
  await git.run(['worktree', 'unlock', folder], { upTo: 128 });
  await forgetWorktree(git, folder);
  if (folder.startsWith(`${git.folder}.worktrees`)) await fs.rmdir(path.dirname(folder)).catch(() => {});
}

/**
 * A checkout that a kill left half made can look usable, and someone may have worked in it since. If it has an uncommitted file
 * that is not Muster's own copy, it is renamed and left to them.
 */
export async function setAsideIfTouched(
  git: Git,
  folder: string,
  isCopy: (name: string) => Promise<boolean>,
): Promise<void> {
  if (!(await listCheckouts(git)).some((each) => each.path === folder && !each.locked && !each.missing)) return;
  const { dirty, deleted, nested } = await statusOf(git.in(folder));
  for (const name of [...dirty.keys(), ...nested])
    if (!deleted.has(name) && !(await isCopy(name))) return rename(folder, `${folder}.interrupted-${Date.now()}`);
}
