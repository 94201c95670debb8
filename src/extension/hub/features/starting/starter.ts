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
import type { Caller, Trust } from '../../sessions/trust.ts';
import { addWorktree } from '../worktrees/index.ts';

/** A session that is not stored yet, and the values that its controls start with. */
export type NewEntry = Omit<Entry, 'key' | 'createdAt' | 'observedAt'> & { chosen?: Record<string, string> };

/** Makes new sessions. */
export class Starter {
  constructor(
    private readonly db: Database,
    private readonly list: SessionList,
    private readonly trust: Trust,
    private readonly controls: Controls,
    private readonly conversations: Conversations,
    private readonly queues: Queues,
    private readonly drafts: Drafts,
  ) {}

  /** Checks a new session's choices and makes any worktree, named after `about`. Stores nothing. */
  async prepare(caller: Caller, choices: NewSession, about = ''): Promise<NewEntry> {
    const { agent, model } = choices;
    caller.agents.get(agent);
    await requireFolder(choices.workdir);
    const name = checkedTitle(choices.title);
    const workdir = choices.worktree
      ? await addWorktree(this.trust, caller, choices.workdir, name ?? about)
      : path.resolve(choices.workdir);
    return { agent, workdir, ...(await projectOf(workdir)), name, chosen: model ? { model } : undefined };
  }

  add({ chosen = {}, ...fields }: NewEntry): Entry {
    return this.db.transaction(() => {
      const entry = this.list.add(fields);
      this.controls.choose(entry.key, chosen);
      return entry;
    });
  }

  /**
   * Starts a session with its first prompt, and returns its key. If the agent cannot start, nothing is left behind,
   * unless the person has stopped the session or typed in it meanwhile.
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
        await conversation.release();
        this.list.delete(key);
      }
      throw error;
    });
    return key;
  }
}
