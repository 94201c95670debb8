import type { RewindPreview } from '../../../protocol/intents.ts';
import { type Json, num, obj, objects, str, strings } from '../../../protocol/json.ts';
import type { Prompt } from '../../../protocol/live.ts';
import type { Answer } from '../../../protocol/requests.ts';
import { within } from '../../base/timing.ts';
import { type AgentEvent, type AgentSession, QUOTE_NOTICE, type ToolHost } from '../contract.ts';
import type { Asking } from '../elicitation.ts';
import type { ClaudeCli } from './cli.ts';
import { commandsOf, controlsOf, type InForce } from './controls.ts';
import { askingOf } from './requests.ts';
import { ClaudeStream } from './stream.ts';
import { ToolChannel } from './toolChannel.ts';
import { limitsIn } from './usage.ts';

export class ClaudeSession implements AgentSession {
  private readonly stream: ClaudeStream;
  private readonly asked = new Map<string, Asking>();
  private tools?: ToolChannel;
  private terminalOnly: string[] = [];
  private models: Json[] = [];
  private commands: unknown;
  private readonly inForce: InForce = {};
  private chosenModel?: string;

  constructor(
    private readonly cli: ClaudeCli,
    public id: string,
    private readonly emit: (event: AgentEvent) => void,
  ) {
    this.stream = new ClaudeStream(emit);
    cli.onMessage = (message) => this.take(message);
  }

  get needsProcess(): boolean {
    return this.stream.schedule.isPending;
  }

  async initialize(tools: ToolHost): Promise<Json> {
    const channel = (this.tools = new ToolChannel(
      (message) => void this.cli.request('mcp_message', { server_name: tools.name, message }).catch(() => {}),
    ));
    await tools.connect(channel, (meta) => ({
      agent: 'claude',
      id: this.id,
      callId: str(meta['claudecode/toolUseId']),
    }));
    void this.cli.process.ended.then(() => channel.close());
    const reply = await this.cli.request('initialize', {
      sdkMcpServers: [tools.name],
      // Otherwise an interrupt ends every background task too.
      perTaskStopAffordance: true,
    });
    [this.models, this.commands, this.inForce.mode] = [
      objects(reply.models),
      reply.commands,
      str(reply.current_permission_mode),
    ];
    this.emit({ type: 'status', status: { commands: commandsOf(this.commands, []) } });
    await this.readSettings();
    return reply;
  }

  async send(id: string, { text, images, typed, from }: Prompt): Promise<void> {
    const pictures = images.map(({ mediaType, data }) => ({
      type: 'image',
      source: { type: 'base64', media_type: mediaType, data },
    }));
    const content = pictures.length ? [...pictures, ...(text.trim() ? [{ type: 'text', text }] : [])] : text;
    this.stream.expect(id);
    this.cli.process.write({
      type: 'user',
      uuid: id,
      message: { role: 'user', content },
      parent_tool_use_id: null,
      origin: typed ? { kind: 'human' } : undefined,
      // Otherwise the CLI reads any file that follows an "@", without asking.
      client_composed: !!from || text.includes(QUOTE_NOTICE) || undefined,
    });
  }

  steer(id: string, prompt: Prompt): Promise<void> {
    return this.send(id, prompt);
  }

  async interrupt(): Promise<void> {
    await this.cli.request('interrupt', { cancel_queued: true });
  }

  async answer(requestId: string, answer: Answer): Promise<void> {
    const response = this.asked.get(requestId)?.reply(answer);
    if (!response) return;
    this.asked.delete(requestId);
    this.cli.respond(requestId, { response });
    const allowances = objects(response.updatedPermissions).filter(
      ({ type, destination }) => destination === 'session' && type !== 'setMode',
    );
    if (allowances.length) this.emit({ type: 'allowed', allowances });
  }

  async setControl(id: string, value: string): Promise<void> {
    if (id === 'mode') {
      this.inForce.mode = str((await this.cli.request('set_permission_mode', { mode: value })).mode) ?? value;
    } else if (id === 'model') {
      await this.cli.request('set_model', { model: value });
      this.inForce.model = this.chosenModel = value;
    } else {
      await this.cli.request('apply_flag_settings', { settings: { effortLevel: value } });
    }
    await this.readSettings();
  }

  subagentOf(callId: string): string | undefined {
    const taskId = this.stream.taskOf(callId);
    return taskId && `${this.id}/${taskId}`;
  }

