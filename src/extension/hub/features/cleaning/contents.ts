// What is in a worktree that no commit has, and what of that a removal saves.
import fs from 'node:fs/promises';
import path from 'node:path';
import { someOf } from '../../../protocol/changes.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import { isInside } from '../../../system/paths.ts';
import { eachOf } from '../../base/copying.ts';
import { exists, hasUnpushed, listCheckouts, unfinishedIn } from '../../base/git/checkouts.ts';
import type { Git } from '../../base/git/run.ts';
import { ownFolder } from '../../base/projects.ts';
import { parseStatus, requireReadableNames, STATUS, statusOf } from '../../base/git/status.ts';

/** Run in each submodule, this prints "work" and its path if it has any that is not committed, and then what it ignores. */
const SURVEY_SUBMODULE = `
test "$(git rev-parse HEAD)" = "$sha1" &&
  test -z "$(git status --porcelain -unormal; git stash list)" ||
  printf 'work %s\\n' "$displaypath"
git status --porcelain -unormal --ignored=matching | while read -r kind name; do
  if [ "$kind" = '!!' ]; then printf 'ignored %s\\n' "$displaypath/$name"; fi
done`;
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

/** Returns the ignored folders in a worktree's submodules, which are not saved. Throws if they hold anything else. */
export async function droppedInSubmodules(git: Git): Promise<string[]> {
  const staged = (await git.run(['ls-files', '--stage', '-z'])).matchAll(/(?:^|\0)160000 [^\t]+\t([^\0]+)/g);
  const submodules = [...staged].map(([, name]) => name!);
  for (const name of submodules) {
    const inside = await fs.readdir(path.join(git.folder, name)).catch((): string[] => []);
    if (inside.length && !inside.includes('.git'))
      throw new Error(`The submodule ${name} is not checked out, and has files. Move them away first.`);
  }
  if (!submodules.length) return [];
  const text = await git.run(['submodule', 'foreach', '--quiet', '--recursive', SURVEY_SUBMODULE]);
  const [work, ignored] = [/^work (.+)/gm, /^ignored (.+)/gm].map((pattern) =>
    [...text.matchAll(pattern)].map(([, name]) => name!),
  );
  if (work!.length) throw new Error(`The submodule ${someOf(work!)} has work that is not committed and pushed.`);
  const files = ignored!.filter((name) => !/\/"?$/.test(name));
  if (files.length)
    throw new Error(`Muster cannot save ${someOf(files)}, since it is in a submodule. Move it away first.`);
  return ignored!;
}

/** A worktree's submodules keep their repositories with it, also after their files have gone. */
async function requireSubmodulesPushed(git: Git, ownGitFolder: string): Promise<void> {
  const pending = [path.join(ownGitFolder, 'modules')];
  for (const folder of pending) {
    const entries = await fs.readdir(folder, { withFileTypes: true }).catch(() => []);
    if (!entries.some((entry) => entry.name === 'HEAD' && entry.isFile()))
      pending.push(...entries.map(({ name }) => path.join(folder, name)));
    else if (await hasUnpushed(git.with({ GIT_DIR: folder, GIT_WORK_TREE: git.folder })))
      throw new Error(`The submodule ${path.basename(folder)} has work that is not committed and pushed.`);
    else pending.push(path.join(folder, 'modules'));
  }
}

/** Throws with the cause if a worktree holds something that Muster could not bring back. */
export async function requireSavable(git: Git): Promise<void> {
  const unfinished = await unfinishedIn(git.folder);
  if (unfinished) throw new Error(`It is in the middle of ${unfinished}. Finish or abort that first.`);
  const inner = (await listCheckouts(git)).find(
    (each) => each.path !== git.folder && !each.missing && isInside(git.folder, each.path),
  );
  if (inner) throw new Error(`It holds another worktree, ${inner.path}.`);
  const { unmerged, dirty, ignored, nested } = await statusOf(git);
  requireReadableNames([...dirty.keys(), ...ignored, ...nested]);
  if (unmerged.length) throw new Error(`It has unresolved conflicts in ${someOf(unmerged)}.`);
  await droppedInSubmodules(git);
  await requireSubmodulesPushed(git, await ownFolder(git.folder));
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
