import { setImmediate as breathe } from 'node:timers/promises';
import { str } from '../../../protocol/json.ts';
import type { ByteSource } from '../../base/source.ts';
import type { Decoded } from '../../history/records.ts';
import type {
  AgentHistory,
  Cursor,
  HistoryStore,
  Location,
  Reading,
  ScanOptions,
  Span,
  SummaryRequest,
  Take,
} from '../../history/store.ts';
import { fold, type Summary } from '../../history/summary.ts';
import { Conversation, isReply, type MessageRow, type NumberedRow, type Position, START } from './conversation.ts';
import { OpenCodeDatabase } from './database.ts';
import { Listing } from './listing.ts';
import { runningPrograms } from './processes.ts';
import { isoOf, spendOf } from './records.ts';

/** A conversation's size is guessed from its number of messages. */
const MESSAGE_BYTES = 4096;
const BATCH = 100;
/** A summary is made of the first message, the last prompt and this many at the end. */
const LAST_MESSAGES = 2;
const UNTITLED = /^(New|Child) session - \d{4}-/;

type Proof = Pick<NumberedRow, 'number' | 'id'>;

interface ScanCursor extends Cursor {
  /** The messages before this one will not change again. */
  from: Position;
  /** The addresses from there on that have been handed over. */
  handed: number[];
  undoneFrom?: string;
  /** The highest rows so far. If either is gone or has moved, the conversation was cut back or numbered anew. */
  message?: Proof;
  part?: Proof;
}

const higher = (proof: Proof | undefined, { number, id }: Proof): Proof =>
  proof && proof.number > number ? proof : { number, id };

/** OpenCode's history: one SQLite file, whose rows change in place. Each stage of a row is a record of its own. */
class OpenCodeStore implements HistoryStore<Location, ScanCursor> {
  private readonly db: OpenCodeDatabase;
  private readonly listing: Listing;

  constructor(source: ByteSource, file: string) {
    this.db = new OpenCodeDatabase(file);
    this.listing = new Listing(this.db, source, file);
  }

  readonly list: HistoryStore['list'] = () => this.listing.list();
  readonly changes: HistoryStore['changes'] = () => this.listing.changes();
  readonly watch: HistoryStore['watch'] = (changed, missed) => this.listing.watch(changed, missed);

  async locate(id: string): Promise<Location | undefined> {
    if (!this.db.exists() || !this.db.get('about', id)) return undefined;
    return { id, size: Number(this.db.value('messageCount', id)) * MESSAGE_BYTES };
  }

  async scan(
    { id, size }: Location,
    take: Take,
    { after, ownOnly, tally }: ScanOptions<ScanCursor>,
  ): Promise<ScanCursor | undefined> {
    const conversation = this.open(id);
    const { undoneFrom } = conversation;
    if (after && (after.undoneFrom !== undoneFrom || !this.continues(after))) return undefined;
    const cursor: ScanCursor = { from: START, ...after, handed: [], undoneFrom, size };
    const handed = new Set(after?.handed);
    let undone = false;
    for await (const message of this.messagesFrom(conversation, cursor.from)) {
      const isCopy = conversation.isCopy(message);
      const spend = tally && !isCopy && spendOf(message);
      if (spend) tally.spend(spend);
      undone ||= message.id === undoneFrom;
      if (ownOnly && isCopy) cursor.leftOut = true;
      if (undone || (ownOnly && isCopy)) continue;
      // OpenCode begins a reply only once it is done with all that came before.
      if (isReply(message)) [cursor.from, cursor.handed] = [message.position, []];
      const parts = conversation.parts(message);
      for (const { address, record } of conversation.recordsOf(message, parts)) {
        cursor.handed.push(address);
        if (!handed.has(address)) take(record, address, 1);
      }
      cursor.message = higher(cursor.message, message);
      for (const part of parts) cursor.part = higher(cursor.part, part);
    }
    return cursor;
  }

  async scanEnd({ id }: Location, take: Take, size: number): Promise<boolean> {
    const [conversation, count] = [this.open(id), Math.ceil(size / MESSAGE_BYTES)];
    const messages = conversation.last(count);
    for (const { address, record } of messages.flatMap((message) => conversation.recordsOf(message)))
      take(record, address, 1);
    return messages.length === count;
  }

  async read({ id }: Location, spans: Span[]): Promise<Decoded[][]> {
    const conversation = this.open(id);
    return spans.map(({ address }) => [conversation.recordAt(address) ?? []].flat());
  }

  /** It costs the same however long the conversation is. A to-do list counts only if it was seen as it was written. */
  async summarize({ id }: Location, { previous, note }: SummaryRequest): Promise<Reading> {
    const conversation = this.open(id);
    const { directory: workdir, title, parent: parentId, created, undoneFrom } = conversation;
    const first = conversation.from(START, 1).filter((message) => message.id !== undoneFrom);
    if (!first.length && !undoneFrom && this.db.get('newerMessage', id))
      throw new Error('OpenCode has stored a conversation in a newer format than Muster reads. Update Muster.');
    let last = conversation.last(LAST_MESSAGES);
    // A compaction is two messages, and has no words to show.
    if (last.some(({ data }) => data.summary === true)) last = conversation.last(LAST_MESSAGES + 2);
    const promptId = last.map(({ data }) => str(data.parentID)).findLast(Boolean);
    const prompt = promptId && last.every((each) => each.id !== promptId) ? conversation.message(promptId) : undefined;
    const messages = new Map([...first, ...(prompt ? [prompt] : []), ...last].map((each) => [each.id, each]));
    const summary: Summary = {};
    fold(summary, {
      at: isoOf(created),
      facts: { workdir, parentId, title: UNTITLED.test(title) ? undefined : title },
    });
    for (const message of messages.values())
      for (const { record } of conversation.recordsOf(message)) if (record) fold(summary, record, note);
    const { plan, promptAt } = previous?.summary ?? {};
    if (promptAt === summary.promptAt || plan?.done.length !== plan?.total) summary.plan ??= plan;
    // A fork is newer than the messages that it has copied.
    if (last.length && last.every((message) => conversation.isCopy(message))) summary.updatedAt = created;
    return { summary };
  }

  private open(id: string): Conversation {
    this.db.exists();
    return new Conversation(this.db, id);
  }

  private continues({ message, part }: ScanCursor): boolean {
    return (
      (!message || this.db.value('messageIdAt', message.number) === message.id) &&
      (!part || this.db.value('partIdAt', part.number) === part.id)
    );
  }

  private async *messagesFrom(conversation: Conversation, from: Position): AsyncGenerator<MessageRow> {
    for (let next: Position | undefined = from; next;) {
      const batch = conversation.from(next, BATCH + 1);
      next = batch.splice(BATCH)[0]?.position;
      yield* batch;
      if (next) await breathe();
    }
  }
}

export const openCodeHistory: AgentHistory = {
  open: (source, file) => new OpenCodeStore(source, file),
  live: runningPrograms,
};
