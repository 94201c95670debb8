import type { ByteSource } from '../source.ts';

export interface ProcessInfo {
  pid: number;
  parent: number;
  /** The system's own record of when it started. With the pid, this is the process's identity. */
  start: string;
  /** The same in epoch milliseconds, where the system gives a clock time. */
  startedAt?: number;
  name: string;
  tty?: string;
  /** Its command line, on a system that has no ttys. */
  command?: string;
  /** It is stopped by a signal, as by Ctrl+Z. */
  suspended?: true;
}

export const areOneProcess = (a: ProcessInfo | undefined, b: ProcessInfo | undefined): boolean =>
  !!a && a.pid === b?.pid && a.start === b.start;

/** One system's view of the few processes that agents' records name. Both methods throw when they cannot tell. */
export interface Processes {
  /** `inspect` gives every process at once, so that asking again is no use. */
  listsAll?: boolean;
  /** Leaves out pids that are not running. */
  inspect(pids: number[]): Promise<ProcessInfo[]>;
  /** The pid that holds each file's lock, found without ever taking it. */
  lockOwners(paths: string[]): Promise<Map<string, number>>;
  /** How often it is reasonable to ask. */
  pollMs: number;
}

/** A process of this user, as a search by command finds it. */
export interface Running {
  pid: number;
  words: string[];
  /** Absent where the system does not say. */
  cwd?: string;
}

/** Finds the processes whose command `fits`. It is for agents that keep no record of theirs. */
export type FindRunning = (fits: (words: string[]) => boolean) => Promise<Running[]>;

/** Runs one of the system's own tools. */
export type RunTool = (program: string, args: string[]) => Promise<{ code: number; stdout: string }>;

export interface Machine {
  source: ByteSource;
  processes: Processes;
  findRunning: FindRunning;
  /** When the system booted and, on Linux, which machine and pid namespace `processes` sees. */
  pidSpace?: { bootedAt: number; namespace?: string; machineId?: string };
}

/** For each running pid, the process and then its ancestors. */
export async function lineages(processes: Processes, pids: number[]): Promise<Map<number, ProcessInfo[]>> {
  const known = new Map<number, ProcessInfo>();
  for (let next = [...new Set(pids)]; next.length;) {
    const found = (await processes.inspect(next)).filter(({ pid }) => !known.has(pid));
    for (const info of found) known.set(info.pid, info);
    if (processes.listsAll) break;
    next = [...new Set(found.map(({ parent }) => parent))].filter((pid) => pid > 1 && !known.has(pid));
  }
  const lineage = (pid: number): ProcessInfo[] => {
    const line: ProcessInfo[] = [];
    for (let info = known.get(pid); info && !line.includes(info); info = known.get(info.parent)) {
      // Windows keeps the pid of a parent that has ended, which a later process may have taken.
      if ((info.startedAt ?? 0) > (line.at(-1)?.startedAt ?? Infinity)) break;
      line.push(info);
    }
    return line;
  };
  return new Map(pids.filter((pid) => known.has(pid)).map((pid) => [pid, lineage(pid)]));
}

/** Where there is no tty, a process is in a terminal unless its command is `headless`. */
export const isInTerminal = ([process]: ProcessInfo[], headless: RegExp): boolean =>
  !!process?.tty || (!!process?.command && !headless.test(process.command));
