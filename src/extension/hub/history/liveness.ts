import type { Root } from '../base/source.ts';
import type { Machine, ProcessInfo } from '../base/processes/processes.ts';

/** A running process that an agent's own live records tie to a conversation. */
export interface Holder {
  id: string;
  /** The process, then its ancestors. */
  lineage: ProcessInfo[];
  kind: 'terminal' | 'headless' | 'daemon';
  /** Absent where the records do not say, and the transcript must. */
  activity?: 'active' | 'idle' | 'approval';
  /** What it waits for, when `activity` is approval. */
  waitsFor?: 'approval' | 'question';
  since?: number;
  /** Idle, and yet with something that closing it would cut short. */
  occupied?: string;
  /** The process holds other conversations too, or may. */
  shared?: boolean;
}

export interface Liveness {
  holders: Holder[];
  /** Evidence that is missing, for one conversation, for those of one folder, or else for all. */
  doubts: { id?: string; workdir?: string; note: string }[];
}

/** How to read one agent's live records. */
export interface LiveRecords {
  root(home: string): Root;
  read(machine: Machine, home: string): Promise<Liveness>;
}
