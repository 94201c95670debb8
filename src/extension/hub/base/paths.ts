import os from 'node:os';
import path from 'node:path';

export const UUID = '[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}';

/** Agents take anything else for a name to search for, and may then open another conversation. */
export function checkedUuid(id: string): string {
  if (!new RegExp(`^${UUID}$`).test(id)) throw new Error(`"${id}" is not the id of a session that can be resumed.`);
  return id;
}

export const userHome = (env: Record<string, string>): string =>
  (process.platform === 'win32' ? env.USERPROFILE : env.HOME) ?? os.homedir();

/** Joins in the style of `folder`, which may be on another machine. */
export const under = (folder: string, ...names: string[]): string =>
  (folder.startsWith('/') ? path.posix : path).join(folder, ...names);

/** A path as people type or paste it: with spaces or quotes around it, or from "~". */
export const typedPath = (text: string, env: Record<string, string>): string =>
  text
    .trim()
    .replace(/^(["'])(.*)\1$/, '$2')
    .replace(/^~(?=[\\/]|$)/, () => userHome(env));
