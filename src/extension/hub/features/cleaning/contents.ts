// What is in a worktree that no commit has, and what of that a removal saves.
import fs from 'node:fs/promises';
import path from 'node:path';
import { someOf } from '../../../protocol/changes.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import { isInside } from '../../../system/paths.ts';
import { eachOf } from '../../base/copying.ts';
import { exists, listCheckouts, unfinishedIn } from '../../base/git/checkouts.ts';
import type { Git } from '../../base/git/run.ts';
import { parseStatus, STATUS, statusOf } from '../../base/git/status.ts';

/** Prints a submodule's path if it holds anything that its remotes lack, or is not at the recorded commit. */
const HAS_OWN_WORK =
  'test "$(git rev-parse HEAD)" = "$sha1" && test -z "$(git status --porcelain -unormal; git rev-list -1 HEAD --branches --glob="refs/stas[h]" --not --remotes)" || echo "$displaypath"';
const BYTES_FOR_EACH_FILE = 4096;

export interface Contents {
  /** The uncommitted files, deleted ones included. */
  files: string[];
  /** The ignored files and folders that are saved, and those that are too large. */
  kept: string[];
  dropped: string[];
}

/** About how much of the disk a file or a folder takes. It stops counting past `most`. */
export async function sizeOf(file: string, most = Infinity): Promise<number> {
  let bytes = 0;
  for (const pending = [file]; pending.length && bytes <= most;)
    await eachOf(pending.splice(-200), async (each) => {
      const stats = await fs.lstat(each).catch(() => undefined);
      bytes += Math.max(stats?.size ?? 0, BYTES_FOR_EACH_FILE);
      if (stats?.isDirectory())
        for (const name of await fs.readdir(each).catch(() => [])) pending.push(path.join(each, name));
    });
  return bytes;
}

/** Throws with the cause if a worktree holds something that Muster could not bring back. */
export async function requireSavable(git: Git): Promise<void> {
  const unfinished = await unfinishedIn(git.folder);
  if (unfinished) throw new Error(`It is in the middle of ${unfinished}. Finish or abort that first.`);
  const inner = (await listCheckouts(git)).find(
    (each) => each.path !== git.folder && !each.missing && isInside(git.folder, each.path),
  );
  if (inner) throw new Error(`It holds another worktree, ${inner.path}.`);
  const { unmerged } = await statusOf(git);
  if (unmerged.length) throw new Error(`It has unresolved conflicts in ${someOf(unmerged)}.`);
  if (!(await git.run(['ls-files', '--stage'])).match(/^160000 /m)) return;
  const submodules = await git.line('submodule', 'foreach', '--quiet', '--recursive', HAS_OWN_WORK);
  if (submodules)
    throw new Error(`The submodule ${someOf(submodules.split('\n'))} has work that is not committed and pushed.`);
}

/** Every ignored file is kept. An ignored folder is kept if it is small, was copied in, or is a repository. */
export async function contentsOf(git: Git, included: string[] = []): Promise<Contents> {
  const { dirty, ignored, nested } = parseStatus(await git.run([...STATUS, '--ignore-submodules=all']));
  const contents: Contents = { files: [...dirty.keys()], kept: nested, dropped: [] };
  // Git does not look at files that it was told to assume unchanged or to skip.
  const unlooked = (await git.names('ls-files', '-v', '-z')).filter((line) => /^[a-zS]/.test(line));
  await eachOf(
    unlooked.map((line) => line.slice(2)),
    async (name) => {
      if (!dirty.has(name) && (await exists(path.join(git.folder, name)))) contents.files.push(name);
    },
  );
  for (const name of ignored) {
    const full = path.join(git.folder, name);
    const stays = !name.endsWith('/') || included.includes(name) || (await exists(path.join(full, '.git')));
    contents[
      stays || (await sizeOf(full, LIMITS.savedFolderBytes)) <= LIMITS.savedFolderBytes ? 'kept' : 'dropped'
    ].push(name);
  }
  return contents;
}
