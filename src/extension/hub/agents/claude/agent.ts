import { randomUUID } from 'node:crypto';
import fs from 'node:fs/promises';
import path from 'node:path';
import { type Json, num, obj, objects, parseJson, str, strings } from '../../../protocol/json.ts';
import { isSamePath, realPath } from '../../../system/paths.ts';
import { checkedUuid, userHome } from '../../base/paths.ts';
import { runProgram } from '../../base/processes/run.ts';
import type { Program } from '../../base/program.ts';
import { poll } from '../../base/timing.ts';
import { type Agent, type Environment, type Launch, type ProcessLink, TOOL_TIMEOUT_SECONDS } from '../contract.ts';
import { ClaudeCli, findClaude, LABEL } from './cli.ts';
import { commandsOf, controlsOf, modeHad, modeWithin } from './controls.ts';
import { ruleText } from './requests.ts';
import { ClaudeSession } from './session.ts';
import { LOGIN_ADVICE } from './stream.ts';
import { cachedLimits } from './usage.ts';

const CONFIRM_MS = 10_000;
const NO_SANDBOX = 'Plan mode is not a sandbox: commands that you have allowed can still change files.';
const DEFAULT_RETENTION_DAYS = 30;
const TERMINAL_COMMANDS = [
  'login',
  'logout',
  'permissions',
  'resume',
  'rewind',
  'branch',
  'hooks',
  'plugin',
  'memory',
  'theme',
  'vim',
  'status',
  'ide',
  'help',
  'tasks',
  'terminal-setup',
];

const homeOf = (env: Record<string, string>): string =>
  path.resolve(env.CLAUDE_CONFIG_DIR || path.join(userHome(env), '.claude'));
const readJson = async (file: string): Promise<Json> => obj(parseJson(await fs.readFile(file, 'utf8').catch(() => '')));

/** Gives a new process what the person allowed the last one. */
function allowanceArgs(allowances: unknown[]): string[] {
  const allow = objects(allowances).flatMap(({ rules }) => objects(rules).map(ruleText));
  const additionalDirectories = objects(allowances).flatMap(({ directories }) => strings(directories));
  return allowances.length ? ['--settings', JSON.stringify({ permissions: { allow, additionalDirectories } })] : [];
}

/** The CLI's replies echo whatever id was asked for, so only its pid file shows what it really opened. */
async function confirm(link: ProcessLink, pid: number, id: string, { env, workdir }: Launch): Promise<void> {
  const file = path.join(homeOf(env), 'sessions', `${pid}.json`);
  let record: Json = {};
  let ended: string | undefined;
  void link.ended.then((how) => (ended = how));
  await poll(CONFIRM_MS, async () => ended ?? (record = await readJson(file)).sessionId === id);
  if (ended) throw new Error(ended);
  if (record.sessionId !== id) {
    throw new Error(
      `${LABEL} started, but ${file} does not show it on session ${id}. It was stopped before any prompt was sent.`,
    );
  }
  if ((await realPath(str(record.cwd) ?? '')) !== (await realPath(workdir))) {
    throw new Error(
      `${LABEL} opened the session in ${str(record.cwd)} and not in ${workdir}. It was stopped before any prompt was sent.`,
    );
  }
}

const seemsLoggedOut = (account: Json): boolean =>
  account.tokenSource === 'none' && !account.apiKeySource && account.apiProvider === 'firstParty';

async function checkLogin(program: Program, cwd: string): Promise<void> {
  const { stdout } = await runProgram(program.file, ['auth', 'status'], { cwd, env: program.env });
  if (obj(parseJson(stdout)).loggedIn === false) throw new Error(LOGIN_ADVICE);
}

const readState = (env: Environment['env']): Promise<Json> =>
  readJson(path.join(env.CLAUDE_CONFIG_DIR || userHome(env), '.claude.json'));

/** A terminal would otherwise come up in its own default, which may be wider. Muster never turns bypassing on. */
function resumeArgs(id: string, ceiling: Launch['ceiling']): string[] {
  const mode = modeHad(ceiling);
  return ['--resume', checkedUuid(id), ...(mode === 'bypassPermissions' ? [] : ['--permission-mode', mode])];
}

