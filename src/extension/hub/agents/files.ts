import { claudeFiles } from './claude/files.ts';
import { codexFiles } from './codex/files.ts';
import type { AgentFiles } from './contract.ts';

const FILES = new Map([['claude', claudeFiles], ['codex', codexFiles]]);

export function filesOf(agent: string): AgentFiles {
  const files = FILES.get(agent);
  if (!files) throw new Error(`Muster cannot read the transcripts of ${agent}.`);
  return files;
}
