import { once } from 'node:events';
import * as z from 'zod';
import { LIMITS } from '../../../protocol/limits.ts';
import { count } from '../../../protocol/text.ts';
import { throttled } from '../../../system/throttled.ts';
import { defineTool, type Tool } from '../../runtime/tools/host.ts';
import type { Entry } from '../../sessions/entry.ts';
import { withSponsors } from '../../sessions/family.ts';
import type { Caller } from '../../sessions/trust.ts';
import { reportOn, type ResultNeeds } from './results.ts';

/** A wait ends this long before the agent would give up on it. */
const MARGIN_SECONDS = 10;
const MOST_REPORTED = 2 * LIMITS.delegatedTasks;

/** The tasks that sessions are waiting for. */
export class Waiting {
  private readonly waits = new Set<{ parent: string; keys: string[] }>();

  /** `resume` starts those of the tasks that were still queued when the last hub ended. */
  constructor(
    private readonly needs: ResultNeeds,
    private readonly resume: (keys: string[], caller: Caller) => void,
  ) {}

  /** Those of its tasks that a session is waiting for, whether or not they have ended. */
  of(parent: string): string[] {
    return [...new Set([...this.waits].flatMap((wait) => (wait.parent === parent ? wait.keys : [])))];
  }

  readonly tool: Tool = defineTool({
    name: 'wait_for_sessions',
    description: "Waits until your delegated tasks end, and gives each one's outcome, answer and changed files.",
    input: {
      ids: z.array(z.string()).optional().describe('The default is all'),
      timeoutSeconds: z.number().min(0).optional(),
    },
    annotates: true,
    run: async ({ entry, caller, signal, isInTurn }, { ids, timeoutSeconds = Infinity }) => {
      const { tasks } = this.needs;
      const keys = ids?.length ? [...new Set(ids.map((id) => this.own(entry, id)))] : tasks.of(entry);
      if (!keys.length) throw new Error('This session has no tasks. delegate starts them.');
      this.resume(keys, caller);
      const seconds = Math.min(timeoutSeconds, caller.agents.get(entry.agent).toolSeconds - MARGIN_SECONDS);
      await this.until(entry.key, keys, seconds, signal);
      signal.throwIfAborted();
      const isOld = (key: string): boolean => !!tasks.records.get(key) && !tasks.isPending(key) && !tasks.isNews(key);
      const chosen = new Set(keys.toSorted((a, b) => Number(isOld(b)) - Number(isOld(a))).slice(-MOST_REPORTED));
      const pending = keys.filter((key) => tasks.isPending(key)).length;
      const { text, delivered } = await reportOn(
        this.needs,
        keys.filter((key) => chosen.has(key)),
        caller,
      );
      signal.throwIfAborted();
      if (isInTurn()) delivered();
      const notes = [
        pending && `${count(pending, 'task has', 'tasks have')} not ended. Call this again to go on waiting.`,
        keys.length > chosen.size && `${keys.length - chosen.size} more tasks are left out. Ask for them by id.`,
      ];
      return [...notes.filter(Boolean), text].join('\n\n');
    },
  });

  private own(parent: Entry, id: string): string {
    const { list, tasks } = this.needs;
    const entry = list.named(id);
    if (tasks.isTaskOf(entry, parent)) return entry.key;
    if (withSponsors(list, parent).some(({ key }) => key === entry.key))
      throw new Error(`${id} is this session or one that started it, so waiting for it would be a cycle.`);
    throw new Error(`${id} is not a task of this session, which can wait only for its own.`);
  }

  private async until(parent: string, keys: string[], seconds: number, signal: AbortSignal): Promise<void> {
    const { list, tasks } = this.needs;
    const [wait, over] = [{ parent, keys }, new AbortController()];
    const ended = AbortSignal.any([signal, over.signal]);
    const look = (): void => void (keys.some((key) => tasks.isPending(key)) ? list.touch(parent) : over.abort());
    // A change is announced inside its transaction, and so before the next prompt of a queue has begun.
    const lookSoon = throttled(0, () => ended.aborted || look());
    const onChanged = (key: string, what?: string): void => void (!what && keys.includes(key) && lookSoon());
    const timer = setTimeout(() => over.abort(), seconds * 1000);
    this.waits.add(wait);
    list.on('changed', onChanged);
    try {
      look();
      if (!ended.aborted) await once(ended, 'abort');
    } finally {
      clearTimeout(timer);
      list.off('changed', onChanged);
      this.waits.delete(wait);
      list.touch(parent);
    }
  }
}
