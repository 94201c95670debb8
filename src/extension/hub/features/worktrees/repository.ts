// Keeps one repository's worktrees up to date: each against its base, and against one another.
import fs from 'node:fs/promises';
import path from 'node:path';
import pLimit from 'p-limit';
import { coalesced, serial } from '../../../protocol/async.ts';
import { nameOf, type WorktreeRow } from '../../../protocol/worktrees.ts';
import { branchTips, commonFolder, exists, listCheckouts } from '../../base/git/checkouts.ts';
import { forkPoint, USUAL_BRANCHES } from '../../base/git/forkPoint.ts';
import type { Git } from '../../base/git/run.ts';
import { testMerge, withoutTrace } from '../../base/git/trees.ts';
import { homeOfWorktrees, type WorktreeRecords, variablesOf } from './records.ts';
import { Watched } from './watched.ts';
import { Watches } from './watches.ts';

const LOOKS_AT_ONCE = 4;
const SETTLE_MS = 50;
const [SHORTEST_REST_MS, LONGEST_REST_MS] = [200, 800];
/** After this many new states of its worktrees, the objects of all are deleted and the present ones are made again. */
const MOST_STATES = 1000;

/** Muster's own checkouts, in which it lands or from which it saves, have names that begin with a dot. */
const isScaffold = (project: string, folder: string): boolean =>
  path.dirname(folder) === homeOfWorktrees(project) && path.basename(folder).startsWith('.');

export class Repository {
  readonly worktrees = new Map<string, Watched>();
  /** The last commit of each base. */
  tips = new Map<string, string>();
  private listStale = true;
  private common?: string;
  private quiet?: Git;
  private states = 0;
  /** The conflicts between two worktrees, by their commits. */
  private merges = new Map<string, string[]>();
  private clashes = new Map<Watched, { other: Watched; files: string[] }[]>();
  private timer?: NodeJS.Timeout;
  private restUntil = 0;
  private closed = false;
  private readonly oneAtATime = serial();
  private readonly refs = new Watches((file) => {
    const isOther = path.dirname(file) === this.common && !/^(HEAD|packed-refs|worktrees)$/.test(path.basename(file));
    if (!isOther && !file.endsWith('.lock')) this.lookSoon(true);
  });

  /** `scratch` is a folder for objects that only comparisons need. */
  constructor(
    public git: Git,
    private readonly scratch: string,
    private readonly records: WorktreeRecords,
    private readonly changed: () => void,
  ) {}

  /** Resolves once all that was known to be stale has been looked at. */
  readonly update = coalesced(() => this.oneAtATime(() => this.pass()));

  markStale(folders: Iterable<string> = this.worktrees.keys()): this {
    this.listStale = true;
    for (const folder of folders) if (this.worktrees.has(folder)) this.worktrees.get(folder)!.stale = true;
    return this;
  }

  lookSoon(listToo = false): void {
    this.listStale ||= listToo;
    if (this.closed) return;
    this.timer ??= setTimeout(
      () => {
        this.timer = undefined;
        // A repository that cannot be read has no rows, and an action on it names the cause.
        this.update().catch(() => {});
      },
      Math.max(SETTLE_MS, this.restUntil - performance.now()),
    ).unref();
  }

  /** Looks again if the last pass failed. */
  retry(): void {
    if (this.listStale) this.lookSoon();
  }

  /** Runs `work` with a git that has the objects of each worktree's look. */
  withLooks<T>(work: (git: Git) => Promise<T>): Promise<T> {
    return this.oneAtATime(() => work(this.quiet!));
  }

