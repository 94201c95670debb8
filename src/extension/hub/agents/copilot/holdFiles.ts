// The process that has a session locks inuse.<pid>.hold in its folder. SIGKILL leaves the file, unlocked.
import { under, UUID } from '../../base/paths.ts';
import { lineages } from '../../base/processes/processes.ts';
import type { Liveness, LiveRecords } from '../../history/liveness.ts';

const HOLD = new RegExp(`[\\\\/](${UUID})[\\\\/]inuse\\.(\\d+)\\.hold$`);
/** The file is made a moment before it is locked. */
const LOCKING_MS = 2000;

export const holdFiles: LiveRecords = {
  root: (home) => ({ path: under(home, 'session-state'), depth: 1 }),
  idOf: (path) => HOLD.exec(path)?.[1],

  async read({ source, processes }, home, only) {
    const root = this.root(home);
    const roots = only?.map((id) => ({ path: under(root.path, id), depth: 0 })) ?? [root];
    const listings = await Promise.all(roots.map((each) => source.list(each)));
    const problems = listings.flatMap((listing) => listing.problems);
    if (problems.length) throw new Error(problems.join('; '));
    const files = listings.flatMap((listing) => listing.files).filter(({ path }) => HOLD.test(path));
    const liveness: Liveness = { holders: [], doubts: [] };
    if (!files.length) return liveness;
    const owners = await processes.lockOwners(files.map(({ path }) => path));
    const held = files.flatMap(({ path, mtime }) => {
      const [, id = '', named] = HOLD.exec(path)!;
      const pid = owners.get(path) ?? (Math.abs(Date.now() - mtime) < LOCKING_MS ? Number(named) : undefined);
      return pid === undefined ? [] : { id, path, pid };
    });
    const pids = held.map(({ pid }) => pid);
    const running = await lineages(processes, pids);
    for (const { id, path, pid } of held) {
      const lineage = running.get(pid);
      const kind = lineage?.[0]?.tty ? 'terminal' : 'headless';
      const shared = kind !== 'terminal' || pids.indexOf(pid) !== pids.lastIndexOf(pid);
      if (lineage) liveness.holders.push({ id, lineage, kind, shared, recordsWaits: true });
      else if (owners.has(path))
        liveness.doubts.push({ id, note: `${path} is locked by process ${pid}, which cannot be seen from here.` });
    }
    return liveness;
  },
};