  async stopTask(id: string): Promise<void> {
    await this.cli.request('stop_task', { task_id: id });
  }

  async previewRewind(messageId: string): Promise<RewindPreview> {
    const reply = await this.cli
      .request('rewind_files', { user_message_id: messageId, dry_run: true })
      .catch((): Json => ({}));
    return { files: reply.canRewind ? strings(reply.filesChanged) : null };
  }

  async rewind(prompts: string[], restoreFiles: boolean): Promise<boolean> {
    const reply = await this.cli.request('rewind_conversation', {
      target_message_uuid: prompts[0],
      last_seen_user_message_uuid: prompts.at(-1),
    });
    // A process that resumed a conversation has only what came after its last compaction.
    if (reply.reason === 'target_not_found') return false;
    if (!reply.rewound)
      throw new Error(`Claude Code could not rewind to that prompt: ${str(reply.error) ?? 'it gave no reason'}.`);
    if (!restoreFiles) return true;
    const files = await this.cli.request('rewind_files', { user_message_id: prompts[0] });
    if (!files.canRewind)
      throw new Error(`The conversation was rewound, but the files were not restored: ${str(files.error) ?? ''}`);
    return true;
  }

  async stop(): Promise<void> {
    // With only its input closed, the CLI would finish the turn.
    if (this.stream.inTurn) await within(3000, this.interrupt(), 'no answer').catch(() => {});
    await this.cli.process.end();
  }

  /** Older versions lack this request, and then report the model with each turn. */
  private async readSettings(): Promise<void> {
    const applied = obj((await this.cli.request('get_settings').catch((): Json => ({}))).applied);
    this.inForce.model = str(applied.model) ?? this.inForce.model;
    this.inForce.effort = str(applied.effort);
    this.reportControls();
  }

  private reportControls(): void {
    this.emit({ type: 'status', status: { controls: controlsOf(this.models, this.inForce, this.chosenModel) } });
  }

  private async readAfterTurn(): Promise<void> {
    await this.readSettings();
    // Any other detail makes calls to the API.
    const context = await this.cli.request('get_context_usage', { detail: 'summary' });
    const [used, size] = [num(context.totalTokens), num(context.maxTokens)];
    if (used !== undefined && size) this.emit({ type: 'status', status: { context: { used, size } } });
  }

  private take(message: Json): void {
    const requestId = str(message.request_id) ?? '';
    if (message.type === 'control_request') this.ask(requestId, obj(message.request));
    else if (message.type === 'control_cancel_request' && this.asked.delete(requestId))
      this.emit({ type: 'withdrawn', requestId });
    else if (message.type === 'system' && !message.parent_tool_use_id) this.system(message);
    else if (message.type === 'rate_limit_event')
      this.emit({ type: 'limits', limits: limitsIn(obj(message.rate_limit_info), Date.now()) });
    else if (message.type === 'result') this.readAfterTurn().catch(() => {});
    this.stream.take(message);
  }

  private ask(id: string, request: Json): void {
    if (request.subtype === 'mcp_message')
      return this.tools?.receive(obj(request.message), (reply) =>
        this.cli.respond(id, { response: { mcp_response: reply } }),
      );
    const asking = askingOf(request);
    if (!asking) return this.cli.respond(id, { error: `Muster does not handle ${str(request.subtype)}` });
    this.asked.set(id, asking);
    const from = request.agent_id ? (this.stream.taskTitle(request.agent_id) ?? 'Subagent') : undefined;
    this.emit({
      type: 'request',
      request: { ...asking.request, id, at: Date.now(), from, callId: str(request.tool_use_id) },
    });
  }

  private system(message: Json): void {
    if (message.subtype === 'init') {
      const id = str(message.session_id);
      if (id && id !== this.id) this.emit({ type: 'switched', id: (this.id = id) });
      this.inForce.model = str(message.model) ?? this.inForce.model;
    }
    if (message.subtype === 'commands_changed') this.commands = message.commands;
    if (message.subtype === 'init' || message.subtype === 'commands_changed') {
      if (message.terminal_slash_commands) this.terminalOnly = strings(message.terminal_slash_commands);
      this.emit({ type: 'status', status: { commands: commandsOf(this.commands, this.terminalOnly) } });
    }
    if (message.subtype === 'status')
      this.emit({ type: 'status', status: { note: message.status === 'compacting' ? 'Compacting' : null } });
    if (typeof message.permissionMode === 'string') {
      this.inForce.mode = message.permissionMode;
      this.reportControls();
    }
  }
}
