import { historyOf } from '../../src/extension/hub/agents/histories.ts';
import type { ByteSource } from '../../src/extension/hub/base/source.ts';
import { summaryOf } from '../../src/extension/hub/history/store.ts';
import { Transcript } from '../../src/extension/hub/history/transcript.ts';
import type { Message } from '../../src/extension/protocol/message.ts';

/** Files in memory, which counts what is read of them. */
export class MemorySource implements ByteSource {
  readonly files = new Map<string, Buffer>();
  bytesRead = 0;

  set(path: string, content: string | Buffer) {
    this.files.set(path, Buffer.from(content));
    return this;
  }

  info(path: string) {
    return this.files.has(path) ? { path, size: this.files.get(path)!.length, mtime: 1, inode: 1 } : undefined;
  }

  list = async ({ path }: { path: string }) => ({
    files: [...this.files.keys()].filter((file) => file.startsWith(path)).map((file) => this.info(file)!),
    problems: [],
  });
  stat = async (paths: string[]) => paths.map((path) => this.info(path));
  watch = () => ({ stop() {} });
  async read(ranges: { path: string; start: number; length: number }[]) {
    const parts = ranges.map(
      ({ path, start, length }) => this.files.get(path)?.subarray(start, start + length) ?? Buffer.alloc(0),
    );
    this.bytesRead += parts.reduce((sum, { length }) => sum + length, 0);
    return parts;
  }
}

/** One conversation, through the real readers. */
export function reading(
  sessionId: string,
  source: ByteSource,
  root = '/',
  cache?: ConstructorParameters<typeof Transcript>[2],
) {
  const [agent, id] = sessionId.split(':') as [string, string];
  const store = historyOf(agent).open(
    { ...source, list: () => source.list({ path: root, depth: 5 }), read: (ranges) => source.read(ranges) },
    root,
  );
  const locate = () => store.list().then(() => store.locate(id));
  const transcript = new Transcript(store, locate, cache);
  const messages = async (): Promise<Message[]> => {
    const outline = await transcript.whole();
    return Array.fromAsync(transcript.read(outline, outline.between(0)));
  };
  return {
    transcript,
    messages,
    lines: async () =>
      (await messages()).map(
        (message) => `${message.kind}: ${message.text}${message.kind === 'tool' ? ` -> ${message.output}` : ''}`,
      ),
    summary: async (whole = true) =>
      locate().then(async (location) => location && (await summaryOf(store, location, { whole })).summary),
  };
}

export function readingOf(...files: { sessionId: string; relativePath: string; text: string }[]) {
  const source = new MemorySource();
  for (const file of files) source.set(`/${file.relativePath}`, file.text);
  return { source, path: `/${files[0]!.relativePath}`, ...reading(files[0]!.sessionId, source) };
}
