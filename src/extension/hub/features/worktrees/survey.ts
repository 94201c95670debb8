// Which repositories' worktrees Muster follows, and their rows.
import { hash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { coalesced } from '../../../protocol/async.ts';
import type { WorktreeRow } from '../../../protocol/worktrees.ts';
import { realPath } from '../../../system/paths.ts';
import { Git } from '../../base/git/run.ts';
import { logError } from '../../base/log.ts';
import { projectOf } from '../../base/projects.ts';
import type { Windows } from '../../runtime/windows.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Caller, Trust } from '../../sessions/trust.ts';
import type { WorktreeRecords } from './records.ts';
import { Repository } from './repository.ts';
import type { Look } from './standing.ts';
import type { Watched } from './watched.ts';

/** A watch only makes changes show sooner. One worktree is looked at this often, or less often if that is slow. */
const SWEEP_MS = 10_000;
const SWEEP_SHARE = 1 / 400;

/** A worktree that has just been looked at. */
export interface Found {
  row: WorktreeRow;
  watched: Watched;
  /** Its files as they were then. `watched` goes on changing. */
  look?: Look;
  repository: Repository;
  /** Runs in the worktree, with the environment of whoever asked. */
  git: Git;
}

type Fields = (row: WorktreeRow, watched: Watched, repository: Repository) => Partial<WorktreeRow>;

export class Survey {
  private readonly repositories = new Map<string, Repository>();
  private readonly fields: Fields[] = [];
  private rows = new Map<string, WorktreeRow>();
  /** The repositories in whose worktrees sessions have run, or Muster has been asked to do something. */
  private readonly used = new Set<string>();
  private readonly scratch: string;

  constructor(
    private readonly list: SessionList,
    private readonly trust: Trust,
    private readonly windows: Windows,
    private readonly records: WorktreeRecords,
    storage: string,
  ) {
    this.scratch = path.join(storage, 'worktrees', 'compared');
    const choose = (): void => void this.chooseRepositories().catch(logError);
    windows.on('recheck', choose).on('closed', choose);
    list.on('transcript', (key) => {
      const { worktree = '', project = '', host } = list.find(key) ?? {};
      if (!worktree || host) return;
      if (!this.used.has(project) && this.used.add(project)) choose();
      if (this.repositories.get(project)?.worktrees.get(worktree)?.isWatched === false)
        this.lookSoon(project, worktree);
    });
  }

  start(): void {
    for (const { worktree, project, host } of this.list.all()) if (worktree && !host) this.used.add(project);
    this.sweepIn(SWEEP_MS);
  }

  /** What was compared holds copies of uncommitted files, so it does not outlast the hub. */
  stop(): void {
    for (const repository of this.repositories.values()) repository.close();
    fs.rmSync(this.scratch, { recursive: true, force: true, maxRetries: 3 });
  }

  /** Another feature's fields of each row. Call `publish` when they change. */
  addFields(fields: Fields): void {
    this.fields.push(fields);
  }

  all(): WorktreeRow[] {
    return [...this.rows.values()];
  }

  rowOf(folder: string | undefined): WorktreeRow | undefined {
    return this.rows.get(folder ?? '');
  }

  lookSoon(project: string, folder?: string): void {
    this.repositories
      .get(project)
      ?.markStale(folder ? [folder] : [])
      .lookSoon();
  }

  /** Resolves once the rows show what has happened to these worktrees, and to the repository's branches. */
  async lookNow(project: string, env: Git['env'], folders: string[] = []): Promise<void> {
    this.used.add(project);
    await this.follow(project, env).markStale(folders).update();
  }

  async lookAtAll(): Promise<WorktreeRow[]> {
    await this.chooseRepositories();
    await Promise.allSettled([...this.repositories.values()].map((repository) => repository.markStale().update()));
    return this.all();
  }

  /** Throws with the cause unless the path is a linked worktree of a repository that the caller trusts. */
  async find(given: string, caller: Caller): Promise<Found> {
    if (!path.isAbsolute(given)) throw new Error(`The folder "${given}" is not a full path.`);
    const folder = await realPath(path.resolve(given));
    const [made, place] = [this.records.get(folder), await projectOf(folder)];
    if (made && !this.records.ready(folder) && !place.worktree) throw new Error(`The worktree ${folder} was removed.`);
    const project = made?.project ?? (place.worktree && place.project) ?? this.rowOf(folder)?.project;
    if (!project) throw new Error(`${given} is not a linked worktree.`);
    const top = made ? folder : (place.worktree ?? folder);
    await this.requireTrust(project, caller);
    await this.lookNow(project, caller.context.env, [top]);
    const [repository, row] = [this.repositories.get(project)!, this.rowOf(top)];
    if (!row) throw new Error(`${given} is not a linked worktree.`);
    const watched = repository.worktrees.get(top)!;
    return { row, repository, watched, look: watched.look, git: new Git(top, caller.context.env) };
  }

  async requireTrust(project: string, caller: Caller): Promise<void> {
    if (!(await this.isTrusted(project, caller))) await this.trust.require(project, caller);
  }

  /** Git runs a repository's filters, so looking takes the trust of the window or of any of its agents. */
  async isTrusted(project: string, { context, agents }: Pick<Caller, 'context' | 'agents'>): Promise<boolean> {
    const open = context.trusted ? await Promise.all(context.folders.map(projectOf)) : [];
    if (open.some((each) => each.project === project) || (await this.trust.covers(project, context))) return true;
    for (const agent of agents.all) if (await this.trust.covers(project, context, agent)) return true;
    return false;
  }

  readonly publish = (): void => {
    const before = this.rows;
    this.rows = new Map();
    for (const repository of this.repositories.values())
      for (const [folder, watched] of repository.worktrees) {
        const row = repository.rowOf(watched);
        this.rows.set(folder, Object.assign(row, ...this.fields.map((fields) => fields(row, watched, repository))));
      }
    const folders = [...new Set([...before.keys(), ...this.rows.keys()])];
    const changed = folders.filter((each) => JSON.stringify(before.get(each)) !== JSON.stringify(this.rows.get(each)));
    for (const folder of changed) this.touch(folder);
    if (changed.length) this.list.emit('overview');
  };

  /** Redraws the sessions in a worktree. */
  readonly touch = (folder: string): void => {
    for (const { key } of this.list.inCheckout(folder)) this.list.touch(key);
  };

  private follow(project: string, env: Git['env']): Repository {
    const [git, scratch] = [new Git(project, env), path.join(this.scratch, hash('sha1', project))];
    if (!this.repositories.has(project))
      this.repositories.set(project, new Repository(git, scratch, this.records, this.publish));
    return Object.assign(this.repositories.get(project)!, { git });
  }

  /** Follows those of the windows' folders and those that are used, and lets go of any other. */
  private readonly chooseRepositories = coalesced(async () => {
    const setups = this.windows.all().flatMap(({ setup }) => (setup?.context.trusted ? setup : []));
    const open = await Promise.all(setups.flatMap(({ context }) => context.folders.map(projectOf)));
    const made = this.records.all().filter(({ state }) => state === 'ready');
    const wanted = new Set([...open, ...made].map((each) => each.project)).union(this.used);
    for (const [project, repository] of this.repositories)
      if (!wanted.has(project) && this.repositories.delete(project)) repository.close();
    this.publish();
    for (const project of wanted) {
      if (!['.git', 'worktrees'].some((name) => fs.existsSync(path.join(project, name)))) continue;
      for (const setup of setups)
        if (this.repositories.has(project) || (await this.isTrusted(project, setup))) {
          this.follow(project, setup.context.env).markStale().lookSoon();
          break;
        }
    }
  });

  private sweepIn(ms: number): void {
    setTimeout(() => {
      const all = [...this.repositories.values()].flatMap((repository) =>
        [...repository.worktrees.values()].map((watched) => ({ repository, watched })),
      );
      const [{ repository, watched } = {}] = all.toSorted((a, b) => a.watched.lookedAt - b.watched.lookedAt);
      for (const each of this.repositories.values()) each.retry();
      const began = performance.now();
      void Promise.allSettled([watched && repository?.markStale([watched.listed.path]).update()]).then(() =>
        this.sweepIn(Math.min(Math.max(SWEEP_MS, (performance.now() - began) / SWEEP_SHARE), 30 * SWEEP_MS)),
      );
    }, ms).unref();
  }
}
