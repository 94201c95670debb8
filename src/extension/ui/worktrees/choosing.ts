// Which worktrees, or which repository, a command is for.
import { obj, str } from '../../protocol/json.ts';
import type { SessionRow } from '../../protocol/session.ts';
import { baseName } from '../../protocol/text.ts';
import { nameOf, type WorktreeRow, worktreeWords } from '../../protocol/worktrees.ts';
import { keyIn } from '../commands/register.ts';
import { inert } from '../notify.ts';
import type { Parts } from '../parts.ts';
import { pick, pickMany } from '../quickInput.ts';
import type { SessionStore } from '../sessionStore.ts';
import { tilde } from '../tree/sessionItem.ts';
import { workspaceFolders } from '../windowContext.ts';
import * as vscode from '../vscode.ts';

type Fits = (row: WorktreeRow) => unknown;

/** The sessions in a worktree, the latest first. */
export const sessionsIn = (store: SessionStore, folder: string): SessionRow[] =>
  store
    .all()
    .filter(({ worktree, host, parent }) => worktree === folder && !host && !parent)
    .toSorted((a, b) => b.updatedAt - a.updatedAt);

export const itemOf = (store: SessionStore, row: WorktreeRow): vscode.QuickPickItem & { row: WorktreeRow } => ({
  row,
  label: inert(nameOf(row)),
  description: inert(worktreeWords(row).join(' · ')),
  detail: inert([baseName(row.project), sessionsIn(store, row.path).at(-1)?.title].filter(Boolean).join(' · ')),
  iconPath: new vscode.ThemeIcon('git-branch'),
});

/** An argument is a worktree's row in the tree, or stands for a session. */
export function folderIn({ store }: Parts, argument: unknown): string | undefined {
  const session = store.get(keyIn(argument) ?? '');
  return session ? (session.host ? undefined : session.worktree) : str(obj(argument).path);
}

async function fitting({ store, hub }: Parts, fits: Fits, none: string): Promise<WorktreeRow[]> {
  const known = [...store.worktrees.values()].filter(fits);
  const rows = known.length ? known : (await hub.call.worktrees()).filter(fits);
  if (!rows.length) throw new Error(none);
  return rows;
}

export interface Question {
  text: string;
  fits?: Fits;
  /** The error for when no worktree fits. */
  none?: string;
}

export async function pickWorktree(
  parts: Parts,
  { text, fits = Boolean, none = 'There is no worktree yet.' }: Question,
): Promise<WorktreeRow | undefined> {
  const items = (await fitting(parts, fits, none)).map((row) => itemOf(parts.store, row));
  return (await pick(items, { placeHolder: text, matchOnDetail: true }))?.row;
}

function given(parts: Parts, argument: unknown): WorktreeRow {
  const row = parts.store.worktrees.get(folderIn(parts, argument) ?? '');
  if (!row) throw new Error('This session is not in a worktree of a trusted repository.');
  return row;
}

/** Its argument's, else the active conversation's if that fits, else one that the person picks. */
export async function worktreeFor(
  parts: Parts,
  argument: unknown,
  question: Question,
): Promise<WorktreeRow | undefined> {
  if (keyIn(argument) ?? folderIn(parts, argument)) return given(parts, argument);
  const active = parts.store.worktrees.get(folderIn(parts, { sessionKey: parts.tabs.active?.key }) ?? '');
  return active && (question.fits?.(active) ?? true) ? active : pickWorktree(parts, question);
}

/** The tree's selection, or else those that the person ticks. The latest conversation's begins ticked. */
export async function worktreesFor(
  parts: Parts,
  [argument, selection]: unknown[],
  { text, fits = Boolean, none = '' }: Question,
): Promise<WorktreeRow[]> {
  const { store, tabs } = parts;
  if (Array.isArray(selection) && selection.includes(argument))
    return [...new Set(selection.flatMap((node) => store.worktrees.get(folderIn(parts, node) ?? '') ?? []))];
  if (keyIn(argument) ?? folderIn(parts, argument)) return [given(parts, argument)];
  const [rows, active] = [await fitting(parts, fits, none), folderIn(parts, { sessionKey: tabs.latestKey })];
  if (rows.length === 1) return rows;
  const items = rows.map((row) => ({ ...itemOf(store, row), picked: row.path === active }));
  return (await pickMany(items, { placeHolder: text, matchOnDetail: true }))?.map(({ row }) => row) ?? [];
}

export async function projectFor({ store, tabs }: Parts, argument: unknown): Promise<string | undefined> {
  const [session, folder] = [store.get(keyIn(argument) ?? tabs.active?.key ?? ''), str(obj(argument).path)];
  if (folder) return store.worktrees.get(folder)?.project ?? folder;
  if (session && !session.host) return session.project;
  const open = workspaceFolders().map((each) => store.worktrees.get(each)?.project ?? each);
  const projects = [...new Set([...open, ...[...store.worktrees.values()].map(({ project }) => project)])];
  if (!projects.length) throw new Error('Open a repository first.');
  const items = projects.map((project) => ({
    project,
    label: inert(baseName(project)),
    description: inert(tilde(project)),
  }));
  return projects.length === 1 ? projects[0] : (await pick(items, { placeHolder: 'Which repository?' }))?.project;
}

export const NO_WORK = 'No worktree has work that its base lacks.';

/** A command that acts on one worktree. It asks which with `text`, and says `none` if none fits. */
export const onWorktree =
  (parts: Parts, text: string, fits: Fits, none: string, work: (row: WorktreeRow, argument: unknown) => unknown) =>
  async (argument: unknown): Promise<void> => {
    const row = await worktreeFor(parts, argument, { text, fits, none });
    if (row) await work(row, argument);
  };
