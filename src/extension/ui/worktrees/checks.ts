// Running a worktree's check, and what to do about a failure or a conflict.
import { hasWork, nameOf, type WorktreeRow } from '../../protocol/worktrees.ts';
import { takesPrompts } from '../commands/availability.ts';
import { type Commands, keyIn } from '../commands/register.ts';
import { showError, showInfo, showWarning } from '../notify.ts';
import type { Parts } from '../parts.ts';
import * as vscode from '../vscode.ts';
import { NO_WORK, onWorktree, sessionsIn, worktreesFor } from './choosing.ts';
import { withProgress } from './progress.ts';

const [ASK, OUTPUT] = ['Ask the Agent', 'Show Output'] as const;

/** Puts the conflict or the failure into a composer there. Nothing is sent. */
async function askToFix({ store, hub, tabs }: Parts, { path }: WorktreeRow, key?: string): Promise<void> {
  const text = await hub.call.fixPrompt(path);
  const target = key ?? sessionsIn(store, path).find((row) => takesPrompts(row) && !row.readOnly)?.key;
  if (target) return tabs.show(target, { effect: { type: 'insert', text } });
  await vscode.env.clipboard.writeText(text);
  void showInfo('No session there takes a prompt from Muster, so it is on the clipboard.');
}

async function showOutput({ hub, documents }: Parts, { path }: WorktreeRow): Promise<void> {
  await documents.showText('Check.txt', (await hub.call.checkOutput(path)) || 'It printed nothing.');
}

export async function offerFix(parts: Parts, { path }: WorktreeRow, text: string): Promise<void> {
  const row = parts.store.worktrees.get(path);
  // A conversation in that worktree says the same, above its composer.
  const isShown = parts.tabs.visible.some(({ key }) => parts.store.get(key)?.worktree === path);
  if (isShown && row?.fixable) return;
  const choices = row?.fixable ? (row.standing?.conflicts.length ? [ASK] : [ASK, OUTPUT]) : [];
  const choice = await showWarning(text, ...choices);
  if (choice) await (choice === ASK ? askToFix(parts, row!) : showOutput(parts, row!));
}

async function runChecks(parts: Parts, rows: WorktreeRow[]): Promise<void> {
  const { hub } = parts;
  for (const row of rows) {
    let result = await withProgress(parts, [row], () => hub.call.runCheck(row.path));
    if (!result) {
      await hub.call.changeSetting(row.project, 'check');
      result = await withProgress(parts, [row], () => hub.call.runCheck(row.path));
    }
    if (!result || result === 'cancelled') return;
    await hub.call.settled();
    if (rows.length > 1) continue;
    void (result === 'passed'
      ? showInfo(`The check passed in ${nameOf(row)}.`)
      : offerFix(parts, row, `The check failed in ${nameOf(row)}.`).catch(showError));
  }
}

export const checkCommands = (parts: Parts): Commands => ({
  runCheck: async (...args) =>
    runChecks(parts, await worktreesFor(parts, args, { text: 'Check which worktrees?', fits: hasWork, none: NO_WORK })),
  askToFix: onWorktree(
    parts,
    'Which worktree?',
    ({ fixable }) => fixable,
    'No worktree has a conflict or a failure.',
    (row, argument) => askToFix(parts, row, keyIn(argument)),
  ),
  showCheckOutput: onWorktree(
    parts,
    'Which worktree?',
    ({ check }) => check,
    'No check has run.',
    (row) => showOutput(parts, row),
  ),
});
