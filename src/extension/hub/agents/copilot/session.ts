import fs from 'node:fs';
import path from 'node:path';
import { type Json, obj, str } from '../../../protocol/json.ts';
import type { Control } from '../../../protocol/live.ts';
import { oneLine } from '../../../protocol/text.ts';
import { checkedUuid, userHome } from '../../base/paths.ts';
import { shortMode } from '../acp/controls.ts';
import { FileTail } from '../acp/fileTail.ts';
import { Follower } from '../acp/follower.ts';
import type { Live, Recorder } from '../acp/identity.ts';
import { AcpSession, type Additions } from '../acp/session.ts';
import { atMost, type Order } from '../ceiling.ts';
import { type Environment, TOOL_TIMEOUT_SECONDS, type ToolProgram } from '../contract.ts';
import { copilotFormat } from './files.ts';

const MODE_ORDER: Order = [['plan'], ['agent'], ['autopilot']];
/** Copilot sends its own notices and errors as pieces of the reply. Its history has the reply as it is. */
const NOTICE = /^(Info|Warning|Error): \S/;

export const copilotHome = (env: Environment['env']): string =>
  path.resolve(env.COPILOT_HOME || path.join(userHome(env), '.copilot'));

export class CopilotSession extends AcpSession {
  private retries = false;

  /** Copilot takes a stdio server only on its command line, which others can read. The token goes by its variable. */
  protected override async additions({ command, args, env }: ToolProgram): Promise<Additions> {
    const { name } = this.launch.tools;
    const { MUSTER_TOOLS_TOKEN: token = '', ...open } = env;
    const server = {
      type: 'local',
      command,
      args,
      env: { ...open, MUSTER_TOOLS_TOKEN: '${MUSTER_TOOLS_TOKEN}' },
      tools: ['*'],
      timeout: TOOL_TIMEOUT_SECONDS * 1000,
    };
    return {
      args: [`--additional-mcp-config=${JSON.stringify({ mcpServers: { [name]: server } })}`, `--allow-tool=${name}`],
      // With this variable, Copilot allows everything while its control reads "off". `wanted` sets the control instead.
      env: { MUSTER_TOOLS_TOKEN: token, COPILOT_ALLOW_ALL: 'false' },
    };
  }

  protected override async opening(server: ToolProgram): Promise<[method: string, params: Json]> {
    if (this.launch.resume) checkedUuid(this.launch.resume);
    const [method, params] = await super.opening(server);
    return [method, { ...params, mcpServers: [] }];
  }

  protected override wanted(usual: Record<string, string>): Record<string, string | undefined> {
    const { resume, chosen, ceiling, env } = this.launch;
    const byDefault = /^\s*(true|1|yes|on|y)\s*$/i.test(env.COPILOT_ALLOW_ALL ?? '') ? 'on' : undefined;
    const { allow_all: allowsAll = byDefault, mode: chosenMode, ...others } = chosen;
    const wanted = shortMode(chosenMode) ?? usual.mode;
    const mode = resume ? atMost(MODE_ORDER, wanted, shortMode(ceiling.mode) ?? 'agent') : wanted;
    const most = resume && ceiling.allow_all !== 'on' && mode !== 'autopilot' ? 'off' : undefined;
    // Autopilot turns "allow all" on, so that is set last.
    return { ...others, mode, allow_all: most ?? allowsAll };
  }

  protected override standardized(update: Json): Json | undefined {
    if (update.sessionUpdate !== 'agent_message_chunk' && update.sessionUpdate !== 'agent_thought_chunk') return update;
    const text = str(obj(update.content).text) ?? '';
    const retries = NOTICE.test(text) && /\bretry/i.test(text);
    if (retries || this.retries)
      this.emit({ type: 'status', status: { note: retries ? oneLine(text.replace(/^\w+: /, ''), 200) : null } });
    this.retries = retries;
    // Nothing tells a subagent's words from the session's, other than that the session is waiting for it.
    const delegates = this.stream.running.some(({ rawInput }) => obj(rawInput).agent_type);
    return delegates || NOTICE.test(text) ? undefined : update;
  }

  /** The composer shows only a control's value, and "Off" alone says nothing. */
  protected override labelled(control: Control): Control {
    if (control.id !== 'allow_all') return control;
    const options = control.options.map((option) => ({
      ...option,
      label: option.value === 'on' ? 'Allow All' : 'Ask First',
    }));
    return { ...control, label: 'Approvals', options };
  }

  protected override recorderOf(live: Live): Recorder {
    const file = path.join(copilotHome(this.launch.env), 'session-state', checkedUuid(this.id), 'events.jsonl');
    const tail = new FileTail(this.info.label, copilotFormat, async () => (fs.existsSync(file) ? file : undefined));
    return new Follower(tail, live, { recordsEnds: true });
  }
}
