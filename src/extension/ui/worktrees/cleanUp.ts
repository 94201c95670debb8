// Removing worktrees, and restoring them.
import { someOf } from '../../protocol/changes.ts';
import { megabytes } from '../../protocol/limits.ts';
import { ago, count } from '../../protocol/text.ts';
import {
  hasWork,
  nameOf,
  type RemovalPreview,
  type RemovedWorktree,
  type WorktreeRow,
} from '../../protocol/worktrees.ts';
import { type Commands } from '../commands/register.ts';
import { inert, showError, showInfo, showWarning } from '../notify.ts';
import type { Parts } from '../parts.ts';
import { pickMany, showSteadily } from '../quickInput.ts';
import { tilde } from '../tree/sessionItem.ts';
import { folderIn, itemOf, worktreesFor } from './choosing.ts';
import * as vscode from '../vscode.ts';

const NONE = 'Muster has made no worktree that is still there.';

const working = <T>(title: string, work: () => Promise<T>): Thenable<T> =>
  vscode.window.withProgress({ location: vscode.ProgressLocation.Window, title }, work);

async function measure({ hub }: Parts, rows: WorktreeRow[]): Promise<Map<WorktreeRow, RemovalPreview>> {
  const previews = new Map<WorktreeRow, RemovalPreview>();
  for (const row of rows)
    previews.set(row, await hub.call.previewRemoval(row.path).catch(() => ({ bytes: 0, dropped: ['any over 10 MB'] })));
  return previews;
}

async function restore({ hub }: Parts, path: string): Promise<void> {
  const result = await working('Restoring the worktree', () => hub.call.restoreWorktree(path));
  if (result.outcome === 'refused') throw new Error(result.reason);
  void showInfo(`Restored ${tilde(path)}.`);
}

async function remove(parts: Parts, previews: Map<WorktreeRow, RemovalPreview>): Promise<void> {
  const rows = [...previews.keys()];
  if (!rows.length) return;
  const [unlanded, dropped] = [
    rows.filter(hasWork),
    [...new Set([...previews.values()].flatMap((each) => each.dropped))],
  ];
  const detail = [
    unlanded.length &&
      `${someOf(unlanded.map(nameOf))} ${unlanded.length > 1 ? 'have' : 'has'} work that has not landed.`,
    'Commits, uncommitted files and ignored files are saved, and Restore Worktree brings them back. Conversations stay.',
    dropped.length && `These large ignored folders are deleted for good: ${someOf(dropped, 20)}`,
  ];
  const what = rows.length > 1 ? count(rows.length, 'worktree') : `the worktree ${nameOf(rows[0]!)}`;
  const options = { modal: true, detail: detail.filter(Boolean).join('\n\n') };
  if (!(await vscode.window.showWarningMessage(inert(`Remove ${what}?`), options, 'Remove'))) return;
  const removed: WorktreeRow[] = [];
  await working('Removing worktrees', async () => {
    for (const row of rows) {
      const result = await parts.hub.call.removeWorktree(row.path);
      if (result.outcome === 'refused') void showWarning(`${nameOf(row)} was not removed. ${result.reason}`);
      else removed.push(row);
    }
  });
  if (
    removed.length &&
    (await showInfo(`Removed ${someOf(removed.map(nameOf), 3)}.`, ...(removed.length > 1 ? [] : ['Restore'])))
  )
    await restore(parts, removed[0]!.path);
}

async function cleanUp(parts: Parts): Promise<void> {
  const rows = (await parts.hub.call.worktrees()).filter(({ ours }) => ours);
  if (!rows.length) return void showInfo(NONE);
  const previews = await working('Measuring worktrees', () => measure(parts, rows));
  const items = rows
    .toSorted((a, b) => Number(hasWork(a)) - Number(hasWork(b)))
    .map((row) => {
      const [item, { bytes }] = [itemOf(parts.store, row), previews.get(row)!];
      const size = row.missing ? [] : [bytes < 100_000 ? 'under 0.1 MB' : megabytes(bytes)];
      return { ...item, description: [...size, item.description].join(' · '), picked: !!row.standing?.merged };
    });
  const chosen = await pickMany(items, {
    placeHolder: 'Remove which worktrees? The landed ones are ticked',
    matchOnDetail: true,
  });
  await remove(parts, new Map(chosen?.map(({ row }) => [row, previews.get(row)!])));
}

async function forget({ hub }: Parts, { name, path, merged }: RemovedWorktree): Promise<void> {
  const detail = `Its uncommitted and ignored files cannot be restored after this.${merged ? '' : ' Its commits stay only if a branch has them.'}`;
  if (
    await vscode.window.showWarningMessage(
      inert(`Delete what was saved of ${name}?`),
      { modal: true, detail },
      'Delete',
    )
  )
    await hub.call.forgetWorktree(path);
}

async function pickRemoved(parts: Parts): Promise<string | undefined> {
  const removed = await parts.hub.call.removedWorktrees();
  const missing = [...parts.store.worktrees.values()].filter((row) => row.ours && row.missing);
  if (!removed.length && !missing.length) return void showInfo('Muster has removed no worktree.');
  const buttons = [{ iconPath: new vscode.ThemeIcon('trash'), tooltip: 'Delete for Good…' }];
  const picker = vscode.window.createQuickPick<vscode.QuickPickItem & { path: string }>();
  picker.placeholder = 'Restore which worktree?';
  picker.items = [
    ...missing.map((row) => ({ path: row.path, label: inert(nameOf(row)), description: 'folder deleted' })),
    ...removed.map(({ path, name, at, merged }) => ({
      path,
      buttons,
      label: inert(name),
      description: `removed ${ago(at, Date.now())}${merged ? '' : ' · not landed'}`,
      detail: inert(tilde(path)),
    })),
  ];
  return new Promise<string | undefined>((resolve) => {
    picker.onDidAccept(() => picker.selectedItems[0] && resolve(picker.selectedItems[0].path));
    picker.onDidHide(() => resolve(undefined));
    picker.onDidTriggerItemButton(({ item }) => {
      resolve(undefined);
      forget(
        parts,
        removed.find(({ path }) => path === item.path)!,
      ).catch(showError);
    });
    showSteadily(picker);
  }).finally(() => picker.dispose());
}

export const cleanUpCommands = (parts: Parts): Commands => ({
  async removeWorktree(...args) {
    const rows = await worktreesFor(parts, args, {
      text: 'Remove which worktrees?',
      fits: ({ ours }) => ours,
      none: NONE,
    });
    await remove(
      parts,
      await working('Looking at what would go', () =>
        measure(
          parts,
          rows.filter(({ ours }) => ours),
        ),
      ),
    );
  },
  async restoreWorktree(argument) {
    const path = folderIn(parts, argument) ?? (await pickRemoved(parts));
    if (path) await restore(parts, path);
  },
  cleanUpWorktrees: () => cleanUp(parts),
});
