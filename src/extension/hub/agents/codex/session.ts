import { randomUUID } from 'node:crypto';
import type { RewindPreview } from '../../../protocol/intents.ts';
import { type Json, obj, objects, str } from '../../../protocol/json.ts';
import type { Prompt } from '../../../protocol/live.ts';
import type { Answer } from '../../../protocol/requests.ts';
import { poll } from '../../base/timing.ts';
import type { AgentEvent, AgentSession, Launch } from '../contract.ts';
import type { Asking } from '../elicitation.ts';
import { valuesOf } from '../values.ts';
import { choicesWithin, COMMANDS, controlsOf, type Lists, settingsChange } from './controls.ts';
import { OWN_READ_ONLY } from './permissions.ts';
import { askingOf, planRequest, subjectsOf } from './requests.ts';
import type { AppServer, Lease, ServerMessage, ThreadListener } from './server.ts';
import { CodexStream } from './stream.ts';
import { type OpenedThread, turnOf } from './threads.ts';

const inputOf = ({ text, images }: Prompt): Json[] => [
  ...images.map(({ mediaType, data }) => ({ type: 'image', url: `data:${mediaType};base64,${data}` })),
  ...(text.trim() ? [{ type: 'text', text, text_elements: [] }] : []),
];

type Wanted = Pick<Launch, 'chosen' | 'ceiling'>;

interface Setup {
  lists: Lists;
  /** Starts the thread that takes over after /clear. */
  startAnother(): Promise<OpenedThread>;
  /** What the person allowed an earlier process for this session. Codex itself keeps that only in memory. */
  allowances: string[];
}

export class CodexSession implements AgentSession, ThreadListener {
  private readonly server: AppServer;
  private readonly stream: CodexStream;
  private readonly asked = new Map<string, Asking & { serverId: unknown; threadId: string; subjects: string[] }>();
  private readonly chosen = new Map<string, string>();
  private settings: Json = {};
  private proposal?: { plan: string; requestId?: string };
  private awaitsTurn = false;
  private closed = false;
  /** The id of the turn that ended last. */
  private lastEnded: unknown;
  private named = false;

  /** Listens from the start, since a thread that is joined replays its requests before the reply comes. */
  constructor(
    private readonly lease: Lease,
    public id: string,
    private readonly setup: Setup,
    private readonly emit: (event: AgentEvent) => void,
  ) {
    this.server = lease.server;
    this.stream = new CodexStream(emit);
    this.server.listeners.add(this);
  }

  /** The definition of the thread's permission profile, if that is Muster's and so unknown to any other Codex. */
  get ownProfile(): Json | undefined {
    const profile = this.settings.permissions ?? obj(this.settings.activePermissionProfile).id;
    return profile === OWN_READ_ONLY ? this.setup.lists.readOnly : undefined;
  }

  /** Codex's terminal names a thread without a name after the first prompt typed there, however late that comes. */
  async nameIfUnnamed(name: string): Promise<void> {
    if (!this.named) await this.request('thread/name/set', { name });
  }

  /** Takes on the thread that `getThread` opens, or else lets go of the server. */
  async open(getThread: () => Promise<OpenedThread>, wanted: Wanted): Promise<this> {
    try {
      await this.adopt(await getThread(), wanted);
    } catch (error) {
      await this.stop(true);
      throw error;
    }
    return this;
  }

  private async adopt(thread: OpenedThread, { chosen, ceiling }: Wanted): Promise<void> {
    [this.id, this.settings, this.closed] = [thread.id, thread.settings, false];
    this.named = !!obj(thread.settings.thread).name;
    const controls = controlsOf(this.setup.lists, this.settings);
    this.emit({ type: 'status', status: { controls, commands: COMMANDS } });
    this.server.catchUp(this);
    for (const [id, value] of Object.entries(choicesWithin(controls, chosen, ceiling)))
      await this.setControl(id, value);
    if (obj(obj(thread.settings.thread).status).type === 'active') await this.joinTurn();
  }

  /** A thread that is joined in mid-turn does not announce that turn. */
  private async joinTurn(): Promise<void> {
    const [turn] = objects((await this.request('thread/turns/list', { limit: 1, itemsView: 'notLoaded' })).data);
    if (turn?.status === 'inProgress' && turn.id !== this.lastEnded)
      this.stream.take('turn/started', { threadId: this.id, turn });
  }

  owns(threadId: string): boolean {
    return threadId === this.id || this.stream.subagents.has(threadId);
  }

