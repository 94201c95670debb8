import fs from 'node:fs';
import { str } from '../../../protocol/json.ts';
import { readRange } from '../../history/source.ts';
import type { LiveRecords } from '../../processes/liveness.ts';
import type { AgentFiles } from '../contract.ts';
import { under } from '../paths.ts';
import { decodeRecord } from './records.ts';

const CHAT = /[\\/]chats[\\/](session-[\w-]+)\.jsonl$/;
const PROGRAM = /^[^\0]*node[^\0/]*\0(-[^\0]*\0)*[^\0]*\/gemini(\.js)?\0/;

/** Gemini CLI records no processes. On Linux, one that runs in a folder may have any conversation of that folder. */
const processesInFolders: LiveRecords = {
  root: (home) => ({ path: home, depth: 0 }),
  async read({ source }) {
    const pids = process.platform === 'linux' ? fs.readdirSync('/proc').filter((name) => /^\d+$/.test(name)) : [];
    const doubts = await Promise.all(pids.map(async (pid) => {
      const command = (await readRange(source, `/proc/${pid}/cmdline`, 0, 4096).catch(() => '')).toString();
      const workdir = PROGRAM.test(command) && !/\0--(experimental-)?acp\0/.test(command) && (await fs.promises.readlink(`/proc/${pid}/cwd`).catch(() => ''));
      return workdir ? [{ workdir, note: `Gemini CLI is running in its folder (process ${pid}), and does not say which conversation it has.` }] : [];
    }));
    return { holders: [], doubts: doubts.flat() };
  },
};

export const geminiFiles: AgentFiles = {
  live: processesInFolders,
  format: {
    roots: (home) => [{ path: under(home, 'tmp'), depth: 2 }],
    identify: (path) => CHAT.exec(path)?.[1],
    idIn: (record) => str(record.sessionId),
    async segments(source, id, filesOf) {
      const [file] = filesOf(id).toSorted((a, b) => b.size - a.size);
      const workdir = file && (await readRange(source, under(file.path, '../../.project_root'), 0, 4096)).toString().trim();
      return file ? [{ path: file.path, end: file.size, dialect: '', workdir }] : [];
    },
    decode: decodeRecord,
  },
};
