import type { Finding } from './review.ts';
import type { SessionRow } from './session.ts';

/** The historical record of a link. Everything live comes from the session list. */
export interface LinkCard {
  type: 'concurrentSession';
  id: string;
  timestamp: string;
  author: 'user' | 'agent';
  /** The session linked to. */
  sessionId: string;
  agent: string;
  title: string;
  detail?: string;
  workdir: string;
  /** The message that the card follows. Without one it comes first. */
  originMessageId?: string;
}

export interface PlacedCard extends LinkCard {
  /** Where its message is: -1 before the first, null once that is gone, absent until it is known. */
  position?: number | null;
  /** Absent when the session is gone. */
  target?: SessionRow;
  /** The open findings that the session has made. */
  findings?: Finding[];
}
