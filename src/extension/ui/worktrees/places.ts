// Going to a worktree, its ports in terminals, and a repository's settings.
import { baseName } from '../../protocol/text.ts';
import { nameOf, type WorktreeRow } from '../../protocol/worktrees.ts';
import type { Commands } from '../commands/register.ts';
import { realFile } from '../fileUris.ts';
import { inert } from '../notify.ts';
import type { Parts } from '../parts.ts';
import { pick } from '../quickInput.ts';
import { launchEnvironment } from '../windowContext.ts';
import { setContext } from '../workbench.ts';
import { projectFor, worktreeFor } from './choosing.ts';
import * as vscode from '../vscode.ts';

/** Every terminal in a folder of this window that is one of Muster's worktrees gets that worktree's ports. */
export function followWorktrees({ store, context }: Parts): vscode.Disposable {
  return store.worktreesChanged.event(() => {
    setContext('anyWorktree', store.worktrees.size > 0);
    for (const workspaceFolder of vscode.workspace.workspaceFolders ?? []) {
      const scoped = context.environmentVariableCollection.getScoped({ workspaceFolder });
      const { variables } = store.worktrees.get(realFile(workspaceFolder.uri)) ?? {};
      if (!variables && scoped.get('MUSTER_PORT')) scoped.clear();
      for (const [name, value] of Object.entries(variables ?? {}))
        if (scoped.get(name)?.value !== value) scoped.replace(name, value);
    }
  });
}

function openTerminal({ store }: Parts, row: WorktreeRow): void {
  const isRival = (vscode.workspace.workspaceFolders ?? []).some(
    ({ uri }) => realFile(uri) !== row.path && store.worktrees.get(realFile(uri))?.variables,
  );
  // The ports of a worktree that this window has open would win over `env`. A remote window also ignores `strictEnv`.
  const own =
    process.platform === 'win32'
      ? { strictEnv: true, env: { ...launchEnvironment(), ...row.variables } }
      : {
          shellPath: '/usr/bin/env',
          shellArgs: [...Object.entries(row.variables ?? {}).map((pair) => pair.join('=')), vscode.env.shell],
        };
  vscode.window
    .createTerminal({ name: inert(nameOf(row)), cwd: row.path, env: row.variables, ...(isRival && own) })
    .show();
}

async function setUp(parts: Parts, argument: unknown): Promise<void> {
  const project = await projectFor(parts, argument);
  if (!project) return;
  const { setup, check, copiesEnv } = await parts.hub.call.repositorySettings(project);
  const items = [
    {
      which: 'setup',
      label: 'Setup Command',
      description: inert(setup || 'none'),
      detail: 'Runs in each new worktree',
    },
    {
      which: 'check',
      label: 'Check Command',
      description: inert(check || 'none'),
      detail: 'Must pass before work lands',
    },
    {
      which: 'copiesEnv',
      label: '.env Files',
      description: copiesEnv ? 'copied' : 'not copied',
      detail: 'Without a .worktreeinclude',
    },
  ] as const;
  const chosen = await pick([...items], { placeHolder: `Change what for the worktrees of ${baseName(project)}?` });
  if (chosen) await parts.hub.call.changeSetting(project, chosen.which);
}

export function placeCommands(parts: Parts): Commands {
  const open =
    (work: (row: WorktreeRow) => unknown) =>
    async (argument: unknown): Promise<void> => {
      const row = await worktreeFor(parts, argument, { text: 'Which worktree?' });
      if (row?.missing) throw new Error('Its folder was deleted. Restore it first.');
      if (row) await work(row);
    };
  return {
    openWorktreeWindow: open(({ path }) =>
      vscode.commands.executeCommand('vscode.openFolder', vscode.Uri.file(path), { forceNewWindow: true }),
    ),
    openWorktreeTerminal: open((row) => openTerminal(parts, row)),
    setUpWorktrees: (argument) => setUp(parts, argument),
  };
}
