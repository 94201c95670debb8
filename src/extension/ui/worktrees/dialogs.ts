// What the hub asks about a repository's worktrees. Only these dialogs can approve a command.
import { someOf } from '../../protocol/changes.ts';
import type { Dialogs } from '../../protocol/hub.ts';
import { LIMITS } from '../../protocol/limits.ts';
import type { Local } from '../../protocol/rpc.ts';
import { baseName, capitalized } from '../../protocol/text.ts';
import type { CommandKind } from '../../protocol/worktrees.ts';
import { inert } from '../notify.ts';
import { askText } from '../quickInput.ts';
import * as vscode from '../vscode.ts';

const WORDS: Record<CommandKind, { when: string; detail: string }> = {
  setup: { when: 'in each new worktree of', detail: 'The first prompt waits until it has run.' },
  check: {
    when: 'before work lands in',
    detail: 'Nothing lands unless this check passes, and it runs code that agents wrote.',
  },
};

function problemIn(command: string): string | undefined {
  if (command.length > LIMITS.commandCharacters) return `A command has ${LIMITS.commandCharacters} characters at most.`;
  return /[\p{Cc}\p{Cf}]/u.test(command)
    ? 'This has an invisible character, so it is not what it looks like.'
    : undefined;
}

async function edit(project: string, kind: CommandKind, value: string): Promise<string | undefined> {
  const typed = await askText({
    value,
    title: inert(`${capitalized(kind)} Command of ${baseName(project)}`),
    prompt: 'A command line for the shell. Leave it empty for none',
    problemIn: (text) => problemIn(text.trim()),
  });
  return typed?.trim();
}

export const worktreeDialogs: Local<Pick<Dialogs, 'approveCommand' | 'confirmCopy'>> = {
  async approveCommand(project, kind, proposal, edits) {
    const none = `No ${capitalized(kind)}`;
    let command = edits ? await edit(project, kind, proposal) : proposal;
    while (command) {
      const choice = await vscode.window.showWarningMessage(
        inert(`Run this ${WORDS[kind].when} ${baseName(project)}?`),
        {
          modal: true,
          detail: `${command}\n\n${WORDS[kind].detail} The command has your permissions, and no sandbox. To change it later, run "Set Up Worktrees".`,
        },
        'Allow',
        'Edit…',
        ...(edits ? [] : [none]),
      );
      if (choice !== 'Edit…') return choice ? (choice === none ? '' : command) : null;
      command = (await edit(project, kind, command)) ?? command;
    }
    return command ?? null;
  },

  async confirmCopy(project, files) {
    const detail = `${someOf(files, 10) || 'There are none yet.'}\n\nGit ignores these, so a worktree has none of its own. A .worktreeinclude file can name others.`;
    const choice = await vscode.window.showInformationMessage(
      inert(`Copy the .env files of ${baseName(project)} into each new worktree?`),
      { modal: true, detail },
      'Copy',
      "Don't Copy",
    );
    return choice ? choice === 'Copy' : null;
  },
};
