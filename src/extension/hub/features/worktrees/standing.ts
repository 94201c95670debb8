// How one worktree stands against its base, uncommitted work included.
import fs from 'node:fs/promises';
import path from 'node:path';
import { totalsOf } from '../../../protocol/changes.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { BaseComparison } from '../../../protocol/worktrees.ts';
import { eachOf } from '../../base/copying.ts';
import type { Git } from '../../base/git/run.ts';
import { statusOf } from '../../base/git/status.ts';
import { editsOf, namesBetween, standIn, testMerge, treeWith } from '../../base/git/trees.ts';

/** How many of the base's commits are compared with a branch, in search of its squash. */
const SQUASH_CANDIDATES = 200;
/** A line of the reflog that made a commit other than a merge, or that is Muster's landing. */
const OWN_COMMIT =
  /^(\w+) (commit(?! \(merge)|cherry-pick|revert|am|land|(?:rebase|pull)[^:]*\((?:pick|continue|squash|fixup|reword))\b/gm;

/** A worktree's files at one moment. */
export interface Files {
  /** Differs whenever the files may. */
  stamp: string;
  head: string;
  dirty: boolean;
  /** All of its files but the very large, and a commit of those. */
  tree: string;
  commit: string;
  ignored: Set<string>;
}

export interface Look extends Files {
  baseTip?: string;
  standing: BaseComparison;
  /** The paths that it has changed since it left the base. */
  changed: Set<string>;
  distance: Distance;
  /** What git printed of the lines added and removed since the fork. */
  numstat: string;
}

/** Where a branch left its base, and how many commits each has had since. */
interface Distance {
  fork: string;
  ahead: number;
  behind: number;
}

/** `git` must write its objects outside the repository. */
async function filesOf(git: Git, known: Files | undefined): Promise<Files> {
  const status = await statusOf(git);
  const { head } = status;
  if (!head) throw new Error('It has no commit yet.');
  if (status.dirty.size > LIMITS.snapshotFiles)
    throw new Error(`It has more than ${LIMITS.snapshotFiles.toLocaleString('en')} uncommitted files.`);
  const [stamps, names] = [[head, ...status.nested, ...status.deleted], [] as string[]];
  let room = LIMITS.snapshotBytes;
  await eachOf([...status.dirty.keys()], async (name) => {
    const stats = await fs.lstat(path.join(git.folder, name)).catch(() => undefined);
    const size = stats?.size ?? 0;
    stamps.push(`${name} ${size} ${stats?.ctimeMs}`);
    if (size <= LIMITS.snapshotFileBytes && (room -= size) >= 0) names.push(name);
  });
  const [stamp, ignored] = [stamps.toSorted().join('\0'), new Set(status.ignored)];
  if (stamp === known?.stamp) return { ...known, ignored };
  const tree = await treeWith(git, head, editsOf(status, names));
  const commit = names.length ? await standIn(git, tree, head) : head;
  return { stamp, head, tree, commit, ignored, dirty: status.dirty.size + status.nested.length > 0 };
}

/** A branch that has changes. `file` is any that it changed. */
type Branch = Record<'fork' | 'head' | 'baseTip' | 'file', string>;

/** Whether one commit of the base has exactly the branch's patch. */
async function wasSquashed(git: Git, { fork, head, baseTip, file }: Branch): Promise<boolean> {
  const idsOf = async (patches: Promise<string>): Promise<string[]> =>
    (await git.run(['patch-id', '--verbatim'], { input: await patches, upTo: 129 })).match(/^\w+/gm) ?? [];
  const input = await git.run(['rev-list', `-${SQUASH_CANDIDATES}`, `${fork}..${baseTip}`, '--', file]);
  const [[own], others] = await Promise.all([
    idsOf(git.run(['diff-tree', '-p', '--full-index', fork, head])),
    idsOf(git.run(['diff-tree', '--stdin', '-p', '--full-index'], { input })),
  ]);
  return others.includes(own!);
}

/** Whether the base has all that a branch changed, given the result of merging the two. */
async function isInBase(git: Git, merge: { tree: string; conflicts: string[] }, branch: Branch): Promise<boolean> {
  if (merge.conflicts.length) return wasSquashed(git, branch);
  return merge.tree === (await git.line('rev-parse', `${branch.baseTip}^{tree}`));
}

async function distanceOf(git: Git, head: string, baseTip: string): Promise<Distance> {
  const counts =
    baseTip === head ? '0 0' : await git.line('rev-list', '--left-right', '--count', `${baseTip}...${head}`);
  const [behind = 0, ahead = 0] = counts.split(/\s/).map(Number);
  const fork = !ahead ? head : !behind ? baseTip : await git.ask('merge-base', baseTip, head);
  if (!fork) throw new Error('It has no commit in common with its base.');
  return { fork, ahead, behind };
}

/** A branch without changes may be new, landed or thrown away. Its head says which if that was made in its worktree, and else the last commit that was. */
async function hasLanded(git: Git, head: string, distance: Distance, baseTip: string): Promise<boolean> {
  const own = [...(await git.run(['reflog', '-200', '--format=%H %gs'], { upTo: 128 })).matchAll(OWN_COMMIT)];
  const [, last, how] = own.find(([, commit]) => commit === head) ?? own[0] ?? [];
  if (!last) return false;
  const { fork, ahead } = last === head ? distance : await distanceOf(git, last, baseTip);
  if (!ahead) return true;
  const [file] = last === head ? [] : await namesBetween(git, fork, last);
  // After a squash, Muster leaves the branch's own commits under a merge that changes nothing.
  if (!file) return how === 'land';
  return isInBase(git, await testMerge(git, baseTip, last), { fork, head: last, baseTip, file });
}

async function compare(
  git: Git,
  { head, commit, dirty }: Files,
  baseTip = head,
  known?: Look,
): Promise<Pick<Look, 'standing' | 'changed' | 'distance' | 'numstat'>> {
  const neitherMoved = known?.head === head && (known.baseTip ?? head) === baseTip;
  const distance = neitherMoved ? known.distance : await distanceOf(git, head, baseTip);
  const { fork, ahead, behind } = distance;
  const numstat =
    fork === commit
      ? ''
      : known?.distance.fork === fork && known.commit === commit
        ? known.numstat
        : await git.run(['diff-tree', '-r', '-z', '-M', '--numstat', fork, commit]);
  const files = [...numstat.matchAll(/([\d-]+)\t([\d-]+)\t(?:\0([^\0]+)\0)?([^\0]+)\0/g)];
  const changes = totalsOf(
    files.map(([, added, removed]) => ({ added: Number(added) || 0, removed: Number(removed) || 0 })),
  );
  const merge = behind && files.length ? await testMerge(git, baseTip, commit) : undefined;
  const isMerged = async (): Promise<boolean> =>
    files.length
      ? !!merge && isInBase(git, merge, { fork, head, baseTip, file: files[0]![4]! })
      : hasLanded(git, head, distance, baseTip).catch(() => false);
  const merged = !dirty && (await isMerged());
  return {
    distance,
    numstat,
    standing: { dirty, ahead, behind, merged, changes, conflicts: merged ? [] : (merge?.conflicts ?? []) },
    changed: new Set(merged ? [] : files.flatMap(([, , , from, to]) => (from ? [from, to!] : to!))),
  };
}

/** Does again only what has changed since `known`. Without `stale`, the files are not read again. */
export async function lookAt(
  git: Git,
  baseTip: string | undefined,
  known: Look | undefined,
  stale: boolean,
): Promise<Look> {
  const present = known && !stale ? known : await filesOf(git, known);
  const isSame = known?.commit === present.commit && known.dirty === present.dirty && known.baseTip === baseTip;
  const { standing, changed, distance, numstat } = isSame ? known : await compare(git, present, baseTip, known);
  return {
    ...present,
    baseTip,
    changed,
    distance,
    numstat,
    standing: baseTip ? standing : { ...standing, merged: false },
  };
}
