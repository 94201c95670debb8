// What the overview page may ask of its window.
import type * as z from 'zod';
import type { overviewIntents } from '../../protocol/overviewIntents.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { keyOfItem } from '../../protocol/overview.ts';
import type { SessionRow } from '../../protocol/session.ts';
import type { Parts } from '../parts.ts';
import { openReference } from '../tabs/files.ts';
import * as vscode from '../vscode.ts';
import { actOnMany, answerAll } from './actions.ts';
import { taskIdOf } from './inbox.ts';
import { folderWithId, startChoices } from './startMany.ts';
import type { OverviewView } from './view.ts';

type Schemas = typeof overviewIntents;
export type OverviewHandlers = { [Name in keyof Schemas]: (args: z.infer<Schemas[Name]>) => unknown };

export function overviewHandlers(parts: Parts, view: OverviewView): OverviewHandlers {
  const { store, hub, waits, documents } = parts;
  function rowOf(key: string): SessionRow {
    const row = store.get(key);
    if (!row) throw new Error('Muster no longer has this session.');
    return row;
  }
  return {
    show: (query) => view.show(query),
    find: ({ key, ...query }) =>
      view.slots(query).findIndex(({ type, id }) => type === 'session' && keyOfItem(id) === key),
    selectAll(filter) {
      const members = view.fleet.matching(filter);
      if (members.length > LIMITS.selectedSessions)
        throw new Error(
          `${LIMITS.selectedSessions.toLocaleString('en')} sessions can be selected at most. Filter them first.`,
        );
      return members.map(({ key }) => key);
    },
    answer: ({ key, ...answer }) => hub.call.act(key, 'answer', answer),
    answerAll: ({ requests, allow }) => answerAll(parts, requests, allow),
    act: ({ keys, action, ...rest }) => actOnMany(parts, [...new Set(keys)], action, rest),
    run: ({ key, command }) => vscode.commands.executeCommand(`muster.${command}`, { sessionKey: rowOf(key).key }),
    attendTask: ({ id }) =>
      vscode.commands.executeCommand(
        'muster.attendTask',
        waits.tasks.find((task) => taskIdOf(task) === id),
      ),
    async openDiff({ key, requestId, index }) {
      const edit = (await hub.call.request(key, requestId)).call?.edits?.[index];
      if (!edit) throw new Error('That call changed no such file.');
      await documents.showEdit(rowOf(key), edit, false);
    },
    openReference: ({ key, ...reference }) => openReference(rowOf(key), reference),
    openLink: ({ url }) => vscode.env.openExternal(vscode.Uri.parse(url, true)),
    copy: ({ text }) => vscode.env.clipboard.writeText(text),
    newSession: () => vscode.commands.executeCommand('muster.newSession'),
    startChoices: () => startChoices(parts),
    readyTasks: async ({ project }) =>
      (await hub.call.readyTasks(folderWithId(parts, project))).map(({ id, title }) => ({ id, title })),
    startMany: ({ project, worktrees, ...batch }) =>
      hub.call.startMany({ ...batch, workdir: folderWithId(parts, project), worktree: worktrees }),
  };
}
