import { EventEmitter } from 'node:events';
import { logError } from '../base/log.ts';
import { within } from '../base/timing.ts';
import { Conversation, type ConversationEvents, type ConversationNeeds } from './conversation.ts';

/** A conversation with no process and no page leaves memory after this long. Its lasting state is in the database. */
const UNUSED_MS = 60_000;
/** When the hub ends, its agents get this long to stop by themselves. */
const LAST_WAIT_MS = 8000;

/** The conversations that run or are in use. */
export class Conversations extends EventEmitter<ConversationEvents> {
  private readonly held = new Map<string, { conversation: Conversation; usedAt: number; pages: number }>();

  constructor(private readonly needs: ConversationNeeds) {
    super();
    this.setMaxListeners(0);
    const { list, places, queues, controls } = needs;
    // An agent that outlived the last hub may write its prompt only now.
    list.on('transcript', (key) => {
      const doubtful = queues.of(key).some(({ lastTry }) => lastTry === 'checking' || lastTry === 'unconfirmed');
      if (doubtful && list.find(key)) this.of(key).runner.reconcile(false).catch(logError);
    });
    list.on('deleted', (key) => this.held.delete(key));
    places.on('held', (key) => {
      const inTerminal = places.evidence(list.get(key)).holders.some(({ kind }) => kind === 'terminal');
      if (inTerminal && !this.peek(key)?.agent) controls.forget(key);
    });
  }

  peek(key: string): Conversation | undefined {
    return this.held.get(key)?.conversation;
  }

  /** Finds or creates a session's conversation. Call this again after a long wait, because unused ones are dropped. */
  of(key: string): Conversation {
    this.needs.list.get(key);
    const held = this.held.get(key) ?? { conversation: new Conversation(key, this.needs, this), usedAt: 0, pages: 0 };
    held.usedAt = performance.now();
    this.held.set(key, held);
    return held.conversation;
  }

  all(): Conversation[] {
    return [...this.held.values()].map(({ conversation }) => conversation);
  }

  /** Keeps a conversation for a page, until the returned function is called. */
  keep(key: string): () => void {
    this.of(key);
    const held = this.held.get(key)!;
    held.pages++;
    return () => void held.pages--;
  }

  dropUnused(now = performance.now()): void {
    for (const [key, held] of this.held) {
      const { process, runner } = held.conversation;
      if (held.pages || runner.running || process.state !== 'none') held.usedAt = now;
      else if (now - held.usedAt > UNUSED_MS) this.held.delete(key);
    }
  }

  /** Runs at the hub's start: pauses every queue, and ends the turns that the previous hub left running. */
  recover(): void {
    const { db, queues, turns } = this.needs;
    db.transaction(() => {
      for (const key of queues.keys()) {
        queues.apply(key, { type: 'turnOver', hold: true, turnId: turns.last(key)?.id });
        queues.apply(key, { type: 'pause' });
      }
      turns.recover();
    });
  }

  /** Settles what became of the prompts that the last hub sent. Every transcript must have been found by now. */
  async reconcile(): Promise<void> {
    for (const key of this.needs.queues.keys())
      if (this.needs.list.find(key)) await this.of(key).runner.reconcile(true).catch(logError);
  }

  /** Stops every agent as the hub ends, and kills those that do not stop, since nobody could reach them afterwards. */
  async releaseAll(how: string): Promise<void> {
    for (const conversation of this.all()) conversation.halt(how);
    const released = Promise.all(this.all().map((conversation) => conversation.release(how).catch(logError)));
    await within(LAST_WAIT_MS, released, 'Still running').catch(() =>
      this.all().forEach(({ process }) => process.link?.kill?.()),
    );
  }
}
