import type { NewSession } from '../../../protocol/hub.ts';
import type { LinkCard } from '../../../protocol/links.ts';
import type { Prompt } from '../../../protocol/live.ts';
import type { Origin } from '../../../protocol/session.ts';
import { plainLine } from '../../../protocol/text.ts';
import type { Database } from '../../base/database.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import { checkPrompt } from '../../runtime/queues.ts';
import { idOf, ownerOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Caller } from '../../sessions/trust.ts';
import type { NewEntry, Starter } from '../starting/index.ts';
import type { Links } from './links.ts';

export interface Beginning {
  sourceKey: string;
  origin: Origin;
  author?: LinkCard['author'];
  /** The message that the card follows. The default is the last. */
  afterId?: string;
  /** Queued at once. Without one, the session is a blank tab. */
  prompt?: Prompt;
  /** Stored in the same transaction. */
  alongside?(key: string, promptId?: string): void;
}

/** Sessions that begin from another one. The new session and its card are stored together or not at all. */
export class SideWork {
  constructor(
    private readonly db: Database,
    private readonly list: SessionList,
    private readonly conversations: Conversations,
    private readonly starter: Starter,
    private readonly links: Links,
  ) {}

  /** Returns the new session's key. */
  async add(caller: Caller, fields: NewEntry, beginning: Beginning): Promise<string> {
    const key = this.store(fields, beginning, await this.anchor(beginning));
    this.conversations.of(key).runner.run(caller);
    return key;
  }

  /** The lasting id of the message that the card follows. */
  anchor({ sourceKey, afterId }: Pick<Beginning, 'sourceKey' | 'afterId'>): Promise<string | undefined> {
    return this.links.anchor(sourceKey, afterId);
  }

  /** Like `add`, and does not run it. */
  store(fields: NewEntry, beginning: Beginning, originMessageId: string | undefined): string {
    const { list, links, conversations } = this;
    const { sourceKey, origin, author = 'user', prompt } = beginning;
    return this.db.transaction(() => {
      const source = list.get(sourceKey);
      const added = this.starter.add({ ...fields, origin: { type: origin, owner: ownerOf(source) } });
      const promptId = prompt && conversations.of(added.key).enqueue(prompt);
      const detail = prompt && plainLine(prompt.text, 160);
      links.add(source, list.get(added.key), { author, originMessageId, detail });
      beginning.alongside?.(added.key, promptId);
      return added.key;
    });
  }

  /** Like `add`, but first checks the prompt and prepares the new session from the person's choices. */
  async start(caller: Caller, choices: NewSession, beginning: Beginning & { prompt: Prompt }): Promise<string> {
    checkPrompt(beginning.prompt);
    return this.add(caller, await this.starter.prepare(caller, choices), beginning);
  }

  /** For a session that never came to be: its card goes too. */
  discard(sourceKey: string, key: string): void {
    const { list, links } = this;
    this.db.transaction(() => {
      for (const { id } of links.of(list.get(sourceKey)).filter(({ sessionId }) => sessionId === idOf(list.get(key))))
        links.remove(sourceKey, id);
      list.remove(list.get(key));
    });
  }
}
