// The ignored files that a new worktree needs.
import fs from 'node:fs/promises';
import path from 'node:path';
import ignore from 'ignore';
import { copyAll, isObstructed } from '../../base/copying.ts';
import type { Git } from '../../base/git/run.ts';

export const envFilesAmong = (ignored: string[]): string[] =>
  ignored.filter((name) => /(^|\/)\.env(\.[^/]+)?$/.test(name));

/** The ignored files and folders to copy, and which files inside those folders. */
export interface Included {
  names: string[];
  wanted?(name: string): boolean;
}

/**
 * What `.worktreeinclude` names, or undefined without that file. An ignored folder is searched only if a pattern matches or
 * names it, so that ".env" does not reach into node_modules.
 */
export async function includedIn(source: string, ignored: string[]): Promise<Included | undefined> {
  const bytes = await fs.readFile(path.join(source, '.worktreeinclude')).catch(() => undefined);
  if (!bytes) return undefined;
  const text = new TextDecoder().decode(bytes);
  const patterns = ignore({ ignorecase: false }).add(text);
  const named = new Set(
    text.split(/\r?\n/).flatMap((line) => (/^[#!]/.test(line) ? [] : line.split('/').slice(0, -1))),
  );
  return {
    names: ignored.filter((name) => patterns.ignores(name) || (name.endsWith('/') && named.has(path.basename(name)))),
    wanted: (name) => patterns.ignores(name),
  };
}

/** Returns those that it copied. One that git would not ignore in the new checkout stays out, since it could be committed. */
export async function copyIncluded(source: string, target: Git, { names, wanted }: Included): Promise<string[]> {
  const reachable: string[] = [];
  // A folder is reachable if a file inside it would be.
  for (const name of names)
    if (!(await isObstructed(target.folder, name.replace(/\/$/, '/file')))) reachable.push(`./${name}\0`);
  if (!reachable.length) return [];
  // This command refuses to run with literal paths.
  const text = await target.run(['check-ignore', '-z', '--stdin'], {
    input: reachable.join(''),
    upTo: 1,
    asPerson: true,
  });
  const ignored = text.split('\0').flatMap((name) => name.slice(2) || []);
  await copyAll(source, target.folder, ignored, wanted);
  return ignored;
}
