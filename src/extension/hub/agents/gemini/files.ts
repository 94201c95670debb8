import { obj, objects, str } from '../../../protocol/json.ts';
import { under } from '../../base/paths.ts';
import { inFiles } from '../../history/files/fileStore.ts';
import type { TranscriptFormat } from '../../history/files/format.ts';
import type { AgentHistory } from '../../history/store.ts';
import { folderOf } from './folder.ts';
import { processesInFolders } from './processes.ts';
import { decodeRecord } from './records.ts';
import { meter } from './usage.ts';

const CHAT = /[\\/]chats[\\/](session-[\w-]+)\.jsonl?$/;
/** Subagents lie in a folder that is named after their parent. */
const SUBAGENT = /[\\/]chats[\\/]([^\\/]+)[\\/][^\\/]+\.jsonl$/;
const isDocument = (path: string): boolean => path.endsWith('.json') && CHAT.test(path);

/** An older chat is one JSON document. Its fields and its messages are the records of a current one. */
async function asRecords(stored: Buffer): Promise<Buffer> {
  const { messages, summary, ...header } = obj(JSON.parse(new TextDecoder().decode(stored)));
  const records = [header, { $set: { summary } }, ...objects(messages)];
  return Buffer.from(records.map((record) => `${JSON.stringify(record)}\n`).join(''));
}

export const geminiFormat: TranscriptFormat = {
  roots: (home) => [{ path: under(home, 'tmp'), depth: 3 }],
  identify: (path) => CHAT.exec(path)?.[1],
  idIn: (record) => str(record.sessionId),
  async segments(source, id, filesOf) {
    const [file] = filesOf(id).toSorted(
      (a, b) => Number(isDocument(a.path)) - Number(isDocument(b.path)) || b.size - a.size,
    );
    const workdir = file && (await folderOf(source, file.path));
    const [content] = file ? await source.stat([file.path]) : [];
    return content ? [{ path: content.path, end: content.size, dialect: '', workdir }] : [];
  },
  decode: decodeRecord,
  meter,
  asideOf: (path) => SUBAGENT.exec(path)?.[1],
  landmarks: ['"summary":', '"$rewindTo"'],
  unpacker: (path) => (isDocument(path) ? asRecords : undefined),
};

export const geminiHistory: AgentHistory = { open: inFiles(geminiFormat), live: processesInFolders };
