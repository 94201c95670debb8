// What became of the requests that Muster saw. Agents' transcripts leave out an approval, or call silence a denial.
import type { Message, ToolMessage } from '../../protocol/message.ts';
import { Database } from '../base/database.ts';
import { Table } from '../base/tables.ts';
import { type Entry, ownerOf } from '../sessions/entry.ts';
import { SessionList } from '../sessions/list.ts';

/** How a request ended. `shared` means that a terminal could also answer it, so Muster does not know the answer. */
export type Fate = 'allowed' | 'denied' | 'unanswered' | 'shared';

type Fates = Record<string, Fate>;

const HELD_SESSIONS = 500;

function withFate(message: ToolMessage, fate: Fate): ToolMessage {
  const { status } = message;
  if (fate === 'denied') return status === 'done' ? message : { ...message, status: 'denied' };
  // A hook may have answered in the person's place, and then the call ran.
  if (fate === 'unanswered')
    return status === 'done' || message.exitCode ? message : { ...message, status: 'unanswered' };
  if (fate === 'allowed' && status === 'skipped') return { ...message, status: 'interrupted', asked: true };
  return { ...message, asked: true };
}

export class Answers {
  private readonly table: Table<Fates>;
  private readonly held = new Map<string, Fates>();
  /** Views compare messages by identity, so each is corrected once. */
  private readonly corrected = new WeakMap<Message, { fate: Fate; message: Message }>();

  constructor(
    db: Database,
    private readonly list: SessionList,
  ) {
    this.table = new Table(db, 'answers');
    list.on('forgotten', (entry) => this.store(ownerOf(entry), undefined));
    list.on('renamed', (from, to) => this.table.get(from) && this.store(to, { ...this.of(from), ...this.of(to) }));
  }

  note(entry: Entry, callId: string, fate: Fate): void {
    this.store(ownerOf(entry), { ...this.of(ownerOf(entry)), [callId]: fate });
  }

  /**
   * A message with its true outcome. `isOpen` tells the calls that may yet run, whose lack of an answer means nothing.
   */
  correct(entry: Entry, message: Message, isOpen: (callId: string) => boolean): Message {
    if (message.kind !== 'tool') return message;
    const fate = this.fateOf(entry, message.callId);
    if (!fate || (fate === 'unanswered' && message.status === 'running' && isOpen(message.callId))) return message;
    if (this.corrected.get(message)?.fate !== fate)
      this.corrected.set(message, { fate, message: withFate(message, fate) });
    return this.corrected.get(message)!.message;
  }

  /** A subagent's requests came through its parent, and a fork has the calls of its source. */
  private fateOf(entry: Entry, callId: string): Fate | undefined {
    const own = this.of(ownerOf(entry));
    if (Object.hasOwn(own, callId)) return own[callId];
    const sourceId = entry.summary?.parentId ?? entry.forkOf?.id;
    const source = sourceId && sourceId !== entry.nativeId && this.list.byNativeId(entry, sourceId);
    return source ? this.fateOf(source, callId) : undefined;
  }

  private of(owner: string): Fates {
    if (this.held.size > HELD_SESSIONS) this.held.clear();
    if (!this.held.has(owner)) this.held.set(owner, this.table.get(owner) ?? {});
    return this.held.get(owner)!;
  }

  private store(owner: string, fates: Fates | undefined): void {
    this.table.set(owner, fates);
    this.held.set(owner, fates ?? {});
  }
}
