import { nanoid } from 'nanoid';
import { mentionsIn, mentionToken, type Readable, type Span, spanLabel } from '../../../protocol/mentions.ts';
import { oneLine } from '../../../protocol/text.ts';
import type { Database } from '../../base/database.ts';
import { isWaiting, type QueuedPrompt } from '../../runtime/queue.ts';
import type { Queues } from '../../runtime/queues.ts';
import type { Turns } from '../../runtime/turns.ts';
import { type Entry, idOf, ownerOf, titleOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import { SessionTable } from '../../sessions/sessionTable.ts';
import type { MarkerRecord, RecordStore } from '../records/index.ts';

const LABEL_LENGTH = 40;

/** The line that `mentionsIn` finds. `what` is the part of the other session that may be read, in words. */
const mentionNote = (label: string, what: string, id: string): string =>
  `\n\n(${mentionToken(label)} is ${what}. Read it with read_session, id ${id}.)`;

/** The person's leave for one session to read another, or a part of it. */
export interface Grant {
  id: string;
  owner: string;
  markerId?: string;
  span?: Span;
  label: string;
  /** It is mentioned in a draft or a queued prompt, and allows nothing until that goes to the agent. */
  inDraft?: boolean;
  /** It ends with this turn. */
  turnId?: string;
}

export class Grants {
  private readonly table: SessionTable<Grant[]>;

  constructor(
    db: Database,
    private readonly list: SessionList,
    private readonly records: RecordStore,
    private readonly queues: Queues,
    turns: Turns,
  ) {
    this.table = new SessionTable<Grant[]>(db, 'reading_grants', list, 'conversation', Array.isArray);
    turns.beforeTurn((key) => this.putInForce(key));
    turns.turnEnded((key) => this.change(key, (all) => all.filter(({ turnId }) => !turnId)));
    list.on('renamed', (from, to) => {
      for (const key of this.table.keys())
        this.change(key, (all) => all.map((grant) => (grant.owner === from ? { ...grant, owner: to } : grant)));
    });
  }

  /** Those in force. */
  of(reader: string, target: Entry): Grant[] {
    return this.all(reader).filter(({ owner, inDraft }) => !inDraft && owner === ownerOf(target));
  }

  /** Returns the new grant, or the one that says the same. */
  add(reader: string, target: Entry, fields: Omit<Grant, 'id' | 'owner' | 'label'>): Grant {
    const [owner, all] = [ownerOf(target), this.all(reader)];
    const { markerId, span, turnId } = fields;
    const same = all.find(
      (each) => each.owner === owner && each.markerId === markerId && each.span === span && each.turnId === turnId,
    );
    if (same) return same;
    const marker = this.markerOf({ owner, markerId });
    if (markerId && !marker) throw new Error('That marker has been deleted.');
    const name = oneLine(marker?.name ?? titleOf(target), LABEL_LENGTH).replace(/[[\]]/g, '');
    const base = span === 'after' ? `after ${name}` : name;
    let label = base;
    for (let number = 2; all.some((each) => each.label === label); number++) label = `${base} ${number}`;
    const grant = { ...fields, id: nanoid(), owner, label };
    this.change(reader, () => [...all, grant]);
    return grant;
  }

  withdraw(reader: string, id: string): void {
    this.change(reader, (all) => all.filter((grant) => grant.id !== id));
  }

  mentionedIn(reader: string, text: string): Grant[] {
    return this.all(reader).filter(({ label, turnId }) => !turnId && text.includes(mentionToken(label)));
  }

  /** Returns a prompt with the lines that explain its mentions to the agent, and forgets what only earlier drafts mentioned. */
  explain(reader: string, text: string): string {
    const mentioned = this.mentionedIn(reader, text);
    const notes = mentioned.map((grant) => {
      const [target] = this.list.owned(grant.owner);
      if (!target || (grant.markerId && !this.markerOf(grant)))
        throw new Error(
          `${mentionToken(grant.label)} has been ${target ? 'deleted' : 'removed'}. Take it out of the prompt.`,
        );
      const what = grant.span === 'after' ? 'what follows a marker in' : grant.span ? 'a marked part of' : '';
      return mentionNote(grant.label, `${what} another session`.trim(), idOf(target));
    });
    const wanted = [...mentioned, ...this.inQueue(reader)];
    this.change(reader, (all) => all.filter((grant) => !grant.inDraft || wanted.includes(grant)));
    return text + notes.filter((note) => !text.includes(note)).join('');
  }

  /** For the mentions in the prompts that are on their way to the agent. */
  putInForce(reader: string): void {
    const due = this.inQueue(reader, (prompt) => !isWaiting(prompt));
    this.change(reader, (all) =>
      all.map((grant) => (grant.inDraft && due.includes(grant) ? { ...grant, inDraft: undefined } : grant)),
    );
  }

  shown(reader: string): Readable[] {
    const queued = this.inQueue(reader);
    return this.all(reader).map((grant) => {
      const { id, label, span, inDraft, turnId } = grant;
      const [[target], marker] = [this.list.owned(grant.owner), this.markerOf(grant)];
      const part = !span
        ? 'All'
        : marker
          ? `"${marker.name}": ${spanLabel(span, !!marker.endMessageId)},`
          : 'A deleted marker';
      const detail = target
        ? `${part} of "${titleOf(target)}"${turnId ? ', until this turn ends' : ''}`
        : 'A removed session';
      return {
        id,
        label,
        detail,
        isMarker: !!span,
        targetKey: target?.key,
        inDraft: !!inDraft && !queued.includes(grant),
      };
    });
  }

  /** What the person's own prompts in the queue mention. */
  private inQueue(reader: string, fits: (prompt: QueuedPrompt) => boolean = () => true): Grant[] {
    return this.queues
      .of(reader)
      .filter((prompt) => prompt.typed && fits(prompt))
      .flatMap(({ text }) => this.mentionedIn(reader, mentionsIn(text).tokens.join()));
  }

  private markerOf({ owner, markerId }: Pick<Grant, 'owner' | 'markerId'>): MarkerRecord['value'] | undefined {
    return this.records.markers(owner).find(({ id }) => id === markerId)?.value;
  }

  private all(reader: string): Grant[] {
    return this.table.get(reader) ?? [];
  }

  private change(reader: string, how: (all: Grant[]) => Grant[]): void {
    const [before, after] = [this.all(reader), how(this.all(reader))];
    if (after.length !== before.length || after.some((grant, index) => grant !== before[index]))
      this.table.set(reader, after.length ? after : undefined);
  }
}
