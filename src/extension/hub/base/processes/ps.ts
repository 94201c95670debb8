import type { FindRunning, RunTool } from './processes.ts';

/** For macOS, and for hosts. ps does not say where one word of a command ends, so a path with spaces comes as several. */
export const findRunningWithPs =
  (run: RunTool): FindRunning =>
  async (fits) => {
    const { code, stdout } = await run('/bin/ps', ['xww', '-o', 'pid=', '-o', 'args=']);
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
