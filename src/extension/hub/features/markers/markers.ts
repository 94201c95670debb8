import { nanoid } from 'nanoid';
import type { Args } from '../../../protocol/intents.ts';
import { defined } from '../../../protocol/json.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import {
  byPosition,
  KIND_NAMES,
  kindOf,
  type Marker,
  MARKER_KINDS,
  type MarkerKind,
  nearestError,
  type PlacedMarker,
  suggestedName,
} from '../../../protocol/markers.ts';
import { count, oneLine } from '../../../protocol/text.ts';
import type { Located } from '../../history/readerProtocol.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import type { ConversationHistory } from '../../runtime/history.ts';
import { type Entry, idOf, ownerOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Placer } from '../feature.ts';
import type { MarkerRecord, RecordStore } from '../records/index.ts';
import { checkedColor } from './color.ts';

const EXCERPT_LENGTH = 240;
const ERROR_REACH = 40;
const UNDOABLE = 100;

function checkedKind(typed: string): MarkerKind {
  const kind = KIND_NAMES.find((name) => name === typed.trim().toLowerCase());
  if (!kind) throw new Error(`"${typed}" is not a kind of marker. The kinds are ${KIND_NAMES.join(', ')}.`);
  return kind;
}

function checkedName(typed: string): string {
  if (typed.trim().length > LIMITS.markerNameCharacters)
    throw new Error(`A marker's name has ${LIMITS.markerNameCharacters} characters at most.`);
  const name = oneLine(typed.trim(), LIMITS.markerNameCharacters);
  if (!name) throw new Error('A marker needs a name.');
  return name;
}

function checkedNote(note: string | undefined): string | undefined {
  if (!note || note.length <= LIMITS.markerNoteCharacters) return note?.trim() ? note : undefined;
  throw new Error(
    `This note has ${count(note.length, 'character')}; the limit is ${LIMITS.markerNoteCharacters.toLocaleString('en')}.`,
  );
}

const markerOf = ({ id, value }: Pick<MarkerRecord, 'id' | 'value'>, entry: Entry): Marker =>
  defined({ ...value, id, sessionId: idOf(entry), kind: kindOf(value.kind) });

/** Landmarks in conversations. They lie over the transcript, and no agent sees them. */
export class Markers {
  /** Kept in memory only, since a deleted marker must not stay on disk. */
  private deleted: MarkerRecord[] = [];

  constructor(
    private readonly list: SessionList,
    private readonly records: RecordStore,
    private readonly history: ConversationHistory,
    private readonly conversations: Conversations,
  ) {}

  placed(entry: Entry, place: Placer): PlacedMarker[] {
    return this.records
      .markers(ownerOf(entry))
      .map((record): PlacedMarker => {
        const marker = markerOf(record, entry);
        const [start, end] = [place(marker.messageId), marker.endMessageId ? place(marker.endMessageId) : undefined];
        const ids = { messageId: start?.id ?? marker.messageId, endMessageId: end?.id ?? marker.endMessageId };
        return defined({ ...marker, ...ids, position: start && start.position, endPosition: end && end.position });
      })
      .toSorted(byPosition);
  }

  async of(key: string): Promise<PlacedMarker[]> {
    const ids = this.records
      .markers(ownerOf(this.list.get(key)))
      .flatMap(({ value }) => [value.messageId, value.endMessageId ?? value.messageId]);
    const located = ids.length ? await this.history.locate(key, ids) : undefined;
    return this.placed(this.list.get(key), (id) => located?.get(id) ?? null);
  }

  async create(key: string, fields: Args<'createMarker'>, createdBy: Marker['createdBy']): Promise<Marker> {
    const kind = checkedKind(fields.kind);
    const color = checkedColor(fields.color ?? MARKER_KINDS[kind].color);
    const body = checkedNote(fields.body);
    const ids = [fields.messageId, fields.endMessageId].filter((id) => id !== undefined);
    const located = await this.history.locate(key, ids);
    const [start, end] = ids.map((id) => {
      if (!located.has(id)) throw new Error(`This conversation has no message "${id}".`);
      return located.get(id)!;
    }) as [Located, Located?];
    if (end && end.position < start.position) throw new Error('A range cannot end before it starts.');
    const message = await this.history.message(key, start.id);
    const name = checkedName(
      fields.name ??
        suggestedName(kind, message, kind === 'bug' ? await this.nearestError(key, start.position) : undefined),
    );

    // The message may have finished streaming while all that was awaited.
    const lasting = (id: string): string => this.conversations.peek(key)?.output.overlay.find(id)?.id ?? id;
    const now = new Date().toISOString();
    const value = defined({
      kind,
      name,
      body,
      color,
      createdBy,
      createdAt: now,
      updatedAt: now,
      messageId: lasting(start.id),
      messageIndexHint: start.position,
      endMessageId: end && lasting(end.id),
      endMessageIndexHint: end?.position,
      excerpt: oneLine(message.kind === 'tool' ? `${message.name} ${message.text}` : message.text, EXCERPT_LENGTH),
    });
    return this.write(key, { id: nanoid(), value });
  }

  update(key: string, id: string, patch: Args<'updateMarker'>['patch']): Marker {
    const value = { ...this.record(key, id).value, updatedAt: new Date().toISOString() };
    // A kind from a later version shows as custom, and keeps its stored value unless the person picks another.
    if (patch.kind !== undefined && checkedKind(patch.kind) !== kindOf(value.kind))
      value.kind = checkedKind(patch.kind);
    if (patch.name !== undefined) value.name = checkedName(patch.name);
    if (patch.color !== undefined) value.color = checkedColor(patch.color);
    if (patch.body !== undefined) value.body = checkedNote(patch.body);
    return this.write(key, { id, value: defined(value) });
  }

  delete(key: string, id: string): void {
    const record = this.record(key, id);
    this.records.write({ ...record, value: null });
    this.deleted = [...this.deleted.slice(-UNDOABLE), record];
  }

  restore(key: string, id: string): void {
    const record = this.deleted.findLast((each) => each.id === id && each.owner === ownerOf(this.list.get(key)));
    if (!record) throw new Error('That marker can no longer be brought back.');
    if (!this.records.get(id)?.value) this.write(key, record);
  }

  private record(key: string, id: string): MarkerRecord {
    const record = this.records.get(id);
    if (record?.type !== 'marker' || !record.value || record.owner !== ownerOf(this.list.get(key)))
      throw new Error(`This conversation has no marker "${id}".`);
    return record as MarkerRecord;
  }

  private write(key: string, record: Pick<MarkerRecord, 'id' | 'value'>): Marker {
    const entry = this.list.get(key);
    this.records.write({ id: record.id, value: record.value, type: 'marker', owner: ownerOf(entry) });
    return markerOf(record, entry);
  }

  private async nearestError(key: string, position: number): Promise<string | undefined> {
    const from = Math.max(0, position - ERROR_REACH);
    return nearestError((await this.history.page(key, { from, count: ERROR_REACH * 2 })).messages, position - from);
  }
}
