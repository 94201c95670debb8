// Works out what files would be with a change taken back, and with every later change kept.
import { type Change, type Difference, isBinary, isLarge, isLink, isSame, pathsOf, type Side } from './change.ts';
import { byPath, measure } from './measure.ts';
import { mergeLines } from './merge.ts';
import type { Store } from './store.ts';

/** What some files are, by path. */
export type Files = Map<string, Side>;

/** The one of three values that keeps both changes, or undefined if both sides changed it, and differently. */
const pickChanged = <T>(base: T, ours: T, theirs: T): T | undefined =>
  base === ours ? theirs : base === theirs || ours === theirs ? ours : undefined;

/** Undefined means a conflict. */
function mergeSides(store: Store, base: Side, ours: Side, theirs: Side): Side | undefined {
  if (isSame(theirs, base) || isSame(theirs, ours)) return ours;
  if (isSame(ours, base)) return theirs;
  if (!base || !ours || !theirs) return undefined;
  const all = [base, ours, theirs];
  if (all.some((side) => side.large ?? isLink(side))) return undefined;
  const mode = pickChanged(base.mode, ours.mode, theirs.mode) ?? theirs.mode;
  const blob = pickChanged(base.blob, ours.blob, theirs.blob);
  if (blob) return { blob, mode };
  const contents = all.map((side) => store.read(side.blob)) as [Buffer, Buffer, Buffer];
  const merged = !contents.some(isBinary) && mergeLines(...contents);
  return merged ? { blob: store.put(merged), mode } : undefined;
}

/** Takes a change back in `files`, and returns what that did. On a conflict it changes nothing, and returns undefined. */
export function takeBack(store: Store, change: Difference, files: Files): Difference | undefined {
  const { path, from, before, after } = change;
  const now = files.get(path) ?? null;
  if (from && files.get(from)) {
    // The old name is taken, which is fine only if the file has already been renamed back.
    const back = files.get(from)!;
    return !now && isSame(back, before) ? { path: from, before: back, after: back } : undefined;
  }
  const merged = isLarge(change) ? undefined : mergeSides(store, after, before, now);
  if (merged === undefined) return undefined;
  files.set(path, null).set(from ?? path, merged);
  return { path: from ?? path, from: from && path, before: now, after: merged };
}

/** What several changes, the oldest first, come to. Edits that others made in between are left out where they can be. */
export async function net(store: Store, env: Record<string, string>, changes: Change[]): Promise<Change[]> {
  const uses = Map.groupBy(changes.flatMap(pathsOf), (path) => path);
  const isAlone = (change: Change): boolean => pathsOf(change).every((path) => uses.get(path)!.length === 1);
  const chained = changes.filter((change) => !isAlone(change));
  const latest: Files = new Map();
  for (const { path, from, after } of chained) latest.set(from ?? path, null).set(path, after);
  const earliest = new Map(latest);
  for (const change of chained.toReversed())
    if (!takeBack(store, change, earliest))
      earliest.set(change.path, null).set(change.from ?? change.path, change.before);
  const differences = [...latest]
    .map(([path, after]) => ({ path, before: earliest.get(path)!, after }))
    .filter(({ before, after }) => !isSame(before, after));
  const [movedIn, doubtful, merged] = (['movedIn', 'doubtful', 'merged'] as const).map(
    (flag) => new Set(chained.filter((change) => change[flag]).flatMap(pathsOf)),
  );
  const joined = (await measure(store, env, differences)).map((change) => ({
    ...change,
    movedIn: movedIn!.has(change.path) || undefined,
    doubtful: pathsOf(change).some((path) => doubtful!.has(path)) || undefined,
    merged: pathsOf(change).some((path) => merged!.has(path)) || undefined,
  }));
  return [...changes.filter(isAlone), ...joined].toSorted(byPath);
}
