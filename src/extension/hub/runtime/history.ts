import { LIMITS } from '../../protocol/limits.ts';
import type { Message } from '../../protocol/message.ts';
import type { Located } from '../history/readerProtocol.ts';
import { type Step, stepOf } from '../history/steps.ts';
import type { Places } from '../sessions/places.ts';
import type { Conversations } from './conversations.ts';

const DEFAULT_COUNT = 100;
const AT_A_TIME = 500;

/** A conversation's messages: its transcript, and then whatever has streamed beyond it. */
export class ConversationHistory {
  constructor(
    private readonly places: Places,
    private readonly conversations: Conversations,
  ) {}

  async page(
    key: string,
    { from, count = DEFAULT_COUNT }: { from?: number; count?: number },
  ): Promise<{ total: number; messages: Message[] }> {
    for (const [name, value] of Object.entries({ from: from ?? 0, count })) {
      if (!Number.isInteger(value) || value < 0) throw new Error(`"${name}" must be a whole number, 0 or more.`);
    }
    const ref = this.places.ref(key);
    const { stored, live } = await this.survey(key, []);
    const total = stored + live.length;
    const start = from ?? Math.max(0, total - count);
    const end = Math.min(total, start + count);
    if (end - start > LIMITS.messagesPerPage)
      throw new Error(`A page has ${LIMITS.messagesPerPage.toLocaleString('en')} messages at most.`);
    const messages: Message[] = [];
    for (let at = start; ref && at < Math.min(end, stored); at += AT_A_TIME) {
      messages.push(...(await this.places.reader.range(ref, at, Math.min(AT_A_TIME, Math.min(end, stored) - at))));
    }
    const conversation = this.conversations.of(key);
    messages.push(...live.slice(Math.max(0, start - stored), Math.max(0, end - stored)));
    return { total, messages: messages.map((message) => conversation.corrected(message)) };
  }

  /** Where messages are now, by the ids that were asked for. Those that are gone are left out. */
  async locate(key: string, ids: string[]): Promise<Map<string, Located>> {
    const { stored, live, located } = await this.survey(key, ids);
    for (const asked of ids) {
      const message = this.conversations.peek(key)?.output.overlay.find(asked);
      const index = live.findIndex(({ id }) => id === message?.id);
      const found = index < 0 ? located.get(message?.id ?? '') : { id: live[index]!.id, position: stored + index };
      if (found && !located.has(asked)) located.set(asked, { ...found, asked });
    }
    return located;
  }

  async message(key: string, id: string): Promise<Message> {
    const ref = this.places.ref(key);
    const live = this.conversations.peek(key)?.output.overlay.find(id);
    const message = (ref && (await this.places.reader.message(ref, live?.id ?? id))) ?? live;
    if (!message) throw new Error(`This conversation has no message "${id}".`);
    return this.conversations.of(key).corrected(message);
  }

  async earlierPrompt(key: string, back: number): Promise<string | null> {
    const ref = this.places.ref(key);
    const stored = ref ? await this.places.reader.promptsFrom(ref) : [];
    const live = (await this.survey(key, [])).live.filter(({ kind }) => kind === 'user').map(({ id }) => id);
    const id = [...stored, ...live].at(-1 - back);
    return id ? (await this.message(key, id)).text : null;
  }

  /** The messages in brief, from the last prompt that came before a time. One without a time gets that of the one before. */
  async steps(key: string, since: number): Promise<Required<Step>[]> {
    const ref = this.places.ref(key);
    if (ref) await this.places.reader.exists(ref);
    const live = (await this.survey(key, [])).live.map(stepOf);
    const stored = ref ? await this.places.reader.steps(ref, since) : [];
    const ids = new Set(stored.map(({ id }) => id));
    let at = 0;
    return [...stored, ...live.filter(({ id }) => !ids.has(id))].map((step) => ({ ...step, at: (at = step.at ?? at) }));
  }

  async last(key: string): Promise<Message | undefined> {
    return (await this.page(key, { count: 1 })).messages[0];
  }

  private async survey(
    key: string,
    ids: string[],
  ): Promise<{ stored: number; live: Message[]; located: Map<string, Located> }> {
    const ref = this.places.ref(key);
    const overlay = this.conversations.peek(key)?.output.overlay;
    const liveIds = overlay?.entries.map(({ message }) => message.id) ?? [];
    const { total, found } = ref ? await this.places.reader.locate(ref, [...ids, ...liveIds]) : { total: 0, found: [] };
    const located = new Map(found.map((each) => [each.asked, each]));
    return {
      stored: total,
      located,
      live: overlay?.beyond((id) => located.has(id)).map(({ message }) => message) ?? [],
    };
  }
}

/** A reply that the agent has stored, and that a fork can therefore end with. */
export const isForkPoint = (message: Message): boolean =>
  message.kind === 'assistant' && !message.streaming && !message.unsaved;
