import fs from 'node:fs/promises';
import path from 'node:path';
import type { NewSession } from '../../../protocol/hub.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import { type Option, type Prompt, promptRefusal } from '../../../protocol/live.ts';
import { oneLine } from '../../../protocol/text.ts';
import { projectOf } from '../../base/projects.ts';
import { addWorktree } from '../worktrees/index.ts';
import type { Services } from '../../app/wiring.ts';
import type { Entry } from '../../sessions/entry.ts';
import { requireFolder } from '../../runtime/launcher.ts';
import { type Caller, requireTrustedWindow } from '../../sessions/trust.ts';

const BLANK_DAYS = 30;

/** An empty title means the agent's own. */
export function checkedTitle(title: string | undefined): string | undefined {
  if (title && title.trim().length > LIMITS.titleCharacters)
    throw new Error(`A title has ${LIMITS.titleCharacters} characters at most.`);
  return oneLine(title ?? '', LIMITS.titleCharacters) || undefined;
}

export function checkPrompt(prompt: Prompt): void {
  const refusal = promptRefusal(prompt);
  if (refusal) throw new Error(refusal);
}

export type EntryDraft = Omit<Entry, 'key' | 'createdAt' | 'observedAt'>;

/** Checks a new session's choices and makes any worktree, named after `about`. Stores nothing. */
export async function draftEntry(
  services: Services,
  caller: Caller,
  options: NewSession,
  about = '',
): Promise<EntryDraft> {
  const { agent, model } = options;
  services.agents.get(agent);
  await requireFolder(options.workdir);
  const name = checkedTitle(options.title);
  const workdir = options.worktree
    ? await addWorktree(services, caller, options.workdir, name ?? about)
    : path.resolve(options.workdir);
  return { agent, workdir, ...(await projectOf(workdir)), name, chosen: model ? { model } : undefined };
}

/** Starts a session and gives it its first prompt. If the agent cannot start, nothing is left behind. */
export async function createSession(
  services: Services,
  caller: Caller,
  options: NewSession & { prompt: string },
  extra: Partial<EntryDraft> = {},
): Promise<Entry> {
  const { list, conversations } = services;
  const prompt = { text: options.prompt, images: [] };
  checkPrompt(prompt);
  const { key } = list.add({ ...(await draftEntry(services, caller, options, options.prompt)), ...extra });
  const conversation = conversations.of(key);
  await conversation.ensureRunning(caller).catch((error: unknown) => {
    list.delete(key);
    throw error;
  });
  conversation.turns.submit(caller, prompt);
  return list.get(key);
}

/** Runs the agent for a moment, in a folder of Muster's own, to learn its models and modes. */
export async function loadLists({ agents, lists, folder }: Services, caller: Caller, agent: string): Promise<void> {
  requireTrustedWindow(caller);
  const empty = path.join(folder, 'empty');
  await fs.mkdir(empty, { recursive: true });
  lists.remember(agent, await agents.get(agent).describe(caller.context, empty));
}

export const modelsOf = ({ lists }: Services, agent: string): Option[] =>
  lists.of(agent).controls.find(({ id }) => id === 'model')?.options ?? [];

/** Blank tabs are kept for a while, since a window that is closed may still have one. */
export function forgetOldBlanks({ list, rows }: Services): void {
  for (const entry of list.all()) {
    if (!entry.summary && Date.now() - entry.createdAt > BLANK_DAYS * 86_400_000 && rows.of(entry).blank)
      list.delete(entry.key);
  }
}
