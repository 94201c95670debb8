// The process that has a thread loaded holds a lock on thread-writer-locks/<id>.lock. SIGKILL leaves the file,
// unlocked.
import { num } from '../../../protocol/json.ts';
import { baseName } from '../../../protocol/text.ts';
import { under, UUID } from '../../base/paths.ts';
import { isInTerminal, lineages } from '../../base/processes/processes.ts';
import { readRange } from '../../base/source.ts';
import { parseRecord } from '../../history/files/lines.ts';
import type { Liveness, LiveRecords } from '../../history/liveness.ts';

const LOCK = new RegExp(`^(${UUID})\\.lock$`);

export const writerLocks: LiveRecords = {
  roots: (home) => [{ path: under(home, 'thread-writer-locks'), depth: 0, records: '.lock' }],

  async read({ source, processes }, home) {
    const { files, problems } = await source.list(this.roots(home)[0]!);
    if (problems.length) throw new Error(problems.join('; '));
    const paths = files.map(({ path }) => path).filter((path) => LOCK.test(baseName(path)));
    const liveness: Liveness = { holders: [], doubts: [] };
    if (!paths.length) return liveness;
    const owners = await processes.lockOwners(paths);
    const pids = [...owners.values()];
    const running = await lineages(processes, pids);
    const daemon = num(
      parseRecord(await readRange(source, under(home, 'app-server-daemon', 'daemon.pid'), 0, 4096))?.pid,
    );
    for (const [path, pid] of owners) {
      const [id, lineage] = [baseName(path).replace('.lock', ''), running.get(pid)];
      if (!lineage) {
        liveness.doubts.push({ id, note: `${path} is locked by process ${pid}, which cannot be seen from here.` });
        continue;
      }
      const kind =
        pid === daemon
          ? 'daemon'
          : isInTerminal(lineage, /\s(app-server|exec|e|review|mcp-server)(\s|$)/)
            ? 'terminal'
            : 'headless';
      liveness.holders.push({
        id,
        lineage,
        kind,
        shared: kind !== 'terminal' || pids.indexOf(pid) !== pids.lastIndexOf(pid),
      });
    }
    return liveness;
  },
};
