// Takes snapshots of one checkout, and compares one with the present.
import fs from 'node:fs';
import { setImmediate as nextTick } from 'node:timers/promises';
import { coalesced } from '../../../protocol/async.ts';
import { LIMITS, megabytes } from '../../../protocol/limits.ts';
import { CLOCK_TICK_MS, type Difference, isLink, isSame, type Side, type Version } from './change.ts';
import { Folder } from './folder.ts';
import { type Committed, isGarbled } from '../../base/git/status.ts';
import { Repository } from './repository.ts';
import type { Store } from './store.ts';
import { bytesOnDisk, type Form, modeOnDisk, type Survey, Surveyor } from './survey.ts';

const MOST_INNER = 30;
const TOO_MUCH = `more than ${LIMITS.snapshotFiles.toLocaleString('en')} files or ${megabytes(LIMITS.snapshotBytes)}`;

/** A commit, and a copy of every file that differs from it. */
export interface Snapshot {
  head: string | null;
  /** A merge, a rebase or the like has begun and not ended, or has left a conflict. */
  unfinished?: boolean;
  /** The commit that such a merge takes in. */
  merging?: string;
  stashes?: string[];
  /** When taking it began, and when the last of its files was written. */
  at: number;
  changedAt: number;
  files: [name: string, side: Side, committed: Committed | null][];
  /** The survey's forms, as a stored content, since snapshots in a row have the same. */
  forms: { blob: string };
  /** Files and folders that the snapshot knows nothing about. Folders end in a slash. */
  ignored: string[];
  leftOut: string[];
  /** Submodules and nested repositories, by folder. */
  inner: [folder: string, snapshot: Snapshot][];
}

export interface Comparison {
  differences: Difference[];
  /** What has, or may have, changed beyond that. */
  leftOut: string[];
  headMoved: boolean;
  /** The stashes that were popped or dropped meanwhile. */
  goneStashes: string[];
  /** The checkout's own head before and after, if that moved or a merge was `unfinished` at either time. */
  heads?: { before: string; after: string; unfinished: boolean; merging?: string };
}

const keptBytes = (size = 0): number => (size > LIMITS.snapshotFileBytes ? 0 : size);

/** Git does not see a file being made private, so a mode that was worked out from git must not open it up again. */
const noWiderThan = (before: Version, after: Version): Version =>
  isLink(before) || isLink(after) || (before.mode ^ after.mode) & 0o100
    ? before
    : { ...before, mode: before.mode & (after.mode | 0o700) };

