// From ps(1) and lsof(8). Tools run with LC_ALL=C and TZ=UTC0.
import { baseName } from '../../../protocol/text.ts';
import type { FindRunning, Processes, ProcessInfo, RunTool } from './processes.ts';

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
    inspect: async (pids) => parsePs(await output('/bin/ps', [...columns, '-p', pids.join(',')])),
    async lockOwners(paths) {
      // lsof prints real paths, so files are matched by name. Only a lock's owner keeps its file open.
      const owners = parseLsof(await output('/usr/sbin/lsof', ['-w', '-F', 'pn', '--', ...paths]));
      return new Map(
        paths.flatMap((path) => (owners.has(baseName(path)) ? [[path, owners.get(baseName(path))!]] : [])),
      );
    },
  };
}

/** ps does not say where one word of a command ends, so a path with spaces comes as several. */
export const findRunningOnMacos =
  (run: RunTool): FindRunning =>
  async (fits) => {
    const { code, stdout } = await run('/bin/ps', ['-xww', '-o', 'pid=', '-o', 'args=']);
    if (code !== 0) throw new Error(`/bin/ps exited with code ${code}`);
    const found = [...stdout.matchAll(/^ *(\d+) +(.+)$/gm)]
      .map(([, pid, command = '']) => ({ pid: Number(pid), words: command.split(' ') }))
      .filter(({ words }) => fits(words));
    if (!found.length) return [];
    const pids = found.map(({ pid }) => pid).join(',');
    const listed = (await run('/usr/sbin/lsof', ['-w', '-a', '-d', 'cwd', '-F', 'pn', '-p', pids])).stdout;
    const folders = new Map(
      [...listed.matchAll(/^p(\d+)\n(?:f.*\n)?n(.+)$/gm)].map(([, pid, cwd]) => [Number(pid), cwd]),
    );
    return found.map((each) => ({ ...each, cwd: folders.get(each.pid) }));
  };
