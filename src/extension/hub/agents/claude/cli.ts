import path from 'node:path';
import { type Json, obj, str } from '../../../protocol/json.ts';
import { AgentProcess } from '../agentProcess.ts';
import { Calls } from '../calls.ts';
import type { Environment } from '../contract.ts';
import { findProgram, type Program } from '../../base/program.ts';

export const LABEL = 'Claude Code';
const STREAM_JSON = [
  '-p',
  '--input-format',
  'stream-json',
  '--output-format',
  'stream-json',
  '--verbose',
  '--include-partial-messages',
  '--replay-user-messages',
  '--permission-prompt-tool',
  'stdio',
];

/** Anthropic's extension carries a `claude` of its own, which is the only one that many people have. */
function bundledClaude({ extensions = {} }: Environment['settings']): string | undefined {
  const folder = extensions['anthropic.claude-code'];
  return (
    folder && path.join(folder, 'resources', 'native-binary', process.platform === 'win32' ? 'claude.exe' : 'claude')
  );
}

export function findClaude({ env, settings }: Environment): Promise<Program> {
  const { claude: configured } = settings.paths;
  const spec = {
    label: LABEL,
    command: configured || 'claude',
    setting: 'muster.claude.path',
    installFrom: '@anthropic-ai/claude-code',
  };
  return findProgram({ ...spec, otherwise: configured ? undefined : bundledClaude(settings) }, env);
}

/** A headless `claude`, and its control protocol. */
export class ClaudeCli {
  private readonly calls: Calls;
  onMessage: (message: Json) => void = () => {};

  private constructor(readonly process: AgentProcess) {
    this.calls = new Calls(process, LABEL);
    process.listen((message) => {
      if (message.type !== 'control_response') return this.onMessage(message);
      const { request_id: id, subtype, response, error } = obj(message.response);
      this.calls.settle(id, response, subtype === 'error' ? (str(error) ?? 'refused') : undefined);
    });
  }

  static async start(program: Program, args: string[], workdir: string): Promise<ClaudeCli> {
    // Checkpoints are on in a terminal, and are what lets Edit and Resend restore files.
    const env = { CLAUDE_CODE_ENABLE_SDK_FILE_CHECKPOINTING: '1', ...program.env };
    return new ClaudeCli(await AgentProcess.start({ ...program, env }, [...STREAM_JSON, ...args], workdir));
  }

  request(subtype: string, fields: Json = {}): Promise<Json> {
    return this.calls.make(subtype, (id) => ({
      type: 'control_request',
      request_id: id,
      request: { subtype, ...fields },
    }));
  }

  respond(requestId: string, outcome: { response: Json } | { error: string }): void {
    const subtype = 'error' in outcome ? 'error' : 'success';
    this.process.write({ type: 'control_response', response: { subtype, request_id: requestId, ...outcome } });
  }
}
