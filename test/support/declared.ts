// What each adapter declares, without starting any program.
import { Agents } from '../../src/extension/hub/agents/index.ts';

const agents = await new Agents().configure({
  env: {},
  settings: { paths: {}, beads: { path: '', label: '' }, idleMinutes: 1, notifications: false },
});

export const ALL_AGENTS = [...agents.all, ...agents.absent];
