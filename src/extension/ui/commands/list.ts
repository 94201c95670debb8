import * as vscode from 'vscode';
import type { Parts } from '../parts.ts';
import { showSteadily } from '../quickInput.ts';
import type { SessionTree } from '../tree/sessionTree.ts';
import type { Fits } from './pickSession.ts';
import { type Commands, sessionsFor } from './register.ts';

/** What can be done with the list of sessions. */
export function listCommands(parts: Parts, tree: SessionTree): Commands {
  const { hub } = parts;
  const keysFor = async (args: unknown[], question: string, fits: Fits): Promise<string[]> =>
    (await sessionsFor(parts, args, question, fits)).map(({ key }) => key);
  const show = (how: Partial<Pick<SessionTree, 'filter' | 'showArchived'>>): void =>
    Object.assign(tree, how).refresh(true);
  return {
    checkAgain: () =>
      vscode.window.withProgress({ location: { viewId: 'muster.sessions' } }, () =>
        hub.call.checkAgain().then(() => show({})),
      ),
    filter() {
      const box = vscode.window.createInputBox();
      Object.assign(box, {
        title: 'Filter Sessions',
        placeholder: 'Words from a title, folder, branch, agent or id',
        value: tree.filter,
      });
      box.onDidChangeValue((value) => show({ filter: value.trim() }));
      box.onDidAccept(() => box.hide());
      box.onDidHide(() => box.dispose());
      showSteadily(box);
    },
    clearFilter: () => show({ filter: '' }),
    showArchived: () => show({ showArchived: true }),
    hideArchived: () => show({ showArchived: false }),
    archive: async (...args) =>
      hub.call.archive(await keysFor(args, 'Archive which session?', (row) => !row.archived), true),
    pin: async (...args) => hub.call.pin(await keysFor(args, 'Pin which session?', (row) => !row.pinned), true),
    unpin: async (...args) => hub.call.pin(await keysFor(args, 'Unpin which session?', (row) => !!row.pinned), false),
    unarchive: async (...args) =>
      hub.call.archive(await keysFor(args, 'Unarchive which session?', (row) => !!row.archived), false),
  };
}
