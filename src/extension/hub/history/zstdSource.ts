import { promisify } from 'node:util';
import zlib from 'node:zlib';
import { LIMITS, megabytes } from '../../protocol/limits.ts';
import { messageOf } from '../../protocol/text.ts';
import { type ByteSource, type FileInfo, readRange } from './source.ts';

const KEEP_MS = 10_000;
const KEEP_FILES = 4;
const isCompressed = (path: string): boolean => path.endsWith('.zst');

/** Makes `stat` and `read` show a `.zst` file as its content. `list` still gives the stored size. */
export function withZstd(source: ByteSource): ByteSource {
  const cache = new Map<string, Promise<Buffer>>();

  async function expand(path: string): Promise<Buffer> {
    const [file] = await source.stat([path]);
    if (!file) return Buffer.alloc(0);
    const maxOutputLength = LIMITS.compressedTranscriptBytes;
    const stored = await readRange(source, path, 0, Math.min(file.size, maxOutputLength));
    return promisify(zlib.zstdDecompress)(stored, { maxOutputLength }).catch((error: unknown) => {
      throw new Error(`${path} is damaged, or expands to more than ${megabytes(maxOutputLength)}: ${messageOf(error)}`);
    });
  }

  function contentOf(path: string): Promise<Buffer> {
    let content = cache.get(path);
    if (!content) {
      cache.set(path, (content = expand(path)));
      for (const oldest of [...cache.keys()].slice(0, -KEEP_FILES)) cache.delete(oldest);
      setTimeout(() => cache.delete(path), KEEP_MS).unref();
    }
    return content;
  }

  const expanded = async (file: FileInfo | undefined): Promise<FileInfo | undefined> =>
    file && isCompressed(file.path) ? { ...file, size: (await contentOf(file.path)).length } : file;

  return {
    list: (root) => source.list(root),
    watch: (root, changed) => source.watch(root, changed),
    stat: async (paths) => Promise.all((await source.stat(paths)).map(expanded)),
    async read(ranges) {
      const plain = (await source.read(ranges.filter(({ path }) => !isCompressed(path)))).values();
      return Promise.all(
        ranges.map(async ({ path, start, length }) =>
          isCompressed(path)
            ? (await contentOf(path)).subarray(start, start + length)
            : (plain.next().value ?? Buffer.alloc(0)),
        ),
      );
    },
  };
}
