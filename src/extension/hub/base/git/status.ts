// What `git status` says of a checkout.
import type { Git } from './run.ts';

export const STATUS = 'status --porcelain=v2 -z --branch --no-ahead-behind --no-renames --untracked-files=all'
  .concat(' --ignored=matching')
  .split(' ');
const SUBMODULE = '160000';

/** A file in a commit. */
export interface Committed {
  mode: string;
  oid: string;
}

export interface Status {
  /** Null before the first commit. */
  head: string | null;
  /** Absent with a detached head. */
  branch?: string;
  /** The files that are not as `head` has them, each with what it has. */
  dirty: Map<string, Committed | null>;
  /** Those of them that the next commit of everything would lack. */
  deleted: Set<string>;
  /** Those whose staged version is neither the head's nor the disk's. */
  stagedOtherwise: string[];
  /** Those whose executable bit is staged to change, each with its new mode. A disk may have no such bit. */
  modes: Map<string, string>;
  /** The submodules among them that are only at another commit than the index says. */
  movedSubmodules: string[];
  /** Those that have a conflict in the index. */
  unmerged: string[];
  /** Folders end in a slash. */
  ignored: string[];
  /** The untracked folders that are repositories of their own. */
  nested: string[];
  /** The submodules that have uncommitted files of their own. */
  dirtySubmodules: string[];
}

export const committed = (mode: string, oid: string): Committed | null =>
  Number(mode) && mode !== SUBMODULE ? { mode, oid } : null;

export function parseStatus(text: string): Status {
  const lists = {
    modes: new Map(),
    movedSubmodules: [],
    stagedOtherwise: [],
    unmerged: [],
    ignored: [],
    nested: [],
    dirtySubmodules: [],
  };
  const status: Status = { head: null, dirty: new Map(), deleted: new Set(), ...lists };
  for (const line of text.split('\0')) {
    const [kind, rest] = [line[0], line.slice(2)];
    if (kind === '#') {
      status.head ??= /^branch\.oid (\w+)$/.exec(rest)?.[1] ?? null;
      status.branch ??= /^branch\.head (?!\(detached\)$)(.+)/.exec(rest)?.[1];
    } else if (kind === '!') status.ignored.push(rest);
    else if (kind === '?' && rest.endsWith('/')) status.nested.push(rest.slice(0, -1));
    else if (kind === '?') {
      status.dirty.set(rest, status.dirty.get(rest) ?? null);
      status.deleted.delete(rest);
    } else if (kind) {
      // An unmerged file has three stages, of which the second is the head's.
      const [mode, oid, onDisk, at] = kind === 'u' ? [4, 8, 6, 10] : [3, 6, 5, 8];
      const fields = line.split(' ');
      const name = fields.slice(at).join(' ');
      status.dirty.set(name, committed(fields[mode]!, fields[oid]!));
      if (!Number(fields[onDisk])) status.deleted.add(name);
      if (/^[AMT][MTD]/.test(fields[1]!)) status.stagedOtherwise.push(name);
      if (kind === '1' && fields[3] !== fields[4] && fields[4] === fields[5] && fields[4]!.startsWith('100'))
        status.modes.set(name, fields[4]!);
      if (fields[1] === '.M' && fields[2]!.startsWith('S')) status.movedSubmodules.push(name);
      if (kind === 'u') status.unmerged.push(name);
      if (/^S.(M|.U)/.test(fields[2]!)) status.dirtySubmodules.push(name);
    }
  }
  return status;
}

export const statusOf = async (git: Git): Promise<Status> =>
  parseStatus(await git.run([...STATUS, '--ignore-submodules=none']));

/** A name that is not valid UTF-8 has lost bytes on its way from git. */
export const isGarbled = (name: string): boolean => name.includes('\ufffd');

export function requireReadableNames(names: string[]): void {
  const garbled = names.find(isGarbled);
  if (garbled) throw new Error(`The name of ${garbled} is not valid UTF-8, so Muster cannot read it. Rename it first.`);
}
