// What is kept of removed worktrees: files in Muster's storage, and commits under a ref in the repository.
import { hash } from 'node:crypto';
import fs from 'node:fs/promises';
import path from 'node:path';
import { copyAll, eachOf, fingerprint, isObstructed, replaceAll } from '../../base/copying.ts';
import type { Database } from '../../base/database.ts';
import type { Git } from '../../base/git/run.ts';
import { Collection } from '../../base/tables.ts';
import { REMOVED_REFS } from '../worktrees/index.ts';
import type { Contents } from './contents.ts';

export interface Save extends Contents {
  path: string;
  project: string;
  at: number;
  head: string;
  /** Absent for a detached head. */
  branch?: string;
  merged: boolean;
  /** Its folder was already gone, so no file was saved. */
  missing?: boolean;
  /** The step that is under way, for the next hub to take back or to finish. */
  step?: 'saving' | 'deleting' | 'restoring';
}

/** Its commit has the worktree's index as its tree, and the worktree's head as its parent. */
export const refOf = (folder: string): string => `${REMOVED_REFS}/${path.basename(folder)}`;

export class Saves extends Collection<Save> {
  constructor(
    db: Database,
    private readonly storage: string,
  ) {
    super(db, 'removed_worktrees');
  }

  /** Returns once the copies are on the disk itself, since the originals are deleted next. */
  async store(from: string, { path: folder, files, kept }: Save): Promise<void> {
    const to = this.folderOf(folder);
    await fs.rm(to, { recursive: true, force: true });
    await fs.mkdir(to, { recursive: true, mode: 0o700 });
    await replaceAll(from, to, files);
    await copyAll(from, to, kept);
    const entries = await fs.readdir(to, { recursive: true, withFileTypes: true });
    await eachOf(
      entries.filter((entry) => entry.isFile()),
      async ({ parentPath, name }) => {
        // Windows flushes only a file that is open for writing.
        const handle = await fs
          .open(path.join(parentPath, name), process.platform === 'win32' ? 'r+' : 'r')
          .catch(() => undefined);
        await handle?.sync().finally(() => handle.close());
      },
    );
  }

  async putBack({ path: folder, files, kept }: Save): Promise<void> {
    const from = this.folderOf(folder);
    // Without its copies, every uncommitted file would count as deleted.
    if (files.length + kept.length)
      await fs.access(from).catch(() => Promise.reject(new Error(`Its saved files in ${from} are gone.`)));
    await replaceAll(from, folder, files);
    // A hook of the checkout may have made its own, such as an .env from a template.
    await eachOf(kept, async (name) => {
      if (!(await isObstructed(folder, name)))
        await fs.rm(path.resolve(folder, name), { recursive: true, force: true });
    });
    await copyAll(from, folder, kept);
  }

  /** Whether a file of a worktree is as it was saved. */
  async has(folder: string, name: string): Promise<boolean> {
    const [saved, present] = await Promise.all(
      [this.folderOf(folder), folder].map((top) => fingerprint(path.join(top, name))),
    );
    return saved === present;
  }

  /** Deletes the copies and the ref, after the record has gone. */
  async drop(git: Git, folder: string): Promise<void> {
    await fs.rm(this.folderOf(folder), { recursive: true, force: true, maxRetries: 3 });
    await git.run(['update-ref', '-d', refOf(folder)]).catch(() => {});
  }

  private folderOf(folder: string): string {
    return path.join(
      this.storage,
      'worktrees',
      'saved',
      `${path.basename(folder)}-${hash('sha1', folder).slice(0, 8)}`,
    );
  }
}