  rowOf(watched: Watched): WorktreeRow {
    const { listed, base, look, problem } = watched;
    const made = this.records.ready(listed.path);
    return {
      path: listed.path,
      project: this.git.folder,
      branch: listed.branch,
      base,
      ours: made && true,
      variables: made && variablesOf(made),
      missing: listed.missing || undefined,
      standing: look?.standing,
      problem,
      tree: look?.tree,
      clashes: this.clashes
        .get(watched)
        ?.map(({ other, files }) => ({ path: other.listed.path, name: nameOf(other.listed), files })),
    };
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.timer);
    this.refs.close();
    for (const watched of this.worktrees.values()) watched.close();
  }

  private async pass(): Promise<void> {
    if (this.closed) return;
    const began = performance.now();
    const limit = pLimit(LOOKS_AT_ONCE);
    try {
      if (this.listStale) await this.list();
      const all = [...this.worktrees.values()];
      if (all.length && (!this.quiet || this.states > MOST_STATES)) await this.emptyScratch();
      const tipOf = ({ base }: Watched): string | undefined => this.tips.get(base ?? '');
      const due = all.filter((each) => each.stale || (each.look && each.look.baseTip !== tipOf(each)));
      await limit.map(due, async (watched) => {
        const before = watched.look?.commit;
        await watched.lookAgain(this.quiet!.in(watched.listed.path), tipOf(watched));
        if (watched.look?.commit !== before) this.states++;
      });
      await this.compareSiblings(all);
      this.changed();
      await limit.map(due, (watched) => watched.watch(this.quiet!.in(watched.listed.path)));
      if (all.some(({ stale }) => stale)) this.lookSoon();
    } catch (error) {
      this.keepOnly([]);
      this.listStale = true;
      this.changed();
      throw error;
    } finally {
      const took = performance.now() - began;
      this.restUntil = performance.now() + Math.min(Math.max(SHORTEST_REST_MS, 2 * took), LONGEST_REST_MS);
    }
  }

  private async list(): Promise<void> {
    const { git, records } = this;
    this.listStale = false;
    const common = (this.common ??= await commonFolder(git));
    const [main, ...linked] = (await exists(path.join(common, 'worktrees'))) ? await listCheckouts(git) : [];
    const listed = linked.filter(
      (each) => !isScaffold(git.folder, each.path) && records.get(each.path)?.state !== 'making',
    );
    await records.recognize(
      git,
      listed.map((each) => each.path),
    );
    // Git forgets a deleted worktree when it prunes, and the branch may still hold work.
    for (const { path: folder, state, branch } of records.of(git.folder))
      if (state === 'ready' && !linked.some((each) => each.path === folder))
        listed.push({ path: folder, branch, locked: false, missing: true });
    this.keepOnly(listed.map((each) => each.path));
    const known = listed.flatMap((each) => records.get(each.path)?.base ?? this.worktrees.get(each.path)?.base ?? []);
    this.tips = await branchTips(git, [...new Set(known)]);
    const usual = [...(main?.branch ? [`refs/heads/${main.branch}`] : []), ...USUAL_BRANCHES];
    for (const each of listed) {
      const watched = this.worktrees.get(each.path) ?? new Watched(each, (head) => this.lookSoon(head));
      const hasSwitched = watched.listed.branch !== each.branch;
      watched.stale ||= JSON.stringify(watched.listed) !== JSON.stringify(each);
      const stated = [records.get(each.path)?.base, !hasSwitched && watched.base].find(
        (name) => name && this.tips.has(name),
      );
      const guess = async (): Promise<string | undefined> =>
        (await forkPoint(git.in(each.path), usual).catch(() => undefined))?.base;
      watched.base = stated || (watched.stale && !each.missing ? await guess() : undefined);
      if (watched.base && !this.tips.has(watched.base))
        this.tips.set(watched.base, (await git.commitOf(`refs/heads/${watched.base}`))!);
      watched.listed = each;
      this.worktrees.set(each.path, watched);
    }
    const branches = [...this.tips.keys(), ...listed.flatMap(({ branch }) => branch ?? [])];
    const folders = ['.', 'worktrees', 'reftable', 'refs/heads', ...branches.map((name) => `refs/heads/${name}/..`)];
    if (await this.refs.set(folders.map((name) => path.join(common, name)))) this.lookSoon(true);
  }

  private keepOnly(folders: string[]): void {
    for (const [folder, watched] of this.worktrees)
      if (!folders.includes(folder) && this.worktrees.delete(folder)) watched.close();
  }

  private async emptyScratch(): Promise<void> {
    await fs.rm(this.scratch, { recursive: true, force: true });
    [this.quiet, this.states] = [await withoutTrace(this.git, this.common!, this.scratch), 0];
    for (const watched of this.worktrees.values())
      [watched.stale, watched.look] = [true, watched.look && { ...watched.look, stamp: '' }];
  }

  /** Two worktrees are merged on trial only if they have the same base and have changed the same file. */
  private async compareSiblings(all: Watched[]): Promise<void> {
    const [merges, clashes] = [new Map<string, string[]>(), new Map() as Repository['clashes']];
    const groupOf = ({ listed }: Watched): string => this.records.get(listed.path)?.group ?? listed.path;
    const working = all.filter(({ look }) => look?.changed.size);
    const pairs = working.flatMap((a, index) =>
      working
        .slice(index + 1)
        .flatMap((b) =>
          a.base === b.base && groupOf(a) !== groupOf(b) && !a.look!.changed.isDisjointFrom(b.look!.changed)
            ? { a, b }
            : [],
        ),
    );
    const idOf = (a: Watched, b: Watched): string => `${a.look!.commit} ${b.look!.commit}`;
    await pLimit(LOOKS_AT_ONCE).map(
      pairs.filter(({ a, b }) => !this.merges.has(idOf(a, b))),
      async ({ a, b }) => {
        const merge = await testMerge(this.quiet!, a.look!.commit, b.look!.commit).catch(() => undefined);
        this.merges.set(idOf(a, b), merge?.conflicts ?? []);
      },
    );
    for (const { a, b } of pairs) {
      merges.set(idOf(a, b), this.merges.get(idOf(a, b))!);
      // A file that only one of them changed conflicts with commits of the base that the other has.
      const files = merges.get(idOf(a, b))!.filter((name) => a.look!.changed.has(name) && b.look!.changed.has(name));
      for (const [one, other] of files.length
        ? [
            [a, b],
            [b, a],
          ]
        : [])
        clashes.set(one!, [...(clashes.get(one!) ?? []), { other: other!, files }]);
    }
    [this.merges, this.clashes] = [merges, clashes];
  }
}