  async send(id: string, prompt: Prompt): Promise<void> {
    const [, command, argument = ''] = /^\/(clear|new|compact|review)(?:\s+([^]*))?$/.exec(prompt.text.trim()) ?? [];
    if (!command) {
      this.awaitsTurn = true;
      await this.request('turn/start', { clientUserMessageId: id, input: inputOf(prompt) });
      return;
    }
    if (command === 'compact') await this.request('thread/compact/start');
    if (command === 'review') {
      const target = argument ? { type: 'custom', instructions: argument } : { type: 'uncommittedChanges' };
      await this.request('review/start', { target, delivery: 'inline' });
    }
    const clears = command === 'clear' || command === 'new';
    if (clears) await this.clear();
    this.emit({ type: 'accepted', promptId: id });
    if (clears) this.emit({ type: 'turnEnded', outcome: 'finished' });
  }

  /** A turn can be steered or interrupted only once the server has announced it. */
  private async runningTurn(): Promise<string | undefined> {
    await poll(5000, () => !this.awaitsTurn);
    return this.stream.turns.get(this.id);
  }

  async steer(id: string, prompt: Prompt): Promise<void> {
    await this.request('turn/steer', {
      clientUserMessageId: id,
      input: inputOf(prompt),
      expectedTurnId: await this.runningTurn(),
    });
  }

  async interrupt(): Promise<void> {
    const turnId = await this.runningTurn();
    if (!turnId) return;
    const awaited = [...this.stream.awaited];
    await this.request('turn/interrupt', { turnId });
    // Codex only stops waiting for a command, which would go on to its end.
    const { data } = awaited.length ? await this.request('thread/backgroundTerminals/list') : { data: [] };
    for (const { itemId, processId } of objects(data))
      if (awaited.includes(str(itemId) ?? '')) await this.stopTask(str(processId) ?? '');
  }

  async answer(requestId: string, answer: Answer): Promise<void> {
    if (requestId === this.proposal?.requestId) return this.answerProposal(answer);
    const asked = this.asked.get(requestId);
    const result = asked?.reply(answer);
    if (!asked) return;
    this.asked.delete(requestId);
    // A denial has no field for a reason, so the reason joins the turn as a prompt.
    if (answer.reason?.trim()) {
      const { threadId } = asked;
      const input = inputOf({ text: answer.reason, images: [] });
      await this.server
        .request('turn/steer', { threadId, input, expectedTurnId: this.stream.turns.get(threadId) })
        .catch(() => {});
    }
    this.server.wire.write({ id: asked.serverId, result });
    if (result?.decision === 'acceptForSession') this.emit({ type: 'allowed', allowances: asked.subjects });
  }

  async setControl(id: string, value: string): Promise<void> {
    const change = settingsChange(id, value, this.settings, this.setup.lists);
    await this.request('thread/settings/update', change);
    this.settings = { ...this.settings, ...change };
    this.chosen.set(id, value);
  }

  async stopTask(id: string): Promise<void> {
    const turnId = this.stream.turns.get(id);
    await (turnId
      ? this.server.request('turn/interrupt', { threadId: id, turnId })
      : this.request('thread/backgroundTerminals/terminate', { processId: id }));
    await this.readTasks();
  }

  async previewRewind(): Promise<RewindPreview> {
    return { files: null };
  }

  async rewind([promptId = '']: string[]): Promise<boolean> {
    await this.request('thread/revert', { beforeTurnId: (await turnOf(this.server, this.id, promptId)).id });
    return true;
  }

  async stop(force = false): Promise<void> {
    if (this.id && !this.lease.joined) {
      await Promise.allSettled(
        [...this.stream.turns].map(([threadId, turnId]) => this.server.request('turn/interrupt', { threadId, turnId })),
      );
    }
    if (this.id) await this.leave().catch(() => {});
    this.server.listeners.delete(this);
    await this.lease.release(force);
  }

  take(message: ServerMessage): void {
    const { method, params } = message;
    if (message.id !== undefined) return this.ask(message);
    const own = params.threadId === this.id;
    if (method === 'serverRequest/resolved') this.withdraw(({ serverId }) => serverId === params.requestId);
    if (method === 'turn/completed') this.withdraw(({ threadId }) => threadId === params.threadId);
    if (own && method.startsWith('turn/')) this.awaitsTurn = false;
    if (own && method === 'turn/completed') this.lastEnded = obj(params.turn).id;
    if (own && method === 'thread/closed') this.closed = true;
    if (own && method === 'thread/settings/updated') {
      this.settings = obj(params.threadSettings);
      this.emit({ type: 'status', status: { controls: controlsOf(this.setup.lists, this.settings) } });
    }
    // Before the turn ends, so that a queued prompt cannot overtake it.
    if (own) this.followPlan(method, params);
    this.stream.take(method, params);
    const commandEnded = method === 'item/completed' && obj(params.item).type === 'commandExecution';
    if (method === 'turn/completed' || (!own && method === 'turn/started') || commandEnded)
      this.readTasks().catch(() => {});
  }

