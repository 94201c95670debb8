import { obj, str } from '../../protocol/json.ts';
import type { SessionRow } from '../../protocol/session.ts';
import { baseName } from '../../protocol/text.ts';
import { inert, showInfo } from '../notify.ts';
import type { Parts } from '../parts.ts';
import { askText, pick, withinTitleLimit } from '../quickInput.ts';
import { type Commands, onSession } from './register.ts';
import * as vscode from '../vscode.ts';

async function linkTask({ hub }: Parts, { key, claimed }: SessionRow): Promise<void> {
  const tasks = await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Window, title: 'Reading tasks' },
    () => hub.call.taskChoices(key),
  );
  if (!tasks.length) throw new Error('This project has no open tasks.');
  const items = tasks
    .toSorted((a, b) => Number(b.id === claimed) - Number(a.id === claimed) || b.updatedAt - a.updatedAt)
    .map(({ id, title, state }) => ({
      id,
      label: inert(title),
      description: inert(`${id} · ${id === claimed ? 'claimed by this session' : state}`),
    }));
  const chosen = await pick(items, {
    placeHolder: 'Link to which task?',
    matchOnDescription: true,
  });
  if (chosen) await hub.call.act(key, 'linkTask', { taskId: chosen.id });
}

export const taskCommands = (parts: Parts): Commands => ({
  linkTask: onSession(
    parts,
    'Link which session to a task?',
    (session) => linkTask(parts, session),
    (row) => parts.store.isTracked(row),
  ),
  setPurpose: onSession(parts, "Set which session's purpose?", async ({ key, purpose }) => {
    const text = await askText({
      title: 'What is this session for?',
      value: purpose,
      prompt: 'Sessions with one purpose gather on the map. Leave it empty to remove it.',
      problemIn: withinTitleLimit('purpose'),
    });
    if (text !== undefined) await parts.hub.call.act(key, 'setPurpose', { purpose: text });
  }),
  async attendTask(argument) {
    const [id, project] = [str(obj(argument).id), str(obj(argument).project)];
    const task = parts.store.projectTasks
      .flatMap(({ waiting }) => waiting)
      .find((each) => each.id === id && each.project === project);
    if (!task) return;
    if (task.sessionKey)
      return void (await vscode.commands.executeCommand('muster.attend', { sessionKey: task.sessionKey }));
    void showInfo(
      `${task.id} in ${baseName(task.project)} waits for you, and has no linked session: ${task.title}`,
      'New Session Here…',
      'Copy Id',
    ).then((choice) =>
      choice === 'Copy Id'
        ? vscode.env.clipboard.writeText(task.id)
        : choice && vscode.commands.executeCommand('muster.newSessionHere', { path: task.project }),
    );
  },
});
