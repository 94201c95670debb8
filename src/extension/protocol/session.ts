import type { Totals } from './changes.ts';
import type { PendingRequest } from './requests.ts';
import type { ReviewState } from './review.ts';

/** "<agent>:<the agent's own id>", plus "@<host>" on another machine. */
export type SessionId = string;

export type ProcessState = 'running' | 'stopped' | 'launching' | 'unavailable' | 'unknown';
export type Activity = 'active' | 'idle' | 'approval' | 'error' | 'unknown';
export type WorkState = 'needs-you' | 'open' | 'done' | 'unknown';

/** A value and the time of its evidence, in epoch milliseconds. */
export interface Fact<T> {
  value: T;
  at: number | null;
  /** What the evidence is, or what is missing. */
  note?: string;
}

export interface Wait extends Pick<Problem, 'resetsAt' | 'group'> {
  reason: 'approval' | 'question' | 'paused' | 'hung' | 'finished' | Problem['reason'];
  text: string;
  since: number;
  /** Who goes on with it once its limit has reset, so that the person need not. */
  continues?: 'muster' | 'agent';
  /** Its host does not answer, so this is how it was last seen. */
  lastSeen?: boolean;
  /** The person has put it off: until a time, or else until the session waits for something else. */
  snoozed?: { until?: number };
}

export interface AgentInfo {
  name: string;
  label: string;
  /** A codicon name. */
  icon: string;
  /** For each thing that the agent cannot do, why not. */
  lacks: Partial<Record<Capability, string>>;
  /** Slash commands that work only in the agent's own terminal. */
  terminalCommands?: string[];
}

export type Capability =
  | 'steer'
  | 'rewind'
  | 'fork'
  | 'forkInWorktree'
  | 'images'
  | 'terminal'
  | 'resume'
  | 'files'
  | 'readOnly'
  | 'questions'
  /** Seeing which process has a conversation, and whether that waits. */
  | 'facts'
  | 'tools';

export type Origin = 'async' | 'spawn' | 'fork' | 'handoff' | 'review';

/** What a view may ask to have done with a session's process. `host` resumes it on the host that has it. */
export type Verb = 'return' | 'terminal' | 'muster' | 'close' | 'host';

export interface Outcome {
  outcome: 'focused' | 'resumed' | 'closed' | 'refused';
  reason?: string;
  /** The person was asked and said no, or can see why, so there is nothing to warn them of. */
  declined?: boolean;
  /** The conversation is now in Muster, so the window should show its tab. */
  inMuster?: boolean;
}

/** What the person can do with a session, where that depends on its state. */
export type Action = Verb | 'prompt' | 'fork' | 'startWork' | 'stop' | 'endProcess' | 'remove';

export interface Refusal {
  actions: Action[];
  reason: string;
  /** Menus still offer these actions, because the reason says what to do first. */
  offered?: boolean;
}

export interface SessionRow {
  /** Muster's own key, which exists before any agent has given the session an id. */
  key: string;
  id: SessionId | null;
  agent: string;
  host?: string;
  /** Which reading of an agent's folder covers this row; see `Coverage`. */
  place?: string;
  title: string;
  workdir: string;
  /** The repository that the folder belongs to, or the folder itself, with symlinks resolved. */
  project: string;
  worktree?: string;
  /** Its worktree is gone. Muster can restore one that is `removed`. */
  worktreeGone?: 'removed' | 'deleted';
  branch?: string;
  preview: string | null;
  createdAt: number;
  updatedAt: number;
  observedAt: number;
  process: Fact<ProcessState>;
  activity: Fact<Activity>;
  work: Fact<WorkState>;
  task?: { id: string; title: string };
  /** A task that its transcript claims, and that it is not linked to. */
  claimed?: string;
  purpose?: string;
  /** Who runs it. Muster can write only to its own sessions. */
  owner?: 'muster' | 'other';
  /** The agent's daemon runs the session, and takes any number of clients. */
  inDaemon?: boolean;
  wait?: Wait;
  /** The oldest request that can be answered here. */
  request?: PendingRequest;
  /** No list shows it: it is a tab with nothing in it, or on a host that is no longer listed. */
  blank?: boolean;
  /** The agent's transcript is gone. */
  missing?: boolean;
  archived?: boolean;
  pinned?: boolean;
  scripted?: boolean;
  parent?: SessionId;
  continuedIn?: string;
  /** How it came from another session, and the key of that one if it is still there. */
  origin?: { type: Origin; key?: string };
  /** The keys of the sessions that it was handed off or forked from, nearest first. */
  predecessors?: string[];
  review?: ReviewState;
  /** It was started as a review, in the agent's read-only mode. */
  readOnly?: boolean;
  /** What its turns with snapshots come to. */
  changes?: Totals;
  /** Files that another running session has changed too. */
  overlaps?: { path: string; key: string; title: string }[];
  model?: string;
  /** How much of the model's context is used. */
  contextPercent?: number;
  /** How far the agent has got through its own to-do list. */
  plan?: [done: number, total: number];
  /** When the turn that is running began. */
  turnStartedAt?: number;
  /** The key of the first attempt at the same task, unless this is that one. */
  attemptOf?: string;
  /** It is one of many that were started together, and waits for its place. */
  startsLater?: boolean;
  /** How many of its tasks it is waiting for. */
  awaits?: number;
  /** Its last turn ended with an answer. */
  finished?: boolean;
  /** The session's queue is paused until the person resumes it. */
  queuePaused?: boolean;
  /** What cannot be done with it now. Any other action is allowed. */
  refusals: Refusal[];
  markers?: number;
  /** The number of markers of each kind. */
  markerKinds?: Record<string, number>;
  /** Changes whenever one of its markers does. */
  markersAt?: number;
  /** The keys of the sessions that this one has cards for. */
  links?: string[];
}

/** When one agent's folder on one machine was last read, and what that reading missed. */
export interface Coverage {
  place: string;
  agent: string;
  host?: string;
  listedAt: number | null;
  checkedAt: number | null;
  sessions: number;
  /** How many conversations have been found and not yet read. */
  pending: number;
  problems: string[];
}

/** Whether the work stands still until the person acts. */
export const isBlocking = (wait: Wait | undefined): boolean =>
  wait !== undefined && wait.reason !== 'finished' && !wait.continues && !wait.snoozed;

/** It stopped at a limit of the plan or at a budget, and nothing went wrong. */
export const isHeldBack = (cause: Pick<Wait, 'reason'> | undefined): boolean =>
  cause?.reason === 'limit' || cause?.reason === 'budget';

export const refusalOf = ({ refusals }: Pick<SessionRow, 'refusals'>, action: Action): Refusal | undefined =>
  refusals.find(({ actions }) => actions.includes(action));

export const allows = (row: Pick<SessionRow, 'refusals'>, action: Action): boolean => !refusalOf(row, action);

/** One prompt and all that the agent did about it, as Muster ran it. */
export interface Turn {
  id: string;
  /** Absent when the agent began the turn by itself. */
  promptId?: string;
  /** The turn whose work this one takes up again. */
  continues?: string;
  startedAt: number;
  /** Absent until the agent has been handed the prompt. */
  sentAt?: number;
  endedAt: number | null;
  outcome: 'running' | 'finished' | 'interrupted' | 'failed';
  /** Why it did not finish, unless the person stopped it. */
  problem?: Problem;
}

export interface Problem {
  reason: 'error' | 'interrupted' | 'limit' | 'budget';
  text: string;
  at: number;
  /** When the limit resets, if the agent has said. */
  resetsAt?: number;
  /** Sessions that have one cause share this, and need the person only once. */
  group?: string;
}
