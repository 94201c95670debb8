import type { Root } from '../base/source.ts';
import { areOneProcess, type Machine, type ProcessInfo } from '../base/processes/processes.ts';

/** A running process that an agent's own live records tie to a conversation. */
export interface Holder {
  id: string;
  /** The process, then its ancestors. */
  lineage: ProcessInfo[];
  kind: 'terminal' | 'headless' | 'daemon';
  /** Absent where the records do not say, and the transcript must. */
  activity?: 'active' | 'idle' | 'approval';
  /** The transcript records each wait, so a turn that is open and has none is at work. */
  recordsWaits?: boolean;
  /** What it waits for, when `activity` is approval. */
  waitsFor?: 'approval' | 'question';
  since?: number;
  /** Idle, and yet with something that closing it would cut short. */
  occupied?: string;
  /** The process holds other conversations too, or may. */
  shared?: boolean;
}

/** Evidence that is missing: for one conversation, for those of one folder or one checkout, or else for all. */
export interface Doubt {
  id?: string;
  workdir?: string;
  checkout?: string;
  note: string;
  /** The process that was started on the conversation `id`. */
  suspect?: Holder;
  /** The running process whose record cannot be read. */
  process?: ProcessInfo;
}

export interface Liveness {
  holders: Holder[];
  doubts: Doubt[];
}

/** How to read one agent's live records. */
export interface LiveRecords {
  roots(home: string): Root[];
  /** For records that lie among other files: the conversations that a path is a record of. Undefined if it is none. */
  idsOf?(path: string): string[] | undefined;
  /** Reading goes through all processes, so it is not done at every change. */
  costly?: boolean;
  /** With `only`, which is given where there is `idsOf`, no other conversation's records have changed or had a holder. */
  read(machine: Machine, home: string, only?: string[]): Promise<Liveness>;
}

/**
 * Reads the live records, and lets no earlier holder go on weak evidence. A system's lock table can skip a line, so a
 * missing holder is looked for once more. An agent can be rewriting its record, so such a process keeps what it held.
 */
export async function readSteadily(read: () => Promise<Liveness>, before: Holder[]): Promise<Liveness> {
  const missingIn = ({ holders }: Liveness): Holder[] =>
    before.filter(
      ({ id, lineage }) => !holders.some((each) => each.id === id && areOneProcess(each.lineage[0], lineage[0])),
    );
  const first = await read();
  if (!missingIn(first).length) return first;
  const second = await read();
  const kept = missingIn(second).filter(({ lineage }) =>
    second.doubts.some(({ process }) => areOneProcess(process, lineage[0])),
  );
  return { ...second, holders: [...second.holders, ...kept] };
}
