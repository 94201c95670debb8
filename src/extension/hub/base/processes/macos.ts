// From ps(1) and lsof(8). Tools run with LC_ALL=C and TZ=UTC0.
import { baseName } from '../../../protocol/text.ts';
import type { Processes, ProcessInfo, RunTool } from './processes.ts';

const HIGHEST_PID = 99_999;

function parsePs(text: string): ProcessInfo[] {
  const lines = text.matchAll(/^ *(\d+) +(\d+) +(\S+) +(\S+) +(\w{3} \w{3} +\d+ [\d:]{8} \d{4}) +(.*)$/gm);
  return [...lines]
    .filter(([, , , state]) => !state?.startsWith('Z'))
    .map(([, pid, parent, state = '', tty = '?', start = '', command = '']) => ({
      pid: Number(pid),
      parent: Number(parent),
      start,
      startedAt: Date.parse(`${start} UTC`),
      name: baseName(command),
      tty: tty.startsWith('?') ? undefined : `/dev/${tty}`,
      ...(state.startsWith('T') && { suspended: true }),
    }));
}

/** lsof's field output: a "p" line for each process, then an "n" line for each of its files. */
function parseLsof(text: string): Map<string, number> {
  const owners = new Map<string, number>();
  let pid = 0;
  for (const line of text.split('\n')) {
    if (line.startsWith('p')) pid = Number(line.slice(1));
    else if (line.startsWith('n')) owners.set(baseName(line.slice(1)), pid);
  }
  return owners;
}

export function macosProcesses(run: RunTool): Processes {
  // Both tools exit with 1 when something that was asked for is not there.
  const output = async (program: string, args: string[]): Promise<string> => {
    const { code, stdout } = await run(program, args);
    if (code > 1) throw new Error(`${program} exited with code ${code}`);
    return stdout;
  };
  const columns = ['pid', 'ppid', 'state', 'tty', 'lstart', 'comm'].flatMap((name) => ['-o', `${name}=`]);
  return {
    pollMs: 3000,
    async inspect(all) {
      // ps lists nothing at all if one pid is too high, as a container's can be.
      const pids = all.filter((pid) => pid <= HIGHEST_PID);
      return pids.length ? parsePs(await output('/bin/ps', [...columns, '-p', pids.join(',')])) : [];
    },
    async lockOwners(paths) {
      // lsof prints real paths, so files are matched by name. Only a lock's owner keeps its file open.
      const owners = parseLsof(await output('/usr/sbin/lsof', ['-w', '-F', 'pn', '--', ...paths]));
      return new Map(
        paths.flatMap((path) => (owners.has(baseName(path)) ? [[path, owners.get(baseName(path))!]] : [])),
      );
    },
  };
}