export const claude: Agent = {
  info: {
    name: 'claude',
    label: LABEL,
    icon: 'claude',
    lacks: { readOnly: NO_SANDBOX },
    terminalCommands: TERMINAL_COMMANDS,
  },
  readOnly: { mode: 'plan' },
  toolSeconds: TOOL_TIMEOUT_SECONDS,
  program: findClaude,
  requireLogin: async (environment) => checkLogin(await findClaude(environment), userHome(environment.env)),
  home: homeOf,
  remoteHome: { variable: 'CLAUDE_CONFIG_DIR', folder: '.claude' },
  remoteCommand: (id, ceiling) => ['claude', ...resumeArgs(id, ceiling)],

  async start(launch, emit) {
    const program = await findClaude({ ...launch, env: { ...launch.env, ...launch.variables } });
    const id = launch.resume ? checkedUuid(launch.resume) : randomUUID();
    const { fork, tools } = launch;
    const args = [
      ...(fork
        ? ['--resume', checkedUuid(fork.id), '--fork-session', '--resume-session-at', checkedUuid(fork.messageId)]
        : []),
      launch.resume ? '--resume' : '--session-id',
      id,
      `--mcp-config=${JSON.stringify({ mcpServers: { [tools.name]: { type: 'sdk', name: tools.name, timeout: TOOL_TIMEOUT_SECONDS * 1000 } } })}`,
      `--allowedTools=${tools.toolNames.map((name) => `mcp__${tools.name}__${name}`).join(',')}`,
      ...allowanceArgs(launch.allowances),
    ];
    const cli = await ClaudeCli.start(program, args, launch.workdir);
    emit({ type: 'process', link: cli.process });
    const session = new ClaudeSession(cli, id, emit);
    try {
      const reply = await session.initialize(tools);
      if (seemsLoggedOut(obj(reply.account))) await checkLogin(program, launch.workdir);
      await confirm(cli.process, num(reply.pid) ?? cli.process.pid, id, launch);
      for (const control of ['model', 'effort'])
        if (launch.chosen[control]) await session.setControl(control, launch.chosen[control]);
      // The CLI restores no mode, and comes up in the default of the person's settings.
      const usual = str(reply.current_permission_mode);
      const wanted = launch.chosen.mode ?? usual;
      const mode = launch.resume || fork || launch.ceiling.mode ? modeWithin(wanted, launch.ceiling) : wanted;
      if (mode && mode !== usual) await session.setControl('mode', mode);
    } catch (error) {
      await cli.process.end(true);
      throw error;
    }
    return session;
  },

  async describe(environment, emptyFolder) {
    const cli = await ClaudeCli.start(
      await findClaude(environment),
      ['--no-session-persistence', '--strict-mcp-config'],
      emptyFolder,
    );
    try {
      const reply = await cli.request('initialize');
      return {
        controls: controlsOf(objects(reply.models), { model: 'default' }),
        commands: commandsOf(reply.commands, []),
      };
    } finally {
      await cli.process.end(true);
    }
  },

  async terminalCommand(launch) {
    const { file, env } = await findClaude(launch);
    const { model } = launch.chosen;
    return {
      file,
      env,
      args: [
        ...resumeArgs(launch.resume, launch.ceiling),
        ...(model && model !== 'default' ? [`--model=${model}`] : []),
      ],
    };
  },

  retentionDays: async (home) =>
    num((await readJson(path.join(home, 'settings.json'))).cleanupPeriodDays) ?? DEFAULT_RETENTION_DAYS,

  notedLimits: async (env) => cachedLimits(obj((await readState(env)).cachedUsageUtilization)),

  async trusts(folder, env) {
    const { projects } = await readState(env);
    return Object.entries(obj(projects)).some(
      ([project, state]) => obj(state).hasTrustDialogAccepted === true && isSamePath(project, folder),
    );
  },
};
