import { LIMITS, megabytes } from '../../../protocol/limits.ts';
import { messageOf } from '../../../protocol/text.ts';
import type { TranscriptFormat } from './format.ts';
import { type ByteSource, type FileInfo, readRange } from '../../base/source.ts';

const KEEP_MS = 10_000;
const KEEP_FILES = 4;

/**
 * Makes `stat` and `read` show a file that the format unpacks as one record a line. `list` still gives the stored
 * size.
 */
export function unpacked(source: ByteSource, format: Pick<TranscriptFormat, 'unpacker'>): ByteSource {
  const cache = new Map<string, Promise<Buffer>>();
  const isPacked = (path: string): boolean => !!format.unpacker?.(path);

  async function unpack({ path, size }: FileInfo): Promise<Buffer> {
    const most = LIMITS.compressedTranscriptBytes;
    const stored = await readRange(source, path, 0, Math.min(size, most));
    return format.unpacker!(path)!(stored).catch((error: unknown) => {
      throw new Error(`${path} is damaged, or expands to more than ${megabytes(most)}: ${messageOf(error)}`);
    });
  }

  function contentOf(file: FileInfo): Promise<Buffer> {
    const name = `${file.path} ${file.size} ${file.mtime}`;
    let content = cache.get(name);
    if (!content) {
      cache.set(name, (content = unpack(file)));
      for (const oldest of [...cache.keys()].slice(0, -KEEP_FILES)) cache.delete(oldest);
      setTimeout(() => cache.delete(name), KEEP_MS).unref();
    }
    return content;
  }

  const withSize = async (file: FileInfo | undefined): Promise<FileInfo | undefined> =>
    file && isPacked(file.path) ? { ...file, size: (await contentOf(file)).length } : file;

  return {
    list: (root) => source.list(root),
    watch: (root, changed) => source.watch(root, changed),
    stat: async (paths) => Promise.all((await source.stat(paths)).map(withSize)),
    async read(ranges) {
      const packed = [...new Set(ranges.map(({ path }) => path))].filter(isPacked);
      if (!packed.length) return source.read(ranges);
      const files = await source.stat(packed);
      const plain = (await source.read(ranges.filter(({ path }) => !packed.includes(path)))).values();
      return Promise.all(
        ranges.map(async ({ path, start, length }) => {
          if (!packed.includes(path)) return plain.next().value ?? Buffer.alloc(0);
          const file = files[packed.indexOf(path)];
          return file ? (await contentOf(file)).subarray(start, start + length) : Buffer.alloc(0);
        }),
      );
    },
  };
}
