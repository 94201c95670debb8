import { LIMITS } from '../../protocol/limits.ts';
import { type Prompt, promptRefusal } from '../../protocol/live.ts';
import type { Database } from '../base/database.ts';
import type { SessionList } from '../sessions/list.ts';
import { SessionTable } from '../sessions/sessionTable.ts';
import { isWaiting, type Queue, type QueueEvent, reduce } from './queue.ts';

const EMPTY: Queue = [];

/** Every session's queue, stored. */
export class Queues {
  private readonly table: SessionTable<Queue>;

  constructor(
    private readonly db: Database,
    list: SessionList,
  ) {
    this.table = new SessionTable<Queue>(db, 'queues', list, 'tab', Array.isArray);
  }

  of(key: string): Queue {
    return this.table.get(key) ?? EMPTY;
  }

  keys(): string[] {
    return this.table.keys();
  }

  /**
   * Adds sentences to the prompt that is about to go out, unless that is a slash command. `take` gives them, and what it
   * stores is stored with them.
   */
  addNotes(key: string, take: (prompt: Prompt) => string[]): void {
    const prompt = this.of(key).find(({ state }) => state === 'taken');
    if (!prompt || prompt.text.startsWith('/')) return;
    this.db.transaction(() => {
      for (const text of take(prompt)) this.apply(key, { type: 'append', id: prompt.id, text });
    });
  }

  /** Once this returns, the change is stored. */
  apply(key: string, event: QueueEvent): void {
    const before = this.of(key);
    if (event.type === 'add' && !event.first && before.filter(isWaiting).length >= LIMITS.queuedPrompts)
      throw new Error(`A session queues ${LIMITS.queuedPrompts} prompts at most.`);
    const after = reduce(before, event, Date.now());
    if (after.length !== before.length || after.some((prompt, index) => prompt !== before[index]))
      this.table.set(key, after.length ? after : undefined);
  }
}

export function checkPrompt(prompt: Prompt): void {
  const refusal = promptRefusal(prompt);
  if (refusal) throw new Error(refusal);
}
