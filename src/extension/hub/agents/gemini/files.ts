import { str } from '../../../protocol/json.ts';
import { readRange } from '../../history/source.ts';
import type { AgentFiles } from '../contract.ts';
import { under } from '../paths.ts';
import { processesInFolders } from './processes.ts';
import { decodeRecord } from './records.ts';

const CHAT = /[\\/]chats[\\/](session-[\w-]+)\.jsonl$/;

export const geminiFiles: AgentFiles = {
  live: processesInFolders,
  format: {
    roots: (home) => [{ path: under(home, 'tmp'), depth: 2 }],
    identify: (path) => CHAT.exec(path)?.[1],
    idIn: (record) => str(record.sessionId),
    async segments(source, id, filesOf) {
      const [file] = filesOf(id).toSorted((a, b) => b.size - a.size);
      const workdir =
        file && (await readRange(source, under(file.path, '../../.project_root'), 0, 4096)).toString().trim();
      return file ? [{ path: file.path, end: file.size, dialect: '', workdir }] : [];
    },
    decode: decodeRecord,
  },
};
