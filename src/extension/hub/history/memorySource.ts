import type { ByteRange, ByteSource, FileInfo, Listing, Root } from '../base/source.ts';

/** Files that exist only in this process. */
export class MemorySource implements ByteSource {
  private readonly files = new Map<string, FileInfo & { bytes: Buffer }>();
  private readonly watchers = new Set<(path: string) => void>();

  write(path: string, text: string, how: 'append' | 'replace'): void {
    const { bytes: before = Buffer.alloc(0), size: start = 0 } = (how === 'append' && this.files.get(path)) || {};
    const size = start + Buffer.byteLength(text);
    const bytes = size > before.length ? Buffer.concat([before], size * 2) : before;
    bytes.write(text, start);
    this.files.set(path, { path, bytes, size, mtime: Date.now(), inode: 0 });
    for (const changed of this.watchers) changed(path);
  }

  async list(): Promise<Listing> {
    return { files: [...this.files.values()], problems: [] };
  }

  async stat(paths: string[]): Promise<(FileInfo | undefined)[]> {
    return paths.map((path) => this.files.get(path));
  }

  async read(ranges: ByteRange[]): Promise<Buffer[]> {
    return ranges.map(({ path, start, length }) => {
      const file = this.files.get(path);
      return file?.bytes.subarray(start, Math.min(start + length, file.size)) ?? Buffer.alloc(0);
    });
  }

  watch(_root: Root, changed: (path: string) => void): () => void {
    this.watchers.add(changed);
    return () => this.watchers.delete(changed);
  }
}
