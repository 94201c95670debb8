import { journalFiles } from '../history/journal.ts';
import { claudeFiles } from './claude/files.ts';
import { codexFiles } from './codex/files.ts';
import type { AgentFiles } from './contract.ts';
import { geminiFiles } from './gemini/files.ts';

const FILES = new Map([
  ['claude', claudeFiles],
  ['codex', codexFiles],
  ['gemini', geminiFiles],
]);

export const filesOf = (agent: string): AgentFiles => FILES.get(agent) ?? journalFiles;
