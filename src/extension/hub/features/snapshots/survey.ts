// A snapshot copies only uncommitted files, and counts on the commit for the rest. But a file that git calls unchanged can
// differ from its commit, in its line endings or through a filter. The survey finds those, so that bytes come back exactly.
import fs from 'node:fs';
import path from 'node:path';
import { crc32 } from 'node:zlib';
import { serial } from '../../../protocol/async.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import { LINK } from './change.ts';
import type { Folder } from './folder.ts';
import type { Committed } from '../../base/git/status.ts';
import type { Repository } from './repository.ts';

/** How a tracked file on disk differs from what git has of it. */
export interface Form {
  /** `own` cannot be rebuilt, so every snapshot copies it. `absent` is left out by a sparse checkout. */
  bytes?: 'crlf' | 'lfs' | 'own' | 'absent';
  mode?: number;
}

export interface Survey {
  forms: Map<string, Form>;
  /** The files whose form is `own`. */
  own: Map<string, Committed>;
  submodules: string[];
}

interface Indexed extends Committed {
  name: string;
  /** Git has been told not to look at this file. */
  hidden: boolean;
}

const ENTRY = /(\S) (\d+) (\w+) \d\t([^\0]*)\0(?: {2}.*\n)*/g;

const usualMode = (mode: string): number => Number.parseInt(mode, 8);

function isCrlfOf(file: string, committedSize: number): boolean {
  const text = fs.readFileSync(file, 'latin1');
  return !/(?<!\r)\n/.test(text) && text.replaceAll('\r\n', '\n').length === committedSize;
}

export class Surveyor {
  private survey: Survey = { forms: new Map(), own: new Map(), submodules: [] };
  private readonly oneAtATime = serial();
  private stamp?: string;
  /** A checksum of each entry that the index had last time, so that only changed ones are looked at again. */
  private seen = new Set<number>();

  constructor(
    private readonly repository: Repository,
    private readonly folder: Folder,
  ) {}

  /** Returns the same object for as long as the index is unchanged. */
  current(): Promise<Survey> {
    return this.oneAtATime(() => this.update());
  }

  private async update(): Promise<Survey> {
    const index = fs.statSync((await this.repository.paths()).index, { throwIfNoEntry: false });
    const stamp = `${index?.ino} ${index?.size} ${index?.ctimeMs}`;
    if (stamp === this.stamp) return this.survey;
    const survey: Survey = { forms: new Map(), own: new Map(), submodules: [] };
    const [seen, fresh] = [new Set<number>(), [] as Indexed[]];
    const note = (name: string, form: Form | undefined, mode: string, oid: string): void => {
      if (form) survey.forms.set(name, form);
      if (form?.bytes === 'own') survey.own.set(name, { mode, oid });
    };
    const listed = await this.repository.run(['ls-files', '-z', '-s', '-v', '--debug']);
    for (const [entry, tag = '', mode = '', oid = '', name = ''] of listed.matchAll(ENTRY)) {
      const sum = crc32(entry) | 0;
      seen.add(sum);
      if (mode === '160000') survey.submodules.push(name);
      else if (this.seen.has(sum)) note(name, this.survey.forms.get(name), mode, oid);
      else fresh.push({ name, mode, oid, hidden: !'HM'.includes(tag) });
    }
    for (const [{ name, mode, oid }, form] of await this.formsOf(fresh)) note(name, form, mode, oid);
    // A slice of a string keeps the whole of that string in memory, and a clone does not.
    [this.survey, this.stamp, this.seen] = [structuredClone(survey), stamp, seen];
    return this.survey;
  }

  private async formsOf(entries: Indexed[]): Promise<[Indexed, Form][]> {
    const plain = entries.filter(({ hidden }) => !hidden);
    const [sizes, filters] = await Promise.all([
      this.repository.sizes(plain.map(({ oid }) => oid)),
      this.repository.filters(plain.map(({ name }) => name)),
    ]);
    const found: [Indexed, Form][] = [];
    const onDisk = this.folder.stats(entries.map(({ name }) => name));
    for (const entry of entries)
      if (entry.hidden) found.push([entry, { bytes: onDisk.has(entry.name) ? 'own' : 'absent' }]);
    for (const [index, entry] of plain.entries()) {
      const [stats, size, filter] = [onDisk.get(entry.name), sizes[index]!, filters.get(entry.name)];
      const form: Form = {};
      if (!stats || stats.isSymbolicLink() !== (usualMode(entry.mode) === LINK)) form.bytes = 'own';
      else if (stats.isSymbolicLink()) continue;
      else if (filter && filter !== 'lfs') form.bytes = 'own';
      else if (stats.size !== size) {
        const small = stats.size <= LIMITS.snapshotFileBytes;
        form.bytes = filter ? 'lfs' : small && isCrlfOf(this.folder.pathOf(entry.name), size) ? 'crlf' : 'own';
      }
      if (stats && stats.mode !== usualMode(entry.mode)) form.mode = stats.mode;
      if (form.bytes ?? form.mode) found.push([entry, form]);
    }
    return found;
  }
}

/** The bytes that a file had on disk, from those in git. Undefined if they are too large, or are not on this machine. */
export function bytesOnDisk(committed: Buffer, { bytes }: Form, commonFolder: string): Buffer | undefined {
  if (bytes === 'crlf') return Buffer.from(committed.toString('latin1').replaceAll('\n', '\r\n'), 'latin1');
  const oid = bytes === 'lfs' && /^oid sha256:(\w{64})$/m.exec(committed.toString('latin1', 0, 1000))?.[1];
  if (!oid) return committed;
  const file = path.join(commonFolder, 'lfs', 'objects', oid.slice(0, 2), oid.slice(2, 4), oid);
  const size = fs.statSync(file, { throwIfNoEntry: false })?.size ?? Infinity;
  return size > LIMITS.snapshotFileBytes ? undefined : fs.readFileSync(file);
}

export const modeOnDisk = ({ mode }: Committed, form: Form): number => form.mode ?? usualMode(mode);
