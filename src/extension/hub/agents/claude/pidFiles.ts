// Every Claude Code process keeps sessions/<pid>.json. It stays after SIGKILL, so only the process itself is proof.
import { setTimeout as sleep } from 'node:timers/promises';
import { type Json, num, str } from '../../../protocol/json.ts';
import { baseName } from '../../../protocol/text.ts';
import { parseRecord } from '../../history/files/lines.ts';
import type { Holder, Liveness, LiveRecords } from '../../history/liveness.ts';
import { lineages, type Machine, type ProcessInfo } from '../../base/processes/processes.ts';
import { under } from '../../base/paths.ts';

const CLOCK_SLACK_MS = 2000;

function isSameProcess(record: Json, process: ProcessInfo): boolean | undefined {
  // A process that took over the pid must have started after the record was made.
  const recordedAt = num(record.startedAt);
  if (process.startedAt !== undefined)
    return recordedAt === undefined ? undefined : process.startedAt <= recordedAt + CLOCK_SLACK_MS;
  return record.procStart === undefined ? undefined : String(record.procStart) === process.start;
}

/** A record from a system whose processes cannot be seen, such as a container or a server that shares this folder. */
function isOutOfSight(record: Json, { pidSpace }: Machine): boolean {
  const domain = str(record.pidDomain);
  if (!pidSpace || !domain) return false;
  const [namespace, machineId] = [/pid:\[[1-9]\d*\]/, /\b(?!0{32})[\da-f]{32}\b/].map((part) => part.exec(domain)?.[0]);
  // What runs around this system, or beside it, can be older than its boot.
  if (
    pidSpace.namespace &&
    (!domain.startsWith('linux') || (machineId && pidSpace.machineId && machineId !== pidSpace.machineId))
  )
    return true;
  return !!namespace && namespace !== pidSpace.namespace && (num(record.startedAt) ?? 0) > pidSpace.bootedAt;
}

function stateOf({ status, waitingFor }: Json): Pick<Holder, 'activity' | 'waitsFor' | 'occupied'> {
  if (status === 'busy') return { activity: 'active' };
  if (status === 'idle') return { activity: 'idle' };
  if (status === 'shell') return { activity: 'idle', occupied: 'a background command is running' };
  if (status !== 'waiting') return {};
  if (waitingFor === 'dialog open') return { activity: 'idle', occupied: 'a menu is open in it' };
  return { activity: 'approval', waitsFor: waitingFor === 'input needed' ? 'question' : 'approval' };
}

export const pidFiles: LiveRecords = {
  roots: (home) => [{ path: under(home, 'sessions'), depth: 0, records: '.json' }],

  async read(machine, home) {
    const { files, problems } = await machine.source.list(this.roots(home)[0]!);
    if (problems.length) throw new Error(problems.join('; '));
    const paths = files.map(({ path }) => path).filter((path) => /^\d{1,9}\.json$/.test(baseName(path)));
    const pids = paths.map((path) => Number.parseInt(baseName(path), 10));
    const readAll = async (): Promise<(Json | undefined)[]> =>
      (await machine.source.read(paths.map((path) => ({ path, start: 0, length: 65_536 })))).map(parseRecord);
    let records = await readAll();
    // The agent rewrites its record in place.
    if (records.includes(undefined)) records = await sleep(50).then(readAll);
    const running = await lineages(machine.processes, pids);
    const present = records.includes(undefined) ? await machine.source.stat(paths) : paths;

    const liveness: Liveness = { holders: [], doubts: [] };
    records.forEach((record, index) => {
      const [path, lineage] = [paths[index], running.get(pids[index]!)];
      const id = str(record?.sessionId);
      if (!record || !id) {
        if (lineage && present[index])
          liveness.doubts.push({
            note: `Process ${pids[index]} is running, and its record ${path} cannot be read.`,
            process: lineage[0],
          });
        return;
      }
      const same = lineage ? isSameProcess(record, lineage[0]!) : false;
      // Only Linux gives a start time that is exact enough to tell a process from another system's of the same pid.
      const isForeign = isOutOfSight(record, machine) && !(same && machine.pidSpace?.namespace);
      if (isForeign) {
        const note = `${path} names a process in a container or on another machine, which cannot be seen from here. If that has ended, delete the file.`;
        liveness.doubts.push({ id, note });
      } else if (lineage && same) {
        const kind = record.entrypoint === 'cli' && record.kind === 'interactive' ? 'terminal' : 'headless';
        liveness.holders.push({ id, lineage, kind, since: num(record.statusUpdatedAt), ...stateOf(record) });
      } else if (same === undefined) {
        liveness.doubts.push({
          id,
          note: `${path} gives no start time, so process ${pids[index]} may or may not be this session.`,
        });
      }
    });
    return liveness;
  },
};
