import type { RequestPermissionResponse } from '@agentclientprotocol/sdk';
import { nanoid } from 'nanoid';
import { defined, type Json, num, obj, objects, str } from '../../../protocol/json.ts';
import type { Control, Prompt } from '../../../protocol/live.ts';
import type { Message } from '../../../protocol/message.ts';
import type { Answer, PendingRequest } from '../../../protocol/requests.ts';
import type { AgentInfo } from '../../../protocol/session.ts';
import { messageOf } from '../../../protocol/text.ts';
import { logError } from '../../base/log.ts';
import { within } from '../../base/timing.ts';
import type { AgentEvent, AgentSession, Launch, ToolProgram, TurnEnd } from '../contract.ts';
import { valuesOf } from '../values.ts';
import type { Connection, Listener } from './connection.ts';
import { controlsOf, type Settable, shortMode, shown } from './controls.ts';
import { JournalRecorder, type Live, type Recorder } from './identity.ts';
import { Stream } from './stream.ts';
import { choicesOf, isMusterTool, titleOf } from './tools.ts';
import { reportedOf } from './usage.ts';

const CANCEL_MS = 3000;
const CANCELLED: RequestPermissionResponse = { outcome: { outcome: 'cancelled' } };
const STOPS = new Map<unknown, string>([
  ['max_tokens', 'reached its limit of tokens'],
  ['max_turn_requests', 'reached its limit of requests'],
  ['refusal', 'refused to go on'],
]);

/** What a launch adds to the agent's command. */
export interface Additions {
  args: string[];
  env: Record<string, string>;
}

export type Connect = (additions: Additions, listener: Listener) => Promise<Connection>;

/** One conversation, in an ACP agent's process of its own. A subclass has what one agent does its own way. */
export class AcpSession implements AgentSession {
  id = '';
  protected connection!: Connection;
  private recorder?: Recorder;
  private controls: Settable[] = [];
  /** What the agent says that the conversation has cost so far. */
  private usd?: number;
  private turn?: {
    promptId: string;
    accepted?: boolean;
    cancelled?: boolean;
    called?: boolean;
    cancelling?: Promise<void>;
    done?: Promise<void>;
  };
  private readonly replay: Message[] = [];
  private readonly asking = new Map<string, (answer: Answer | undefined) => void>();
  protected stream = new Stream((message) => this.replay.push(message));

  constructor(
    protected readonly info: AgentInfo,
    protected readonly launch: Launch,
    protected readonly emit: (event: AgentEvent) => void,
  ) {}

  /** A conversation that could not be loaded again must keep its process. */
  get needsProcess(): boolean {
    return !this.connection.reopening;
  }

