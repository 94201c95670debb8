import { randomUUID } from 'node:crypto';
import type { RewindPreview } from '../../../protocol/intents.ts';
import { type Json, obj, objects, str } from '../../../protocol/json.ts';
import type { Prompt } from '../../../protocol/live.ts';
import type { Answer } from '../../../protocol/requests.ts';
import { poll } from '../../timing.ts';
import type { AgentEvent, AgentSession } from '../contract.ts';
import type { Asking } from '../elicitation.ts';
import { COMMANDS, controlsOf, type Lists, settingsChange } from './controls.ts';
import { askingOf } from './requests.ts';
import type { AppServer, Lease, ServerMessage, ThreadListener } from './server.ts';
import { CodexStream } from './stream.ts';
import { type OpenedThread, turnOf } from './threads.ts';

const inputOf = ({ text, images }: Prompt): Json[] => [
  ...images.map(({ mediaType, data }) => ({ type: 'image', url: `data:${mediaType};base64,${data}` })),
  ...(text.trim() ? [{ type: 'text', text, text_elements: [] }] : []),
];

export class CodexSession implements AgentSession, ThreadListener {
  private readonly server: AppServer;
  private readonly stream: CodexStream;
  private readonly asked = new Map<string, Asking & { serverId: unknown; threadId: string }>();
  private readonly chosen = new Map<string, string>();
  private settings: Json = {};
  private awaitsTurn = false;
  private closed = false;
  private stopping = false;

  /** Listens from the start, since a thread that is joined replays its requests before the reply comes. */
  constructor(
    private readonly lease: Lease,
    public id: string,
    private readonly lists: Lists,
    private readonly startAnother: () => Promise<OpenedThread>,
    private readonly emit: (event: AgentEvent) => void,
  ) {
    this.server = lease.server;
    this.stream = new CodexStream(emit);
    this.server.listeners.add(this);
  }

  get pid(): number {
    return this.server.wire.pid;
  }

  async adopt(thread: OpenedThread, chosen: Iterable<[string, string]>): Promise<void> {
    [this.id, this.settings, this.closed] = [thread.id, thread.settings, false];
    this.emit({ type: 'status', status: { controls: controlsOf(this.lists, this.settings), commands: COMMANDS } });
    for (const [id, value] of chosen) await this.setControl(id, value);
  }

  watchExit(): void {
    void this.server.wire.ended.then((problem) => this.stopping || this.emit({ type: 'died', problem }));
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
    await this.request('turn/steer', { clientUserMessageId: id, input: inputOf(prompt), expectedTurnId: await this.runningTurn() });
  }

  async interrupt(): Promise<void> {
    const turnId = await this.runningTurn();
    if (turnId) await this.request('turn/interrupt', { turnId });
  }

  async answer(requestId: string, answer: Answer): Promise<void> {
    const asked = this.asked.get(requestId);
    const result = asked?.reply(answer);
    if (!asked) return;
    this.asked.delete(requestId);
    // A denial has no field for a reason, so the reason joins the turn as a prompt.
    if (answer.reason?.trim()) {
      const { threadId } = asked;
      const input = inputOf({ text: answer.reason, images: [] });
      await this.server.request('turn/steer', { threadId, input, expectedTurnId: this.stream.turns.get(threadId) }).catch(() => {});
    }
    this.server.wire.write({ id: asked.serverId, result });
  }

  async setControl(id: string, value: string): Promise<void> {
    const change = settingsChange(id, value, this.settings);
    await this.request('thread/settings/update', change);
    this.settings = { ...this.settings, ...change };
    this.chosen.set(id, value);
  }

  async stopTask(id: string): Promise<void> {
    const turnId = this.stream.turns.get(id);
    await (turnId ? this.server.request('turn/interrupt', { threadId: id, turnId }) : this.request('thread/backgroundTerminals/terminate', { processId: id }));
    await this.readTasks();
  }

  async previewRewind(): Promise<RewindPreview> {
    return { files: null };
  }

  async rewind([promptId = '']: string[]): Promise<void> {
    await this.request('thread/revert', { beforeTurnId: await turnOf(this.server, this.id, promptId) });
  }

  async stop(): Promise<void> {
    this.stopping = true;
    if (this.id && !this.lease.joined) {
      await Promise.allSettled([...this.stream.turns].map(([threadId, turnId]) => this.server.request('turn/interrupt', { threadId, turnId })));
    }
    if (this.id) await this.leave().catch(() => {});
    this.server.listeners.delete(this);
    await this.lease.release();
  }

  take(message: ServerMessage): void {
    const { method, params } = message;
    if (message.id !== undefined) return this.ask(message);
    const own = params.threadId === this.id;
    if (method === 'serverRequest/resolved') this.withdraw(({ serverId }) => serverId === params.requestId);
    if (method === 'turn/completed') this.withdraw(({ threadId }) => threadId === params.threadId);
    if (own && method.startsWith('turn/')) this.awaitsTurn = false;
    if (own && method === 'thread/closed') this.closed = true;
    if (own && method === 'thread/settings/updated') {
      this.settings = obj(params.threadSettings);
      this.emit({ type: 'status', status: { controls: controlsOf(this.lists, this.settings) } });
    }
    this.stream.take(method, params);
    const commandEnded = method === 'item/completed' && obj(params.item).type === 'commandExecution';
    if (method === 'turn/completed' || (!own && method === 'turn/started') || commandEnded) this.readTasks().catch(() => {});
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
    const thread = await this.startAnother();
    await this.leave();
    this.emit({ type: 'switched', id: thread.id });
    await this.adopt(thread, [...this.chosen]);
  }

  private async readTasks(): Promise<void> {
    const { data } = await this.request('thread/backgroundTerminals/list');
    const commands = objects(data).map((task) => ({ id: str(task.processId) ?? '', title: str(task.command) ?? '' }));
    const subagents = [...this.stream.subagents].filter(([id]) => this.stream.turns.has(id)).map(([id, { title }]) => ({ id, title }));
    this.emit({ type: 'status', status: { tasks: [...commands, ...subagents] } });
  }

  private ask(message: ServerMessage): void {
    const threadId = str(message.params.threadId) ?? '';
    const asking = askingOf(message.method, message.params, this.stream.calls.get(str(message.params.itemId) ?? ''));
    if (!asking) return this.server.refuse(message);
    // The server's own ids start again at 0 with each process, and an old answer must never fit a new request.
    const id = randomUUID();
    this.asked.set(id, { ...asking, serverId: message.id, threadId });
    this.emit({ type: 'request', request: { ...asking.request, id, at: Date.now(), callId: str(message.params.itemId), from: this.stream.subagents.get(threadId)?.title } });
  }

  private withdraw(matches: (asked: { serverId: unknown; threadId: string }) => boolean): void {
    for (const [requestId, asked] of this.asked) {
      if (matches(asked) && this.asked.delete(requestId)) this.emit({ type: 'withdrawn', requestId });
    }
  }
}
