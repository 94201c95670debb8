import fs from 'node:fs/promises';
import path from 'node:path';
import { obj, parseJson, strings } from '../../../protocol/json.ts';
import { isSamePath } from '../../../system/paths.ts';
import { checkedUuid } from '../../base/paths.ts';
import { AcpAgent, type Command, type Installable } from '../acp/agent.ts';
import { shortMode } from '../acp/controls.ts';
import { type Agent, type AgentEvent, type Environment, type Launch, TOOL_TIMEOUT_SECONDS } from '../contract.ts';
import { copilotHome, CopilotSession } from './session.ts';

const LABEL = 'Copilot CLI';

/** `--session-id` would start a new session for an id that Copilot lacks. Muster never turns autopilot on. */
const resumeArgs = (id: string, { mode }: Launch['ceiling']): string[] => [
  `--resume=${checkedUuid(id)}`,
  `--mode=${shortMode(mode) === 'plan' ? 'plan' : 'interactive'}`,
];

/** GitHub Copilot CLI runs over ACP, and its own event files are its history. */
class Copilot extends AcpAgent {
  override readonly readOnly = { mode: 'plan', allow_all: 'off' };
  override readonly toolSeconds = TOOL_TIMEOUT_SECONDS;
  readonly dropsEmpty = true;
  readonly adopts = true;
  readonly remoteHome = { variable: 'COPILOT_HOME', folder: '.copilot' };

  constructor(command: Command) {
    super('copilot', command, LABEL);
    this.info.icon = 'copilot';
    this.info.terminalCommands = [
      'new',
      'clear',
      'undo',
      'rewind',
      'resume',
      'login',
      'logout',
      'diff',
      'delegate',
      'help',
    ];
    Object.assign(this.info.lacks, {
      files: undefined,
      facts: undefined,
      terminal: undefined,
      questions: `${LABEL} asks questions only in its terminal.`,
      readOnly: `${LABEL} reviews in plan mode, which it enforces itself, without a sandbox.`,
    });
  }

  override home(env: Environment['env']): string {
    return copilotHome(env);
  }

  override async trusts(folder: string, env: Environment['env']): Promise<boolean> {
    const text = await fs.readFile(path.join(copilotHome(env), 'config.json'), 'utf8').catch(() => '');
    // Copilot begins the file with comments.
    const { trustedFolders } = obj(parseJson(text.replace(/^\s*\/\/.*$/gm, '')));
    return strings(trustedFolders).some((each) => isSamePath(each, folder));
  }

  readonly remoteCommand: Agent['remoteCommand'] = (id, ceiling) => [
    ...(ceiling.allow_all === 'on' ? [] : ['env', 'COPILOT_ALLOW_ALL=false']),
    'copilot',
    ...resumeArgs(id, ceiling),
  ];

  readonly terminalCommand: Agent['terminalCommand'] = async (launch) => {
    const { file, env } = await this.program(launch);
    const { resume, ceiling, chosen } = launch;
    return {
      file,
      env: ceiling.allow_all === 'on' ? env : { ...env, COPILOT_ALLOW_ALL: 'false' },
      args: [
        ...this.argsWithout(/^--(acp|stdio)$/),
        ...resumeArgs(resume, ceiling),
        ...(chosen.model ? [`--model=${chosen.model}`] : []),
      ],
    };
  };

  protected override session(launch: Launch, emit: (event: AgentEvent) => void): CopilotSession {
    return new CopilotSession(this.info, launch, emit);
  }
}

export const copilot: Installable = {
  name: 'copilot',
  args: ['--acp'],
  installFrom: '@github/copilot',
  program: /(^|[\\/])copilot(\.(exe|cmd)|@[^\\/]*)?$/,
  make: (command) => new Copilot(command),
};
