// No record ties a thread of Codex's daemon to a terminal. This works it out where only one answer fits.
import fs from 'node:fs/promises';
import { type Json, str } from '../../../protocol/json.ts';
import { isInside, realPath } from '../../../system/paths.ts';
import { localMachine } from '../../history/localMachine.ts';
import { lineages, type ProcessInfo } from '../../base/processes/processes.ts';
import type { DaemonTerminals } from '../contract.ts';

/** A `codex` in a terminal that may be a client of the daemon. */
export interface Client {
  lineage: ProcessInfo[];
  folder: string;
  args: string[];
}

const NOT_A_CLIENT =
  /^(exec|e|review|login|app-server|mcp|mcp-server|sandbox|cloud|--no-daemon|--remote(=.*)?|-c|--config(=.*)?)$/;

async function clientOf(pid: number, home: string): Promise<Omit<Client, 'lineage'> | undefined> {
  if ((await fs.readFile(`/proc/${pid}/comm`, 'utf8')).trim() !== 'codex') return undefined;
  const args = (await fs.readFile(`/proc/${pid}/cmdline`, 'utf8')).split('\0').slice(1);
  const open = await Promise.all(
    (await fs.readdir(`/proc/${pid}/fd`)).map((name) => fs.readlink(`/proc/${pid}/fd/${name}`).catch(() => '')),
  );
  const own = open.filter((file) => isInside(home, file));
  // A process that holds a thread's lock runs that thread itself.
  if (
    !own.length ||
    own.some((file) => file.includes('/thread-writer-locks/')) ||
    args.some((each) => NOT_A_CLIENT.test(each))
  )
    return undefined;
  return { args, folder: await fs.readlink(`/proc/${pid}/cwd`) };
}

/** Undefined where the system does not show other processes' folders and files, which only Linux does cheaply. */
export async function findClients(home: string): Promise<Client[] | undefined> {
  if (process.platform !== 'linux') return undefined;
  const real = await realPath(home);
  const pids = (await fs.readdir('/proc')).map(Number).filter(Boolean);
  const all = await Promise.all(pids.map((pid) => clientOf(pid, real).catch(() => undefined)));
  const running = await lineages(
    localMachine().processes,
    pids.filter((_, index) => all[index]),
  );
  return all.flatMap((client, index) => {
    const lineage = running.get(pids[index]!);
    return client && lineage?.[0]?.tty ? [{ ...client, lineage }] : [];
  });
}

/**
 * Each client shows one thread, which it began in its own folder. A thread stays loaded for a minute after its client
 * has left it, so a terminal is certain only while no thread that it could have moved to lacks a client.
 */
export async function terminalsOf(id: string, loaded: Json[], clients: Client[] | undefined): Promise<DaemonTerminals> {
  if (!clients?.length) return { none: !!clients };
  const threads = await Promise.all(
    loaded
      .filter(({ ephemeral, parentThreadId }) => !ephemeral && !parentThreadId)
      .map(async (thread) => ({ id: thread.id, folder: await realPath(str(thread.cwd) ?? '') })),
  );
  const own = threads.find((thread) => thread.id === id)?.folder;
  const peers = clients.filter(({ folder }) => folder === own);
  const left = [...Map.groupBy(threads, ({ folder }) => folder)].some(
    ([folder, there]) => there.length > clients.filter((client) => client.folder === folder).length,
  );
  if (left) return {};
  const named = peers.filter(({ args }) => args.includes('resume') && args.includes(id));
  return { certain: (named.at(-1) ?? (peers.length === 1 ? peers[0] : undefined))?.lineage };
}
