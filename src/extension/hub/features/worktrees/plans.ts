// The worktree that a session will run in, from the person's choice until its first launch makes it.
import { existsSync, statSync } from 'node:fs';
import fs from 'node:fs/promises';
import path from 'node:path';
import { defined } from '../../../protocol/json.ts';
import type { WorktreePlan } from '../../../protocol/worktrees.ts';
import type { Database } from '../../base/database.ts';
import { logError } from '../../base/log.ts';
import type { Launcher } from '../../runtime/launcher.ts';
import type { Queues } from '../../runtime/queues.ts';
import { type Entry, topOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import { SessionTable } from '../../sessions/sessionTable.ts';
import type { Caller } from '../../sessions/trust.ts';
import type { Maker, Order } from './maker.ts';
import type { Made, WorktreeRecords } from './records.ts';
import type { Survey } from './survey.ts';

export type Plan = WorktreePlan & Pick<Order, 'group' | 'number'>;

export function isInRepository(entry: Pick<Entry, 'project' | 'worktree'>): boolean {
  const dotGit = path.join(topOf(entry), '.git');
  return existsSync(dotGit) && (statSync(dotGit).isFile() || existsSync(path.join(dotGit, 'HEAD')));
}

export class PlannedWorktrees {
  private readonly plans: SessionTable<Plan>;
  /** The folder that a fork or a handoff came from, which its conversation names, until the agent has been told. */
  private readonly origins: SessionTable<{ from: string }>;
  /** The worktree that was just made for each session, until a setup or an agent has run in it. */
  private readonly unused = new Map<string, Made>();

  constructor(
    private readonly db: Database,
    private readonly list: SessionList,
    private readonly launcher: Launcher,
    private readonly queues: Queues,
    private readonly records: WorktreeRecords,
    private readonly maker: Maker,
    private readonly survey: Survey,
  ) {
    this.plans = new SessionTable(db, 'planned_worktrees', list, 'tab');
    this.origins = new SessionTable(db, 'worktree_origins', list, 'tab');
    list.on('transcript', (key) => this.markUsed(key));
  }

  of(key: string): Plan | undefined {
    return this.plans.get(key);
  }

  set(key: string, plan: Plan | undefined): void {
    this.plans.set(key, plan && defined(plan));
  }

  /** Makes the session's worktree if it is to have one, and moves the session there. */
  async carryOut(key: string, caller: Caller): Promise<void> {
    const [plan, entry] = [this.of(key), this.list.get(key)];
    if (!plan) return;
    // The worktree will need the trust of the whole repository. A lack of that, or of the agent, should leave none.
    await this.launcher.preflight(entry, caller);
    await (await this.launcher.preflight({ ...entry, workdir: entry.project }, caller)).program(caller.context);
    const { project, name, firstPrompt, workdir, realWorkdir = workdir } = entry;
    const prompt = (plan.group ? undefined : name) ?? firstPrompt ?? this.queues.of(key)[0]?.text ?? '';
    // A fork or a handoff is another way to go on with the same work, so it lands where that would.
    const carriesOn = entry.origin?.type === 'fork' || entry.origin?.type === 'handoff';
    const base = plan.base ?? (carriesOn && plan.bring ? this.survey.rowOf(entry.worktree)?.base : undefined);
    const made = await this.maker.make({ ...plan, base, project, source: topOf(entry), prompt }, caller);
    try {
      const inside = path.join(made.path, path.relative(topOf(entry), realWorkdir));
      await fs.mkdir(inside, { recursive: true });
      this.db.transaction(() => {
        this.records.update(made.path, { ...made, state: 'ready' });
        this.list.update(key, { workdir: inside, realWorkdir: inside, worktree: made.path });
        this.set(key, undefined);
        if (carriesOn) this.origins.set(key, { from: this.list.owned(entry.origin!.owner)[0]?.workdir ?? workdir });
      });
    } catch (error) {
      await this.maker.discard(made, caller.context.env);
      throw error;
    }
    this.unused.set(key, made);
    this.survey.lookNow(project, caller.context.env).catch(() => {});
  }

  /** Adds a sentence to the prompt that is about to go out, so that the agent leaves the former folder alone. */
  tellOfMove(key: string): void {
    const origin = this.origins.get(key);
    if (!origin) return;
    this.queues.addNotes(key, () => {
      this.origins.set(key, undefined);
      return [
        `You now work in a new worktree, ${this.list.get(key).workdir}. Use that in place of ${origin.from}, and change nothing there.`,
      ];
    });
  }

  markUsed(key: string): void {
    this.unused.delete(key);
  }

  /** Takes back the worktree of a session that never came to be, unless it has been used. */
  async abandon(key: string, caller: Caller): Promise<void> {
    const made = this.unused.get(key);
    if (!made || !this.unused.delete(key)) return;
    await this.maker.discard(made, caller.context.env).catch(logError);
    await this.survey.lookNow(made.project, caller.context.env).catch(() => {});
  }
}
