// Works out what a landing would do, and every reason to refuse it that needs no check. It writes only objects.
import path from 'node:path';
import { someOf } from '../../../protocol/changes.ts';
import { eachOf, fingerprint } from '../../base/copying.ts';
import { exists, hasUnpushed, holderOf } from '../../base/git/checkouts.ts';
import { Git } from '../../base/git/run.ts';
import { statusOf } from '../../base/git/status.ts';
import { editsOf, namesBetween, standIn, testMerge, treeWith } from '../../base/git/trees.ts';
import type { Made, Worktrees } from '../worktrees/index.ts';
import { inTheWay, type Move, NO_EDITS, ownFiles } from './move.ts';
import { conflict, leftMarkers } from './refusals.ts';
import { requireNoneCopied, requireSettled, type Work, workIn } from './work.ts';

export interface Proposal {
  work: Work;
  baseTip: string;
  /** The worktree's files, and those merged with the base, as trees. */
  own: string;
  merged: string;
}

type Occupants = Worktrees['occupants'];

export const overlap = (names: string[], folder: string): Error =>
  new Error(`Your own changes to ${someOf(names)} in ${folder} are in the way. Commit or stash them first.`);

/** The checkout that has the base, if any. Throws unless Muster may change these files there. */
export async function baseCheckout(
  git: Git,
  base: string,
  changed: string[],
  occupants: Occupants,
): Promise<Git | undefined> {
  const folder = (await holderOf(git, base))?.path;
  if (!folder) return undefined;
  await requireSettled(folder);
  occupants.requireNoTurn(folder);
  await occupants.requireSaved(folder, changed);
  return git.in(folder);
}

/**
 * The move of the base to `after`. An uncommitted file there is replaced only if that loses nothing: it already has the
 * landed contents, or it is still what was brought into the worktree.
 */
export async function baseMove(
  git: Git,
  base: string,
  before: string,
  after: string,
  occupants: Occupants,
  made?: Made,
): Promise<Move> {
  const changed = await namesBetween(git, before, after);
  const move = { ref: `refs/heads/${base}`, before, after, taken: NO_EDITS, treeBefore: before };
  const there = await baseCheckout(git, base, changed, occupants);
  if (!there) return move;
  const status = await statusOf(there);
  const taken = editsOf(
    status,
    changed.filter((name) => status.dirty.has(name) && !status.movedSubmodules.includes(name)),
  );
  const names = [...taken.present, ...taken.deleted];
  const treeBefore = names.length ? await treeWith(there, before, taken) : before;
  const differing = new Set(names.length ? await namesBetween(git, treeBefore, after) : []);
  const harmless = new Set<string>();
  for (const name of names.filter((each) => !status.stagedOtherwise.includes(each)))
    if (!differing.has(name) || made?.brought?.[name] === (await fingerprint(path.join(there.folder, name))))
      harmless.add(name);
  const blocked = await inTheWay(
    there.folder,
    ownFiles(status).filter((name) => !harmless.has(name)),
    changed,
  );
  if (blocked.length) throw overlap(blocked, there.folder);
  return { ...move, folder: there.folder, taken, treeBefore };
}

/** `git` runs in the worktree. Throws if the two conflict. */
export async function mergeWork(git: Git, work: Work, base: string, baseTip: string): Promise<Proposal> {
  const own = await treeWith(git, work.head, work.edits);
  const { tree: merged, conflicts } = await testMerge(git, baseTip, await standIn(git, own, work.head));
  if (conflicts.length) throw conflict(base, conflicts);
  return { work, baseTip, own, merged };
}

/** The line between the two sides is left out, since a heading's underline looks the same. */
const MARKER = '^(<{7}|[|]{7}|>{7})([[:space:]]|$)';

/** The files that gain conflict markers. Git's own check would miss those that are marked `-diff`, such as lockfiles. */
async function gainingMarkers(git: Git, before: string, after: string): Promise<string[]> {
  const markersIn = async (tree: string, name: string): Promise<number> =>
    Number((await git.ask('grep', '--text', '--no-color', '-hcE', MARKER, tree, '--', name)) ?? 0);
  const recounted = ['-M', '--pickaxe-regex', `-S${MARKER}`];
  const found: string[] = [];
  for (const name of await git.names('diff-tree', '-r', '-z', '--name-only', ...recounted, before, after)) {
    const size = (await git.names('check-attr', '-z', 'conflict-marker-size', '--', name))[2];
    const hasUsualMarkers = (Number(size) || 7) === 7;
    if (hasUsualMarkers && (await markersIn(after, name)) > (await markersIn(before, name))) found.push(name);
  }
  return found;
}

/** `git` runs in the worktree, and should write its objects outside the repository. */
export async function propose(git: Git, base: string, occupants: Occupants, made?: Made): Promise<Proposal> {
  const [work, baseTip] = await Promise.all([workIn(git, base, occupants), git.commitOf(`refs/heads/${base}`)]);
  if (!baseTip) throw new Error(`Its base, ${base}, no longer exists.`);
  const proposal = await mergeWork(git, work, base, baseTip);
  const [changed, incoming] = await Promise.all(
    [baseTip, proposal.own].map((tree) => namesBetween(git, tree, proposal.merged)),
  );
  if (!changed!.length) throw new Error(`It has nothing that ${base} lacks.`);
  const marked = await gainingMarkers(git, baseTip, proposal.merged);
  if (marked.length) throw leftMarkers(marked);
  requireNoneCopied(changed!, made?.included);
  const { GIT_OBJECT_DIRECTORY: _, ...plain } = git.env;
  await eachOf(changed!, async (name) => {
    const folder = path.join(git.folder, name);
    if ((await exists(path.join(folder, '.git'))) && (await hasUnpushed(new Git(folder, plain), false)))
      throw new Error(`The submodule ${name} is at a commit that only this worktree has. Push it first.`);
  });
  const ignored = await inTheWay(git.folder, work.status.ignored, incoming!);
  if (ignored.length)
    throw new Error(`${base} has ${someOf(ignored)}, which the worktree has as an ignored file. Move that away first.`);
  await baseMove(git, base, baseTip, proposal.merged, occupants, made);
  return proposal;
}