  /** The server ends a planning turn with its plan, and leaves asking about it to the client. */
  private followPlan(method: string, { item, turn }: Json): void {
    if (method === 'item/completed' && obj(item).type === 'plan' && !this.lease.joined)
      this.proposal = { plan: str(obj(item).text) ?? '' };
    if (method === 'turn/started' && this.proposal?.requestId)
      this.emit({ type: 'withdrawn', requestId: this.proposal.requestId });
    if (method === 'turn/started') this.proposal = undefined;
    if (method !== 'turn/completed' || obj(turn).status !== 'completed' || !this.proposal) return;
    this.proposal.requestId = randomUUID();
    this.emit({
      type: 'request',
      request: { ...planRequest(this.proposal.plan), id: this.proposal.requestId, at: Date.now() },
    });
  }

  private async answerProposal({ choice, reason }: Answer): Promise<void> {
    this.proposal = undefined;
    if (choice === 'allow') await this.setControl('style', 'default');
    const text = choice === 'allow' ? 'Implement the plan.' : reason?.trim();
    if (text) await this.request('turn/start', { input: inputOf({ text, images: [] }) });
  }

  private request(method: string, params: Json = {}): Promise<Json> {
    return this.server.request(method, { threadId: this.id, ...params });
  }

  private async leave(): Promise<void> {
    for (const threadId of this.stream.subagents.keys()) await this.server.request('thread/unsubscribe', { threadId });
    const { status } = await this.request('thread/unsubscribe');
    if (status === 'unsubscribed' && !this.lease.joined) await poll(3000, () => this.closed);
  }

  private async clear(): Promise<void> {
    const ceiling = valuesOf(controlsOf(this.setup.lists, this.settings));
    const thread = await this.setup.startAnother();
    this.setup.allowances = [];
    await this.leave();
    this.emit({ type: 'switched', id: thread.id });
    await this.adopt(thread, { chosen: Object.fromEntries(this.chosen), ceiling });
  }

  private async readTasks(): Promise<void> {
    const { data } = await this.request('thread/backgroundTerminals/list');
    const commands = objects(data).map((task) => ({ id: str(task.processId) ?? '', title: str(task.command) ?? '' }));
    const subagents = [...this.stream.subagents]
      .filter(([id]) => this.stream.turns.has(id))
      .map(([id, { title }]) => ({ id, title }));
    this.emit({
      type: 'status',
      status: { tasks: [...commands, ...subagents.map((task) => ({ ...task, subagent: true }))] },
    });
  }

  private ask(message: ServerMessage): void {
    const threadId = str(message.params.threadId) ?? '';
    const asking = askingOf(message.method, message.params, this.stream.calls.get(str(message.params.itemId) ?? ''));
    if (!asking) return this.server.refuse(message);
    // A thread that was joined in mid-turn never announced that turn.
    if (!this.stream.turns.has(threadId) && str(message.params.turnId))
      this.stream.turns.set(threadId, str(message.params.turnId)!);
    const subjects = subjectsOf(message.params, asking.request.call);
    if (subjects.length && subjects.every((subject) => this.setup.allowances.includes(subject))) {
      return this.server.wire.write({ id: message.id, result: { decision: 'acceptForSession' } });
    }
    // The server's own ids start again at 0 with each process, and an old answer must never fit a new request.
    const id = randomUUID();
    this.asked.set(id, { ...asking, serverId: message.id, threadId, subjects });
    this.emit({
      type: 'request',
      request: {
        ...asking.request,
        id,
        at: Date.now(),
        callId: str(message.params.itemId),
        from: this.stream.subagents.get(threadId)?.title,
      },
    });
  }

  private withdraw(matches: (asked: { serverId: unknown; threadId: string }) => boolean): void {
    for (const [requestId, asked] of this.asked) {
      if (matches(asked) && this.asked.delete(requestId)) this.emit({ type: 'withdrawn', requestId });
    }
  }
}
