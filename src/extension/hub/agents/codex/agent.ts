import fs from 'node:fs/promises';
import os from 'node:os';
import path from 'node:path';
import { parse } from 'smol-toml';
import { type Json, obj, str, strings } from '../../../protocol/json.ts';
import { checkedUuid, userHome } from '../../base/paths.ts';
import {
  type Agent,
  type AgentEvent,
  type Identify,
  type Launch,
  type ProcessLink,
  TOOL_TIMEOUT_SECONDS,
} from '../contract.ts';
import { COMMANDS, controlsOf, type Lists, readLists } from './controls.ts';
import { inlineToml, OWN_READ_ONLY, permissionArgs, READ_ONLY } from './permissions.ts';
import { type AppServer, findCodex, LABEL, leaseServer } from './server.ts';
import { CodexSession } from './session.ts';
import { LOGIN_ADVICE } from './stream.ts';
import { forkThread, type OpenedThread, resumeThread, startThread } from './threads.ts';
import { trustLevel } from './trust.ts';

const TERMINAL_COMMANDS = [
  'logout',
  'model',
  'permissions',
  'approvals',
  'resume',
  'fork',
  'init',
  'diff',
  'status',
  'mcp',
  'skills',
  'apps',
  'plan',
  'ps',
  'feedback',
];

const OUTPUT_TOKENS = 12_000;

/** Turns off Codex's modes for the keyboard, the mouse and pasting, leaves its screen, and shows the cursor. */
const TERMINAL_RESET = [
  '<99u',
  '?1049h',
  '?1049l',
  '<99u',
  '>4;0m',
  '?1000;1002;1003;1004;1006;1007;2004l',
  '0m',
  '?25h',
]
  .map((code) => `\x1b[${code}`)
  .join('');

/** Threads share one process for Muster's tools, so each call names its thread. */
const identify: Identify = (meta) => ({ agent: 'codex', id: str(meta.threadId) ?? '', callId: str(meta.callId) });

/** Overrides for one thread. Nothing of this is written to config.toml. */
const threadConfig = ({ tools, variables }: Launch, link: ProcessLink, { readOnly, summaries }: Lists): Json => ({
  // Threads share one process, and so its environment.
  ...Object.fromEntries(
    Object.entries(variables).map(([name, value]) => [`shell_environment_policy.set.${name}`, value]),
  ),
  // The default model gives no summaries of its reasoning unless it is asked to.
  model_reasoning_summary: summaries ?? 'auto',
  [`permissions.${OWN_READ_ONLY}`]: readOnly,
  // Without this, a thread's lock is held for a minute after Muster lets go of it.
  thread_unload_delay_secs: 0,
  [`mcp_servers.${tools.name}`]: {
    ...tools.program(identify, link),
    // Codex starts one bridge for each distinct folder, so a fixed one lets all threads share it.
    cwd: os.tmpdir(),
    default_tools_approval_mode: 'approve',
    tool_timeout_sec: TOOL_TIMEOUT_SECONDS,
    // Muster bounds its own results, and Codex would otherwise cut out their middles.
    tools: Object.fromEntries(tools.toolNames.map((name) => [name, { output_token_limit: OUTPUT_TOKENS }])),
  },
});

const homeOf = (env: Record<string, string>): string =>
  path.resolve(env.CODEX_HOME || path.join(userHome(env), '.codex'));

/** Threads and turns start even without a login, and fail only after many retries. */
async function checkLogin(server: AppServer): Promise<void> {
  const { account, requiresOpenaiAuth } = await server.request('account/read');
  if (!account && requiresOpenaiAuth) throw new Error(LOGIN_ADVICE);
}

async function start(launch: Launch, emit: (event: AgentEvent) => void): Promise<CodexSession> {
  const lease = await leaseServer(launch, (link) => emit({ type: 'process', link }));
  const { server } = lease;
  const { workdir, resume, fork } = launch;
  const lists = await readLists(server, workdir).catch(async (error: unknown) => {
    await lease.release(true);
    throw error;
  });
  const config = threadConfig(launch, server.wire, lists);
  const startAnother = (): Promise<OpenedThread> => startThread(server, workdir, config);
  const setup = { lists, startAnother, allowances: strings(launch.allowances) };
  return new CodexSession(lease, resume ?? '', setup, emit).open(async () => {
    await checkLogin(server);
    if (fork) return forkThread(server, fork, workdir, config);
    return resume ? resumeThread(server, resume, workdir, config) : startAnother();
  }, launch);
}

/**
 * A terminal restores what the thread has stored, so this stores the right permissions. It returns any further flags.
 */
async function prepareForTerminal(launch: Launch & { title: string }): Promise<string[]> {
  const session = await start(launch, () => {});
  const profile = session.ownProfile;
  await session.nameIfUnnamed(launch.title).finally(() => session.stop());
  // Codex exits if it does not know the thread's profile. An override also keeps it out of the daemon.
  return profile
    ? ['-c', `permissions.${OWN_READ_ONLY}=${inlineToml(profile)}`, '-c', `default_permissions="${OWN_READ_ONLY}"`]
    : [];
}

export const codex: Agent = {
  info: { name: 'codex', label: LABEL, icon: 'openai', lacks: {}, terminalCommands: TERMINAL_COMMANDS },
  readOnly: { mode: READ_ONLY },
  toolSeconds: TOOL_TIMEOUT_SECONDS,
  home: homeOf,
  remoteHome: { variable: 'CODEX_HOME', folder: '.codex' },
  // In its daemon, nothing would tie the thread to a terminal.
  remoteCommand: (id, ceiling) => ['codex', 'resume', '--no-daemon', ...permissionArgs(ceiling), checkedUuid(id)],

  program: findCodex,

  async requireLogin(environment) {
    const lease = await leaseServer(environment);
    await checkLogin(lease.server).finally(() => lease.release(true));
  },

  start,

  connectDaemon: async (home, onStatus) => (await import('./daemon.ts')).connectDaemon(home, onStatus),

  terminalReset: TERMINAL_RESET,

  async terminalCommand(launch, joins) {
    const { file, env } = await findCodex(launch);
    return {
      file,
      env,
      args: ['resume', ...(joins ? [] : await prepareForTerminal(launch)), checkedUuid(launch.resume)],
    };
  },

  async describe(environment, emptyFolder) {
    const lease = await leaseServer(environment);
    try {
      return { controls: controlsOf(await readLists(lease.server, emptyFolder), {}), commands: COMMANDS };
    } finally {
      await lease.release(true);
    }
  },

  trusts: (folder, env) =>
    fs
      .readFile(path.join(homeOf(env), 'config.toml'), 'utf8')
      .then((text) => trustLevel(obj(parse(text).projects), folder))
      .then((level) => level === 'trusted')
      .catch(() => false),
};
