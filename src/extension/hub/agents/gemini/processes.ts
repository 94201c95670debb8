import { baseName } from '../../../protocol/text.ts';
import type { LiveRecords } from '../../history/liveness.ts';

const isInteractive = ([runtime = '', ...args]: string[]): boolean =>
  baseName(runtime).startsWith('node') &&
  /[\\/]gemini(\.js)?$/.test(args.find((word) => !word.startsWith('-')) ?? '') &&
  !args.some((word) => /^--(experimental-)?acp$/.test(word));

/** Gemini CLI records no processes. One that runs in a folder may have any conversation of that folder. */
export const processesInFolders: LiveRecords = {
  roots: (home) => [{ path: home, depth: 0 }],
  async read({ findRunning }) {
    const doubts = (await findRunning(isInteractive)).map(({ pid, cwd }) => ({
      workdir: cwd,
      note: `Gemini CLI is running${cwd ? ' in its folder' : ''} (process ${pid}), and does not say which session it has.`,
    }));
    return { holders: [], doubts };
  },
};
