import fs from 'node:fs/promises';
import path from 'node:path';
import { obj, parseJson } from '../../../protocol/json.ts';
import { isInside, realPath } from '../../../system/paths.ts';
import { AcpAgent, type Command, type Installable } from '../acp/agent.ts';
import type { AgentEvent, AgentSession, Environment, Launch } from '../contract.ts';
import { geminiHome, GeminiSession } from './session.ts';

const DISTRUST = 'DO_NOT_TRUST';

/** Gemini CLI runs over ACP, and its own chat files are its history. */
export class Gemini extends AcpAgent {
  override readonly readOnly = { mode: 'plan' };
  override readonly toolSeconds = 600;
  readonly dropsEmpty = true;

  constructor(command: Command) {
    super('gemini', command, 'Gemini CLI');
    this.info.icon = 'sparkle';
    Object.assign(this.info.lacks, {
      files: undefined,
      facts: 'Gemini CLI does not say which session a process has.',
      readOnly: 'Gemini CLI reviews in plan mode, which it enforces itself, without a sandbox.',
    });
  }

  override home(env: Environment['env']): string {
    return geminiHome(env);
  }

  /**
   * In a folder that Gemini has not been asked about, it starts no MCP server and refuses the wider modes. The launcher
   * has seen that the person trusts this one, so that is passed on, unless they have told Gemini otherwise.
   */
  override async start(launch: Launch, emit: (event: AgentEvent) => void): Promise<AgentSession> {
    const { env, workdir } = launch;
    const file = env.GEMINI_CLI_TRUSTED_FOLDERS_PATH || path.join(this.home(env), 'trustedFolders.json');
    const [rules, folder] = [await fs.readFile(file, 'utf8').catch(() => '{}'), await realPath(workdir)];
    const distrusted = Object.entries(obj(parseJson(rules) ?? { '/': DISTRUST })).filter(
      ([, rule]) => rule === DISTRUST,
    );
    const refused = (await Promise.all(distrusted.map(([each]) => realPath(each)))).some((each) =>
      isInside(each, folder),
    );
    return super.start(refused ? launch : { ...launch, env: { GEMINI_CLI_TRUST_WORKSPACE: 'true', ...env } }, emit);
  }

  protected override session(launch: Launch, emit: (event: AgentEvent) => void): GeminiSession {
    return new GeminiSession(this.info, launch, emit);
  }
}

export const gemini: Installable = {
  name: 'gemini',
  args: ['--acp'],
  installFrom: '@google/gemini-cli',
  make: (command) => new Gemini(command),
};
