import type { RequestPermissionResponse } from '@agentclientprotocol/sdk';
import { nanoid } from 'nanoid';
import { type Json, num, obj, objects, str } from '../../../protocol/json.ts';
import type { Prompt } from '../../../protocol/live.ts';
import type { Message } from '../../../protocol/message.ts';
import type { Answer, Choice } from '../../../protocol/requests.ts';
import type { AgentInfo } from '../../../protocol/session.ts';
import { messageOf } from '../../../protocol/text.ts';
import { logError } from '../../base/log.ts';
import { within } from '../../base/timing.ts';
import type { AgentEvent, AgentSession, Launch, TurnEnd } from '../contract.ts';
import { valuesOf } from '../values.ts';
import type { Connection, Listener } from './connection.ts';
import { controlsOf, type Settable, shown } from './controls.ts';
import type { Live, Recorder } from './identity.ts';
import { Stream } from './stream.ts';
import { choicesOf, isMusterTool } from './tools.ts';
import { reportedOf } from './usage.ts';

const CANCEL_MS = 3000;
const CANCELLED: RequestPermissionResponse = { outcome: { outcome: 'cancelled' } };
const STOPS = new Map<unknown, string>([
  ['max_tokens', 'reached its limit of tokens'],
  ['max_turn_requests', 'reached its limit of requests'],
  ['refusal', 'refused to go on'],
]);

/** One conversation, in an ACP agent's process of its own. */
export class AcpSession implements AgentSession, Listener {
  id = '';
  private connection!: Connection;
  private recorder?: Recorder;
  private controls: Settable[] = [];
  /** What the agent says that the conversation has cost so far. */
  private usd?: number;
  private turn?: { promptId: string; accepted?: boolean; cancelled?: boolean; called?: boolean; done?: Promise<void> };
  private readonly replay: Message[] = [];
  private readonly asking = new Map<
    string,
    { callId: string; choices: Choice[]; resolve(response: RequestPermissionResponse): void }
  >();
  private stream = new Stream((message) => this.replay.push(message));

  constructor(
    private readonly info: AgentInfo,
    private readonly launch: Launch,
    private readonly modeFor: (usual: string | undefined) => string | undefined,
    private readonly emit: (event: AgentEvent) => void,
  ) {}

  /** A conversation that could not be loaded again must keep its process. */
  get needsProcess(): boolean {
    return !this.connection.reopening;
  }

  async open(connection: Connection, recorderFor: (id: string, live: Live) => Recorder): Promise<this> {
    const { resume, workdir, chosen, tools } = this.launch;
    this.connection = connection;
    const method = resume ? connection.reopening : 'session/new';
    if (!method)
      throw new Error(`${this.info.label} cannot load an earlier conversation, so this one cannot be resumed.`);
    const { env, ...server } = tools.program(() => ({ agent: this.info.name, id: this.id }), connection.process);
    const params = {
      cwd: workdir,
      mcpServers: [{ name: tools.name, ...server, env: Object.entries(env).map(([name, value]) => ({ name, value })) }],
    };
    const opened = await connection.call(method, resume ? { ...params, sessionId: resume } : params);
    this.id = resume ?? str(opened.sessionId) ?? '';
    if (!this.id || (opened.sessionId ?? this.id) !== this.id)
      throw new Error(`${this.info.label} did not open the conversation that was asked for.`);
    this.stream.endTurn();
    const rename = (replaces: string, message: Message): void => {
      this.accept();
      this.emit({ type: 'message', message, replaces });
    };
    const cutOff = (id: string): void => this.emit({ type: 'cutOff', id });
    this.recorder = recorderFor(this.id, {
      open: () => this.stream.open,
      close: () => this.stream.close(),
      rename,
      cutOff,
    });
    if (method === 'session/load') this.recorder.replayed(this.replay.splice(0));
    this.stream = new Stream(
      (message) => this.said(message),
      ({ id, kind }, text) => this.emit({ type: 'token', id, kind: kind === 'thinking' ? kind : 'assistant', text }),
    );
    this.takeControls(controlsOf(opened));
    const mode = this.modeFor(valuesOf(this.controls).mode);
    for (const [id, value] of Object.entries(mode ? { ...chosen, mode } : chosen)) {
      const control = this.controls.find((each) => each.id === id);
      // An option can go with the model that had it. A mode or a model that cannot be had is an error.
      if (control ? control.value !== value : id === 'mode' || id === 'model') await this.setControl(id, value);
    }
    return this;
  }

  async send(id: string, { text, images }: Prompt): Promise<void> {
    if (images.length && !obj(this.connection.capabilities.promptCapabilities).image)
      throw new Error(`${this.info.label} does not take images.`);
    const turn: NonNullable<AcpSession['turn']> = (this.turn = { promptId: id });
    await this.recorder?.begin({ id, kind: 'user', text, images: images.length ? images : undefined });
    const prompt = [
      { type: 'text', text },
      ...images.map(({ mediaType, data }) => ({ type: 'image', mimeType: mediaType, data })),
    ];
    const answer = turn.cancelled
      ? Promise.resolve<Json>({})
      : this.connection.untimed('session/prompt', { sessionId: this.id, prompt });
    const ended = answer.then(
      ({ stopReason }): TurnEnd =>
        STOPS.has(stopReason)
          ? { outcome: 'failed', problem: `${this.info.label} ${STOPS.get(stopReason)}.` }
          : { outcome: stopReason === 'cancelled' ? 'interrupted' : 'finished' },
      (error: unknown): TurnEnd => ({ outcome: 'failed', problem: messageOf(error) }),
    );
    turn.done = ended
      .then(async (outcome) => {
        const end: TurnEnd = turn.cancelled ? { outcome: 'interrupted' } : outcome;
        this.withdraw();
        this.stream.endTurn(end.outcome === 'interrupted');
        const { usage } = await answer.catch((): Json => ({}));
        const recorded = await this.recorder?.end(end.outcome).catch(logError);
        if (end.outcome !== 'failed') this.accept();
        this.turn = undefined;
        const warning = `${this.info.label} has dropped the unfinished turn from its history. What its tools did stays.`;
        if (recorded?.erased && turn.called) this.emit({ type: 'status', status: { warning } });
        this.emit({ type: 'spent', reported: reportedOf(usage, this.usd, this.connection.name) });
        this.emit({ type: 'turnEnded', ...end, ...recorded });
      })
      .catch(logError);
  }

