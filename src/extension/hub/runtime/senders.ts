// Which prompts came from other sessions. An agent's transcript has them all as the person's.
import { hash } from 'node:crypto';
import type { Prompt } from '../../protocol/live.ts';
import type { Message } from '../../protocol/message.ts';
import type { Database } from '../base/database.ts';
import type { Entry } from '../sessions/entry.ts';
import type { SessionList } from '../sessions/list.ts';
import { SessionTable } from '../sessions/sessionTable.ts';

/** Pages have at least this much of a prompt. */
const PRINTED_LENGTH = 1000;

/** Most agents give a prompt an id of their own, so it is also known by a digest and its time. */
interface Sent extends Pick<Prompt, 'from'> {
  id: string;
  print: string;
  at: number;
}

const printOf = (text: string): string =>
  hash('sha256', text.trim().slice(0, PRINTED_LENGTH), 'base64url').slice(0, 16);

export class Senders {
  private readonly table: SessionTable<Sent[]>;
  /** Views compare messages by identity, so each is attributed once. */
  private readonly attributed = new WeakMap<Message, Message>();

  constructor(
    db: Database,
    private readonly list: SessionList,
  ) {
    this.table = new SessionTable<Sent[]>(db, 'senders', list, 'both', Array.isArray);
  }

  /** The person's own prompt is noted only where it repeats the words of one that a session sent. */
  note(key: string, { id, text, from }: Prompt & { id: string }): void {
    const [all = [], print] = [this.table.get(key), printOf(text)];
    if (from ?? all.some((sent) => sent.print === print))
      this.table.set(key, [...all, { id, print, from, at: Date.now() }]);
  }

  attribute(entry: Entry, message: Message): Message {
    const all = message.kind === 'user' ? this.of(entry) : [];
    if (message.kind !== 'user' || !all.length) return message;
    if (!this.attributed.has(message)) {
      const [print, at] = [printOf(message.text), Date.parse(message.at ?? '') || Infinity];
      const { from } =
        all.find(({ id }) => id === message.id) ?? all.findLast((sent) => sent.print === print && sent.at <= at) ?? {};
      this.attributed.set(message, from ? { ...message, from: `a ${from.agent} session`, fromId: from.id } : message);
    }
    return this.attributed.get(message)!;
  }

  /** A fork has the prompts of its source. */
  private of({ key, origin }: Entry, depth = 0): Sent[] {
    const [source] = origin?.type === 'fork' && depth < 10 ? this.list.owned(origin.owner) : [];
    return [...(source ? this.of(source, depth + 1) : []), ...(this.table.get(key) ?? [])];
  }
}
