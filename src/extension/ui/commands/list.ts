import type { Parts } from '../parts.ts';
import { showSteadily } from '../quickInput.ts';
import type { SessionTree } from '../tree/sessionTree.ts';
import { type Commands, sessionsFor } from './register.ts';
import * as vscode from '../vscode.ts';

/** What can be done with the list of sessions. */
export function listCommands(parts: Parts, tree: SessionTree): Commands {
  const { hub } = parts;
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
        placeholder: 'Words from a title, purpose, folder, branch, agent or id',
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
      hub.actOnAll(await sessionsFor(parts, args, 'Archive which session?', (row) => !row.archived), 'archive', {
        archived: true,
      }),
    unarchive: async (...args) =>
      hub.actOnAll(await sessionsFor(parts, args, 'Unarchive which session?', (row) => !!row.archived), 'archive', {
        archived: false,
      }),
    pin: async (...args) =>
      hub.actOnAll(await sessionsFor(parts, args, 'Pin which session?', (row) => !row.pinned), 'pin', { pinned: true }),
    unpin: async (...args) =>
      hub.actOnAll(await sessionsFor(parts, args, 'Unpin which session?', (row) => !!row.pinned), 'pin', {
        pinned: false,
      }),
  };
}
