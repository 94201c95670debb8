import { obj, str, strings } from '../../protocol/json.ts';
import type { SessionRow } from '../../protocol/session.ts';
import { showError } from '../notify.ts';
import type { Parts } from '../parts.ts';
import { keyOfUri } from '../tabs/uris.ts';
import * as vscode from '../vscode.ts';
import { type Fits, pickSession } from './pickSession.ts';

export type Commands = Record<string, (...args: unknown[]) => unknown>;

/** Registers each as `muster.<name>`. A failure shows its cause. */
export function register({ context, hub }: Parts, commands: Commands): void {
  for (const [name, command] of Object.entries(commands)) {
    const run = async (...args: unknown[]): Promise<void> => {
      hub.offerRestartAgain?.();
      try {
        await command(...args);
      } catch (error) {
        void showError(error);
      }
    };
    context.subscriptions.push(vscode.commands.registerCommand(`muster.${name}`, run));
  }
}

/** A command's argument is a tree row, a page's menu context, or a tab's URI. */
export const keyIn = (argument: unknown): string | undefined =>
  argument instanceof vscode.Uri ? keyOfUri(argument) : str(obj(argument).sessionKey);

/**
 * The session that a command is for: its argument, else the active conversation if that fits, else one that the person
 * picks.
 */
async function sessionFor(
  parts: Parts,
  argument: unknown,
  question: string,
  fits: Fits = () => true,
): Promise<SessionRow | undefined> {
  const [key, active] = [keyIn(argument), parts.store.get(parts.tabs.active?.key ?? '')];
  if (key) return parts.store.get(key);
  return active && fits(active) ? active : pickSession(parts, question, fits);
}

/** The sessions of a tree's selection, where a group of Needs You stands for all of its own. */
export function keysIn([argument, selection]: unknown[]): string[] {
  const nodes: unknown[] = Array.isArray(selection) && selection.includes(argument) ? selection : [argument];
  return [...new Set(nodes.flatMap((node) => keyIn(node) ?? strings(obj(node).sessionKeys)))];
}

/** Like `sessionFor`, for a command that takes a tree's whole selection. */
export async function sessionsFor(
  parts: Parts,
  [argument, selection]: unknown[],
  question: string,
  fits?: Fits,
): Promise<SessionRow[]> {
  const keys = keysIn([argument, selection]);
  if (keys.length) return keys.flatMap((key) => parts.store.get(key) ?? []);
  return [(await sessionFor(parts, argument, question, fits)) ?? []].flat();
}

/** Makes a command out of something to do with one session. */
export const onSession =
  (parts: Parts, question: string, work: (session: SessionRow, argument: unknown) => unknown, fits?: Fits) =>
  async (argument: unknown): Promise<void> => {
    const session = await sessionFor(parts, argument, question, fits);
    if (session) await work(session, argument);
  };
