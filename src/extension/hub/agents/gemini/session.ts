import fs from 'node:fs/promises';
import path from 'node:path';
import { type Json, obj, str } from '../../../protocol/json.ts';
import { userHome } from '../../base/paths.ts';
import { readFirstRecord } from '../../history/files/lines.ts';
import { localSource } from '../../history/files/localSource.ts';
import { FileTail } from '../acp/fileTail.ts';
import { Follower } from '../acp/follower.ts';
import type { Live, Recorder } from '../acp/identity.ts';
import { AcpSession } from '../acp/session.ts';
import { atMost, type Order } from '../ceiling.ts';
import type { Environment } from '../contract.ts';
import { geminiFormat } from './files.ts';

const MODE_ORDER: Order = [['plan'], ['default'], ['autoEdit'], ['yolo']];

export const geminiHome = (env: Environment['env']): string =>
  path.resolve(env.GEMINI_CLI_HOME || userHome(env), '.gemini');

async function findChat(home: string, id: string): Promise<string | undefined> {
  const pattern = `tmp/*/chats/session-*-${id.replace(/[^\w-]/g, '_').slice(0, 8)}.jsonl`;
  for await (const name of fs.glob(pattern, { cwd: home })) {
    const file = path.join(home, name);
    if ((await readFirstRecord(localSource, file))?.sessionId === id) return file;
  }
  return undefined;
}

export class GeminiSession extends AcpSession {
  /** Gemini's files do not say which mode a conversation had, so one from a terminal counts as one that asks. */
  protected override wanted(usual: Record<string, string>): Record<string, string | undefined> {
    const { resume, chosen, ceiling } = this.launch;
    const mode = chosen.mode ?? usual.mode;
    return { ...chosen, mode: resume && usual.mode ? atMost(MODE_ORDER, mode, ceiling.mode ?? 'default') : mode };
  }

  /**
   * Gemini reports a change of mode as a line of its reply. The model can write the same, so only the strictest is
   * believed.
   */
  protected override standardized(update: Json): Json {
    const text = update.sessionUpdate === 'agent_message_chunk' ? str(obj(update.content).text) : undefined;
    const currentModeId = /^\[MODE_UPDATE\] (\w+)$/.exec(text ?? '')?.[1];
    return currentModeId
      ? { sessionUpdate: 'current_mode_update', currentModeId, unverified: currentModeId !== 'plan' }
      : update;
  }

  protected override recorderOf(live: Live): Recorder {
    const tail = new FileTail(this.info.label, geminiFormat, () => findChat(geminiHome(this.launch.env), this.id));
    return new Follower(tail, live, { recordsEnds: false, unstreamed: /\[MODE_UPDATE\] \w+/g });
  }
}
