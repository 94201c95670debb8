import { under, UUID } from '../../base/paths.ts';
import { inFiles } from '../../history/files/fileStore.ts';
import { newestFile, type TranscriptFormat } from '../../history/files/format.ts';
import type { AgentHistory } from '../../history/store.ts';
import { pidFiles } from './pidFiles.ts';
import { decodeRecord, SUBAGENT_DIALECT } from './records.ts';
import { meter } from './usage.ts';

const TRANSCRIPT = new RegExp(`[\\\\/](${UUID})(?:[\\\\/]subagents[\\\\/](?:.+[\\\\/])?agent-([\\w-]+))?\\.jsonl$`);
const MODEL_CALLS = new RegExp(`(${UUID})[\\\\/]subagents[\\\\/]model-calls[\\\\/]calls\\.jsonl\\.record$`);
const SNAPSHOT = Buffer.from('{"type":"api-request');

export const claudeFormat: TranscriptFormat = {
  roots: (home) => [{ path: under(home, 'projects'), depth: 5 }],
  identify(path) {
    const [, session, subagent] = TRANSCRIPT.exec(path) ?? [];
    return subagent ? `${session}/${subagent}` : session;
  },
  parentOf: (id) => (id.includes('/') ? id.split('/')[0] : undefined),
  async segments(_source, id, filesOf) {
    const file = newestFile(filesOf(id));
    return file ? [{ path: file.path, end: file.size, dialect: id.includes('/') ? SUBAGENT_DIALECT : '' }] : [];
  },
  decode: decodeRecord,
  meter,
  asideOf: (path) => MODEL_CALLS.exec(path)?.[1],
  landmarks: [
    '"permissionMode"',
    '"stream-closed"',
    '-title"',
    '"type":"summary"',
    '"relocatedCwd"',
    '"rewound"',
    '"name":"Task',
    '"name":"TodoWrite"',
  ],
  ignores: (line) => line.length > 1000 && line.at(-1) === 0x7d && SNAPSHOT.compare(line, 0, SNAPSHOT.length) === 0,
  outputPath: (transcript, name) =>
    under(transcript.replace(/([\\/]subagents[\\/].+)?\.jsonl$/, ''), 'tool-results', name),
};

export const claudeHistory: AgentHistory = { open: inFiles(claudeFormat), live: pidFiles };
