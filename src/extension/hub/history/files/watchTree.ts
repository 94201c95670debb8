import fs from 'node:fs';
import path from 'node:path';
import type { ByteSource, Root, Watch } from '../../base/source.ts';

/** Watches are a limited resource. The newest folders get them, and the sweep covers the rest. */
const MOST_FOLDERS = 1500;

/** Long enough for an event that is on its way to arrive. */
const EVENT_MS = 50;
/** Stored in place of a folder's stamp, so that the next check finds a difference and watches the tree again. */
const DISTRUSTED = 'distrusted';
const NO_WATCHES =
  'The system has no file watches left, so Muster polls and some changes show late. Raise the limits in fs.inotify.';

const statOf = (file: string): fs.Stats | undefined => {
  try {
    return fs.statSync(file, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
};

const nearestExisting = (folder: string): string =>
  statOf(folder) || folder === path.dirname(folder) ? folder : nearestExisting(path.dirname(folder));

const childrenOf = (folder: string): fs.Dirent[] => {
  try {
    return fs.readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
};

/** Changes when a folder gains or loses an entry, and when another folder takes its place. */
function stampOf(folder: string): string {
  const stats = statOf(folder);
  return stats ? `${stats.dev} ${stats.ino} ${stats.mtimeMs}` : '';
}

/** One watch for each folder: Node's recursive mode on Linux takes one for each file. */
class TreeWatch implements Watch {
  /** Each folder's stamp is that of its last event, so a difference means a change that no event reported. */
  private readonly folders = new Map<string, { stamp: string; watcher?: fs.FSWatcher }>();
  private above?: fs.FSWatcher;
  private outOfWatches = false;
  private doubt?: NodeJS.Timeout;

  constructor(
    private readonly root: Root,
    private readonly changed: (path?: string) => void,
  ) {
    this.start();
  }

  failure(): string | undefined {
    return this.outOfWatches ? NO_WATCHES : undefined;
  }

  verify(): void {
    if (this.doubt || !this.hasMissed()) return;
    this.doubt = setTimeout(() => {
      this.doubt = undefined;
      if (this.hasMissed()) this.startOver();
    }, EVENT_MS);
  }

  renew(): void {
    if (this.outOfWatches || this.hasMissed()) this.start();
  }

  stop(): void {
    clearTimeout(this.doubt);
    this.above?.close();
    for (const { watcher } of this.folders.values()) watcher?.close();
    this.folders.clear();
    [this.doubt, this.above, this.outOfWatches] = [undefined, undefined, false];
  }

  private hasMissed(): boolean {
    return [...this.folders].some(([folder, { stamp }]) => stampOf(folder) !== stamp);
  }

  private startOver(): void {
    this.start();
    this.changed();
  }

  private start(): void {
    this.stop();
    // A folder that does not exist cannot be watched, so the nearest one above it is.
    const nearest = nearestExisting(this.root.path);
    if (nearest !== this.root.path)
      this.above = this.open(nearest, () => nearestExisting(this.root.path) !== nearest && this.startOver());
    for (let level = [this.root]; level.length && this.folders.size < MOST_FOLDERS;) {
      const newest = level
        .map((folder) => ({ folder, mtime: statOf(folder.path)?.mtimeMs ?? 0 }))
        .toSorted((a, b) => b.mtime - a.mtime)
        .slice(0, MOST_FOLDERS - this.folders.size)
        .map(({ folder }) => folder);
      for (const folder of newest) this.watch(folder);
      level = newest
        .filter(({ depth }) => depth > 0)
        .flatMap(({ path: folder, depth }) =>
          childrenOf(folder)
            .filter((entry) => entry.isDirectory())
            .map((entry) => ({ path: path.join(folder, entry.name), depth: depth - 1 })),
        );
    }
    if (nearestExisting(this.root.path) !== nearest) this.startOver();
  }

  private open(folder: string, onEvent: fs.WatchListener<string>): fs.FSWatcher | undefined {
    try {
      return fs.watch(folder, onEvent).on('error', () => this.verify());
    } catch (error) {
      this.outOfWatches ||= ['ENOSPC', 'EMFILE'].includes((error as NodeJS.ErrnoException).code ?? '');
      return undefined;
    }
  }

  private watch({ path: folder, depth }: Root): void {
    const onEvent = (event: string, name: string | null): void => {
      const child = path.join(folder, name ?? '');
      if (event !== 'rename') return this.changed(child);
      // A folder that is deleted or moved reports its own name, and nothing of the files that went with it.
      if (this.folders.has(child) || (name === path.basename(folder) && !statOf(child))) return this.distrust(folder);
      if (known.stamp !== DISTRUSTED) known.stamp = stampOf(folder);
      if (depth > 0 && statOf(child)?.isDirectory()) this.adopt({ path: child, depth: depth - 1 });
      this.changed(child);
    };
    const watcher = this.open(folder, onEvent);
    const known = { watcher, stamp: stampOf(folder) };
    this.folders.get(folder)?.watcher?.close();
    this.folders.set(folder, known);
  }

  private distrust(folder: string): void {
    const known = this.folders.get(folder);
    if (known) known.stamp = DISTRUSTED;
    this.verify();
  }

  /** A new folder may have filled before its watch began. */
  private adopt(folder: Root): void {
    this.watch(folder);
    for (const entry of childrenOf(folder.path)) {
      const child = path.join(folder.path, entry.name);
      if (!entry.isDirectory()) this.changed(child);
      else if (folder.depth > 0) this.adopt({ path: child, depth: folder.depth - 1 });
    }
  }
}

export const watchTree: ByteSource['watch'] = (root, changed) => new TreeWatch(root, changed);