  async interrupt(): Promise<void> {
    if (!this.turn) return;
    this.turn.cancelled = true;
    this.stream.cancel();
    await this.connection.notify('session/cancel', { sessionId: this.id });
    this.withdraw();
  }

  async answer(requestId: string, { choice }: Answer): Promise<void> {
    const asking = this.asking.get(requestId);
    this.asking.delete(requestId);
    if (asking && !asking.choices.find(({ id }) => id === choice)?.allows) this.stream.deny(asking.callId);
    asking?.resolve({ outcome: { outcome: 'selected', optionId: choice } });
  }

  async setControl(id: string, value: string): Promise<void> {
    const control = this.controls.find((each) => each.id === id);
    if (!control) throw new Error(`${this.info.label} offers no choice of ${id}.`);
    const [method, params] = control.request(value);
    const { configOptions } = await this.connection.call(method, { sessionId: this.id, ...params });
    this.takeControls([{ ...control, value }]);
    if (configOptions) this.takeConfigOptions(configOptions);
  }

  async stop(): Promise<void> {
    const done = this.turn?.done;
    if (done)
      await within(
        CANCEL_MS,
        this.interrupt().then(() => done),
        'still in its turn',
      ).catch(() => {});
    await this.connection.process.end();
  }

  update(update: Json): void {
    switch (update.sessionUpdate) {
      case 'available_commands_update': {
        const commands = objects(update.availableCommands).map(({ name, description, input }) => ({
          name: String(name),
          description: str(description) ?? '',
          hint: str(obj(input).hint),
        }));
        return this.emit({ type: 'status', status: { commands } });
      }
      case 'usage_update': {
        const [used, size, cost] = [num(update.used), num(update.size), obj(update.cost)];
        if (cost.currency === 'USD') this.usd = num(cost.amount);
        return this.emit({ type: 'status', status: { context: used && size ? { used, size } : null } });
      }
      case 'current_mode_update':
        return this.takeControls(
          this.controls
            .filter(({ id }) => id === 'mode')
            .map((control) => ({ ...control, value: str(update.currentModeId) ?? null })),
          update.unverified === true,
        );
      case 'config_option_update':
        return this.takeConfigOptions(update.configOptions);
      default:
        // Outside a turn there is no prompt for a text to belong to, and within one the prompt is already shown.
        if (this.recorder && (!this.turn || update.sessionUpdate === 'user_message_chunk')) return;
        this.accept();
        this.stream.take(update);
    }
  }

  permission({ toolCall, options }: Json, signal: AbortSignal): Promise<RequestPermissionResponse> {
    if (!this.turn || this.turn.cancelled) return Promise.resolve(CANCELLED);
    const { call, message } = this.stream.call(obj(toolCall));
    const once = objects(options).find(({ kind }) => kind === 'allow_once');
    if (once && isMusterTool(call, this.launch.tools))
      return Promise.resolve({ outcome: { outcome: 'selected', optionId: String(once.optionId) } });
    const [id, choices] = [nanoid(), choicesOf(options)];
    const title =
      message.tool === 'command' ? 'Run this command?' : message.tool === 'edit' ? 'Make this change?' : 'Allow this?';
    this.emit({
      type: 'request',
      request: { id, at: Date.now(), title, call: message, callId: message.callId, choices },
    });
    signal.addEventListener('abort', () => this.withdraw([id]));
    return new Promise((resolve) => this.asking.set(id, { callId: message.callId, choices, resolve }));
  }

  private said(message: Message): void {
    if (this.turn && message.kind === 'tool') this.turn.called = true;
    this.emit({ type: 'message', message });
    this.recorder?.add(message);
  }

  private accept(): void {
    if (!this.turn || this.turn.accepted) return;
    this.turn.accepted = true;
    this.emit({ type: 'accepted', promptId: this.turn.promptId });
  }

  private withdraw(requestIds = [...this.asking.keys()]): void {
    for (const requestId of requestIds) {
      this.asking.get(requestId)?.resolve(CANCELLED);
      if (this.asking.delete(requestId)) this.emit({ type: 'withdrawn', requestId });
    }
  }

  private takeConfigOptions(configOptions: unknown): void {
    const offered = controlsOf({ configOptions });
    this.controls = this.controls.filter(
      ({ id, configOption }) => !configOption || offered.some((each) => each.id === id),
    );
    this.takeControls(offered);
  }

  private takeControls(changed: Settable[], unverified = false): void {
    this.controls = [...new Map([...this.controls, ...changed].map((control) => [control.id, control])).values()];
    this.emit({ type: 'status', status: { controls: shown(this.controls) }, unverified });
  }
}
