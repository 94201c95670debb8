// Moves a branch together with the checkout that has it, and leaves every other edit there alone.
import fs from 'node:fs/promises';
import path from 'node:path';
import { eachOf, isObstructed } from '../../base/copying.ts';
import { branchOf, exists, holderOf } from '../../base/git/checkouts.ts';
import type { Git } from '../../base/git/run.ts';
import type { Status } from '../../base/git/status.ts';
import { type Edits, namesBetween, stage } from '../../base/git/trees.ts';

/** What git says when it refuses before it has written anything, as for a file that was saved this moment. */
const REFUSED_UNWRITTEN = /not uptodate|would be (overwritten|removed)|would lose|index\.lock': File exists/;

export const NO_EDITS: Edits = { present: [], deleted: [] };

export interface Move {
  /** Absent if no checkout has the branch. */
  folder?: string;
  ref: string;
  before: string;
  after: string;
  /** The uncommitted files that the move replaces, and `before` with those, as a tree. */
  taken: Edits;
  treeBefore: string;
  /** The index as a tree, which says how those files were staged. */
  staged?: string;
}

const parentsOf = (name: string): string[] =>
  name
    .split('/')
    .slice(0, -1)
    .map((_, depth, parts) => parts.slice(0, depth + 1).join('/'));

/** Those of `changed` that cannot be written without overwriting one of `own`, which are files or whole folders. */
export async function inTheWay(folder: string, own: string[], changed: string[]): Promise<string[]> {
  const names = new Set(own.map((name) => name.replace(/\/$/, '')));
  const [holders, written] = [new Set([...names].flatMap(parentsOf)), new Set(changed)];
  const blocked: string[] = [];
  await eachOf(changed, async (name) => {
    const parent = parentsOf(name).find((each) => names.has(each) && !written.has(each));
    const isInside = parent && ((await exists(path.join(folder, name))) || (await isObstructed(folder, name)));
    if (names.has(name) || holders.has(name) || isInside) blocked.push(name);
  });
  return blocked.toSorted();
}

/** All in a checkout that no commit has. Git itself would overwrite the ignored files among them. A move never enters a submodule. */
export const ownFiles = ({ dirty, ignored, nested, movedSubmodules }: Status): string[] =>
  [...dirty.keys(), ...ignored, ...nested].filter((name) => !movedSubmodules.includes(name));

/** Adds what is staged, just before the move begins. */
export const withIndex = async (git: Git, move: Move): Promise<Move> =>
  move.taken.present.length + move.taken.deleted.length
    ? { ...move, staged: await git.in(move.folder!).line('write-tree') }
    : move;

const listOf = (names: string[]): string => `${names.join('\0')}\0`;

/** Replaces the files that differ between two trees, or changes nothing. Doing it again is harmless. */
async function switchFiles(git: Git, from: string, to: string, taken = NO_EDITS): Promise<void> {
  const changed = [...(await namesBetween(git, from, to)), ...taken.present, ...taken.deleted];
  const pending = new Set(await git.names('diff-index', '--cached', '-z', '--name-only', '--no-renames', to));
  if (!changed.some((name) => pending.has(name))) return;
  await stage(git, taken);
  await git.run(['update-index', '-q', '--refresh'], { upTo: 1 });
  const args = ['read-tree', '-m', '-u', '--no-recurse-submodules', from, to];
  await git.run(args.toSpliced(1, 0, '--dry-run'));
  await git
    .with({ LC_ALL: 'C' })
    .run(args, { asPerson: true })
    .catch(async (error: unknown) => {
      if (REFUSED_UNWRITTEN.test(String(error))) throw error;
      // Git had found these files untouched, so whatever differs now was half written, as on a full disk.
      const [added, others] = await Promise.all(
        ['A', 'a'].map((kind) =>
          git.names('diff-tree', '-r', '-z', '--name-only', '--no-renames', `--diff-filter=${kind}`, from, to),
        ),
      );
      await eachOf(added!, (name) => fs.unlink(path.join(git.folder, name)).catch(() => {}));
      await git.run(['checkout-index', '--force', '-z', '--stdin'], {
        input: listOf(others!),
        asPerson: true,
        upTo: 128,
      });
      throw error;
    });
}

/** Stages the replaced files as they were. The index has them as `treeBefore` does, or as it did before the move. */
async function restage(git: Git, { before, taken, staged = before }: Move): Promise<void> {
  const names = [...taken.present, ...taken.deleted];
  if (!names.length) return;
  // A sparse checkout leaves out the files beyond its patterns, and these have no other copy.
  const absent: string[] = [];
  await eachOf(taken.present, async (name) => (await exists(path.join(git.folder, name))) || absent.push(name));
  if (absent.length)
    for (const command of [['update-index', '--no-skip-worktree'], ['checkout-index']])
      await git.run([...command, '-z', '--stdin'], { input: listOf(absent), asPerson: true });
  const tree = (await git.ask('rev-parse', '--verify', '--quiet', `${staged}^{tree}`)) ?? before;
  await git.run(['reset', '--quiet', tree, '--pathspec-from-file=-', '--pathspec-file-nul'], { input: listOf(names) });
}

/** The ref moves only if it is still where it was. `why` goes into the reflog. */
async function travel(repository: Git, move: Move, back: boolean, why: string): Promise<void> {
  const { folder, ref, before, after, treeBefore, taken } = move;
  const git = folder ? repository.in(folder) : repository;
  const [from, to] = back ? [after, treeBefore] : [treeBefore, after];
  try {
    if (folder) await switchFiles(git, from, to, back ? NO_EDITS : taken);
    await git
      .run(['update-ref', '-m', why, ref, ...(back ? [before, after] : [after, before])])
      .catch(async (error: unknown) => {
        if (folder) await switchFiles(git, to, from);
        throw error;
      });
  } catch (error) {
    if (folder && !back) await restage(git, move).catch(() => {});
    throw error;
  }
  if (folder && back) await restage(git, move);
}

/** Throws unless the branch is still in the checkout for which the move was planned. */
export async function requireSameHolder(git: Git, { ref, folder }: Move): Promise<void> {
  const branch = branchOf(ref);
  if ((await holderOf(git, branch))?.path !== folder)
    throw new Error(`${branch} was checked out elsewhere meanwhile. Try again.`);
}

export const moveForward = (git: Git, move: Move, why: string): Promise<void> => travel(git, move, false, why);
export const moveBack = (git: Git, move: Move, why: string): Promise<void> => travel(git, move, true, why);
