import { ReplayStore } from '../history/replayStore.ts';
import type { AgentHistory } from '../history/store.ts';
import { claudeHistory } from './claude/files.ts';
import { codexHistory } from './codex/files.ts';
import { copilotHistory } from './copilot/files.ts';
import { geminiHistory } from './gemini/files.ts';
import { openCodeHistory } from './opencode/store.ts';

const HISTORIES = new Map([
  ['claude', claudeHistory],
  ['codex', codexHistory],
  ['gemini', geminiHistory],
  ['copilot', copilotHistory],
  ['opencode', openCodeHistory],
]);

/** Any other agent speaks ACP, and has only what it replays. */
export const historyOf = (agent: string): AgentHistory => HISTORIES.get(agent) ?? { open: () => new ReplayStore() };
