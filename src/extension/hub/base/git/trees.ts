// Trees and merges that no checkout has. They touch no index and no ref.
import fs from 'node:fs/promises';
import os from 'node:os';
import path from 'node:path';
import { type Git, GitError } from './run.ts';
import type { Status } from './status.ts';

/** Commits that only serve a comparison need no identity, and equal contents give equal ids. */
const ANONYMOUS = Object.fromEntries(
  ['AUTHOR', 'COMMITTER'].flatMap((who) =>
    Object.entries({ NAME: 'Muster', EMAIL: 'muster@example.invalid', DATE: '@1000000000 +0000' }).map(
      ([field, value]) => [`GIT_${who}_${field}`, value],
    ),
  ),
);

/** Uncommitted files: those to read from the disk, and those to leave out. */
export interface Edits {
  present: string[];
  deleted: string[];
  modes?: [name: string, mode: string][];
}

export const editsOf = ({ dirty, deleted, modes }: Status, names = [...dirty.keys()]): Edits => ({
  present: names.filter((name) => !deleted.has(name)),
  deleted: names.filter((name) => deleted.has(name)),
  modes: names.flatMap((name) => (modes.has(name) ? [[name, modes.get(name)!]] : [])),
});

/** Brings these entries of the index in line with the disk. */
export async function stage(git: Git, { present, deleted, modes = [] }: Edits): Promise<void> {
  const withMode = (wanted: string): string[] => modes.flatMap(([name, mode]) => (mode === wanted ? name : []));
  for (const [names, flags] of [
    [deleted, ['--force-remove']],
    [present, ['--add', '--remove', '--replace']],
    [withMode('100755'), ['--chmod=+x']],
    [withMode('100644'), ['--chmod=-x']],
  ] as const)
    if (names.length)
      await git.run(['update-index', ...flags, '-z', '--stdin'], {
        input: `${names.join('\0')}\0`,
        config: ['core.safecrlf=false'],
      });
}

/** The tree of a commit, with these files as they are on the disk. */
export async function treeWith(git: Git, commit: string, edits: Edits): Promise<string> {
  if (!edits.present.length && !edits.deleted.length) return git.line('rev-parse', `${commit}^{tree}`);
  const folder = await fs.mkdtemp(path.join(os.tmpdir(), 'muster-'));
  // A split index would put its shared half into the repository.
  const count = Number(git.env.GIT_CONFIG_COUNT ?? 0);
  const apart = git.with({
    GIT_INDEX_FILE: path.join(folder, 'index'),
    GIT_CONFIG_COUNT: String(count + 1),
    [`GIT_CONFIG_KEY_${count}`]: 'core.splitIndex',
    [`GIT_CONFIG_VALUE_${count}`]: 'false',
  });
  try {
    await apart.run(['read-tree', commit]);
    await stage(apart, edits);
    return await apart.line('write-tree');
  } finally {
    await fs.rm(folder, { recursive: true, force: true });
  }
}

/** A commit that stands for a tree where git takes only commits. */
export const standIn = (git: Git, tree: string, parent: string): Promise<string> =>
  git.with(ANONYMOUS).line('commit-tree', '--no-gpg-sign', '-p', parent, '-m', 'Uncommitted changes', tree);

/** What merging two commits would give, and the files that would conflict. */
export async function testMerge(git: Git, a: string, b: string): Promise<{ tree: string; conflicts: string[] }> {
  const text = await git
    .run(['merge-tree', '--write-tree', '--name-only', '--no-messages', '-z', a, b], { upTo: 1 })
    .catch((error: unknown) => {
      const isOld = error instanceof GitError && /^usage: |unknown rev --write-tree/.test(error.output);
      throw isOld ? new Error('Testing a merge needs git 2.38 or later.') : error;
    });
  const [tree = '', ...conflicts] = text.split('\0').filter(Boolean);
  // A commit that is missing has the same exit code as a conflict.
  if (!/^[0-9a-f]{40,}$/.test(tree)) throw new Error('The repository lacks a commit that the merge needs.');
  return { tree, conflicts: [...new Set(conflicts)] };
}

export const namesBetween = (git: Git, a: string, b: string): Promise<string[]> =>
  git.names('diff-tree', '-r', '-z', '--name-only', '--no-renames', a, b);

/** The same git, which writes its objects to `folder` and so leaves none in the repository at `common`. */
export async function withoutTrace(git: Git, common: string, folder: string): Promise<Git> {
  await fs.mkdir(path.join(folder, 'info'), { recursive: true, mode: 0o700 });
  await fs.writeFile(path.join(folder, 'info', 'alternates'), `${path.join(common, 'objects')}\n`);
  return git.with({ GIT_OBJECT_DIRECTORY: folder });
}
