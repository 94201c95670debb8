import type { Changes } from '../changes.ts';
import { logError } from '../base/log.ts';
import type { Threads } from '../features/review/threads.ts';
import type { Database } from '../base/database.ts';
import type { RecordStore } from '../features/records/records.ts';
import type { AgentLists } from './agentLists.ts';
import { Answers } from './answers.ts';
import { Conversation } from './conversation.ts';
import type { Launcher } from './launcher.ts';
import type { SessionList } from '../sessions/list.ts';
import type { Places } from '../sessions/places.ts';
import type { Prompts } from './drafts.ts';

export interface ConversationServices {
  db: Database;
  changes: Changes;
  list: SessionList;
  places: Places;
  records: RecordStore;
  threads: Threads;
  prompts: Prompts;
  lists: AgentLists;
  answers: Answers;
  launcher: Launcher;
}

/** Every conversation that this hub has opened or run. */
export class Conversations {
  private readonly byKey = new Map<string, Conversation>();

  constructor(private readonly services: ConversationServices) {
    // Fifty open conversations must not cost fifty processes.
    setInterval(
      () => this.byKey.forEach((conversation) => conversation.spent && conversation.release().catch(logError)),
      1000,
    ).unref();
    // An agent that outlived the last hub may write its prompt only now.
    services.changes.on('transcript', (key) => {
      if (services.prompts.queue(key).some(({ sent, held }) => sent && held) && services.list.find(key))
        this.of(key).turns.reconcile().catch(logError);
    });
    services.changes.on('held', (key) => {
      const conversation = this.of(key);
      const entry = services.list.get(key);
      const elsewhere = services.places.evidence(entry).holders.some((holder) => holder.kind === 'terminal');
      if (elsewhere && !conversation.agent && entry.chosen) conversation.forgetChoices();
    });
  }

  peek(key: string): Conversation | undefined {
    return this.byKey.get(key);
  }

  of(key: string): Conversation {
    this.services.list.get(key);
    if (!this.byKey.has(key)) this.byKey.set(key, new Conversation(key, this.services));
    return this.byKey.get(key)!;
  }

  get busy(): boolean {
    return [...this.byKey.values()].some(({ busy }) => busy);
  }

  /** After the last hub ended, nothing runs until the person says so. */
  recover(): void {
    const { db, list, prompts } = this.services;
    db.transaction(() => {
      for (const key of prompts.keysWithQueues()) prompts.holdAll(key, true);
      for (const { key, turnStartedAt: at } of list.all()) {
        const text =
          "Muster's background process ended in mid-turn. The conversation is saved; continue to pick up where it stopped.";
        if (at) list.update(key, { turnStartedAt: undefined, problem: { reason: 'interrupted', text, at } });
      }
    });
  }

  async reconcile(): Promise<void> {
    const { list, prompts } = this.services;
    for (const key of prompts.keysWithQueues()) if (list.find(key)) await this.of(key).turns.takeOver().catch(logError);
  }

  async releaseAll(): Promise<void> {
    await Promise.all([...this.byKey.values()].map((conversation) => conversation.release().catch(logError)));
  }
}
