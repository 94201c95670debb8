import type { NewSession } from '../../protocol/hub.ts';
import { obj, str } from '../../protocol/json.ts';
import type { Capability } from '../../protocol/session.ts';
import { baseName } from '../../protocol/text.ts';
import { inert } from '../notify.ts';
import type { Parts } from '../parts.ts';
import { pick } from '../quickInput.ts';
import { tilde } from '../tree/sessionItem.ts';
import { agentLimits } from '../usage/accounts.ts';
import * as vscode from '../vscode.ts';
import { workspaceFolders } from '../windowContext.ts';
import { pickWorktree } from '../worktrees/choosing.ts';
import type { Commands } from './register.ts';

const LAST_CHOICES = 'lastChoices';

const firstIf = <T>(items: T[], preferred: (item: T) => boolean): T[] =>
  items.toSorted((a, b) => Number(preferred(b)) - Number(preferred(a)));

export async function pickAgent(
  { store, hub }: Parts,
  question: string,
  preferred?: string,
  needs: Capability[] = [],
): Promise<string | undefined> {
  if (!store.agents.length) await hub.call.settled();
  const notFound = await hub.call.agentsNotFound();
  const agents = firstIf(store.agents, ({ name }) => name === preferred);
  const items = firstIf(agents, ({ name }) => !notFound.includes(name)).map(({ name, label, icon, lacks }) => ({
    name,
    label: inert(label),
    description: notFound.includes(name) ? 'Not found. Opens Check Setup' : '',
    detail: inert([needs.map((each) => lacks[each]).find(Boolean), agentLimits(store, name)].filter(Boolean).join(' ')),
    iconPath: new vscode.ThemeIcon(icon),
  }));
  const chosen = (await pick(items, { placeHolder: question }))?.name;
  return notFound.includes(chosen ?? '') ? void vscode.commands.executeCommand('muster.checkSetup') : chosen;
}

async function pickFolder(
  parts: Parts,
  preferred?: string,
  worktree = false,
): Promise<Pick<NewSession, 'workdir' | 'worktree'> | undefined> {
  const { store } = parts;
  const known = store
    .all()
    .filter(({ host }) => !host)
    .toSorted((a, b) => b.updatedAt - a.updatedAt)
    .map(({ project }) => project);
  const items = firstIf([...new Set([...workspaceFolders(), ...known])], (folder) => folder === preferred).map(
    (folder) => ({
      folder,
      label: inert(baseName(folder)),
      description: inert(tilde(folder)),
      iconPath: new vscode.ThemeIcon('folder'),
    }),
  );
  const browse = {
    folder: '',
    label: 'Another Folder…',
    description: '',
    iconPath: new vscode.ThemeIcon('folder-opened'),
    alwaysShow: true,
  };
  const branch = {
    folder: '',
    label: 'A New Worktree…',
    description: 'On a branch of its own',
    iconPath: new vscode.ThemeIcon('git-branch'),
    alwaysShow: true,
  };
  const existing = { ...branch, label: 'An Existing Worktree…', description: '' };
  const more = worktree ? [] : store.worktrees.size ? [branch, existing] : [branch];
  const placeHolder = worktree ? 'A worktree of which repository?' : 'In which project?';
  const chosen = await pick([...items, ...more, browse], {
    placeHolder,
    matchOnDescription: true,
  });
  if (chosen === branch) return pickFolder(parts, preferred, true);
  if (chosen === existing) {
    const row = await pickWorktree(parts, { text: 'In which worktree?', fits: ({ missing }) => !missing });
    return row && { workdir: row.path };
  }
  const workdir =
    chosen === browse
      ? (
          await vscode.window.showOpenDialog({ canSelectFolders: true, canSelectFiles: false, openLabel: 'Start Here' })
        )?.[0]?.fsPath
      : chosen?.folder;
  return workdir ? { workdir, worktree } : undefined;
}

/** An empty string is the agent's own default. */
async function pickModel(parts: Parts, agent: string, preferred?: string, load = false): Promise<string | undefined> {
  const ask = {
    value: '',
    label: 'List Models…',
    description: `Runs ${parts.store.agent(agent).label} for a moment to ask`,
  };
  const items = parts.hub.call.models(agent, load).then((models) => {
    const listed = models
      .filter(({ value }) => value !== 'default')
      .map(({ value, label, description }) => ({ value, label: inert(label), description: inert(description ?? '') }));
    const all = firstIf(
      [{ value: '', label: 'Default', description: "The agent's own choice" }, ...listed],
      ({ value }) => value === preferred,
    );
    return listed.length || load ? all : [...all, ask];
  });
  const chosen = await pick(items, { placeHolder: 'With which model?' });
  return chosen === ask ? pickModel(parts, agent, preferred, true) : chosen?.value;
}

export function newSessionCommands(parts: Parts): Commands {
  const {
    hub,
    tabs,
    context: { workspaceState },
  } = parts;
  const last = (): NewSession | undefined => workspaceState.get(LAST_CHOICES);

  /** Opens a blank tab. No process starts until its first prompt. */
  async function open(choices: NewSession): Promise<void> {
    const { key, worktree, project } = await hub.call.createBlank(choices);
    // The hub remembers whether a repository's sessions get worktrees. The next task does not belong in this one's.
    const workdir = worktree && !workspaceFolders().includes(choices.workdir) ? project : choices.workdir;
    await workspaceState.update(LAST_CHOICES, { ...choices, workdir, worktree: undefined });
    await tabs.show(key, { effect: { type: 'focusComposer' } });
  }

  async function choose(folder?: string): Promise<void> {
    const agent = await pickAgent(parts, 'Which agent?', last()?.agent);
    const where = agent && (folder ? { workdir: folder } : await pickFolder(parts, last()?.workdir));
    if (!agent || !where) return;
    const model = await pickModel(parts, agent, last()?.agent === agent ? last()?.model : undefined);
    if (model !== undefined) await open({ agent, ...where, model: model || undefined });
  }

  return {
    async newSession() {
      const [choices, [workdir, another]] = [last(), workspaceFolders()];
      if (choices) return open(choices);
      if (!workdir || another) return choose();
      const agent = await pickAgent(parts, 'Which agent?');
      return agent && open({ agent, workdir });
    },
    newSessionWith: () => choose(),
    newSessionHere: (group) => choose(str(obj(group).path)),
  };
}