  /** Starts the process and opens the conversation, or else leaves nothing running. */
  async start(connect: Connect): Promise<this> {
    const ended = Promise.withResolvers<string>();
    const server = this.launch.tools.program(() => ({ agent: this.info.name, id: this.id }), { ended: ended.promise });
    try {
      this.connection = await connect(await this.additions(server), {
        started: (link) => {
          void link.ended.then(ended.resolve);
          this.emit({ type: 'process', link });
        },
        update: (update) => this.update(this.standardized(update) ?? {}),
        permission: (params, signal) => this.permission(params, signal),
      });
      await this.open(server);
      return this;
    } catch (error) {
      await this.connection?.process.end(true);
      ended.resolve(messageOf(error));
      throw error;
    }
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
        const told: TurnEnd = turn.cancelled ? { outcome: 'interrupted' } : outcome;
        this.withdraw();
        await turn.cancelling?.catch(() => {});
        this.stream.endTurn(told.outcome === 'interrupted');
        const { usage } = await answer.catch((): Json => ({}));
        const end = (await this.recorder?.end(told).catch(logError)) ?? told;
        if (end.outcome !== 'failed') this.accept();
        this.turn = undefined;
        const warning = `${this.info.label} has dropped the unfinished turn from its history. What its tools did stays.`;
        if (end.erased && turn.called) this.emit({ type: 'status', status: { warning } });
        this.emit({ type: 'spent', reported: reportedOf(usage, this.usd, this.connection.name) });
        this.emit({ type: 'turnEnded', ...end });
      })
      .catch(logError);
  }

  async interrupt(): Promise<void> {
    if (!this.turn) return;
    this.turn.cancelled = true;
    this.stream.cancel();
    await (this.turn.cancelling = this.cancel());
    this.withdraw();
  }

  async answer(requestId: string, answer: Answer): Promise<void> {
    const resolve = this.asking.get(requestId);
    this.asking.delete(requestId);
    resolve?.(answer);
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

  /** `server` is the program that serves Muster's tools. */
  protected async additions(_server: ToolProgram): Promise<Additions> {
    return { args: [], env: {} };
  }

  /** The call that opens the conversation. */
  protected async opening({ env, ...server }: ToolProgram): Promise<[method: string, params: Json]> {
    const { resume, workdir, tools } = this.launch;
    const method = resume ? this.connection.reopening : 'session/new';
    if (!method) throw new Error(`${this.info.label} cannot load an earlier session, so this one cannot be resumed.`);
    const variables = Object.entries(env).map(([name, value]) => ({ name, value }));
    const mcpServers = [{ name: tools.name, ...server, env: variables }];
    return [method, defined({ sessionId: resume, cwd: workdir, mcpServers })];
  }

  /**
   * The values for the controls of a session that came up with `usual`, in the order to set them. Nothing says which of
   * an agent's modes is wider, so a conversation that goes on gets its last.
   */
  protected wanted(usual: Record<string, string>): Record<string, string | undefined> {
    const { resume, fork, chosen, ceiling } = this.launch;
    return { ...chosen, mode: chosen.mode ?? ((resume ?? fork) && usual.mode ? ceiling.mode : undefined) };
  }

  /** Asks the agent to stop its turn. The turn does not end before this resolves. */
  protected cancel(): Promise<void> {
    return this.connection.notify('session/cancel', { sessionId: this.id });
  }

  /** An update as the protocol has it. Undefined drops it. */
  protected standardized(update: Json): Json | undefined {
    return update;
  }

  /** A control as the person sees it. */
  protected labelled(control: Control): Control {
    return control;
  }

  protected recorderOf(_live: Live): Recorder {
    return new JournalRecorder(this.launch.journal, this.id, this.launch.workdir);
  }

  /** Puts a request to the person. The answer is undefined if it is withdrawn, as by `signal` or the end of the turn. */
  protected ask(request: Omit<PendingRequest, 'id' | 'at'>, signal: AbortSignal): Promise<Answer | undefined> {
    if (!this.turn || this.turn.cancelled || signal.aborted) return Promise.resolve(undefined);
    const id = nanoid();
    this.emit({ type: 'request', request: { ...request, id, at: Date.now() } });
    signal.addEventListener('abort', () => this.withdraw([id]));
    return new Promise((resolve) => this.asking.set(id, resolve));
  }

  private async open(server: ToolProgram): Promise<void> {
    const [method, params] = await this.opening(server);
    const opened = await this.connection.call(method, params);
    this.id = str(params.sessionId) ?? str(opened.sessionId) ?? '';
    if (!this.id || (opened.sessionId ?? this.id) !== this.id)
      throw new Error(`${this.info.label} did not open the session that was asked for.`);
    this.stream.endTurn();
    this.recorder = this.recorderOf({
      open: () => this.stream.open,
      close: () => this.stream.close(),
      rename: (replaces, message) => {
        this.accept();
        this.emit({ type: 'message', message, replaces });
      },
      cutOff: (id) => this.emit({ type: 'cutOff', id }),
      retract: (ids) => this.emit({ type: 'retracted', ids }),
    });
    if (method === 'session/load') this.recorder.replayed(this.replay.splice(0));
    this.stream = new Stream(
      (message) => this.said(message),
      ({ id, kind }, text) => this.emit({ type: 'token', id, kind: kind === 'thinking' ? kind : 'assistant', text }),
    );
    this.takeControls(controlsOf(opened));
    for (const [id, value] of Object.entries(this.wanted(valuesOf(this.controls)))) {
      const control = this.controls.find((each) => each.id === id);
      // An option can go with the model that had it. A mode or a model that cannot be had is an error.
      if (value && (control ? control.value !== value : id === 'mode' || id === 'model'))
        await this.setControl(id, value);
    }
  }

  private update(update: Json): void {
    switch (update.sessionUpdate) {
      case undefined:
        return;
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
            .map((control) => ({ ...control, value: shortMode(str(update.currentModeId)) })),
          update.unverified === true,
        );
      case 'config_option_update':
        return this.takeConfigOptions(update.configOptions);
      default:
        // Outside a turn there is no prompt for a text to belong to, and within one the prompt is already shown.
        if (this.recorder && (!this.turn || update.sessionUpdate === 'user_message_chunk')) return;
        if (!this.recorder?.confirmsPrompts) this.accept();
        this.stream.take(update);
    }
  }

  private async permission({ toolCall, options }: Json, signal: AbortSignal): Promise<RequestPermissionResponse> {
    if (!this.turn || this.turn.cancelled) return CANCELLED;
    const { call, message } = this.stream.call(obj(toolCall));
    const once = objects(options).find(({ kind }) => kind === 'allow_once');
    if (once && isMusterTool(call, this.launch.tools))
      return { outcome: { outcome: 'selected', optionId: String(once.optionId) } };
    const [{ callId }, choices] = [message, choicesOf(options)];
    const answer = await this.ask({ title: titleOf(message), call: message, callId, choices }, signal);
    if (!answer) return CANCELLED;
    if (!choices.find(({ id }) => id === answer.choice)?.allows) this.stream.deny(callId);
    return { outcome: { outcome: 'selected', optionId: answer.choice } };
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
      this.asking.get(requestId)?.(undefined);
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
    this.emit({
      type: 'status',
      status: { controls: shown(this.controls).map((control) => this.labelled(control)) },
      unverified,
    });
  }
}
