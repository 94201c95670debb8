import fs from 'node:fs';
import { readRange } from '../../base/source.ts';
import type { LiveRecords } from '../../history/liveness.ts';

const PROGRAM = /^[^\0]*node[^\0/]*\0(-[^\0]*\0)*[^\0]*\/gemini(\.js)?\0/;

/** Gemini CLI records no processes. On Linux, one that runs in a folder may have any conversation of that folder. */
export const processesInFolders: LiveRecords = {
  root: (home) => ({ path: home, depth: 0 }),
  async read({ source }) {
    const pids = process.platform === 'linux' ? fs.readdirSync('/proc').filter((name) => /^\d+$/.test(name)) : [];
    const doubts = await Promise.all(
      pids.map(async (pid) => {
        const command = (await readRange(source, `/proc/${pid}/cmdline`, 0, 4096).catch(() => '')).toString();
        const workdir =
          PROGRAM.test(command) &&
          !/\0--(experimental-)?acp\0/.test(command) &&
          (await fs.promises.readlink(`/proc/${pid}/cwd`).catch(() => ''));
        return workdir
          ? [
              {
                workdir,
                note: `Gemini CLI is running in its folder (process ${pid}), and does not say which conversation it has.`,
              },
            ]
          : [];
      }),
    );
    return { holders: [], doubts: doubts.flat() };
  },
};
