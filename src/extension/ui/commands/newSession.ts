import * as vscode from 'vscode';
import type { NewSession } from '../../protocol/hub.ts';
import { obj, str } from '../../protocol/json.ts';
import { baseName } from '../../protocol/text.ts';
import { inert } from '../notify.ts';
import type { Parts } from '../parts.ts';
import { tilde } from '../tree/sessionItem.ts';
import { workspaceFolders } from '../windowContext.ts';
import type { Commands } from './register.ts';

const LAST_CHOICES = 'lastChoices';

const firstIf = <T>(items: T[], preferred: (item: T) => boolean): T[] => items.toSorted((a, b) => Number(preferred(b)) - Number(preferred(a)));

export async function pickAgent({ store, hub }: Parts, question: string, preferred?: string): Promise<string | undefined> {
  if (!store.agents.length) await hub.call.settled();
  const items = firstIf(store.agents, ({ name }) => name === preferred).map(({ name, label, icon }) => ({ name, label: inert(label), iconPath: new vscode.ThemeIcon(icon) }));
  return (await vscode.window.showQuickPick(items, { placeHolder: question }))?.name;
}

async function pickFolder({ store }: Parts, preferred?: string): Promise<string | undefined> {
  const known = store.all().filter(({ host }) => !host).toSorted((a, b) => b.updatedAt - a.updatedAt).map(({ worktree, project }) => worktree ?? project);
  const items = firstIf([...new Set([...workspaceFolders(), ...known])], (folder) => folder === preferred)
    .map((folder) => ({ folder, label: inert(baseName(folder)), description: inert(tilde(folder)), iconPath: new vscode.ThemeIcon('folder') }));
  const browse = { folder: '', label: 'Another Folder…', description: '', iconPath: new vscode.ThemeIcon('folder-opened'), alwaysShow: true };
  const chosen = await vscode.window.showQuickPick([...items, browse], { placeHolder: 'In which project?', matchOnDescription: true });
  if (chosen !== browse) return chosen?.folder;
  return (await vscode.window.showOpenDialog({ canSelectFolders: true, canSelectFiles: false, openLabel: 'Start Here' }))?.[0]?.fsPath;
}

/** An empty string is the agent's own default. */
async function pickModel(parts: Parts, agent: string, preferred?: string, load = false): Promise<string | undefined> {
  const ask = { value: '', label: 'List Models…', description: `Runs ${parts.store.agent(agent).label} for a moment to ask` };
  const items = parts.hub.call.models(agent, load).then((models) => {
    const listed = models.filter(({ value }) => value !== 'default').map(({ value, label, description }) => ({ value, label: inert(label), description: inert(description ?? '') }));
    const all = firstIf([{ value: '', label: 'Default', description: "The agent's own choice" }, ...listed], ({ value }) => value === preferred);
    return listed.length || load ? all : [...all, ask];
  });
  const chosen = await vscode.window.showQuickPick(items, { placeHolder: 'With which model?' });
  return chosen === ask ? pickModel(parts, agent, preferred, true) : chosen?.value;
}

export function newSessionCommands(parts: Parts): Commands {
  const { hub, tabs, context: { workspaceState } } = parts;
  const last = (): NewSession | undefined => workspaceState.get(LAST_CHOICES);

  /** Opens a blank tab. No process starts until its first prompt. */
  async function open(choices: NewSession): Promise<void> {
    const { key } = await hub.call.createBlank(choices);
    await workspaceState.update(LAST_CHOICES, choices);
    await tabs.show(key, { effect: { type: 'focusComposer' } });
  }

  async function choose(folder?: string): Promise<void> {
    const agent = await pickAgent(parts, 'Which agent?', last()?.agent);
    const workdir = agent && (folder ?? (await pickFolder(parts, last()?.workdir)));
    if (!agent || !workdir) return;
    const model = await pickModel(parts, agent, last()?.agent === agent ? last()?.model : undefined);
    if (model !== undefined) await open({ agent, workdir, model: model || undefined });
  }

  return {
    newSession() {
      const choices = last();
      return choices ? open(choices) : choose();
    },
    newSessionWith: () => choose(),
    newSessionHere: (group) => choose(str(obj(group).path)),
  };
}
