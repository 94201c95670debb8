// After a pop, the files hold the only copy of a stash's work. All checkouts of a repository share the stashes.
import fs from 'node:fs/promises';
import path from 'node:path';
import { holderOf, listCheckouts } from '../../base/git/checkouts.ts';
import type { Git } from '../../base/git/run.ts';
import { statusOf } from '../../base/git/status.ts';
import { ownFolder } from '../../base/projects.ts';
import type { Comparison } from '../snapshots/index.ts';

export interface StashEvidence {
  startedAt: number;
  /** One of the turn's commands pops or drops a stash. */
  popsStash: boolean;
}

/** A diff gives up on renames among more than 1,000 files, and a merge at 7,000. */
const FIND_RENAMES = ['-M', '-l7000'];
const FILES_COMPARED = 20;

interface StashedFile {
  name: string;
  blob: string;
}

async function filesOf(git: Git, stash: string): Promise<StashedFile[]> {
  const changes = await git.line(
    'stash',
    'show',
    '--include-untracked',
    '--raw',
    '--no-abbrev',
    '--no-renames',
    '-z',
    stash,
  );
  return Array.from(changes.matchAll(/(\w+) [A-Z]\0([^\0]+)/g), ([, blob, name]) => ({ blob: blob!, name: name! }));
}

/** With the names that a stash's files have been given since, because a pop follows those. */
async function namesOf(git: Git, stash: string, files: StashedFile[]): Promise<string[]> {
  const renames = await git.line(
    'diff-index',
    '--cached',
    ...FIND_RENAMES,
    '--diff-filter=R',
    '--name-status',
    '-z',
    `${stash}^`,
    '--',
  );
  const renamed = new Map(Array.from(renames.matchAll(/R\d+\0([^\0]+)\0([^\0]+)/g), ([, from, to]) => [from!, to!]));
  return files.flatMap(({ name }) => [name, renamed.get(name) ?? name]);
}

/** Whether the checkout of a stash's branch has one of its files uncommitted, and just as the stash has it. */
async function wentBack(git: Git, stash: string, files: StashedFile[]): Promise<boolean> {
  const branch = /^(?:WIP on|On) ([^:]+):/.exec(await git.line('show', '-s', '--format=%s', stash))?.[1];
  const holder = branch && (await holderOf(git, branch));
  if (!holder || holder.path === git.folder) return false;
  const there = git.in(holder.path);
  const { dirty, deleted } = await statusOf(there);
  const stashed = files.filter(({ name }) => dirty.has(name) && !deleted.has(name)).slice(0, FILES_COMPARED);
  const blobs = (await there.line('hash-object', '--', ...stashed.map(({ name }) => name))).split('\n');
  return stashed.some(({ blob }, index) => blob === blobs[index]);
}

/** A stash that was made and popped within a turn is in neither snapshot. Making it writes the index of its checkout. */
async function mayHaveStashedElsewhere(git: Git, since: number): Promise<boolean> {
  for (const { path: folder, missing } of await listCheckouts(git)) {
    if (missing || folder === git.folder) continue;
    const index = await fs.stat(path.join(await ownFolder(folder), 'index')).catch(() => undefined);
    if (index && index.mtimeMs >= since) return true;
  }
  return false;
}

/** Whether a turn may have popped work that its files did not have before. */
export async function hasPopped(
  git: Git,
  { goneStashes, differences }: Comparison,
  { startedAt, popsStash }: StashEvidence,
): Promise<boolean> {
  const changed = new Set(differences.map((each) => each.path));
  if (!changed.size) return false;
  for (const stash of goneStashes) {
    const files = await filesOf(git, stash);
    const names = await namesOf(git, stash, files);
    if (names.some((name) => changed.has(name)) || !(await wentBack(git, stash, files).catch(() => false))) return true;
  }
  return popsStash && mayHaveStashedElsewhere(git, startedAt);
}
