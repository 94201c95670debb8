// Counts changed lines and finds renames, with git, so that the figures are those that git gives elsewhere.
import fs from 'node:fs';
import path from 'node:path';
import { gitBytes } from '../../base/git/run.ts';
import { type Change, type Difference, isLarge } from './change.ts';
import type { Store } from './store.ts';

const DIFF = 'diff --no-index --no-ext-diff --no-textconv --find-renames'.split(' ');
const COUNTS = /([\d-]+)\t([\d-]+)\t\0([^\0]*)\0([^\0]*)\0/g;

export const scratchOf = (store: Store): string => path.join(path.dirname(store.file), 'scratch');

/** Writes both sides to the folders `a` and `b`, each under its index, and compares those. */
async function diffOf(
  store: Store,
  env: Record<string, string>,
  differences: Difference[],
  options: string[],
): Promise<string> {
  fs.mkdirSync(scratchOf(store), { recursive: true, mode: 0o700 });
  const folder = fs.mkdtempSync(scratchOf(store) + path.sep);
  try {
    for (const side of ['a', 'b']) fs.mkdirSync(path.join(folder, side));
    for (const [index, { before, after }] of differences.entries()) {
      if (before) fs.writeFileSync(path.join(folder, 'a', String(index)), store.read(before.blob));
      if (after) fs.writeFileSync(path.join(folder, 'b', String(index)), store.read(after.blob));
    }
    // The storage folder may lie in a repository, whose settings must not apply.
    const outside = { ...env, GIT_CEILING_DIRECTORIES: scratchOf(store) };
    const config = ['core.autocrlf=false'];
    return String(await gitBytes(folder, outside, [...DIFF, ...options, 'a', 'b'], { upTo: 1, config }));
  } finally {
    fs.rmSync(folder, { recursive: true, force: true });
  }
}

/** Returns the differences in the order of their paths, with a deletion and an addition of like files as one rename. */
export async function measure(store: Store, env: Record<string, string>, all: Difference[]): Promise<Change[]> {
  const changes = new Map(all.map((each): [Difference, Change] => [each, { ...each, added: 0, removed: 0 }]));
  const kept = all.filter((each) => !isLarge(each));
  const text = kept.length ? await diffOf(store, env, kept, ['--numstat', '-z']) : '';
  for (const [, added, removed, ...names] of text.matchAll(COUNTS)) {
    const [left, right] = names.map((name) => kept[Number(/\d+$/.exec(name)?.[0])]);
    const change = changes.get((right ?? left)!)!;
    Object.assign(change, added === '-' ? { binary: true } : { added: Number(added), removed: Number(removed) });
    if (left && right && left !== right && changes.delete(left))
      Object.assign(change, { from: left.path, before: left.before, movedIn: undefined });
  }
  return [...changes.values()].toSorted(byPath);
}

export const byPath = (a: { path: string }, b: { path: string }): number => (a.path < b.path ? -1 : 1);
