import { type Json, obj, str } from '../../../protocol/json.ts';
import type { Decoded } from '../../history/records.ts';
import type { Tail } from '../acp/follower.ts';
import { endOf, partOf, promptOf, type Row, type Staged } from './records.ts';

/** The rows of the running turn, from the events in which OpenCode announces each as it writes it. */
export class EventTail implements Tail {
  private readonly messages = new Map<string, Row & { parts: Map<string, Row> }>();
  private records: Decoded[] = [];

  /** Takes an event of this session. */
  take({ info, part }: Json): void {
    const data = obj(part ?? info);
    const row = { id: String(data.id), data };
    if (data.role) this.messages.set(row.id, { ...row, parts: this.messages.get(row.id)?.parts ?? new Map() });
    const message = this.messages.get(str(data.messageID) ?? row.id);
    if (!message) return;
    if (part) message.parts.set(row.id, row);
    const parts = [...message.parts.values()];
    let staged: Staged | undefined;
    // A prompt's own row is written again at the end of its turn, with the changes that it led to.
    if (message.data.role === 'user') staged = part ? promptOf(message, parts) : undefined;
    else staged = part ? partOf(message, row, false) : endOf(message, parts);
    if (staged) this.records.push(staged.record);
  }

  async begin(): Promise<void> {
    this.messages.clear();
    this.records = [];
  }

  async read(take: (record: Decoded) => void): Promise<void> {
    for (const record of this.records.splice(0)) take(record);
  }
}
