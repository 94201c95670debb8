// What an adapter tells the file store about its agent's files.
import type { Json } from '../../../protocol/json.ts';
import type { ByteSource, FileInfo, Root } from '../../base/source.ts';
import type { Decoded, RecordFacts } from '../records.ts';
import type { Meter } from '../spending.ts';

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
  /** The file as it is stored. The store fills this in. */
  file?: Pick<FileInfo, 'size' | 'mtime'>;
}

export interface TranscriptFormat {
  roots(home: string): Root[];
  /** The agent's id of the conversation that a file belongs to. */
  identify(path: string): string | undefined;
  /**
   * Where a file's name does not give the id, its first record does. `identify` then only tells transcripts from other
   * files.
   */
  idIn?(firstRecord: Json): string | undefined;
  /** The conversation in order, given the files of any conversation by id. The last segment is the one that grows. */
  segments(source: ByteSource, id: string, filesOf: (id: string) => FileInfo[]): Promise<Segment[]>;
  /** Undefined for a record of a type that is not known. */
  decode(record: Json, dialect: string): Decoded | undefined;
  meter: Meter;
  /** For a file that is no transcript, and holds requests or facts of a conversation: the id of that conversation. */
  asideOf?(path: string): string | undefined;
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
  /** What a file beside a transcript says of the conversation. `asideOf` must name that file, so that it is watched. */
  about?(source: ByteSource, transcript: string): Promise<Pick<RecordFacts, 'name' | 'title'>>;
  /** The conversation that started this one, where the id alone tells. */
  parentOf?(id: string): string | undefined;
}

export const newestFile = (files: FileInfo[]): FileInfo | undefined => files.toSorted((a, b) => b.mtime - a.mtime)[0];
