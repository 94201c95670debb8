// What the overview page is sent: only the lines that it shows, and the details of what is selected.
import type { Totals } from './changes.ts';
import type { Lanes, Namesakes, Placed, Spans } from './map.ts';
import type { PendingRequest } from './requests.ts';
import type { AgentInfo } from './session.ts';
import type { Cost } from './usage.ts';

export const FACES = ['inbox', 'table', 'map'] as const;
export type Face = (typeof FACES)[number];

export const QUICK_FILTERS = ['needsMe', 'running', 'finished', 'ready', 'silent'] as const;
export type QuickFilter = (typeof QUICK_FILTERS)[number];

export const COLUMNS = [
  'state',
  'title',
  'project',
  'agent',
  'doing',
  'plan',
  'changes',
  'check',
  'cost',
  'context',
] as const;
export type Column = (typeof COLUMNS)[number];

export const GROUPS = ['none', 'project', 'state', 'agent'] as const;

/** What can be done with any number of sessions at once. */
export const BULK_ACTIONS = [
  'prompt',
  'interrupt',
  'continue',
  'land',
  'archive',
  'unarchive',
  'dismiss',
  'snooze',
  'wake',
] as const;
export type BulkAction = (typeof BULK_ACTIONS)[number];

/** Muster's commands that the page may run on one session. */
export const SESSION_COMMANDS = [
  'openSession',
  'return',
  'showChanges',
  'reviewSession',
  'undoTurn',
  'setPurpose',
  'linkTask',
  'endProcess',
  'sessionActions',
] as const;
export type SessionCommand = (typeof SESSION_COMMANDS)[number];

export type OverviewAction = BulkAction | SessionCommand;

/** A session as a line or a tile shows it. One from the past has only what `Placed` has. */
export interface Brief extends Placed {
  /** Since when it has been in its state. */
  since?: number;
  /** What it waits for, is doing, or said last. */
  doing?: string;
  model?: string;
  attemptOf?: string;
  plan?: [done: number, total: number];
  changes?: Totals;
  check?: { label: string; passed?: boolean };
  /** With its subagents, and without its side work, which has lines of its own. */
  cost?: Cost;
  contextPercent?: number;
  /** It has not been observed for a day. */
  stale?: boolean;
}

export type Line =
  | { type: 'heading'; id: string; label: string; count: number }
  /** `alike` is how many sessions ask to run this very command, or wait for this very cause. */
  | { type: 'session'; id: string; session: Brief; depth?: number; alike?: number }
  | { type: 'task'; id: string; title: string; note: string; since: number };

/** The part of a list that is in view. */
export interface VisibleLines {
  /** The lines of the whole list, and how many of them are sessions. */
  total: number;
  sessions: number;
  from: number;
  lines: Line[];
}

export interface Detail {
  session: Brief;
  /** Its state in full, such as "Limit reached, resets at 15:40". */
  state: string;
  /** Its last prompt and its last reply. Absent until they have been read. */
  said?: { prompt: string; answer: string };
  problem?: string;
  /** Why it cannot take a prompt. */
  noReply?: string;
  request?: PendingRequest;
  /** Where it runs, if that is not in Muster. */
  elsewhere?: string;
  /** The sessions that an action on this item is for: all that wait for one cause, or else this one. */
  keys: string[];
  /** The sessions that ask to run the same command in the same repository, this one included. */
  twins?: { key: string; requestId: string; title: string }[];
  facts: string[];
  related: { key: string; title: string; relation: string }[];
  workdir: string;
  claimed?: string;
  can: OverviewAction[];
  continueLabel: string;
}

export interface OverviewData {
  at: number;
  /** A command has asked for this, so the data is that face's, from its top and without a filter. */
  asked?: Face | 'startMany';
  /** The count for `needsMe` is the status bar's. */
  counts: Partial<Record<QuickFilter, number>>;
  agents: Pick<AgentInfo, 'name' | 'label' | 'icon'>[];
  /** Where the data is from, and how old it is. */
  sources: string[];
  /** When the oldest source was read, or 0 if one has not been. */
  readAt: number;
  /** Why the window has no hub, and so may not know what waits. */
  offline: string | null;
  problems: string[];
  /** Scripted runs, which the overview leaves out unless they wait. */
  scripted: number;
  namesakes: Namesakes;
  /** Every source has been read, and there is no session and nothing that waits. */
  isEmpty: boolean;
  list?: VisibleLines;
  /** `drawing` is null for a time when Muster was not watching. `tasks` has a sentence for each project's tracker. */
  map?: { drawing: Lanes<Brief> | null; past?: number; spans: Spans; tasks: Record<string, string> };
  /** By the ids that were asked for. Null for an item that no longer waits. */
  details: Record<string, Detail | null>;
}

/** What came of an action on several sessions. */
export interface Summary {
  /** The keys of the sessions to which it was done. */
  done: string[];
  refused: { reason: string; titles: string[] }[];
  /** What the person should know of those, such as that a prompt is only queued. */
  remarks: Summary['refused'];
}

export interface StartChoices {
  projects: { id: string; name: string; tracksTasks: boolean }[];
  agents: Pick<AgentInfo, 'name' | 'label'>[];
}

/** The session that a line is about. An item of the inbox has more after the key, to tell one wait from the next. */
export const keyOfItem = (id: string): string => id.split(' ')[0]!;
