// The types of the public API.
import type { LinkCard } from './protocol/links.ts';
import type { Marker, MarkerKind } from './protocol/markers.ts';
import type { Answer } from './protocol/requests.ts';
import type { Severity, ThreadStatus } from './protocol/review.ts';
import type { Activity, ProcessState, SessionId, WorkState } from './protocol/session.ts';
import type { Grouping } from './protocol/usage.ts';
import type { LandHow } from './protocol/worktrees.ts';

export interface Fact<T> {
  value: T;
  /** The time of the evidence. */
  at: string | null;
}

export interface Session {
  id: SessionId;
  agent: string;
  title: string;
  workdir: string;
  preview: string | null;
  archived: boolean;
  observedAt: string;
  process: Fact<ProcessState>;
  activity: Fact<Activity>;
  work: Fact<WorkState>;
}

export interface Message {
  id: string;
  kind: string;
  text: string;
}

export interface Request {
  sessionId: SessionId;
  id: string;
  title: string;
  /** The command, the path or whatever else is asked about. */
  subject?: string;
  choices: { id: string; label: string }[];
  questions?: { id: string; text: string; options: string[] }[];
}

export interface Turn {
  id: string;
  outcome: 'running' | 'finished' | 'interrupted' | 'failed';
  startedAt: string;
  endedAt: string | null;
}

export interface ChangedFile {
  /** Relative to the repository. */
  path: string;
  /** Its former path, if it was renamed. */
  from?: string;
  status: 'added' | 'modified' | 'deleted' | 'renamed';
  added: number;
  removed: number;
  /** Someone else was at work in the folder, and this may be theirs. */
  doubtful?: boolean;
  undone?: boolean;
}

export interface Worktree {
  path: string;
  /** Empty with a detached head. */
  branch: string;
  /** The branch that it lands in, or empty if it has none. */
  base: string;
  dirty: boolean;
  ahead: number;
  behind: number;
  /** The files that would conflict, with the base or with another worktree. */
  conflicts: string[];
  /** The same by what they conflict with: the base, or another worktree's `path`. */
  conflictsWith: { base: string[]; worktrees: { path: string; files: string[] }[] };
  /** The base has all of its work, and there was some. */
  merged: boolean;
  /** Muster made it, and so may remove it. */
  removable: boolean;
  /** Why the figures above are unknown, if they are. */
  problem?: string;
}

export type Outcome<T extends string> = { outcome: T } | { outcome: 'refused'; reason: string };

export interface ReviewThread {
  id: string;
  /** Relative to the session's folder. */
  path: string;
  /** Counts from 1. */
  line: number;
  status: ThreadStatus;
  severity?: Severity;
  outdated: boolean;
  comments: { author: string; body: string }[];
}

export interface UsageRow {
  /** A local day, a session's id, a project's folder, a model or an agent. */
  key: string;
  /** Without the cache. */
  input: number;
  /** With reasoning. */
  output: number;
  cacheRead: number;
  cacheWrite: number;
  /** An estimate at list prices. Null where no price is known. */
  costUsd: number | null;
  /** The models that `costUsd` leaves out. */
  unpricedModels?: string[];
  /** An agent did not record the final count of some request. */
  atLeast?: boolean;
}

export interface MusterApi {
  sessions: {
    list(): Promise<Session[]>;
    create(options: {
      agent: string;
      workdir: string;
      prompt: string;
      sourceSessionId?: SessionId;
      model?: string;
      title?: string;
      /** Its `workdir` is then a new worktree of the given folder's repository. */
      worktree?: boolean;
    }): Promise<Session>;
    send(id: SessionId, text: string): Promise<void>;
    messages(id: SessionId, page?: { from?: number; count?: number }): Promise<{ total: number; messages: Message[] }>;
    open(id: SessionId, messageId?: string): Promise<void>;
    returnTo(id: SessionId): Promise<{ outcome: 'focused' | 'resumed' | 'refused'; reason?: string }>;
    archive(id: SessionId, archived: boolean): Promise<void>;
  };
  requests: {
    /** The oldest first. */
    list(): Promise<Request[]>;
    /** `answers` are by question id. A `reason` goes to the agent with a denial. */
    answer(id: SessionId, requestId: string, choiceId: string, details?: Omit<Answer, 'choice'>): Promise<void>;
  };
  turns: {
    /** Those that Muster ran, and those in a terminal that have a snapshot, the oldest first. */
    list(id: SessionId): Promise<Turn[]>;
    /** Undoes the turn's changes to files. Those in `left` may be someone else's, and stay. */
    undo(
      id: SessionId,
      turnId: string,
    ): Promise<{ outcome: 'undone'; files: string[]; left: string[] } | { outcome: 'refused'; reason: string }>;
  };
  changes: {
    list(
      id: SessionId,
      scope: 'session' | 'branch' | { turnId: string },
    ): Promise<{ source: 'git' | 'transcript'; files: ChangedFile[] }>;
  };
  worktrees: {
    list(): Promise<Worktree[]>;
    /** Uncommitted work included. */
    land(path: string, options?: { how?: LandHow; message?: string }): Promise<Outcome<'landed'>>;
    remove(path: string): Promise<Outcome<'removed'>>;
    restore(path: string): Promise<Outcome<'restored'>>;
  };
  usage: {
    /** `complete` means that every transcript has been counted. `skipped` requests had malformed or absurd numbers. */
    report(options: {
      by: Grouping;
      since?: string;
      until?: string;
    }): Promise<{ complete: boolean; rows: UsageRow[]; skipped: number }>;
  };
  markers: {
    list(id: SessionId): Promise<(Marker & { resolved: boolean })[]>;
    create(
      id: SessionId,
      marker: {
        kind: MarkerKind;
        messageId: string;
        name?: string;
        body?: string;
        color?: string;
        endMessageId?: string;
      },
    ): Promise<Marker>;
    update(
      id: SessionId,
      markerId: string,
      patch: Partial<Pick<Marker, 'kind' | 'name' | 'body' | 'color'>>,
    ): Promise<Marker>;
    delete(id: SessionId, markerId: string): Promise<void>;
  };
  links: {
    list(id: SessionId): Promise<LinkCard[]>;
    insert(id: SessionId, target: SessionId): Promise<LinkCard>;
  };
  reviews: {
    /** Of the uncommitted changes. */
    start(options: { agent: string; workdir: string; instructions?: string }): Promise<Session>;
    threads(id: SessionId): Promise<ReviewThread[]>;
  };
  /** `complete` means that indexing has caught up, and that there are no `missingHosts`, whose hits did not all come in time. */
  search(query: string): Promise<{
    complete: boolean;
    missingHosts?: string[];
    hits: { sessionId: SessionId; messageId: string; snippet: string }[];
  }>;
}
