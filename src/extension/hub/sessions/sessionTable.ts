import type { Database } from '../base/database.ts';
import { Collection } from '../base/tables.ts';
import type { SessionList } from './list.ts';

/**
 * One document for each session, owned by whoever makes the table. It is deleted with its session, and a change redraws
 * the session's row. When /clear moves a tab on to a new conversation, `follows` says which of the two keeps the document.
 */
export class SessionTable<T extends object> {
  private readonly documents: Collection<T>;

  constructor(
    db: Database,
    name: string,
    private readonly list: SessionList,
    follows: 'tab' | 'conversation' | 'both',
    valid?: (document: T) => boolean,
  ) {
    this.documents = new Collection(db, name, undefined, valid);
    list.on('deleted', (key) => this.set(key, undefined));
    list.on('split', (key, former, why) => {
      if (follows === 'both') this.set(former.key, this.get(key));
      // A rewound session is still the same piece of work, whatever its id.
      if (follows !== 'conversation' || why === 'rewound') return;
      this.set(former.key, this.get(key));
      this.set(key, undefined);
    });
  }

  get(key: string): T | undefined {
    return this.documents.get(key);
  }

  keys(): string[] {
    return this.documents.keys().filter((key) => this.list.find(key));
  }

  /** Undefined deletes. */
  set(key: string, document: T | undefined): void {
    if (document === this.get(key)) return;
    this.documents.set(key, document);
    this.list.touch(key);
  }

  update(key: string, patch: T): void {
    this.set(key, { ...this.get(key), ...patch });
  }
}
