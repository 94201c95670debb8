import fs from 'node:fs/promises';
import path from 'node:path';
import { parse } from 'smol-toml';
import { obj } from '../../../protocol/json.ts';
import type { Agent } from '../contract.ts';
import { userHome } from '../paths.ts';
import { COMMANDS, controlsOf, readLists } from './controls.ts';
import { LABEL, leaseServer } from './server.ts';
import { CodexSession } from './session.ts';
import { LOGIN_ADVICE } from './stream.ts';
import { resumeThread, startThread } from './threads.ts';
import { isTrusted } from './trust.ts';

/** Without this, a thread's lock is held for a minute after Muster lets go of it. */
const THREAD_CONFIG = { thread_unload_delay_secs: 0 };

const homeOf = (env: Record<string, string>): string => path.resolve(env.CODEX_HOME || path.join(userHome(env), '.codex'));

export const codex: Agent = {
  info: { name: 'codex', label: LABEL, icon: 'openai', lacks: {} },
  home: homeOf,

  async start(launch, emit) {
    const lease = await leaseServer(launch);
    const { server } = lease;
    const { workdir, resume } = launch;
    const startNew = (): ReturnType<typeof startThread> => startThread(server, workdir, THREAD_CONFIG);
    const session = new CodexSession(lease, resume ?? '', await readLists(server, workdir), startNew, emit);
    try {
      // Threads and turns start even without a login, and fail only after many retries.
      const { account, requiresOpenaiAuth } = await server.request('account/read');
      if (!account && requiresOpenaiAuth) throw new Error(LOGIN_ADVICE);
      await session.adopt(resume ? await resumeThread(server, resume, workdir, THREAD_CONFIG) : await startNew(), Object.entries(launch.chosen));
    } catch (error) {
      await session.stop();
      throw error;
    }
    session.watchExit();
    return session;
  },

  async describe(environment, emptyFolder) {
    const lease = await leaseServer(environment);
    try {
      return { controls: controlsOf(await readLists(lease.server, emptyFolder), {}), commands: COMMANDS };
    } finally {
      await lease.release();
    }
  },

  trusts: (folder, env) =>
    fs.readFile(path.join(homeOf(env), 'config.toml'), 'utf8').then((text) => isTrusted(obj(parse(text).projects), folder)).catch(() => false),
};
