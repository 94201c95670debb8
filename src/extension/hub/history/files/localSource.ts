// The calls here are synchronous because they run in a worker, where that is several times faster for small files.
import fs from 'node:fs';
import path from 'node:path';
import { setImmediate as breathe } from 'node:timers/promises';
import { messageOf } from '../../../protocol/text.ts';
import type { ByteRange, ByteSource, FileInfo, Listing, Root } from '../../base/source.ts';
import { watchTree } from './watchTree.ts';

const isAbsent = (error: unknown): boolean =>
  ['ENOENT', 'ENOTDIR', 'ESRCH'].includes((error as NodeJS.ErrnoException).code ?? '');

function statFile(file: string): FileInfo | undefined {
  const stats = fs.statSync(file, { throwIfNoEntry: false });
  return stats?.isFile()
    ? { path: file, size: stats.size, mtime: Math.floor(stats.mtimeMs), inode: stats.ino }
    : undefined;
}

async function collect({ path: folder, depth }: Root, listing: Listing): Promise<void> {
  try {
    for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
      const child = folder + path.sep + entry.name;
      const file = entry.isDirectory() ? undefined : statFile(child);
      if (file) {
        if (listing.files.push(file) % 2000 === 0) await breathe();
      } else if (depth > 0) await collect({ path: child, depth: depth - 1 }, listing);
    }
  } catch (error) {
    if (!isAbsent(error)) listing.problems.push(messageOf(error));
  }
}

function readOne({ path: file, start, length }: ByteRange, open: Map<string, number>): Buffer {
  try {
    const descriptor = open.get(file) ?? fs.openSync(file, 'r');
    open.set(file, descriptor);
    const buffer = Buffer.allocUnsafe(length);
    let filled = 0;
    // Files under /proc come in pieces.
    for (let got = 1; got > 0 && filled < length; filled += got) {
      got = fs.readSync(descriptor, buffer, filled, length - filled, start + filled);
    }
    return buffer.subarray(0, filled);
  } catch (error) {
    if (isAbsent(error)) return Buffer.alloc(0);
    throw error;
  }
}

/** Ranges that lie close together in one file take a single read. */
function readAll(ranges: ByteRange[], open: Map<string, number>): Buffer[] {
  const { path: file } = ranges[0] ?? {};
  let [start, end, wanted] = [Infinity, 0, 0];
  for (const range of ranges)
    [start, end, wanted] = [
      Math.min(start, range.start),
      Math.max(end, range.start + range.length),
      wanted + range.length,
    ];
  if (ranges.length < 2 || end - start > 2 * wanted || ranges.some((range) => range.path !== file))
    return ranges.map((range) => readOne(range, open));
  const bytes = readOne({ path: file!, start, length: end - start }, open);
  return ranges.map((range) => bytes.subarray(range.start - start, range.start - start + range.length));
}

export const localSource: ByteSource = {
  async list(root) {
    const listing: Listing = { files: [], problems: [] };
    await collect(root, listing);
    return listing;
  },
  stat: async (paths) => paths.map(statFile),
  async read(ranges) {
    const open = new Map<string, number>();
    try {
      return readAll(ranges, open);
    } finally {
      for (const descriptor of open.values()) fs.closeSync(descriptor);
    }
  },
  watch: watchTree,
};
