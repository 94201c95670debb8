// What an agent's adapter tells the readers about its files.
import type { Json } from '../../protocol/json.ts';
import type { Message, ToolMessage } from '../../protocol/message.ts';
import type { ByteSource, FileInfo, Root } from './source.ts';

export type Piece =
  /**
   * Opens a message, or adds to the one with its id. `aliases` are other ids that it has been known by. A script that
   * `wraps` some calls gives way to them once as many messages that are `wrapped` have followed it.
   */
  | { message: Message; aliases?: string[]; wraps?: number; wrapped?: boolean }
  /** Completes a tool call. A `fallback` applies only where nothing better has. */
  | { callId: string; result: Partial<ToolMessage>; fallback?: boolean };

/** What a record says about its conversation as a whole. */
export interface Facts {
  workdir?: string;
  branch?: string;
  /** A title that the person gave. */
  name?: string;
  /** A title that the agent made up. */
  title?: string;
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
  /** Its place in a transcript that is a tree. Records of one `group` stay together on whichever branch has one. */
  node?: { id: string; parent: string | null; group?: string; joinsParent?: boolean };
  /** The active branch runs through this node; null means the newest. After a `cut`, only later records extend it. */
  leaf?: { id: string | null; cut?: boolean };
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
  /** Where a tool's `outputFile` is kept. */
  outputPath?(transcript: string, name: string): string;
  /** A file in `home` whose records name conversations. */
  names?: { path(home: string): string; decode(record: Json): [id: string, name: string] | undefined };
  /** The conversation that started this one, where the id alone tells. */
  parentOf?(id: string): string | undefined;
}

export const newestFile = (files: FileInfo[]): FileInfo | undefined => files.toSorted((a, b) => b.mtime - a.mtime)[0];
