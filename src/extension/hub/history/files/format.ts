// What an agent's adapter tells the readers about its files.
import type { Json } from '../../../protocol/json.ts';
import type { Usage } from '../../../protocol/live.ts';
import type { Message, ToolMessage, ToolStatus } from '../../../protocol/message.ts';
import type { Question } from '../../../protocol/requests.ts';
import type { ByteSource, FileInfo, Root } from '../../base/source.ts';

/** Raise this when the readers come to see files differently. Every transcript is then listed again. */
export const READER_EDITION = 2;

export type Piece =
  /**
   * Opens a message, or adds to the one with its id. `aliases` are other ids that it has been known by. A script that
   * `wraps` some calls gives way to them once as many messages that are `wrapped` have followed it.
   */
  | { message: Message; aliases?: string[]; wraps?: number; wrapped?: boolean }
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
export interface Facts {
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
  context?: Usage['context'];
  /** Questions that the agent asked without waiting for the answer. */
  questions?: Question[];
  scripted?: boolean;
  parentId?: string;
  forkedFrom?: string;
  turn?: 'open' | 'finished' | 'failed' | 'interrupted';
}

/** The meaning of one record, from that record alone. */
export interface Decoded {
  pieces?: Piece[];
  facts?: Facts;
  at?: string;
  /**
   * Its place in a transcript that is a tree. Records of one `group` stay together on whichever branch has one. A null
   * `parent` means that it follows the record before it.
   */
  node?: { id: string; parent: string | null; group?: string; joinsParent?: boolean };
  /** The agent is at this node, which therefore has not been taken back. */
  leaf?: string;
  /** This prompt edits none, unless a later record `confirmsEdit`. Where an agent does not say, one beside another does. */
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
}

/** Part of a conversation: a file from its start to `end`. */
export interface Segment {
  path: string;
  end: number;
  /** Which of the agent's record formats the file is in. */
  dialect: string;
  /** The history before this file could not be found. */
  afterGap?: boolean;
  /** The conversation's folder, where its records do not say. */
  workdir?: string;
}

export interface TranscriptFormat {
  roots(home: string): Root[];
  /** The agent's id of the conversation that a file belongs to. */
  identify(path: string): string | undefined;
  /** Where a file's name does not give the id, its first record does. `identify` then only tells transcripts from other files. */
  idIn?(firstRecord: Json): string | undefined;
  /** The conversation in order, given the files of any conversation by id. The last segment is the one that grows. */
  segments(source: ByteSource, id: string, filesOf: (id: string) => FileInfo[]): Promise<Segment[]>;
  /** Undefined for a record of a type that is not known. */
  decode(record: Json, dialect: string): Decoded | undefined;
  /** True for bulky bookkeeping that need not even be parsed. */
  ignores?(line: Buffer): boolean;
  /** In the middle of a long file, a summary reads only the lines that hold one of these. */
  landmarks?: string[];
  /** For a file that is not one record a line as it is stored: what turns its bytes into that. */
  unpacker?(path: string): ((stored: Buffer) => Promise<Buffer>) | undefined;
  /** Where a tool's `outputFile` is kept. */
  outputPath?(transcript: string, name: string): string;
  /** A file in `home` whose records name conversations. */
  names?: { path(home: string): string; decode(record: Json): [id: string, name: string] | undefined };
  /** The conversation that started this one, where the id alone tells. */
  parentOf?(id: string): string | undefined;
}

export const newestFile = (files: FileInfo[]): FileInfo | undefined => files.toSorted((a, b) => b.mtime - a.mtime)[0];
