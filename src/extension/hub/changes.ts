import { EventEmitter } from 'node:events';
import type { ReportedFinding } from '../protocol/review.ts';

interface Events {
  /** Anything about one session, other than its messages. */
  session: [key: string, only?: 'preview'];
  /** Its transcript files. */
  transcript: [key: string];
  /** Its live messages, which change with every token. */
  stream: [key: string];
  /** A marker or a card of one conversation. */
  records: [owner: string, id: string];
  /** What the live records say of a session that some process holds, or held. */
  held: [key: string];
  /** The list has sessions that it did not have. */
  discovered: [];
  removed: [owner: string];
  /** The search index has taken in more. */
  indexed: [];
  thread: [id: string, owners: string[]];
  /** An agent reported review findings through a tool of its own. */
  findings: [key: string, callId: string, findings: ReportedFinding[]];
  /** A session got its agent's id, and with it another durable name. */
  rebound: [from: string, to: string];
  coverage: [];
}

/** Announces that something changed. Listeners only take note, and read the new state later. */
export class Changes extends EventEmitter<Events> {
  constructor() {
    super();
    this.setMaxListeners(0);
  }
}
