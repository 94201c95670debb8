import { promisify } from 'node:util';
import zlib from 'node:zlib';
import { num, obj, str } from '../../../protocol/json.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import { baseName } from '../../../protocol/text.ts';
import { under, UUID } from '../../base/paths.ts';
import { type ByteSource, type FileInfo, readRange } from '../../base/source.ts';
import { inFiles } from '../../history/files/fileStore.ts';
import type { Segment, TranscriptFormat } from '../../history/files/format.ts';
import { readFirstRecord } from '../../history/files/lines.ts';
import type { AgentHistory } from '../../history/store.ts';
import { decodeRecord, OF_SUBAGENT, PAGINATED } from './records.ts';
import { meter } from './usage.ts';
import { writerLocks } from './writerLocks.ts';

// A reverted thread goes on in a new file, named with the thread's id and then the file's own.
const ROLLOUT = new RegExp(`rollout-[\\dT-]+?-(${UUID})(?:_(${UUID}))?\\.jsonl(?:\\.zst)?$`);
const rolloutId = ({ path }: FileInfo): string => {
  const [, thread = '', own] = ROLLOUT.exec(path) ?? [];
  return own ?? thread;
};

/** Newest first, since ids rise with time. While a file is being compressed, the plain copy is the complete one. */
const currentFirst = (files: FileInfo[]): FileInfo[] =>
  files.toSorted(
    (a, b) =>
      rolloutId(b).localeCompare(rolloutId(a)) ||
      baseName(a.path).length - baseName(b.path).length ||
      b.mtime - a.mtime,
  );

/** For a file whose first record is damaged. Only current files have their prompts as completed items. */
const dialectOf = async (source: ByteSource, path: string): Promise<string> =>
  (await readRange(source, path, 0, 1024 * 1024)).includes('"type":"UserMessage"') ? PAGINATED : 'legacy';

/** A fork, or a reverted thread, holds only its new turns and points to the start of another file. */
async function segments(source: ByteSource, id: string, filesOf: (id: string) => FileInfo[]): Promise<Segment[]> {
  const chain: Segment[] = [];
  const threads = new Set([id]);
  let file = currentFirst(filesOf(id))[0];
  for (let end = Infinity; file && !chain.some(({ path }) => path === file?.path);) {
    const [content] = await source.stat([file.path]);
    const first = await readFirstRecord(source, file.path);
    const meta = obj(first?.payload);
    const base = obj(meta.history_base);
    const dialect =
      str(meta.history_mode) ?? (first?.type === 'session_meta' ? 'legacy' : await dialectOf(source, file.path));
    const segment: Segment = {
      path: file.path,
      end: Math.min(end, content?.size ?? 0),
      dialect: obj(obj(meta.source).subagent).thread_spawn ? dialect + OF_SUBAGENT : dialect,
    };
    chain.unshift(segment);
    const baseId = str(base.thread_id);
    if (!baseId) break;
    for (const thread of [baseId, str(meta.forked_from_id)]) if (thread) threads.add(thread);
    file = currentFirst([...threads].flatMap(filesOf)).find((candidate) => rolloutId(candidate) === baseId);
    end = num(base.end_byte_offset) ?? Infinity;
    segment.afterGap = !file;
  }
  return chain;
}

const decompress = (stored: Buffer): Promise<Buffer> =>
  promisify(zlib.zstdDecompress)(stored, { maxOutputLength: LIMITS.compressedTranscriptBytes });

export const codexFormat: TranscriptFormat = {
  roots: (home) => [
    { path: under(home, 'sessions'), depth: 3 },
    { path: under(home, 'archived_sessions'), depth: 3 },
  ],
  identify: (path) => ROLLOUT.exec(path)?.[1],
  segments,
  decode: decodeRecord,
  meter,
  landmarks: [
    '"UserMessage"',
    '"user_message"',
    '"approval_policy"',
    '"questions":[',
    '"thread_rolled_back"',
    '"update_plan"',
  ],
  unpacker: (path) => (path.endsWith('.jsonl.zst') ? decompress : undefined),
  names: {
    path: (home) => under(home, 'session_index.jsonl'),
    decode: ({ id, thread_name: name }) =>
      typeof id === 'string' && typeof name === 'string' ? [id, name] : undefined,
  },
};

export const codexHistory: AgentHistory = { open: inFiles(codexFormat), live: writerLocks };
