import { journalFiles } from '../history/journal.ts';
import { localSource } from '../history/files/localSource.ts';
import { unpacked } from '../history/files/unpacked.ts';
import { claudeFiles } from './claude/files.ts';
import { codexFiles } from './codex/files.ts';
import type { AgentFiles } from './contract.ts';
import { geminiFiles } from './gemini/files.ts';

const FILES = new Map([
  ['claude', claudeFiles],
  ['codex', codexFiles],
  ['gemini', geminiFiles],
]);

/** This machine's transcripts, of whichever agent, as one record a line. */
export const localTranscripts = unpacked(localSource, {
  unpacker: (path) => [...FILES.values()].map(({ format }) => format.unpacker?.(path)).find(Boolean),
});

export const filesOf = (agent: string): AgentFiles => FILES.get(agent) ?? journalFiles;
