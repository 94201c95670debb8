// Worktrees of a sandbox's project, and all that a refusal must leave as it was.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import type { Client } from './client.ts';
import { filesUnder } from './repository.ts';
import type { Sandbox } from './sandbox.ts';
import { until } from './until.ts';

export function worktreeTools(t: { sandbox: Sandbox }) {
  const sh = (command: string, cwd = t.sandbox.project): string =>
    execFileSync('sh', ['-ec', command], { cwd, env: t.sandbox.env, encoding: 'utf8', stdio: 'pipe' }).trim();
  const pathOf = (name: string) => `${t.sandbox.project}.worktrees/${name}`;
  return {
    sh,
    pathOf,
    read: (name: string, folder = t.sandbox.project) => fs.readFileSync(path.join(folder, name), 'utf8'),
    /** Makes a worktree as Muster names them, and runs a command in it. */
    add(name: string, command = ':', from = 'HEAD'): string {
      sh(`git worktree add -q -b muster/${name} ${pathOf(name)} ${from}`);
      sh(command, pathOf(name));
      return pathOf(name);
    },
    /** The files, the index and the head of each checkout, and every ref. */
    state: (...folders: string[]) => ({
      refs: sh('git for-each-ref; git worktree list --porcelain; git stash list'),
      beside: fs.existsSync(pathOf('')) && fs.readdirSync(pathOf('')),
      checkouts: [t.sandbox.project, ...folders].map((folder) => [
        filesUnder(folder),
        sh('git ls-files -s; git rev-parse HEAD', folder),
      ]),
    }),
    /** Waits for the row that the hub sends by itself. */
    rowWhere: (client: Client, folder: string, holds: (row) => unknown = Boolean) =>
      until(
        () => client.worktrees.find((row) => row.path === folder && holds(row)),
        () => `${String(holds)} of ${JSON.stringify(client.worktrees)}`,
      ),
  };
}

/** A window whose person approves these commands, and which records what it was asked. */
export function approving(commands: { setup?: string; check?: string }, asked: unknown[] = []) {
  const approveCommand = (_project, kind, proposal) => (asked.push([kind, proposal]), commands[kind] ?? '');
  return { methods: { approveCommand, confirmCopy: (_project, files) => asked.push(files) > 0 } };
}

/** A shell command that runs `command` and commits all that it changed. */
export const commit = (command: string, message = 'change') => `${command}; git add -A; git commit -qm '${message}'`;
