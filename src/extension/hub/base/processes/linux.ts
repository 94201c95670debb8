// From proc_pid_stat(5) and proc_locks(5).
import fs from 'node:fs';
import { type ByteSource, readRange } from '../source.ts';
import type { FindRunning, Processes, ProcessInfo } from './processes.ts';

const PTY_MAJOR = 136;
const PAGE_BYTES = 4096;
/** Room for some four thousand locks. */
const LOCKS_BYTES = 256 * 1024;
const LOCK_READINGS = 3;

function ttyName(device: number): string | undefined {
  const major = (device >> 8) & 0xfff;
  const minor = (device & 0xff) | ((device >> 12) & 0xfff00);
  if (!device) return undefined;
  return major >= PTY_MAJOR && major < PTY_MAJOR + 8
    ? `/dev/pts/${minor + (major - PTY_MAJOR) * 256}`
    : `/dev/tty${minor}`;
}

export function parseStat(text: string): ProcessInfo | undefined {
  // The name may hold spaces and parentheses of its own.
  const [, pid, name = '', rest = ''] = /^(\d+) \((.*)\) (.*)/s.exec(text) ?? [];
  const [state, parent, , , device, ...later] = rest.split(' ');
  const start = later[14];
  if (!start || state === 'Z' || state === 'X') return undefined;
  return {
    pid: Number(pid),
    parent: Number(parent),
    start,
    name,
    tty: ttyName(Number(device)),
    ...(state === 'T' && { suspended: true }),
  };
}

/** Owners by inode. A line with "->" is a process that only waits for the lock. */
export function parseLocks(text: string): Map<number, number> {
  const lines = text.matchAll(/^\d+: FLOCK +\w+ +WRITE +(\d+) +[\da-f]+:[\da-f]+:(\d+) /gm);
  return new Map([...lines].map(([, pid, inode]) => [Number(inode), Number(pid)]));
}

export const linuxProcesses = (source: ByteSource, pollMs = 1000): Processes => ({
  pollMs,
  async inspect(pids) {
    const [self, ...stats] = await source.read(
      ['self', ...pids].map((pid) => ({ path: `/proc/${pid}/stat`, start: 0, length: 2048 })),
    );
    if (!self?.length) throw new Error('/proc cannot be read');
    return stats.flatMap((stat) => parseStat(stat.toString()) ?? []);
  },
  async lockOwners(paths) {
    const files = await source.stat(paths);
    const owners = new Map<number, number>();
    // The table comes a page at a time, and skips a line if another lock goes between two pages. So a missing lock is
    // looked for again, unless the table fitted in one page.
    for (let reading = 0; reading < LOCK_READINGS && files.some((file) => file && !owners.has(file.inode)); reading++) {
      const table = await readRange(source, '/proc/locks', 0, LOCKS_BYTES);
      for (const [inode, pid] of parseLocks(table.toString())) owners.set(inode, pid);
      if (table.length < PAGE_BYTES / 2) break;
    }
    return new Map(
      files.flatMap((file) => (file && owners.has(file.inode) ? [[file.path, owners.get(file.inode)!]] : [])),
    );
  },
});

export const findRunningOnLinux: FindRunning = async (fits) =>
  fs.readdirSync('/proc').flatMap((pid) => {
    try {
      const words =
        /^\d+$/.test(pid) && fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8').replace(/\0+$/, '').split('\0');
      return words && fits(words) ? { pid: Number(pid), words, cwd: fs.readlinkSync(`/proc/${pid}/cwd`) } : [];
    } catch {
      // It has ended, or is another user's.
      return [];
    }
  });
