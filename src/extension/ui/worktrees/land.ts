// Landing worktrees, and taking a landing back.
import { someOf } from '../../protocol/changes.ts';
import type { WindowMethods } from '../../protocol/hub.ts';
import type { Local } from '../../protocol/rpc.ts';
import { count } from '../../protocol/text.ts';
import { hasWork, type LandHow, nameOf, type WorktreeOutcome, type WorktreeRow } from '../../protocol/worktrees.ts';
import type { Commands } from '../commands/register.ts';
import { inert, showError, showInfo } from '../notify.ts';
import type { Parts } from '../parts.ts';
import { showSteadily } from '../quickInput.ts';
import * as vscode from '../vscode.ts';
import { noteDeed } from '../walkthrough.ts';
import { offerFix } from './checks.ts';
import { NO_WORK, onWorktree, worktreesFor } from './choosing.ts';
import { withProgress } from './progress.ts';

const [UNDO, REMOVE] = ['Undo', 'Remove Worktree…'] as const;
const WAYS: { how: LandHow; label: string; description: string }[] = [
  { how: 'squash', label: 'Squash', description: 'One commit' },
  { how: 'merge', label: 'Merge', description: 'Its commits, and a merge commit' },
  { how: 'rebase', label: 'Rebase', description: 'Its commits, one after another' },
];

/** One box for both: what is typed is the message, and the row is the way. */
function askHow(title: string, subject: string | undefined): Promise<{ how: LandHow; message: string } | undefined> {
  const picker = Object.assign(vscode.window.createQuickPick<(typeof WAYS)[number]>(), {
    title: inert(title),
    value: subject ?? '',
    prompt: subject === undefined ? undefined : 'Edit the commit message, and choose how it lands',
    placeholder: subject === undefined ? 'Each gets a message from its own session' : 'The commit message',
    items: WAYS.map((way) => ({ ...way, alwaysShow: subject !== undefined })),
    // A message with the word "merge" in it must not move that row to the top.
    sortByLabel: false,
    matchOnLabel: subject === undefined,
  });
  return new Promise<{ how: LandHow; message: string } | undefined>((resolve) => {
    picker.onDidAccept(
      () => picker.selectedItems[0] && resolve({ how: picker.selectedItems[0].how, message: picker.value }),
    );
    picker.onDidHide(() => resolve(undefined));
    showSteadily(picker, { stays: true });
  }).finally(() => picker.dispose());
}

async function undoLanding({ hub }: Parts, row: WorktreeRow): Promise<void> {
  const result = await hub.call.undoLanding(row.path);
  if (result.outcome === 'refused') throw new Error(result.reason);
  void showInfo(`${row.base} is back where it was before ${nameOf(row)} landed.`);
}

const basesOf = (rows: WorktreeRow[]): string => [...new Set(rows.flatMap(({ base }) => base ?? []))].join(' and ');

/** Asks how, and lands them one after another. Undefined if the person cancelled. */
export async function landAll(parts: Parts, rows: WorktreeRow[]): Promise<WorktreeOutcome<'landed'>[] | undefined> {
  const { hub } = parts;
  const [first] = rows;
  if (!first) return undefined;
  const bases = basesOf(rows);
  const subject = rows.length === 1 ? await hub.call.commitSubject(first.path) : undefined;
  const answer = await askHow(
    `Land ${rows.length === 1 ? nameOf(first) : count(rows.length, 'worktree')}${bases && ` in ${bases}`}`,
    subject,
  );
  if (!answer) return undefined;
  const requests = rows.map(({ path }) => ({
    path,
    how: answer.how,
    message: subject === undefined ? undefined : answer.message,
  }));
  const results = await withProgress(parts, rows, () => hub.call.land(requests));
  if (results.some(({ outcome }) => outcome === 'landed')) noteDeed('landed');
  return results;
}

async function land(parts: Parts, rows: WorktreeRow[]): Promise<void> {
  const results = await landAll(parts, rows);
  if (results) await report(parts, rows, results);
}

async function report(parts: Parts, rows: WorktreeRow[], results: WorktreeOutcome<'landed'>[]): Promise<void> {
  const { hub, store } = parts;
  await hub.call.settled();
  const landed = rows.filter((_, index) => results[index]!.outcome === 'landed');
  for (const [index, result] of results.entries())
    if (result.outcome === 'refused' && !result.cancelled)
      offerFix(parts, rows[index]!, `${nameOf(rows[index]!)} did not land. ${result.reason}`).catch(showError);
  if (!landed.length) return;
  const removable = landed.flatMap(({ path }) => (store.worktrees.get(path)?.ours ? { path } : []));
  const choices = [...(removable.length ? [REMOVE] : []), ...(landed.length === 1 ? [UNDO] : [])];
  const choice = await showInfo(`Landed ${someOf(landed.map(nameOf), 3)} in ${basesOf(landed)}.`, ...choices);
  if (choice === UNDO) await undoLanding(parts, landed[0]!);
  if (choice === REMOVE) await vscode.commands.executeCommand('muster.removeWorktree', removable[0], removable);
}

export const landAnnouncements = (parts: Parts): Local<Pick<WindowMethods, 'announceLanding'>> => ({
  announceLanding(path, result) {
    // A window that has just opened may not have the row yet.
    parts.hub.call
      .worktrees()
      .then((rows) => rows.filter((row) => row.path === path))
      .then((rows) => rows[0] && report(parts, rows, [result]))
      .catch(showError);
  },
});

export function landCommands(parts: Parts): Commands {
  const { hub } = parts;
  return {
    land: async (...args) =>
      land(parts, await worktreesFor(parts, args, { text: 'Land which worktrees?', fits: hasWork, none: NO_WORK })),
    cancelLanding: onWorktree(
      parts,
      'Cancel what?',
      ({ doing }) => doing,
      'Nothing is being checked or landed.',
      ({ path }) => hub.call.cancelLanding([path]),
    ),
    undoLanding: onWorktree(
      parts,
      'Undo which landing?',
      ({ undoable }) => undoable,
      'No worktree has a landing that is still the last commit of its base. A removed one must be restored first.',
      (row) => undoLanding(parts, row),
    ),
  };
}
