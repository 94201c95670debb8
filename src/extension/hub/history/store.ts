// What an agent offers of its history. Lists, pages and the search index are all built on this and nothing else.
import type { ByteSource, Watch } from '../base/source.ts';
import type { LiveRecords } from './liveness.ts';
import type { Decoded } from './records.ts';
import type { Tally } from './spending.ts';
import { fold, type Note, type Summary } from './summary.ts';

/** One conversation, as a listing gives it. */
export interface Listed {
  /** Changes whenever the conversation does. */
  stamp: string;
  modifiedAt: number;
  /** Roughly how many bytes it would take to read. */
  size: number;
}

/**
 * Where a conversation lies now. It is plain data, to which a store adds what it needs, and works in another process.
 */
export interface Location {
  id: string;
  size: number;
  /** The file that it is written to, if it has one. */
  file?: string;
}

/** How far a scan has got. It is plain data too. */
export interface Cursor {
  /** How much of the location's `size` has been read. */
  size: number;
  /** The scan that ended here left out records that a fork shares with its source. */
  leftOut?: boolean;
}

/**
 * Where records lie: at a byte offset in a file, or at a row number in a table. Later records have higher addresses,
 * so one span can cover several in a row.
 */
export interface Span {
  address: number;
  length: number;
}

/** Receives one record. It is undefined if it is damaged. */
export type Take = (record: Decoded | undefined, address: number, length: number) => void;

/** A summary, and whatever its store needs in order to extend it. */
export interface Reading {
  summary: Summary;
  cursor?: unknown;
}

export interface SummaryRequest {
  previous?: Reading;
  /** Otherwise a store may leave out the middle of a long conversation, and call the summary partial. */
  whole: boolean;
  note?: Note;
}

export interface ScanOptions<C> {
  after?: C;
  ownOnly?: boolean;
  tally?: Tally;
}

export interface HistoryStore<L extends Location = Location, C extends Cursor = Cursor> {
  /** Every conversation. With `problems`, one that is absent may only have been missed. */
  list(): Promise<{ conversations: Map<string, Listed>; problems: string[] }>;
  /** What has changed since the last call or listing, after a fresh look at `ids`. Undefined means that it is gone. */
  changes(ids: string[]): Promise<Map<string, Listed | undefined>>;
  /** Calls `changed` when `changes` may have something, and `missed` when only `list` can tell. */
  watch(changed: () => void, missed: () => void): Watch;
  locate(id: string): Promise<L | undefined>;
  /**
   * Hands over the records that follow `after`, or all of them. If what came before `after` was rewritten, it hands
   * over nothing and returns undefined. `ownOnly` leaves out what a fork shares with its source.
   * `tally` gets every request that was paid for, also those that were rewound or are kept beside the conversation.
   */
  scan(location: L, take: Take, options: ScanOptions<C>): Promise<C | undefined>;
  /** The records of each span. */
  read(location: L, spans: Span[]): Promise<Decoded[][]>;

  /** A shortcut to a first paint: hands over about the last `size` bytes. False if there is no more before them. */
  scanEnd?(location: L, take: Take, size: number): Promise<boolean>;
  /** A shortcut to a summary, which otherwise takes a whole scan. */
  summarize?(location: L, request: SummaryRequest): Promise<Reading>;
  /** For history that is not indexed: the records that may have `needles`, by conversation. `source` does the narrowing. */
  narrow?(
    source: ByteSource,
    ids: string[],
    needles: string[][],
  ): Promise<{ records: [id: string, Decoded][]; cut: boolean }>;
  /** A tool's output that the agent keeps outside the conversation. */
  output?(location: L, name: string): Promise<string | undefined>;
}

/** The half of an adapter that only reads. It runs off the hub's main thread, against any machine. */
export interface AgentHistory {
  open(source: ByteSource, home: string): HistoryStore;
  live?: LiveRecords;
}

export async function summaryOf(store: HistoryStore, location: Location, request: SummaryRequest): Promise<Reading> {
  if (store.summarize) return store.summarize(location, request);
  const { previous, note } = request;
  const summary = { ...previous?.summary };
  const after = previous?.cursor as Cursor | undefined;
  const cursor = await store.scan(location, (record) => record && fold(summary, record, note), { after });
  return cursor ? { summary, cursor } : summaryOf(store, location, { ...request, previous: undefined });
}
