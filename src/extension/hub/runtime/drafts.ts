import type { Prompt } from '../../protocol/live.ts';
import type { Database } from '../base/database.ts';
import { Collection } from '../base/tables.ts';
import type { SessionList } from '../sessions/list.ts';
import { SessionTable } from '../sessions/sessionTable.ts';

const NO_IMAGES: Prompt['images'] = [];
const REMEMBERED_SENDS = 10;

/** The unsent text and images in each session's composer. */
export class Drafts {
  private readonly drafts: Collection<Partial<Prompt>>;
  /** The ids that pages gave their latest prompts, so that a page can ask whether a prompt reached the hub. */
  private readonly sends: SessionTable<string[]>;

  constructor(
    private readonly db: Database,
    private readonly list: SessionList,
  ) {
    this.drafts = new Collection(db, 'drafts');
    this.sends = new SessionTable(db, 'sends', list, 'tab');
    list.on('deleted', (key) => this.has(key) && this.clear(key));
  }

  of(key: string): Prompt {
    return { text: this.drafts.get(key)?.text ?? '', images: this.drafts.get(`${key} images`)?.images ?? NO_IMAGES };
  }

  has(key: string): boolean {
    return !!(this.drafts.get(key) ?? this.drafts.get(`${key} images`));
  }

  /** Images are a row of their own, so that typing does not write them again. */
  save(key: string, { text, images }: Partial<Prompt>): void {
    this.db.transaction(() => {
      if (text !== undefined) this.drafts.set(key, text ? { text } : undefined);
      if (images) this.drafts.set(`${key} images`, images.length ? { images } : undefined);
    });
    this.list.touch(key);
  }

  /**
   * Returns what to call once the draft as it is now has been sent. A draft that the person has changed by then stays.
   */
  clearAfterSend(key: string, sendId: string | undefined): () => void {
    const { text } = this.of(key);
    return () =>
      this.db.transaction(() => {
        if (this.of(key).text === text) this.clear(key);
        if (sendId) this.sends.set(key, [...(this.sends.get(key) ?? []), sendId].slice(-REMEMBERED_SENDS));
      });
  }

  wasSent(key: string, sendId: string): boolean {
    return !!this.sends.get(key)?.includes(sendId);
  }

  private clear(key: string): void {
    this.save(key, { text: '', images: [] });
  }
}
