// What a record of history means, whichever agent wrote it and wherever it lies.
import type { Context } from '../../protocol/live.ts';
import type { Message, ToolMessage, ToolStatus } from '../../protocol/message.ts';
import type { Question } from '../../protocol/requests.ts';

/** Raise this when the readers come to see history differently. Every transcript is then listed again. */
export const READER_EDITION = 3;

/** In place of a call's id: every call of the turn. */
export const EVERY_CALL = '*';

export type Piece =
  /**
   * Opens a message, or adds to the one with its id. `aliases` are other ids that it has been known by. A script that
   * `wraps` some calls gives way to them once as many messages that are `wrapped` have followed it. One that is
   * `hidden` only holds an image for others.
   */
  | { message: Message; aliases?: string[]; wraps?: number; wrapped?: boolean; hidden?: boolean }
  /**
   * Completes a tool call. A `fallback` applies only where nothing better has, and otherwise `amends` turns one status
   * into another. Later records may name the call by one of its `aliases`.
   */
  | {
      callId: string;
      result: Partial<ToolMessage>;
      fallback?: boolean;
      amends?: Partial<Record<ToolStatus, ToolStatus>>;
      aliases?: string[];
    };

/** What a record says about its conversation as a whole. */
export interface RecordFacts {
  workdir?: string;
  /** The conversation has moved to this folder, as into a worktree. */
  movedTo?: string;
  branch?: string;
  /** A title that the person gave. */
  name?: string;
  /** A title that the agent made up. */
  title?: string;
  /** A title that is this conversation's only if its file holds the text `proof`. */
  claimedTitle?: { title: string; proof: string };
  /** What the conversation is about, from an opening message that is not a prompt. */
  subject?: string;
  /** The last command was carried out by the agent's program, and not sent to the model. */
  ranLocally?: boolean;
  /** The agent refused a request itself, because the program that would have answered was gone. */
  abandoned?: boolean;
  /** The values of the agent's controls from here on, by control id. */
  controls?: Record<string, string>;
  context?: Context;
  /** Questions that the agent asked without waiting for the answer. */
  questions?: Question[];
  /** The agent begins to wait for the person, or has its answer. */
  waits?: { id: string; for: 'approval' | 'question' | null };
  /** Another process has taken the conversation up, so whatever the last one was doing is over. */
  reopened?: boolean;
  scripted?: boolean;
  parentId?: string;
  forkedFrom?: string;
  turn?: 'open' | 'finished' | 'failed' | 'interrupted';
  /** The turn failed at a limit of the plan. */
  limited?: boolean;
  /** The agent has set itself to go on at the reset, or has called that off. */
  goesOn?: boolean;
  /** When the limits that are used up will have reset. */
  resetsAt?: number;
}

/** The meaning of one record, from that record alone. */
export interface Decoded {
  pieces?: Piece[];
  facts?: RecordFacts;
  at?: string;
  /**
   * Its place in a transcript that is a tree. Records of one `group` stay together on whichever branch has one. A null
   * `parent` means that it follows the record before it.
   */
  node?: { id: string; parent: string | null; group?: string; joinsParent?: boolean };
  /** The agent is at this node, which therefore has not been taken back. */
  leaf?: string;
  /**
   * This prompt is no edit of an earlier one, unless a later record has `confirmsEdit`. Without this flag, a prompt
   * with the same parent as an earlier prompt counts as an edit of it.
   */
  editsNone?: boolean;
  confirmsEdit?: boolean;
  /** Takes back everything so far, as when the first prompt is edited. */
  restarts?: boolean;
  /** Takes back all nodes below this one. */
  cutAfter?: string;
  /** Takes back these messages alone. */
  retracts?: string[];
  /** Takes back the last so many prompts, with all that followed them. */
  rollback?: number;
  /** Takes back this message, and all that followed it. */
  cutFrom?: string;
  /** It is of a type that Muster does not know, and may be part of the conversation. */
  unknown?: boolean;
  /** Some history before this point could not be found. The value tells this gap from others. */
  gap?: string;
}
