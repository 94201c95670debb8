// The stored queue of landings. Those of one repository run one at a time, each on the result of the last.
import { messageOf } from '../../../protocol/text.ts';
import type { LandRequest, WorktreeOutcome } from '../../../protocol/worktrees.ts';
import type { Database } from '../../base/database.ts';
import { Git } from '../../base/git/run.ts';
import { logError } from '../../base/log.ts';
import { Collection } from '../../base/tables.ts';
import type { Caller } from '../../sessions/trust.ts';
import { Cancelled, type Found, Locks, refusing, type Worktrees } from '../worktrees/index.ts';
import type { Lander } from './lander.ts';
import type { Landing, Notes } from './notes.ts';
import { Fixable } from './refusals.ts';
import { deleteRehearsals } from './rehearsal.ts';
import { completeUndo, planUndo } from './undo.ts';

const WAITING = 'Waiting to land';

interface Job extends LandRequest {
  project: string;
  order: number;
  /** The moves that have begun. */
  moves?: Landing;
  /** It takes `moves` back. */
  undoes?: boolean;
}

interface Running {
  /** Which job it is. */
  order: number;
  doing: string;
  cancel: AbortController;
  ended: Promise<void>;
}

export class LandingQueue {
  /** By the worktree's folder. */
  private readonly jobs: Collection<Job>;
  private readonly running = new Map<string, Running>();
  private readonly lines = new Locks();
  private order: number;
  private stopped = false;

  constructor(
    private readonly db: Database,
    private readonly worktrees: Worktrees,
    private readonly notes: Notes,
    private readonly lander: Lander,
  ) {
    this.jobs = new Collection(db, 'landings');
    this.order = Math.max(0, ...this.jobs.all().map(({ order }) => order));
  }

  get busy(): boolean {
    return this.running.size > 0;
  }

  doing(folder: string): string | undefined {
    return this.running.get(folder)?.doing;
  }

  /** Each rejects with the cause of its refusal. A worktree that is in the queue already is not added again. */
  add(requests: (LandRequest & { project: string })[], caller: Caller): Promise<void>[] {
    this.db.transaction(() => {
      for (const request of requests)
        if (!this.jobs.get(request.path)) this.jobs.set(request.path, { ...request, order: ++this.order });
    });
    return requests.map(({ path }) => {
      const job = this.jobs.get(path)!;
      return job.undoes ? Promise.reject(new Error('Its last landing is being undone.')) : this.start(job, caller);
    });
  }

  async undo(path: string, caller: Caller): Promise<void> {
    const { landed } = this.notes.of(path);
    if (!landed) throw new Error('Muster has no landing of this worktree to undo.');
    const { project } = landed;
    await this.worktrees.survey.requireTrust(project, caller);
    const requireEmpty = (): void => {
      if (this.jobs.all().some((job) => job.project === project))
        throw new Error('A landing is under way. Wait for it, or cancel it.');
    };
    requireEmpty();
    const moves = await planUndo(new Git(project, caller.context.env), landed, this.worktrees);
    requireEmpty();
    this.jobs.set(path, { path, project, moves, undoes: true, order: ++this.order });
    return this.start(this.jobs.get(path)!, caller);
  }

  /** A landing whose moves have begun goes on. */
  cancel(folder: string): void {
    if (!this.jobs.get(folder) || this.jobs.get(folder)!.moves) return;
    this.running.get(folder)?.cancel.abort(new Cancelled());
    if ((this.doing(folder) ?? WAITING) === WAITING) this.jobs.set(folder, undefined);
  }

  /** Takes up what the last hub left, in the repositories that this window trusts. */
  async resume(caller: Caller, announce: (path: string, result: WorktreeOutcome<'landed'>) => void): Promise<void> {
    const { survey } = this.worktrees;
    const left = this.jobs.all().filter(({ path }) => !this.running.has(path));
    for (const [project, jobs] of Map.groupBy(
      left.toSorted((a, b) => a.order - b.order),
      (job) => job.project,
    )) {
      if (!(await survey.isTrusted(project, caller))) continue;
      for (const job of jobs.filter((each) => this.jobs.get(each.path) === each && !this.running.has(each.path)))
        void refusing('landed', this.start(job, caller)).then((result) => job.undoes || announce(job.path, result));
    }
  }

  /** Ends the checks that run. Their landings stay in the queue for the next hub. */
  async stop(): Promise<void> {
    this.stopped = true;
    for (const { cancel } of this.running.values())
      cancel.abort(new Error('Muster stopped, and will go on with this landing when it starts again.'));
    await Promise.allSettled([...this.running.values()].map(({ ended }) => ended));
  }

  private start(job: Job, caller: Caller): Promise<void> {
    const { path, project, order } = job;
    const { survey } = this.worktrees;
    if (this.running.get(path)?.order === order) return this.running.get(path)!.ended;
    const [cancel, { promise, resolve, reject }] = [new AbortController(), Promise.withResolvers<void>()];
    // One that is stopped while it waits need not wait for those ahead of it.
    const leave = (): void => reject(cancel.signal.reason);
    cancel.signal.addEventListener('abort', leave);
    void this.lines.hold(project, async () => {
      cancel.signal.removeEventListener('abort', leave);
      if (!cancel.signal.aborted) await this.run(job, caller, cancel.signal).then(resolve, reject);
    });
    const ended = promise.finally(async () => {
      await survey.lookNow(project, caller.context.env, [path]).catch(() => {});
      if (this.running.get(path)?.order === order) this.running.delete(path);
      survey.publish();
    });
    this.running.set(path, { order, doing: WAITING, cancel, ended });
    survey.publish();
    return ended;
  }

  private async run(job: Job, caller: Caller, signal: AbortSignal): Promise<void> {
    const { path, project, undoes } = job;
    const git = new Git(project, caller.context.env);
    const doing = (what: string): void => {
      this.running.get(path)!.doing = what;
      this.worktrees.survey.publish();
    };
    let [{ moves }, found]: [Job, Found?] = [job];
    try {
      doing(undoes ? 'Undoing' : 'Landing');
      await this.worktrees.repositories.hold(project, () => deleteRehearsals(git)).catch(logError);
      if (moves) await (undoes ? completeUndo(git, moves, this.worktrees) : this.lander.complete(git, moves));
      else {
        signal.throwIfAborted();
        found = await this.worktrees.survey.find(path, caller);
        const begin = (landing: Landing): void => this.jobs.set(path, { ...job, moves: landing });
        moves = await this.lander.land(found, job, { signal, doing, begin });
      }
    } catch (error) {
      const cause: unknown = signal.aborted ? signal.reason : error;
      if (!this.stopped || !signal.aborted) this.refuse(job, cause, found);
      throw cause;
    }
    this.db.transaction(() => {
      this.jobs.set(path, undefined);
      this.notes.update(path, { landed: undoes ? undefined : moves, refusal: undefined, prompt: undefined });
    });
  }

  private refuse({ path, undoes }: Job, cause: unknown, found?: Found): void {
    const { head, tree, baseTip } = found?.look ?? {};
    const { prompt, output = this.notes.of(path).output } = cause instanceof Fixable ? cause : ({} as Partial<Fixable>);
    const reason = messageOf(cause);
    this.db.transaction(() => {
      this.jobs.set(path, undefined);
      if (!undoes && !(cause instanceof Cancelled))
        this.notes.update(path, { refusal: { reason, head, tree, baseTip }, prompt, output });
    });
  }
}
