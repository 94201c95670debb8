import path from 'node:path';
import type { NewSession } from '../../../protocol/hub.ts';
import type { Database } from '../../base/database.ts';
import { projectOf } from '../../base/projects.ts';
import type { Controls } from '../../runtime/controls.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import type { Drafts } from '../../runtime/drafts.ts';
import { requireFolder } from '../../runtime/launcher.ts';
import type { Queues } from '../../runtime/queues.ts';
import { checkedTitle, type Entry } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Caller } from '../../sessions/trust.ts';
import { isInRepository, type Plan, type Worktrees } from '../worktrees/index.ts';

/** A session that is not stored yet, the values that its controls start with, and any worktree that it is to have. */
export type NewEntry = Omit<Entry, 'key' | 'createdAt' | 'observedAt'> & {
  chosen?: Record<string, string>;
  plan?: Plan;
};

/** Makes new sessions. */
export class Starter {
  constructor(
    private readonly db: Database,
    private readonly list: SessionList,
    private readonly worktrees: Worktrees,
    private readonly controls: Controls,
    private readonly conversations: Conversations,
    private readonly queues: Queues,
    private readonly drafts: Drafts,
  ) {}

  /** Checks a new session's choices. Stores nothing. */
  async prepare(caller: Caller, choices: NewSession): Promise<NewEntry> {
    const [{ model }, agent] = [choices, caller.agents.get(choices.agent).info.name];
    await requireFolder(choices.workdir);
    const [name, workdir] = [checkedTitle(choices.title), path.resolve(choices.workdir)];
    const place = await projectOf(workdir);
    if (choices.worktree && !isInRepository(place))
      throw new Error(`${workdir} is not in a git repository, so it cannot have a worktree.`);
    return {
      agent,
      workdir,
      ...place,
      name,
      chosen: model ? { model } : undefined,
      plan: choices.worktree ? {} : undefined,
    };
  }

  /** A blank tab in a main checkout takes the person's last choice of a worktree there, or makes a new one the last. */
  async addBlank(caller: Caller, choices: NewSession): Promise<Entry> {
    const fields = await this.prepare(caller, choices);
    if (fields.worktree || !isInRepository(fields)) return this.add(fields);
    const { records } = this.worktrees;
    const { inWorktree: last = false } = records.choices(fields.project);
    const { worktree: inWorktree = last } = choices;
    if (inWorktree !== last) records.choose(fields.project, { inWorktree });
    return this.add({ ...fields, plan: inWorktree ? {} : undefined });
  }

  /** Lets go of all that was made for a session whose agent could not start. */
  async abandon(key: string, caller: Caller): Promise<void> {
    await this.conversations.of(key).release();
    await this.worktrees.plans.abandon(key, caller);
  }

  add({ chosen = {}, plan, ...fields }: NewEntry): Entry {
    return this.db.transaction(() => {
      const entry = this.list.add(fields);
      this.controls.choose(entry.key, chosen);
      this.worktrees.plans.set(entry.key, plan);
      return entry;
    });
  }

  /**
   * Starts a session with its first prompt, and returns its key. If the agent cannot start, nothing is left behind,
   * unless the person has stopped the session or typed in it meanwhile, or its worktree's setup has run.
   * `alongside` is stored together with the prompt.
   */
  async start(
    caller: Caller,
    fields: NewEntry,
    text: string,
    alongside?: (key: string, promptId: string) => void,
  ): Promise<string> {
    const conversation = this.db.transaction(() => {
      const added = this.conversations.of(this.add(fields).key);
      const promptId = added.enqueue({ text, images: [] });
      alongside?.(added.key, promptId);
      return added;
    });
    const { key, runner } = conversation;
    runner.run(caller);
    const { over } = runner;
    await conversation.ensureRunning(caller).catch(async (error: unknown) => {
      if ((await over) === 'failed' && this.queues.of(key).length === 1 && !this.drafts.has(key)) {
        await this.abandon(key, caller);
        const { worktree } = this.list.get(key);
        if (worktree === fields.worktree || !this.worktrees.records.ready(worktree)) this.list.delete(key);
      }
      throw error;
    });
    return key;
  }
}
