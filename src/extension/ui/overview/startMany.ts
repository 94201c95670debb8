// The choices of Start Many. The page knows a project only by an id, and never names a folder.
import { hash } from 'node:crypto';
import type { StartChoices } from '../../protocol/overview.ts';
import { baseName } from '../../protocol/text.ts';
import type { Parts } from '../parts.ts';
import { tilde } from '../tree/sessionItem.ts';
import { workspaceFolders } from '../windowContext.ts';

const MOST_PROJECTS = 50;

const idOf = (folder: string): string => hash('sha1', folder, 'base64url');

/** This window's folders, and then the latest projects. */
function foldersOf({ store }: Parts): string[] {
  const known = store
    .all()
    .filter(({ host }) => !host)
    .toSorted((a, b) => b.updatedAt - a.updatedAt);
  return [...new Set([...workspaceFolders(), ...known.map(({ project }) => project)])];
}

export function folderWithId(parts: Parts, id: string): string {
  const folder = foldersOf(parts).find((each) => idOf(each) === id);
  if (!folder) throw new Error('Muster no longer has that project.');
  return folder;
}

export async function startChoices(parts: Parts): Promise<StartChoices> {
  const { store, hub } = parts;
  const [folders, notFound] = [foldersOf(parts).slice(0, MOST_PROJECTS), await hub.call.agentsNotFound()];
  const agents = store.agents.filter(({ name }) => !notFound.includes(name));
  if (!agents.length) throw new Error('No agent is installed. "Muster: Check Setup" says how to get one.');
  const nameOf = (folder: string): string =>
    folders.filter((other) => baseName(other) === baseName(folder)).length > 1 ? tilde(folder) : baseName(folder);
  return {
    projects: folders.map((folder) => ({
      id: idOf(folder),
      name: nameOf(folder),
      tracksTasks: store.projectTasks.some(({ project }) => project === folder),
    })),
    agents: agents.map(({ name, label }) => ({ name, label })),
  };
}
