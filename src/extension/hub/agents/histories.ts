import { ReplayStore } from '../history/replayStore.ts';
import type { AgentHistory } from '../history/store.ts';
import { claudeHistory } from './claude/files.ts';
import { codexHistory } from './codex/files.ts';
import { geminiHistory } from './gemini/files.ts';

const HISTORIES = new Map([
  ['claude', claudeHistory],
  ['codex', codexHistory],
  ['gemini', geminiHistory],
]);

/** Any other agent speaks ACP, and has only what it replays. */
export const historyOf = (agent: string): AgentHistory => HISTORIES.get(agent) ?? { open: () => new ReplayStore() };
