import { randomUUID } from 'node:crypto';
import { LIMITS } from '../../protocol/limits.ts';
import type { Prompt, QueuedPrompt } from '../../protocol/live.ts';
import type { Changes } from '../changes.ts';
import { Collection, type Database } from '../base/database.ts';

const NO_IMAGES: Prompt['images'] = [];

/** What the person has typed and the agent does not yet have: each session's draft and queue. */
export class Prompts {
  private readonly drafts: Collection<Partial<Prompt>>;
  private readonly queues: Collection<QueuedPrompt[]>;

  constructor(
    private readonly db: Database,
    private readonly changes: Changes,
  ) {
    this.drafts = new Collection(db, 'drafts');
    this.queues = new Collection<QueuedPrompt[]>(db, 'queues', undefined, Array.isArray);
  }

  draft(key: string): Prompt {
    return { text: this.drafts.get(key)?.text ?? '', images: this.drafts.get(`${key} images`)?.images ?? NO_IMAGES };
  }

  /** Images are a row of their own, so that typing does not write them again. */
  saveDraft(key: string, { text, images }: Partial<Prompt>): void {
    this.db.transaction(() => {
      if (text !== undefined) this.drafts.set(key, text ? { text } : undefined);
      if (images) this.drafts.set(`${key} images`, images.length ? { images } : undefined);
    });
    this.changes.emit('session', key);
  }

  queue(key: string): QueuedPrompt[] {
    return this.queues.get(key) ?? [];
  }

  keysWithQueues(): string[] {
    return this.queues.keys();
  }

  enqueue(
    key: string,
    { text, images, typed }: Prompt,
    state: { first?: boolean; held?: boolean; failed?: boolean } = {},
  ): QueuedPrompt {
    const queue = this.queue(key).filter(({ failed, held }) => !(failed && held));
    if (queue.filter(({ sent }) => !sent).length >= LIMITS.queuedPrompts && !state.held)
      throw new Error(`A session queues ${LIMITS.queuedPrompts} prompts at most.`);
    const prompt = { id: randomUUID(), text, images, typed, held: state.held, failed: state.failed };
    this.setQueue(key, state.first ? [prompt, ...queue] : [...queue, prompt]);
    return prompt;
  }

  patch(key: string, id: string, patch: Partial<QueuedPrompt>): void {
    this.setQueue(
      key,
      this.queue(key).map((prompt) => (prompt.id === id ? { ...prompt, ...patch } : prompt)),
    );
  }

  putFirst(key: string, id: string): void {
    const queue = this.queue(key);
    const first = queue.filter((prompt) => prompt.id === id).map((prompt) => ({ ...prompt, held: false }));
    this.setQueue(key, [...first, ...queue.filter((prompt) => prompt.id !== id)]);
  }

  holdAll(key: string, held: boolean): void {
    if (this.queue(key).length)
      this.setQueue(
        key,
        this.queue(key).map((prompt) => ({ ...prompt, held })),
      );
  }

  remove(key: string, id: string): void {
    if (this.queue(key).some((prompt) => prompt.id === id))
      this.setQueue(
        key,
        this.queue(key).filter((prompt) => prompt.id !== id),
      );
  }

  has(key: string): boolean {
    return !!(this.queues.get(key) ?? this.drafts.get(key) ?? this.drafts.get(`${key} images`));
  }

  clear(key: string): void {
    this.saveDraft(key, { text: '', images: [] });
    this.setQueue(key, []);
  }

  private setQueue(key: string, queue: QueuedPrompt[]): void {
    this.queues.set(key, queue.length ? queue : undefined);
    this.changes.emit('session', key);
  }
}
