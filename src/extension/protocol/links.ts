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

export type TaskOutcome =
  | 'queued'
  | 'running'
  | 'waiting'
  | 'finished'
  | 'failed'
  | 'interrupted'
  | 'limited'
  | 'unknown';

/** A session that its parent has delegated. */
export interface Task {
  /** The same for the tasks of one call. */
  group: string;
  outcome: TaskOutcome;
  /** More is to come of it. */
  pending: boolean;
  /** It has a result that its parent has not been given. */
  isNews: boolean;
  /** Its worktree has work to land. */
  lands: boolean;
  /** How the landing of that work ended. */
  landing?: 'Landed' | 'Did not land';
}

export interface PlacedCard extends LinkCard {
  /** Where its message is: -1 before the first, null once that is gone, absent until it is known. */
  position?: number | null;
  /** Absent when the session is gone. */
  target?: SessionRow;
  /** The open findings that the session has made. */
  findings?: Finding[];
  task?: Task;
  /** For the reviewer of Review Until Clean. */
  rounds?: { text: string; state: 'running' | 'clean' | 'ended' };
}
