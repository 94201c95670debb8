// The process that has a session locks inuse.<pid>.hold in its folder. SIGKILL leaves the file, unlocked. A terminal
// that resumes a session takes that lock only at the first prompt, and until then is known from a list without pids.
import { obj } from '../../../protocol/json.ts';
import { baseName } from '../../../protocol/text.ts';
import { under, UUID } from '../../base/paths.ts';
import { isInTerminal, lineages, type Machine } from '../../base/processes/processes.ts';
import { type FileInfo, readRange, type Root } from '../../base/source.ts';
import { parseRecord } from '../../history/files/lines.ts';
import type { Liveness, LiveRecords } from '../../history/liveness.ts';
import { timeOf } from '../../history/spending.ts';

const HOLD = new RegExp(`[\\\\/](${UUID})[\\\\/]inuse\\.(\\d+)\\.hold$`);
const ID = new RegExp(`^${UUID}$`);
/** The sessions that terminals have open, or had when they were killed. */
const OPEN_LIST = 'open-sessions-state.json';
const LIST_BYTES = 1024 * 1024;
/** How far apart Copilot's steps of opening a session can be: making the file, locking it, and listing it. */
const OPENING_MS = 2000;
const HEADLESS = /\s(--acp|--server|--headless|-p|--prompt)(\s|$)/;
const TICK_MS = 10;

export const sessionsIn = (home: string): Root => ({ path: under(home, 'session-state'), depth: 1 });

async function lockHolders({ processes }: Machine, files: FileInfo[]): Promise<Liveness> {
  const liveness: Liveness = { holders: [], doubts: [] };
  if (!files.length) return liveness;
  const owners = await processes.lockOwners(files.map(({ path }) => path));
  const held = files.flatMap(({ path, mtime }) => {
    const [, id = '', named] = HOLD.exec(path)!;
    const pid = owners.get(path) ?? (Math.abs(Date.now() - mtime) < OPENING_MS ? Number(named) : undefined);
    return pid === undefined ? [] : { id, path, pid };
  });
  const running = await lineages(
    processes,
    held.map(({ pid }) => pid),
  );
  for (const { id, path, pid } of held) {
    const lineage = running.get(pid);
    if (lineage)
      liveness.holders.push({
        id,
        lineage,
        kind: isInTerminal(lineage, HEADLESS) ? 'terminal' : 'headless',
        recordsWaits: true,
      });
    else if (owners.has(path))
      liveness.doubts.push({ id, note: `${path} is locked by process ${pid}, which cannot be seen from here.` });
  }
  return liveness;
}

const isTerminal = ([program = '', ...args]: string[]): boolean =>
  /^copilot(\.exe)?$/.test(baseName(program)) && !HEADLESS.test(` ${args.join(' ')}`);

/** The terminals that have these sessions open without a lock. `openedAt` is by id. */
async function unlockedHolders(
  { findRunning, processes, pidSpace }: Machine,
  openedAt: [string, number][],
): Promise<Liveness> {
  const liveness: Liveness = { holders: [], doubts: [] };
  const found = (openedAt.length && (await findRunning(isTerminal))) || [];
  const running = await lineages(
    processes,
    found.map(({ pid }) => pid),
  );
  for (const [id, at] of openedAt) {
    const possible = found.filter(({ pid }) => {
      const [process] = running.get(pid) ?? [];
      return (
        process && (process.startedAt ?? (pidSpace?.bootedAt ?? 0) + Number(process.start) * TICK_MS) < at + OPENING_MS
      );
    });
    const named = possible.find(({ words }) => words.some((word) => word.endsWith(id)));
    if (named) liveness.holders.push({ id, lineage: running.get(named.pid)!, kind: 'terminal', activity: 'idle' });
    else if (possible.length)
      liveness.doubts.push({
        id,
        note: 'Copilot CLI has opened it in a terminal, and says in which only at the first prompt there.',
      });
  }
  return liveness;
}

export const liveRecords: LiveRecords = {
  roots: (home) => [sessionsIn(home), { path: home, depth: 0 }],
  idsOf: (path) => (baseName(path) === OPEN_LIST ? [] : HOLD.exec(path)?.slice(1, 2)),

  async read(machine, home, only) {
    const [{ source }, root] = [machine, sessionsIn(home)];
    const open = Object.entries(parseRecord(await readRange(source, under(home, OPEN_LIST), 0, LIST_BYTES)) ?? {})
      .filter(([id]) => ID.test(id))
      .map(([id, state]): [string, number] => [id, timeOf(obj(state).openedAt)]);
    const ids = only && [...new Set([...only, ...open.map(([id]) => id)])];
    const listings = await Promise.all(
      (ids?.map((id) => ({ path: under(root.path, id), depth: 0 })) ?? [root]).map((each) => source.list(each)),
    );
    const problems = listings.flatMap((listing) => listing.problems);
    if (problems.length) throw new Error(problems.join('; '));
    const files = listings.flatMap((listing) => listing.files).filter(({ path }) => HOLD.test(path));
    const locked = await lockHolders(machine, files);
    // A file that was made since a session was opened tells all about that terminal, whether it runs or was killed.
    const unlocked = await unlockedHolders(
      machine,
      open.filter(([id, at]) => {
        const held = locked.holders.filter((holder) => holder.id === id);
        return held.length
          ? held.every(({ kind }) => kind !== 'terminal')
          : !files.some(({ path, mtime }) => path.includes(id) && mtime > at - OPENING_MS);
      }),
    );
    const holders = [...locked.holders, ...unlocked.holders];
    for (const holder of holders)
      holder.shared =
        holder.kind !== 'terminal' ||
        holders.some((other) => other !== holder && other.lineage[0]?.pid === holder.lineage[0]?.pid);
    return { holders, doubts: [...locked.doubts, ...unlocked.doubts] };
  },
};
