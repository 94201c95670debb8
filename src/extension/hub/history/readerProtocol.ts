// The contract between the hub's main thread and the worker that reads agents' files.
import type { Findings } from '../../protocol/intents.ts';
import type { Message, ToolMessage } from '../../protocol/message.ts';
import type { Extent } from '../../protocol/view.ts';
import type { Project } from '../base/projects.ts';
import type { CatalogListener, Found } from './catalog.ts';
import type { FindRequest } from './find.ts';
import type { Liveness } from './liveness.ts';
import type { Place } from './placeId.ts';
import type { Decoded } from './records.ts';
import type { Step } from './steps.ts';
import type { Location } from './store.ts';
import type { Unsaved } from './transcript.ts';

export interface TranscriptRef {
  place: string;
  id: string;
}

export interface SliceRequest {
  /** The message to count from. Without one, or if it is gone, the slice is the end of the conversation. */
  anchor?: { id: string } | { position: number };
  before: number;
  after: number;
  /** Wait for the whole outline even where the tail would do. */
  whole?: boolean;
  /** The versions of the messages that the caller already has. */
  known: Record<string, string>;
  /** Ids to give positions for. */
  locate: string[];
}

export interface Slice {
  extent: Extent;
  anchorId: string | null;
  /** `message` is left out where the caller has that version. */
  entries: { id: string; version: string; message?: Message }[];
  rail: number[];
  located: Located[];
}

/** A message that was asked for as `asked`, which may be an alias of `id`. */
export interface Located {
  asked: string;
  id: string;
  position: number;
}

export interface ReaderMethods {
  /** Begins to watch a place. Resolves after its first sweep. */
  observe(place: Place, stamps: [id: string, stamp: string][], env: Record<string, string>): void;
  forgetHost(host: string, places: string[]): void;
  retryHosts(): void;
  /** Runs a script that ends soon, in the `sh` of a host. */
  runOnHost(host: string, script: string): { code: number; stdout: string };
  /** Writes to a conversation that is held in memory. */
  hold(ref: TranscriptRef, records: Decoded[], how: 'append' | 'replace'): void;
  /** Says whether Muster runs a conversation, which is then read on a timer as well as through a watch. */
  follow(ref: TranscriptRef, runs: boolean): void;
  /** Lets go of all that is in memory for a conversation. */
  forget(ref: TranscriptRef): void;
  sweep(place: string): void;
  repeat(place: string, ids: string[]): void;
  /** Reads the live records now. The result arrives through `checked` before this resolves. */
  check(place: string, id?: string): void;
  /** Looks at a conversation's files now, and says whether there are any. Any change has arrived by then. */
  exists(ref: TranscriptRef): boolean;
  slice(ref: TranscriptRef, request: SliceRequest): Slice;
  /** Whole messages, less their images' data. */
  range(ref: TranscriptRef, from: number, count: number): Message[];
  locate(ref: TranscriptRef, ids: string[]): { total: number; found: Located[] };
  message(ref: TranscriptRef, id: string): Message | null;
  /** The ids of the prompts from a message onwards, or of all. */
  promptsFrom(ref: TranscriptRef, id?: string): string[];
  /** The calls that edited files, from a position on. */
  edits(ref: TranscriptRef, from: number): ToolMessage[];
  /** The messages from the last prompt that came before a time. */
  steps(ref: TranscriptRef, since: number): Step[];
  locations(refs: TranscriptRef[]): (Location | undefined | null)[];
  lastCompaction(ref: TranscriptRef): number;
  /** Cancels the last search of the same `page`. */
  find(ref: TranscriptRef, request: FindRequest, page: string): Findings;
  /** Shows a cut-off reply among the conversation's messages, for as long as this worker runs. */
  keepUnsaved(ref: TranscriptRef, unsaved: Unsaved): void;
}

export interface ReaderEvents {
  found(place: string, batch: (Found & Project)[]): void;
  lost(place: string, ids: string[]): void;
  covered(place: string, state: Parameters<CatalogListener['covered']>[0]): void;
  checked(place: string, liveness: Liveness, at: number): void;
}
