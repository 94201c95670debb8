// Reads and writes the files of one checkout, byte for byte, and never through a symlink.
import fs from 'node:fs';
import path from 'node:path';
import { LIMITS } from '../../../protocol/limits.ts';
import { isLink, LINK, type Side } from './change.ts';
import type { Store } from './store.ts';
import { renameSync } from '../../base/rename.ts';

/** A file that changed this recently could change again and keep its times. */
const SETTLED_MS = 2000;
const TEMPORARY = '.muster-undo';
const MOST_REMEMBERED = 30_000;

function statsOf(file: string): fs.Stats | undefined {
  try {
    return fs.lstatSync(file, { throwIfNoEntry: false });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOTDIR') return undefined;
    throw error;
  }
}

function removeEmptyFolders(top: string): void {
  const entries = fs.readdirSync(top, { recursive: true, withFileTypes: true });
  if (!entries.every((entry) => entry.isDirectory())) throw new Error('it is now a folder with other files in it');
  for (const { parentPath, name } of entries.toSorted((a, b) => b.parentPath.length - a.parentPath.length))
    fs.rmdirSync(path.join(parentPath, name));
  fs.rmdirSync(top);
}

/** Those of these files, and of the folders above them, whose names differ from another's only in case. */
function differingInCase(names: string[]): Set<string> {
  const [spellings, alike] = [new Map<string, string>(), new Set<string>()];
  for (const file of names) {
    for (let name = file; name !== '.'; name = path.posix.dirname(name)) {
      const known = spellings.get(name.toLowerCase());
      if (known === name) break;
      if (known) alike.add(known).add(name);
      spellings.set(name.toLowerCase(), name);
    }
  }
  return alike;
}

export class Folder {
  private readonly remembered = new Map<string, { stamp: string; side: Side }>();

  constructor(
    readonly root: string,
    private readonly store: Store,
  ) {}

  /** The stats of those that are files or symlinks. One that lies behind a symlink is not in the checkout. */
  stats(names: string[]): Map<string, fs.Stats> {
    const found = new Map<string, fs.Stats>();
    const alike = differingInCase(names);
    const exactly = (name: string): fs.Stats | undefined => {
      const file = this.pathOf(name);
      // A disk that ignores case finds a renamed file under its old name too.
      const isOther =
        alike.has(name) &&
        !fs.readdirSync(path.dirname(file)).some((each) => each.normalize() === path.basename(file).normalize());
      return isOther ? undefined : statsOf(file);
    };
    const folders = new Map([['.', true]]);
    const isFolder = (name: string): boolean => {
      if (!folders.has(name)) folders.set(name, isFolder(path.posix.dirname(name)) && !!exactly(name)?.isDirectory());
      return folders.get(name)!;
    };
    for (const name of names) {
      const stats = isFolder(path.posix.dirname(name)) ? exactly(name) : undefined;
      if (stats?.isFile() || stats?.isSymbolicLink()) found.set(name, stats);
    }
    return found;
  }

  /** Copies these files into the store, and returns what each is now. */
  look(names: string[], stats = this.stats(names)): Map<string, Side> {
    if (this.remembered.size > MOST_REMEMBERED) this.remembered.clear();
    return this.store.transaction(() => new Map(names.map((name) => [name, this.sideOf(name, stats.get(name))])));
  }

  /** Replaces a file in one step, so that no reader sees half of it. */
  write(name: string, side: NonNullable<Side>): void {
    const [file, temporary] = [this.pathOf(name), this.temporaryOf(name)];
    const parts = name.split('/').slice(0, -1);
    for (const depth of parts.keys()) {
      const folder = parts.slice(0, depth + 1).join('/');
      const stats = statsOf(this.pathOf(folder));
      if (!stats) fs.mkdirSync(this.pathOf(folder), isLink(side) || side.mode & 0o077 ? 0o777 : 0o700);
      else if (!stats.isDirectory()) throw new Error(`${folder} is no longer a folder`);
    }
    if (statsOf(file)?.isDirectory()) removeEmptyFolders(file);
    const bytes = this.store.read(side.blob);
    try {
      if (isLink(side)) fs.symlinkSync(bytes, temporary);
      else {
        fs.writeFileSync(temporary, bytes, { flag: 'wx', mode: 0o600, flush: true });
        fs.chmodSync(temporary, side.mode & 0o7777);
      }
      renameSync(temporary, file);
    } finally {
      this.removeTemporary(name);
    }
  }

  /** Deletes a file, and the folders that this leaves empty, if they were made after `since`. */
  delete(name: string, since: number): void {
    fs.unlinkSync(this.pathOf(name));
    for (let folder = path.posix.dirname(name); folder !== '.'; folder = path.posix.dirname(folder)) {
      const full = this.pathOf(folder);
      const { birthtimeMs } = fs.lstatSync(full);
      if ((birthtimeMs > 0 && birthtimeMs < since) || fs.readdirSync(full).length) return;
      fs.rmdirSync(full);
    }
  }

  removeTemporary(name: string): void {
    if (statsOf(this.temporaryOf(name))) fs.unlinkSync(this.temporaryOf(name));
  }

  pathOf(name: string): string {
    return `${this.root}${path.sep}${name.replaceAll('/', path.sep)}`;
  }

  private temporaryOf(name: string): string {
    return path.join(path.dirname(this.pathOf(name)), TEMPORARY);
  }

  private sideOf(name: string, stats: fs.Stats | undefined): Side {
    if (!stats) return null;
    const { ino, size, mtimeMs, ctimeMs } = stats;
    const large = { blob: `${size} ${mtimeMs}`, mode: stats.mode, large: true };
    if (size > LIMITS.snapshotFileBytes) return large;
    const stamp = `${this.store.generation} ${ino} ${size} ${mtimeMs} ${ctimeMs}`;
    const known = this.remembered.get(name);
    if (known?.stamp === stamp) return known.side;
    const link = stats.isSymbolicLink();
    let bytes: Buffer;
    try {
      bytes = link ? fs.readlinkSync(this.pathOf(name), 'buffer') : fs.readFileSync(this.pathOf(name));
    } catch (error) {
      // A file that Muster may not read is as far out of reach as a large one.
      return (error as NodeJS.ErrnoException).code === 'ENOENT' ? null : large;
    }
    const side = { blob: this.store.put(bytes), mode: link ? LINK : stats.mode };
    if (Date.now() - ctimeMs > SETTLED_MS) this.remembered.set(name, { stamp, side });
    return side;
  }
}
