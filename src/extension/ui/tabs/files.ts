// The files of a session's folder, as its page refers to them.
import { execFile } from 'node:child_process';
import fs from 'node:fs/promises';
import os from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import fuzzysort from 'fuzzysort';
import type { Args } from '../../protocol/intents.ts';
import type { SessionRow } from '../../protocol/session.ts';
import { SESSION_SCHEME, uriOfTab } from './uris.ts';
import { pickText } from '../quickInput.ts';
import * as vscode from '../vscode.ts';

const MOST_FILES = 50_000;
const KEEP_MS = 20_000;
const NOT_SOURCE = /(^|[\\/])(\.git|node_modules|\.venv|__pycache__)$/;

const listings = new Map<string, Promise<string[]>>();

async function walk(cwd: string): Promise<string[]> {
  const files: string[] = [];
  for await (const entry of fs.glob('**/*', {
    cwd,
    withFileTypes: true,
    exclude: ({ name }) => NOT_SOURCE.test(name),
  })) {
    if (
      entry.isFile() &&
      files.push(path.relative(cwd, path.join(entry.parentPath, entry.name)).replaceAll(path.sep, '/')) >= MOST_FILES
    )
      break;
  }
  return files;
}

/** In a repository, git knows which files are ignored. Its file monitor is a program that a repository could name. */
async function list(cwd: string): Promise<string[]> {
  const args = [
    '-C',
    cwd,
    '-c',
    'core.fsmonitor=false',
    'ls-files',
    '-z',
    '--cached',
    '--others',
    '--exclude-standard',
  ];
  const listed = await promisify(execFile)('git', args, { maxBuffer: 2 ** 26, timeout: 10_000 }).catch(() => undefined);
  return (listed?.stdout.split('\0', MOST_FILES).filter(Boolean) ?? (await walk(cwd))).toSorted();
}

function filesIn(workdir: string): Promise<string[]> {
  if (!listings.has(workdir)) {
    listings.set(workdir, list(workdir));
    setTimeout(() => listings.delete(workdir), KEEP_MS);
  }
  return listings.get(workdir)!;
}

export async function completeFile({ workdir, host }: SessionRow, query: string): Promise<string[]> {
  if (host || !vscode.workspace.isTrusted) return [];
  const files = await filesIn(workdir);
  return query
    ? fuzzysort.go(query, files, { limit: 12, threshold: 0 }).map(({ target }) => target)
    : files.slice(0, 12);
}

export function resolvePath({ workdir, host }: SessionRow, file: string): vscode.Uri {
  if (host) throw new Error(`${file} is on ${host}.`);
  // Merely looking at a network path would send the person's credentials there.
  if (/^[\\/]{2}/.test(file)) throw new Error(`${file} is on another machine.`);
  return vscode.Uri.file(
    path.resolve(
      workdir,
      file.replace(/^~(?=[\\/])/, () => os.homedir()),
    ),
  );
}

export const isFile = async (uri: vscode.Uri): Promise<boolean> =>
  vscode.workspace.fs.stat(uri).then(
    ({ type }) => (type & vscode.FileType.File) !== 0,
    () => false,
  );

const showsConversation = ({ activeTab }: vscode.TabGroup): boolean =>
  !!activeTab && uriOfTab(activeTab)?.scheme === SESSION_SCHEME;

function groupThat(fits: (group: vscode.TabGroup) => boolean): vscode.ViewColumn {
  const { all, activeTabGroup } = vscode.window.tabGroups;
  return [activeTabGroup, ...all].find(fits)?.viewColumn ?? vscode.ViewColumn.Beside;
}

/** Where to show code, so that it covers no conversation. */
export const besideConversation = (): vscode.ViewColumn => groupThat((group) => !showsConversation(group));
/** Where to show a conversation, so that the code in hand stays in sight. */
export const besideCode = (): vscode.ViewColumn => groupThat((group) => !group.isActive);

/** Agents often name a file without its folders, which will do where only one file fits. */
export async function openReference(
  session: SessionRow,
  { path: file, line = 1, column = 1 }: Args<'openReference'>,
): Promise<void> {
  let uri = resolvePath(session, file);
  if (!(await isFile(uri))) {
    const fitting = vscode.workspace.isTrusted
      ? (await filesIn(session.workdir)).filter((each) => each.endsWith(`/${file}`))
      : [];
    const chosen = fitting.length > 1 ? await pickText(fitting, `Which ${file}?`) : fitting[0];
    if (!fitting.length) throw new Error(`There is no file ${uri.fsPath}.`);
    if (!chosen) return;
    uri = resolvePath(session, chosen);
  }
  const selection = new vscode.Range(line - 1, column - 1, line - 1, column - 1);
  await vscode.commands.executeCommand('vscode.open', uri, { selection, viewColumn: besideConversation() });
}

/** The multi-file diff takes no column, so the group beside the conversation is made the active one. */
export async function focusBesideConversation(): Promise<void> {
  const column = besideConversation();
  const groups = ['First', 'Second', 'Third', 'Fourth', 'Fifth', 'Sixth', 'Seventh', 'Eighth'];
  const focus = column > 0 && groups[column - 1] ? `focus${groups[column - 1]}EditorGroup` : 'newGroupRight';
  await vscode.commands.executeCommand(`workbench.action.${focus}`);
}
