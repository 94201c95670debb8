// New sessions: blank, or with a first prompt.
import fs from 'node:fs/promises';
import path from 'node:path';
import type { Database } from '../../base/database.ts';
import type { AgentOptions } from '../../runtime/agentOptions.ts';
import type { Controls } from '../../runtime/controls.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import type { Drafts } from '../../runtime/drafts.ts';
import { checkPrompt, type Queues } from '../../runtime/queues.ts';
import type { SessionList } from '../../sessions/list.ts';
import { type Caller, requireTrustedWindow } from '../../sessions/trust.ts';
import type { Feature } from '../feature.ts';
import type { Worktrees } from '../worktrees/index.ts';
import { Starter } from './starter.ts';

export type { NewEntry, Starter } from './starter.ts';

interface Needs {
  db: Database;
  list: SessionList;
  worktrees: Worktrees;
  controls: Controls;
  options: AgentOptions;
  conversations: Conversations;
  queues: Queues;
  drafts: Drafts;
  /** Muster's storage folder. */
  folder: string;
}

export function startingFeature({
  db,
  list,
  worktrees,
  controls,
  options,
  conversations,
  queues,
  drafts,
  folder,
}: Needs): Feature & { starter: Starter } {
  const starter = new Starter(db, list, worktrees, controls, conversations, queues, drafts);

  /** Runs the agent for a moment, in a folder of Muster's own, to learn its models and modes. */
  async function loadOptions(caller: Caller, agent: string): Promise<void> {
    requireTrustedWindow(caller);
    const empty = path.join(folder, 'empty');
    await fs.mkdir(empty, { recursive: true });
    options.remember(agent, await caller.agents.get(agent).describe(caller.context, empty));
  }

  return {
    starter,
    methods: (window, publishRow) => ({
      createBlank: async (choices) => publishRow((await starter.addBlank(window.caller(), choices)).key),
      async createSession({ prompt, ...choices }, how) {
        const caller = window.caller(how);
        checkPrompt({ text: prompt, images: [] });
        return publishRow(await starter.start(caller, await starter.prepare(caller, choices), prompt));
      },
      agentsNotFound: () => window.caller().agents.notFound(window.caller().context),
      async models(agent, load) {
        if (load) await loadOptions(window.caller(), agent);
        return options.of(agent).controls.find(({ id }) => id === 'model')?.options ?? [];
      },
    }),
    intents: {
      async loadControls({ caller, key }) {
        const { agent } = list.get(key);
        await loadOptions(caller, agent);
        list.touch(key);
        if (!options.of(agent).controls.length)
          throw new Error(`${caller.agents.get(agent).info.label} offers no choice of model or mode.`);
      },
    },
  };
}
