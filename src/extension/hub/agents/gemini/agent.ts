import fs from 'node:fs/promises';
import path from 'node:path';
import type { AcpCommand } from '../../../protocol/hub.ts';
import { type Json, obj, parseJson, str } from '../../../protocol/json.ts';
import { isInside, realPath } from '../../../system/paths.ts';
import { AcpAgent } from '../acp/agent.ts';
import type { Live, Recorder } from '../acp/identity.ts';
import { atMost, type Order } from '../ceiling.ts';
import type { AgentEvent, AgentSession, Environment, Launch } from '../contract.ts';
import { userHome } from '../../base/paths.ts';
import { ChatFollower } from './follower.ts';

export const GEMINI: AcpCommand = { command: 'gemini', args: ['--acp'] };
const MODE_ORDER: Order = [['plan'], ['default'], ['autoEdit'], ['yolo']];
const DISTRUST = 'DO_NOT_TRUST';

/** Gemini CLI runs over ACP, and its own chat files are its history. */
export class Gemini extends AcpAgent {
  override readonly readOnly = { mode: 'plan' };
  override readonly toolSeconds = 600;
  readonly dropsEmpty = true;

  constructor(command: AcpCommand) {
    super('gemini', command, 'Gemini CLI');
    this.info.icon = 'sparkle';
    Object.assign(this.info.lacks, {
      files: undefined,
      readOnly: 'Gemini CLI reviews in plan mode, which it enforces itself, without a sandbox.',
    });
  }

  override home(env: Environment['env']): string {
    return path.resolve(env.GEMINI_CLI_HOME || userHome(env), '.gemini');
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

  /** Gemini's files do not say which mode a conversation had, so one from a terminal counts as one that asks. */
  protected override modeFor({ resume, chosen, ceiling }: Launch, usual: string | undefined): string | undefined {
    const wanted = chosen.mode ?? usual;
    return resume && usual ? atMost(MODE_ORDER, wanted, ceiling.mode ?? 'default') : wanted;
  }

  /**
   * Gemini reports a change of mode as a line of its reply. The model can write the same, so only the strictest is
   * believed.
   */
  protected override standardized(update: Json): Json {
    const text = update.sessionUpdate === 'agent_message_chunk' ? str(obj(update.content).text) : undefined;
    const currentModeId = /^\[MODE_UPDATE\] (\w+)$/.exec(text ?? '')?.[1];
    return currentModeId
      ? { sessionUpdate: 'current_mode_update', currentModeId, unverified: currentModeId !== this.readOnly.mode }
      : update;
  }

  protected override recorder({ env }: Launch, id: string, live: Live): Recorder {
    return new ChatFollower(this.home(env), id, live);
  }
}
