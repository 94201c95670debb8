export const SEVERITIES = ['critical', 'high', 'medium', 'low', 'info'] as const;
export type Severity = (typeof SEVERITIES)[number];
export type ThreadStatus = 'open' | 'resolved' | 'dismissed';

export interface ReviewComment {
  /** "You", or an agent's label. */
  author: string;
  body: string;
  at: number;
  /** The conversation, as durable records name it, and the message that made the comment. */
  source?: { owner: string; messageId?: string };
}

/** Lines count from 1, and a range includes its end. */
export interface LineRange {
  line: number;
  endLine: number;
}

export interface Thread {
  id: string;
  /** Absolute, with symlinks resolved. */
  file: string;
  /** The text that the file had when the thread began, by its hash, and the place in that. */
  base: LineRange & { hash: string };
  quote: string;
  status: ThreadStatus;
  severity?: Severity;
  comments: ReviewComment[];
  /** The conversations that made it or were sent it. */
  owners: string[];
}

/** A thread that only a removed session had goes with it, unless the person has written in it. */
export const goesWithSession = ({ owners, comments }: Thread): boolean =>
  owners.length === 1 && comments.every(({ source }) => source);

/** A thread, with its place in the file as it is on disk. An outdated one keeps the line that it began on. */
export interface PlacedThread extends Thread, LineRange {
  outdated: boolean;
}

/** A finding that an agent reports through a tool of its own. `settled` means that it needs no more work. */
export interface ReportedFinding {
  path: string;
  line: number;
  body: string;
  severity?: Severity;
  settled?: boolean;
}

/** What a page shows of a thread. `path` is relative to the session's folder. */
export interface Finding extends Pick<PlacedThread, 'id' | 'line' | 'status' | 'severity' | 'outdated'> {
  path: string;
  summary: string;
  /** The messages of this conversation that wrote in it. */
  messageIds: string[];
}

export type ReviewScope =
  | { type: 'uncommitted' }
  | { type: 'branch'; base: string }
  | { type: 'commit'; ref: string }
  | { type: 'file'; path: string; range?: LineRange }
  | { type: 'session'; key: string; markerId?: string };

export interface ReviewRequest {
  agent: string;
  workdir: string;
  scope: ReviewScope;
  instructions?: string;
  /** The conversation that gets a card for the review. */
  sourceKey?: string;
}

export interface ReviewState {
  /** Only a review that ran to its end is complete. */
  state: 'running' | 'complete' | 'incomplete';
  open: number;
  total: number;
}

export function reviewLabel({ state, open, total }: ReviewState): string {
  const findings = `${open} open finding${open === 1 ? '' : 's'}`;
  if (state === 'running') return open ? `Reviewing, ${findings} so far` : 'Reviewing';
  if (state === 'incomplete') return open ? `Review not finished, ${findings} so far` : 'Review not finished';
  return open ? findings : total ? 'No findings left open' : 'No findings on any line';
}
