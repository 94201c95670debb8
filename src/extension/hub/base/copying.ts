// Copies of files between checkouts, byte for byte.
import { createHash } from 'node:crypto';
import { constants, createReadStream } from 'node:fs';
import fs from 'node:fs/promises';
import path from 'node:path';
import pLimit from 'p-limit';

const AT_ONCE = 8;

/** Runs `work` on each item, a few at a time. If one fails, the others have ended before this rejects. */
export async function eachOf<T>(items: T[], work: (item: T) => Promise<unknown>): Promise<void> {
  const limit = pLimit(AT_ONCE);
  const results = await Promise.allSettled(items.map((item) => limit(work, item)));
  for (const result of results) if (result.status === 'rejected') throw result.reason;
}

/** Whether a link or a file stands where a folder of this path should be. Writing there could leave `root`. */
export async function isObstructed(root: string, name: string): Promise<boolean> {
  for (let folder = path.posix.dirname(name); folder !== '.'; folder = path.posix.dirname(folder))
    if ((await fs.lstat(path.join(root, folder)).catch(() => undefined))?.isDirectory() === false) return true;
  return false;
}

/**
 * Copies files and folders with their permissions, as clones where the disk can. Links stay links, and sockets are left
 * out. A file that is already there stays.
 */
export const copyAll = (from: string, to: string, names: string[], wanted?: (name: string) => boolean): Promise<void> =>
  eachOf(names, (name) =>
    fs.cp(path.join(from, name), path.join(to, name), {
      recursive: true,
      force: false,
      verbatimSymlinks: true,
      mode: constants.COPYFILE_FICLONE,
      async filter(source, target) {
        const [stats, there] = await Promise.all([source, target].map((file) => fs.lstat(file).catch(() => undefined)));
        if (stats?.isDirectory()) return !there || there.isDirectory();
        const isCopyable = !there && !!stats && (stats.isFile() || stats.isSymbolicLink());
        return isCopyable && (wanted?.(path.relative(from, source).replaceAll(path.sep, '/')) ?? true);
      },
    }),
  );

/** Makes these files in `to` what they are in `from`. Those that `from` lacks are deleted. */
export async function replaceAll(from: string, to: string, names: string[]): Promise<void> {
  await eachOf(names, async (name) => {
    const stats = !(await isObstructed(to, name)) && (await fs.lstat(path.join(to, name)).catch(() => undefined));
    if (stats && !stats.isDirectory()) await fs.unlink(path.join(to, name));
  });
  const files: string[] = [];
  await eachOf(names, async (name) => {
    const stats = !(await isObstructed(from, name)) && (await fs.lstat(path.join(from, name)).catch(() => undefined));
    if (!stats || stats.isDirectory()) return;
    if (await isObstructed(to, name))
      throw new Error(`${name} cannot be copied, because its folder is a link or a file.`);
    // A folder whose files have all been deleted can have become a file.
    await fs.rm(path.join(to, name), { recursive: true, force: true });
    files.push(name);
  });
  await copyAll(from, to, files);
}

/** Differs whenever a file's bytes do. */
export async function fingerprint(file: string): Promise<string> {
  const stats = await fs.lstat(file).catch(() => undefined);
  if (!stats?.isFile()) return stats?.isSymbolicLink() ? `link to ${await fs.readlink(file)}` : 'none';
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(file)) hash.update(chunk as Buffer);
  return hash.digest('base64');
}
