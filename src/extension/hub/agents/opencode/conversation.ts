import { isObject, obj, parseJson, str } from '../../../protocol/json.ts';
import type { Decoded } from '../../history/records.ts';
import type { OpenCodeDatabase } from './database.ts';
import { createdAt, endOf, hasEnded, partOf, promptOf, type Row, type Staged } from './records.ts';

/** An address is a row's number, then whether that is a part, and then its stage. */
const ROW_SPAN = 16;
const PART = 8;

/** Messages are in the order of this. */
export type Position = [created: number, id: string];
export const START: Position = [0, ''];
const END: Position = [Number.MAX_SAFE_INTEGER, ''];

interface Stored {
  number: number;
  id: string;
  data: string;
}

export interface NumberedRow extends Row {
  number: number;
  damaged: boolean;
}

export interface MessageRow extends NumberedRow {
  position: Position;
}

export interface Addressed {
  address: number;
  /** Undefined if the row is damaged. */
  record: Decoded | undefined;
}

function parsed({ number, id, data }: Stored): NumberedRow {
  const value = parseJson(data);
  return { number, id, data: obj(value), damaged: !isObject(value) };
}

const addressed = (row: NumberedRow, base: number, staged: () => Staged | undefined): Addressed[] => {
  const { stage, record } = row.damaged ? { stage: 0, record: undefined } : (staged() ?? {});
  return stage === undefined ? [] : [{ address: row.number * ROW_SPAN + base + stage, record }];
};

export const isReply = ({ data }: Row): boolean => data.role === 'assistant';

/** One session's rows, as they are at this moment. */
export class Conversation {
  readonly directory: string;
  readonly title: string;
  readonly parent?: string;
  readonly created: number;
  /** The message from which on the person has undone the conversation. Its rows stay until the next prompt. */
  readonly undoneFrom?: string;

  /** Throws unless the database has the session. */
  constructor(
    private readonly db: OpenCodeDatabase,
    readonly id: string,
  ) {
    const about = db.get<Record<string, unknown>>('about', id);
    if (!about) throw new Error('OpenCode has deleted this session.');
    [this.directory, this.title, this.parent] = [String(about.directory), String(about.title), str(about.parent)];
    this.created = Number(about.created);
    this.undoneFrom = str(obj(parseJson(str(about.revert) ?? '')).messageID);
  }

  /** A fork has copies of its source's messages, with their times. */
  isCopy(message: Row): boolean {
    return createdAt(message) < this.created;
  }

  message(id: string): MessageRow | undefined {
    return this.messages('message', id)[0];
  }

  from(position: Position, count: number): MessageRow[] {
    return this.messages('messagesFrom', ...position, count);
  }

  /** The last messages that are not undone. */
  last(count: number): MessageRow[] {
    const end = (this.undoneFrom && this.message(this.undoneFrom)?.position) || END;
    return this.messages('messagesBefore', ...end, count).toReversed();
  }

  parts(message: Row): NumberedRow[] {
    return this.db.all<Stored>('partsOf', message.id).map(parsed);
  }

  /** A reply that never ended, although a later one has begun. */
  isAbandoned(message: MessageRow): boolean {
    return !hasEnded(message) && this.from(message.position, 50).slice(1).some(isReply);
  }

  recordsOf(message: MessageRow, parts = this.parts(message)): Addressed[] {
    if (message.data.role === 'user') return addressed(message, 0, () => promptOf(message, parts));
    const abandoned = this.isAbandoned(message);
    return [
      ...parts.flatMap((part) => addressed(part, PART, () => partOf(message, part, abandoned))),
      ...addressed(message, 0, () => endOf(message, parts)),
    ];
  }

  /** The record that a row is now, at whichever stage it was addressed. */
  recordAt(address: number): Decoded | undefined {
    const number = Math.floor(address / ROW_SPAN);
    if (address % ROW_SPAN < PART) {
      const [message] = this.messages('messageAt', number);
      return message && (message.data.role === 'user' ? promptOf : endOf)(message, this.parts(message))?.record;
    }
    const part = this.db.get<Stored & { message: string }>('partAt', this.id, number);
    const message = part && this.message(part.message);
    return message && partOf(message, parsed(part), this.isAbandoned(message))?.record;
  }

  /** The id of the first prompt after the message that has this part. */
  promptAfter(partId: string): string | undefined {
    let message = this.message(str(this.db.value('messageOfPart', this.id, partId)) ?? '');
    if (!message) throw new Error(`OpenCode's conversation has no message "${partId}".`);
    while (message && isReply(message)) message = this.from(message.position, 2)[1];
    return message?.id;
  }

  private messages(
    query: 'message' | 'messageAt' | 'messagesFrom' | 'messagesBefore',
    ...values: (string | number)[]
  ): MessageRow[] {
    return this.db
      .all<Stored & { created: number }>(query, this.id, ...values)
      .map((row) => ({ ...parsed(row), position: [row.created, row.id] }));
  }
}
