// OpenCode keeps no record of which process has which session, so each one that runs casts doubt on some.
import fs from 'node:fs';
import path from 'node:path';
import { baseName } from '../../../protocol/text.ts';
import { lineages, type Running } from '../../base/processes/processes.ts';
import { projectOf } from '../../base/projects.ts';
import type { Doubt, LiveRecords } from '../../history/liveness.ts';

const PROGRAM = /^\.?opencode(-cli)?(\.exe)?$/i;
/** The commands that open no conversation. */
const HARMLESS =
  /^(agent|auth|completion|db|debug|export|import|mcp|models|plugin|providers|session|stats|uninstall|upgrade|-h|--help|-v|--version)$/;

const isOpenCode = ([program = '', first = '']: string[]): boolean =>
  PROGRAM.test(baseName(program)) && !HARMLESS.test(first);

/** The checkouts in which a process may work. Undefined means any, as for a server. */
async function checkoutsOf({ cwd, words: [, ...args] }: Running): Promise<(string | undefined)[]> {
  if (!cwd || args[0] === 'serve' || args[0] === 'web') return [undefined];
  // Its folder may be given as an argument.
  const folders = args
    .map((word) => path.resolve(cwd, word.replace(/^--(dir|cwd)=/, '')))
    .filter((folder) => fs.existsSync(folder) && fs.statSync(folder).isDirectory());
  const projects = await Promise.all([cwd, ...folders].map(projectOf));
  return projects.map(({ worktree, project }) => worktree ?? project);
}

export const runningPrograms: LiveRecords = {
  roots: (file) => [{ path: path.dirname(file), depth: 0 }],
  costly: true,

  async read({ findRunning, processes }, file) {
    const found = (fs.existsSync(file) && (await findRunning(isOpenCode))) || [];
    const lines = await lineages(
      processes,
      found.map(({ pid }) => pid),
    );
    const doubts: Doubt[] = [];
    for (const running of found) {
      const [{ pid, words }, lineage] = [running, lines.get(running.pid)];
      // The hub knows which conversation each of its own children has.
      if (!lineage || lineage.some((each) => each.pid === process.pid)) continue;
      const id = words.includes('--fork')
        ? undefined
        : /(?:^|\s)(?:-s|--session)[ =](ses_\w+)/.exec(words.join(' '))?.[1];
      if (id) {
        const note = `OpenCode was started on it (process ${pid}), and does not say which session it has now.`;
        doubts.unshift({ id, note, suspect: { id, lineage, kind: lineage[0]?.tty ? 'terminal' : 'headless' } });
      }
      for (const checkout of await checkoutsOf(running)) {
        const note = `OpenCode is running${checkout ? ' in its folder' : ''} (process ${pid}), and does not say which session it has.`;
        doubts.push({ checkout, note });
      }
    }
    return { holders: [], doubts };
  },
};
