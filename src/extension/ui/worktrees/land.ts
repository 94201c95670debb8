// Landing worktrees, checking them, and their pull requests.
import { someOf } from '../../protocol/changes.ts';
import type { WindowMethods } from '../../protocol/hub.ts';
import type { Local } from '../../protocol/rpc.ts';
import { count } from '../../protocol/text.ts';
import { hasWork, type LandHow, nameOf, type WorktreeOutcome, type WorktreeRow } from '../../protocol/worktrees.ts';
import { takesPrompts } from '../commands/availability.ts';
import { type Commands, keyIn } from '../commands/register.ts';
import { inert, showError, showInfo, showWarning } from '../notify.ts';
import type { Parts } from '../parts.ts';
import { showSteadily } from '../quickInput.ts';
import { projectFor, sessionsIn, worktreeFor, worktreesFor } from './choosing.ts';
import * as vscode from '../vscode.ts';

const [ASK, OUTPUT, UNDO, REMOVE] = ['Ask the Agent', 'Show Output', 'Undo', 'Remove Worktree…'] as const;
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
    showSteadily(picker);
    picker.ignoreFocusOut = true;
  }).finally(() => picker.dispose());
}

/** Shows what Muster is doing with these worktrees, with a way to cancel it. */
function withProgress<T>({ store, hub }: Parts, rows: WorktreeRow[], work: () => Promise<T>): Thenable<T> {
  const paths = rows.map(({ path }) => path);
  return vscode.window.withProgress(
    { location: vscode.ProgressLocation.Notification, cancellable: true },
    (progress, token) => {
      const report = (): void => {
        const left = paths.flatMap((path) => (store.worktrees.get(path)?.doing ? store.worktrees.get(path)! : []));
        const [next = rows[0]!] = left;
        const place = rows.length > 1 && left.length ? ` (${rows.length - left.length + 1} of ${rows.length})` : '';
        progress.report({ message: inert(`${next.doing ?? 'Looking at'}: ${nameOf(next)}${place}`) });
      };
      report();
      const listener = store.worktreesChanged.event(report);
      token.onCancellationRequested(() => hub.call.cancelLanding(paths).catch(showError));
      return work().finally(() => listener.dispose());
    },
  );
}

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

async function offerFix(parts: Parts, { path }: WorktreeRow, text: string): Promise<void> {
  const row = parts.store.worktrees.get(path);
  // A conversation in that worktree says the same, above its composer.
  const isShown = parts.tabs.visible.some(({ key }) => parts.store.get(key)?.worktree === path);
  if (isShown && row?.fixable) return;
  const choices = row?.fixable ? (row.standing?.conflicts.length ? [ASK] : [ASK, OUTPUT]) : [];
  const choice = await showWarning(text, ...choices);
  if (choice) await (choice === ASK ? askToFix(parts, row!) : showOutput(parts, row!));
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
  return withProgress(parts, rows, () => hub.call.land(requests));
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

async function createPullRequest({ hub }: Parts, row: WorktreeRow): Promise<void> {
  const title = await vscode.window.showInputBox({
    title: inert(`Pull Request from ${nameOf(row)} into ${row.base}`),
    value: await hub.call.commitSubject(row.path),
    prompt: `Its title. This ${row.standing?.dirty ? 'commits what is uncommitted, ' : ''}pushes the branch and calls gh`,
    ignoreFocusOut: true,
  });
  if (title === undefined) return;
  const { number, url } = await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Notification, title: inert(`Pushing ${nameOf(row)}`) },
    () => hub.call.createPullRequest(row.path, title),
  );
  if ((await showInfo(`Pull request #${number} is open.`, 'Show')) && /^https?:/.test(url))
    await vscode.env.openExternal(vscode.Uri.parse(url, true));
}

export const landAnnouncements = (parts: Parts): Local<Pick<WindowMethods, 'announceLanding'>> => ({
  announceLanding(path, result) {
    const row = parts.store.worktrees.get(path);
    if (row) report(parts, [row], [result]).catch(showError);
  },
});

export function landCommands(parts: Parts): Commands {
  const { hub } = parts;
  const none = 'No worktree has work that its base lacks.';
  const on =
    (
      text: string,
      fits: (row: WorktreeRow) => unknown,
      nothing: string,
      work: (row: WorktreeRow, argument: unknown) => unknown,
    ) =>
    async (argument: unknown): Promise<void> => {
      const row = await worktreeFor(parts, argument, { text, fits, none: nothing });
      if (row) await work(row, argument);
    };
  return {
    land: async (...args) =>
      land(parts, await worktreesFor(parts, args, { text: 'Land which worktrees?', fits: hasWork, none })),
    runCheck: async (...args) =>
      runChecks(parts, await worktreesFor(parts, args, { text: 'Check which worktrees?', fits: hasWork, none })),
    cancelLanding: on(
      'Cancel what?',
      ({ doing }) => doing,
      'Nothing is being checked or landed.',
      ({ path }) => hub.call.cancelLanding([path]),
    ),
    undoLanding: on(
      'Undo which landing?',
      ({ undoable }) => undoable,
      'No worktree has a landing that is still the last commit of its base. A removed one must be restored first.',
      (row) => undoLanding(parts, row),
    ),
    askToFix: on(
      'Which worktree?',
      ({ fixable }) => fixable,
      'No worktree has a conflict or a failure.',
      (row, argument) => askToFix(parts, row, keyIn(argument)),
    ),
    showCheckOutput: on(
      'Which worktree?',
      ({ check }) => check,
      'No check has run.',
      (row) => showOutput(parts, row),
    ),
    createPullRequest: on('A pull request from which worktree?', hasWork, none, (row) => createPullRequest(parts, row)),
    async checkPullRequests(argument) {
      const project = await projectFor(parts, argument);
      if (!project) return;
      const found = await vscode.window.withProgress(
        { location: vscode.ProgressLocation.Window, title: 'Asking gh' },
        () => hub.call.checkPullRequests(project),
      );
      void showInfo(`${count(found, 'worktree has', 'worktrees have')} a pull request.`);
    },
  };
}
