import { count } from '../../protocol/text.ts';
import { hasWork, nameOf, type WorktreeRow } from '../../protocol/worktrees.ts';
import type { Commands } from '../commands/register.ts';
import { inert, showInfo } from '../notify.ts';
import type { Parts } from '../parts.ts';
import { askText } from '../quickInput.ts';
import * as vscode from '../vscode.ts';
import { NO_WORK, onWorktree, projectFor } from './choosing.ts';

async function createPullRequest({ hub }: Parts, row: WorktreeRow): Promise<void> {
  const title = await askText({
    title: inert(`Pull Request from ${nameOf(row)} into ${row.base}`),
    value: await hub.call.commitSubject(row.path),
    prompt: `Its title. This ${row.standing?.dirty ? 'commits what is uncommitted, ' : ''}pushes the branch and calls gh`,
  });
  if (title === undefined) return;
  const { number, url } = await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Notification, title: inert(`Pushing ${nameOf(row)}`) },
    () => hub.call.createPullRequest(row.path, title),
  );
  if ((await showInfo(`Pull request #${number} is open.`, 'Show')) && /^https?:/.test(url))
    await vscode.env.openExternal(vscode.Uri.parse(url, true));
}

export const pullRequestCommands = (parts: Parts): Commands => ({
  createPullRequest: onWorktree(parts, 'A pull request from which worktree?', hasWork, NO_WORK, (row) =>
    createPullRequest(parts, row),
  ),
  async checkPullRequests(argument) {
    const project = await projectFor(parts, argument);
    if (!project) return;
    const found = await vscode.window.withProgress(
      { location: vscode.ProgressLocation.Window, title: 'Asking gh' },
      () => parts.hub.call.checkPullRequests(project),
    );
    void showInfo(`${count(found, 'worktree has', 'worktrees have')} a pull request.`);
  },
});