/** Returns a test of whether a name is one of these, or lies in one of them. */
function within(names: string[]): (name: string) => boolean {
  const all = new Set(names);
  return (name) => all.has(name) || name.matchAll(/\//g).some(({ index }) => all.has(name.slice(0, index + 1)));
}

/** The untracked top folders to leave out, the heaviest first, so that the rest is within the limits. */
function overTheLimit(names: Map<string, Committed | null>, stats: Map<string, fs.Stats>): string[] {
  const weight = (list: string[]): [files: number, bytes: number] => [
    list.length / LIMITS.snapshotFiles,
    list.reduce((sum, name) => sum + keptBytes(stats.get(name)?.size), 0) / LIMITS.snapshotBytes,
  ];
  let [files, bytes] = weight([...names.keys()]);
  if (files <= 1 && bytes <= 1) return [];
  const untracked = [...names.keys()].filter((name) => !names.get(name));
  const groups = [...Map.groupBy(untracked, (name) => /^[^/]*\/?/.exec(name)![0])]
    .map(([folder, list]) => ({ folder, weights: weight(list) }))
    .toSorted((a, b) => Math.max(...b.weights) - Math.max(...a.weights));
  const leftOut: string[] = [];
  for (const { folder, weights } of groups.slice(0, 100)) {
    leftOut.push(folder);
    [files, bytes] = [files - weights[0], bytes - weights[1]];
    if (files <= 1 && bytes <= 1) return leftOut;
  }
  throw new Error(`The folder has ${TOO_MUCH} of uncommitted work.`);
}

export class Checkout {
  readonly folder: Folder;
  readonly repository: Repository;
  private readonly surveyor: Surveyor;
  private readonly inner = new Map<string, Checkout>();
  private stored?: { survey: Survey; generation: number; blob: string };
  private starting?: Promise<void>;
  private latest!: Snapshot;

  constructor(
    root: string,
    private readonly store: Store,
  ) {
    this.folder = new Folder(root, store);
    this.repository = new Repository(root);
    this.surveyor = new Surveyor(this.repository, this.folder);
  }

  /** A snapshot that began after this call. Calls at about the same time share one. */
  async take(env: Record<string, string>): Promise<Snapshot> {
    this.repository.env = env;
    await (this.starting ??= nextTick().then(() => {
      this.starting = undefined;
      return this.capture();
    }));
    return this.latest;
  }

  /** Does the slow part of the first snapshot ahead of it. */
  async prepare(env: Record<string, string>): Promise<void> {
    this.repository.env = env;
    await this.surveyor.current();
  }

  /** Those of these files that the latest snapshot found ignored. */
  ignoredAmong(names: string[]): string[] {
    return names.filter(within(this.latest?.ignored ?? []));
  }

  /** How the files differ now from a snapshot. */
  async compare(before: Snapshot, env: Record<string, string>): Promise<Comparison> {
    return this.differ(before, await this.take(env));
  }

  /** How the files differ now from a commit. */
  async compareWithCommit(head: string | null, env: Record<string, string>): Promise<Comparison> {
    const now = await this.take(env);
    const { dirty } = await this.repository.status();
    // A file that is copied only for its form is unchanged to git, and stays out of the comparison.
    const present = { ...now, files: now.files.filter(([name]) => dirty.has(name)), inner: [] };
    return this.differ({ ...present, head, at: 0, files: [], ignored: [] }, present);
  }

  private readonly capture = coalesced(async () => {
    const { repository, folder } = this;
    const at = Date.now();
    const [{ head, dirty, ignored, nested, unmerged }, survey, underWay, stashes] = await Promise.all([
      repository.status(),
      this.surveyor.current(),
      repository.underWay(),
      repository.stashes(),
    ]);
    const all = new Map([...survey.own, ...dirty]);
    const stats = folder.stats([...all.keys()]);
    const leftOut = overTheLimit(all, stats);
    const isLeftOut = within(leftOut);
    leftOut.push(...all.keys().filter(isGarbled));
    const names = [...all.keys()].filter((name) => !isGarbled(name) && (all.get(name) ?? !isLeftOut(name)));
    const sides = folder.look(names, stats);
    const gitOf = (name: string): fs.Stats | undefined =>
      fs.statSync(folder.pathOf(`${name}/.git`), { throwIfNoEntry: false });
    // A linked worktree inside the checkout, whose .git is a file, is a checkout of its own.
    const folders = [...survey.submodules.filter(gitOf), ...nested.filter((name) => gitOf(name)?.isDirectory())];
    const inner: Snapshot['inner'] = [];
    await Promise.all(
      folders.map(async (name, index) => {
        const taken =
          index < MOST_INNER &&
          (await this.innerAt(name)
            .take(repository.env)
            .catch(() => undefined));
        if (taken) inner.push([name, taken]);
        else leftOut.push(`${name}/`);
      }),
    );
    const files = names.map((name): Snapshot['files'][number] => [name, sides.get(name)!, all.get(name)!]);
    const changedAt = stats.values().reduce((latest, { ctimeMs }) => Math.max(latest, ctimeMs), 0);
    if (unmerged.length) underWay.unfinished = true;
    const forms = { blob: this.storeForms(survey) };
    this.latest = { head, ...underWay, stashes, at, changedAt, files, forms, ignored, leftOut, inner };
  });

  private async differ(before: Snapshot, now: Snapshot): Promise<Comparison> {
    const { repository, folder, store } = this;
    const copied = new Map(before.files.map(([name, side]) => [name, side]));
    const committed = new Map([
      ...now.files.map(([name, , entry]) => [name, entry] as const),
      ...(await repository.between(before.head, now.head)),
    ]);
    const forms = new Map<string, Form>(JSON.parse(String(store.read(before.forms.blob))));
    const innerOf = ({ inner }: Snapshot): string[] => inner.map(([name]) => `${name}/`);
    // A file that was ignored, or in another repository, may have been there all along. Undoing must not delete it.
    const wasUnknown = within([...before.ignored, ...before.leftOut, ...innerOf(before)]);
    const borrowed = [...committed].filter(
      ([name, entry]) => entry && !copied.has(name) && forms.get(name)?.bytes !== 'absent',
    ) as [string, Committed][];
    const unknown = [...committed.keys()].filter(
      (name) => isGarbled(name) || (!committed.get(name) && !copied.has(name) && wasUnknown(name)),
    );
    const names = [...new Set([...copied.keys(), ...committed.keys()]).difference(new Set(unknown))];

    const [stats, sizes] = [folder.stats(names), await repository.sizes(borrowed.map(([, { oid }]) => oid))];
    const fresh = names.filter((name) => !copied.has(name));
    const bytes = [...sizes, ...fresh.map((name) => stats.get(name)?.size)].reduce<number>(
      (sum, size) => sum + keptBytes(size),
      0,
    );
    if (fresh.length > LIMITS.snapshotFiles || bytes > LIMITS.snapshotBytes)
      throw new Error(`The change is ${TOO_MUCH}.`);
    const present = folder.look(names, stats);
    const earlier = new Map([...copied, ...(await this.fromCommit(borrowed, sizes, forms))]);
    const kept = new Set(earlier.values().map((side) => side?.blob));
    const differenceOf = (path: string): Difference => {
      const [was, after] = [earlier.get(path) ?? null, present.get(path)!];
      const { birthtimeMs = 0, mtimeMs = 0 } = stats.get(path) ?? {};
      // A move keeps a file's time of birth, and between disks at least the time of its last change.
      const isOlder = Math.min((!was && birthtimeMs) || Infinity, mtimeMs) < before.at - CLOCK_TICK_MS;
      const movedIn = after && isOlder && !kept.has(after.blob);
      const narrowed = was && after && !copied.has(path) ? noWiderThan(was, after) : was;
      return { path, before: narrowed, after, movedIn: movedIn || undefined };
    };
    const vanished = [...new Set(before.ignored).difference(new Set(now.ignored))].filter(
      (name) => !fs.existsSync(folder.pathOf(name)),
    );
    const comparison: Comparison = {
      differences: names.map(differenceOf).filter((each) => !isSame(each.before, each.after)),
      leftOut: [
        ...now.leftOut,
        ...unknown,
        ...vanished,
        ...new Set(innerOf(before)).symmetricDifference(new Set(innerOf(now))),
      ],
      headMoved: before.head !== now.head,
      goneStashes: [...new Set(before.stashes).difference(new Set(now.stashes))],
    };
    const unfinished = !!(before.unfinished ?? now.unfinished);
    if (before.head && now.head && (comparison.headMoved || unfinished))
      comparison.heads = { before: before.head, after: now.head, unfinished, merging: now.merging };
    for (const [name, was] of before.inner) {
      const is = now.inner.find(([other]) => other === name)?.[1];
      // Of a repository that is gone, only the files that were copied can still be compared.
      const found = await this.innerAt(name).differ(was, is ?? { ...was, files: [], leftOut: [], inner: [] });
      for (const each of found.differences) comparison.differences.push({ ...each, path: `${name}/${each.path}` });
      for (const each of found.leftOut) comparison.leftOut.push(`${name}/${each}`);
      comparison.headMoved ||= found.headMoved;
    }
    return comparison;
  }

  /** Copies committed files into the store as they were on disk, since the repository may drop its own copies. */
  private async fromCommit(
    entries: [string, Committed][],
    sizes: number[],
    forms: Map<string, Form>,
  ): Promise<[string, Side][]> {
    if (!entries.length) return [];
    const small = entries.filter((_, index) => !(sizes[index]! > LIMITS.snapshotFileBytes));
    const contents = await this.repository.contents(small.map(([, { oid }]) => oid));
    const byName = new Map(small.map(([name], index) => [name, contents[index]!]));
    const { common } = await this.repository.paths();
    return this.store.transaction(() =>
      entries.map(([name, entry]): [string, Side] => {
        const form = forms.get(name) ?? {};
        const bytes = byName.has(name) && bytesOnDisk(byName.get(name)!, form, common);
        const mode = modeOnDisk(entry, form);
        return [name, bytes ? { blob: this.store.put(bytes), mode } : { blob: entry.oid, mode, large: true }];
      }),
    );
  }

  private storeForms(survey: Survey): string {
    const { generation } = this.store;
    if (this.stored?.survey !== survey || this.stored.generation !== generation)
      this.stored = { survey, generation, blob: this.store.put(Buffer.from(JSON.stringify([...survey.forms]))) };
    return this.stored.blob;
  }

  private innerAt(name: string): Checkout {
    if (!this.inner.has(name)) this.inner.set(name, new Checkout(this.folder.pathOf(name), this.store));
    const inner = this.inner.get(name)!;
    inner.repository.env = this.repository.env;
    return inner;
  }
}
