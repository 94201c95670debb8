import path from 'node:path';
import type { AcpCommand } from '../../../protocol/hub.ts';
import { AcpAgent } from '../acp/agent.ts';
import type { Live, Recorder } from '../acp/identity.ts';
import type { Environment, Launch } from '../contract.ts';
import { userHome } from '../paths.ts';
import { ChatFollower } from './follower.ts';

export const GEMINI: AcpCommand = { command: 'gemini', args: ['--acp'] };

/** Gemini CLI runs over ACP, and its own chat files are its history. */
export class Gemini extends AcpAgent {
  override readonly readOnly = { mode: 'plan' };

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

  protected override recorder({ env }: Launch, id: string, live: Live): Recorder {
    return new ChatFollower(this.home(env), id, live);
  }
}
