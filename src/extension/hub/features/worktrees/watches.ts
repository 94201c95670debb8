// Watches of single folders. On Linux, Node's recursive watch would stat every file, those of node_modules too.
import fs from 'node:fs';
import path from 'node:path';
import { setImmediate as breathe } from 'node:timers/promises';

export const WATCHES_RECURSIVELY = process.platform !== 'linux';
const BREATHE_EVERY = 200;

/** The editor needs watches too, so all worktrees together take a quarter of what the system allows. */
let room: number | undefined;
const roomAtFirst = (): number =>
  WATCHES_RECURSIVELY
    ? Infinity
    : Math.min(30_000, Number(fs.readFileSync('/proc/sys/fs/inotify/max_user_watches', 'utf8')) / 4);

export class Watches {
  /** Every folder that was asked for is watched. */
  complete = false;
  private readonly watchers = new Map<string, fs.FSWatcher>();
  private closed = false;

  /** `moved` means that the file may have been made or deleted. */
  constructor(
    private readonly onChange: (file: string, moved: boolean) => void,
    private readonly recursive = false,
  ) {}

  /** Returns whether it watches a folder that it did not watch before. */
  async set(folders: string[]): Promise<boolean> {
    const wanted = new Set(folders);
    for (const folder of this.watchers.keys()) if (!wanted.has(folder)) this.drop(folder);
    let [added, complete] = [0, true];
    for (const folder of wanted) {
      if (this.watchers.has(folder) || this.closed) continue;
      try {
        if ((room ??= roomAtFirst()) < 1) complete = false;
        else if (this.add(folder) && ++added % BREATHE_EVERY === 0) await breathe();
      } catch (error) {
        complete &&= ['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code!);
      }
    }
    this.complete = complete;
    return added > 0;
  }

  close(): void {
    this.closed = true;
    for (const folder of this.watchers.keys()) this.drop(folder);
  }

  private add(folder: string): true {
    const watcher = fs.watch(folder, { persistent: false, recursive: this.recursive }, (event, name) => {
      const file = path.join(folder, name ?? '');
      // A folder that is deleted reports that under its own name, and one that is made in its place needs a new watch.
      if (event === 'rename') this.drop(name === path.basename(folder) ? folder : file);
      this.onChange(file, event === 'rename');
    });
    this.watchers.set(
      folder,
      watcher.on('error', () => this.drop(folder)),
    );
    room!--;
    return true;
  }

  private drop(folder: string): void {
    this.watchers.get(folder)?.close();
    if (this.watchers.delete(folder)) room!++;
  }
}
