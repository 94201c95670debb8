import { AcpAgent, type Command, type Installable } from '../acp/agent.ts';
import { type Agent, type AgentEvent, type Environment, type Launch, TOOL_TIMEOUT_SECONDS } from '../contract.ts';
import { databaseOf, strictPlanning } from './environment.ts';
import { checkedId, OpenCodeSession } from './session.ts';

/** The options that say where it serves, with their values. Muster chooses those itself. */
const SERVING = /^--(port|hostname)$/;

const withoutServing = (args: string[] = []): string[] =>
  args.filter((word, index) => !SERVING.test(word.split('=')[0]!) && !SERVING.test(args[index - 1] ?? ''));

/** OpenCode runs over ACP, and its own database is its history. */
class OpenCode extends AcpAgent {
  override readonly readOnly = { mode: 'plan' };
  override readonly toolSeconds = TOOL_TIMEOUT_SECONDS;
  readonly adopts = true;

  constructor(command: Command) {
    super('opencode', { ...command, args: withoutServing(command.args) }, 'OpenCode');
    this.info.icon = 'code';
    this.info.terminalCommands = [
      'new',
      'clear',
      'undo',
      'redo',
      'sessions',
      'resume',
      'share',
      'models',
      'connect',
      'export',
      'help',
    ];
    Object.assign(this.info.lacks, {
      files: undefined,
      terminal: undefined,
      fork: undefined,
      questions: undefined,
      readOnly: undefined,
      facts: 'OpenCode does not say which session a process has.',
    });
  }

  override home(env: Environment['env']): string {
    return databaseOf(env);
  }

  readonly terminalCommand: Agent['terminalCommand'] = async (launch) => {
    const { file, env } = await this.program(launch);
    const { mode } = launch.ceiling;
    return {
      file,
      env: mode === this.readOnly.mode ? { ...env, ...strictPlanning(env) } : env,
      args: [
        ...this.argsWithout(/^acp$/),
        `--session=${checkedId(launch.resume)}`,
        ...(mode ? [`--agent=${mode}`] : []),
      ],
    };
  };

  protected override session(launch: Launch, emit: (event: AgentEvent) => void): OpenCodeSession {
    return new OpenCodeSession(this.info, launch, emit);
  }
}

export const openCode: Installable = {
  name: 'opencode',
  args: ['acp'],
  installFrom: 'opencode-ai',
  program: /(^|[\\/])opencode(-ai)?(\.(exe|cmd)|@[^\\/]*)?$/,
  make: (command) => new OpenCode(command),
};
