import { setTimeout as sleep } from 'node:timers/promises';
import { defined } from '../../protocol/json.ts';
import { type LiveStatus, type Usage, valuesOf } from '../../protocol/live.ts';
import type { Message } from '../../protocol/message.ts';
import type { Answer, PendingRequest } from '../../protocol/requests.ts';
import type { AgentEvent, AgentSession } from '../agents/contract.ts';
import { previewOf } from '../history/summary.ts';
import { logError } from '../base/log.ts';
import type { Holder } from '../history/liveness.ts';
import { throttled } from '../base/timing.ts';
import type { Fate } from './answers.ts';
import type { ConversationServices } from './conversations.ts';
import { lastState, ownerOf, refOf } from '../sessions/entry.ts';
import { Overlay } from './overlay.ts';
import { checkedChoice, lastSaid, Requests } from './requests.ts';
import type { Caller } from '../sessions/trust.ts';
import { Turns } from './turns.ts';

const NO_STATUS: LiveStatus = { controls: [], commands: [], usage: {}, tasks: [], note: null, warning: null };
const PREVIEW_MS = 300;
const OVERLAY_MS = 5000;

type Connect = (emit: (event: AgentEvent) => void) => Promise<AgentSession>;

/** Muster's hold on one conversation: the agent's process while there is one, and all that it reports. */
export class Conversation {
  agent?: AgentSession;
  /** Muster has joined someone else's conversation, to follow it and answer its requests, and sends it no prompts. */
  guest = false;
  /** The agent's daemon holds the conversation, and Muster is one of its clients. */
  joined = false;
  /** The window that launched the agent. */
  caller?: Caller;
  status = NO_STATUS;
  /** The latest output, which is ahead of the transcript. */
  preview?: string;
  /** When the agent last began or ended something. */
  activeAt = 0;
  readonly overlay = new Overlay();
  readonly requests = new Requests();
  readonly turns: Turns;
  /** The process that Muster last ran this in. The live records can lag a moment behind its end. */
  private pid?: number;
  private launch?: Promise<AgentSession>;
  private stopping?: Promise<void>;
  private allowances: unknown[] = [];

  constructor(
    readonly key: string,
    private readonly services: ConversationServices,
  ) {
    this.turns = new Turns(this, services);
  }

  get launching(): boolean {
    return this.launch !== undefined && !this.guest;
  }

  get busy(): boolean {
    return (
      !this.guest &&
      (this.launching || this.turns.running || this.requests.pending.length > 0 || this.status.tasks.length > 0)
    );
  }

  /** Muster runs it, and has had nothing to do in it for as long as the person allows. */
  get spent(): boolean {
    if (!this.agent || !this.caller || this.guest || this.busy || this.agent.hasPlans || this.turns.waiting.length)
      return false;
    return Date.now() - this.activeAt > this.caller.context.settings.idleMinutes * 60_000;
  }

  /** A message with the outcome that Muster saw its request have. */
  corrected(message: Message): Message {
    const { answers, list } = this.services;
    return answers.correct(list.get(this.key), message, (callId) => this.requests.isOpen(callId));
  }

  isOurs({ lineage }: Holder): boolean {
    return !this.guest && lineage.some(({ pid }) => pid === this.pid);
  }

  /** However many callers ask at once, there is one launch. */
  async ensureRunning(caller: Caller): Promise<AgentSession> {
    if (this.guest) await this.release();
    return (
      this.agent ??
      this.attach(caller, (emit) => this.services.launcher.launch(this.key, caller, this.allowances, emit))
    );
  }

  /** Joins a conversation that the agent's daemon holds: as a guest, or with a `caller`, to write to it too. */
  async join(connect: Connect, caller?: Caller): Promise<void> {
    if (this.guest && caller) await this.release();
    if (this.agent || this.launch) return;
    [this.guest, this.joined] = [!caller, true];
    await this.attach(caller, connect);
  }

  /** Asks the person in Muster's own name, as one of this session's requests. */
  async ask(request: Omit<PendingRequest, 'id' | 'at'>, signal: AbortSignal): Promise<Answer | undefined> {
    const { id, answer } = this.requests.ask({ ...request, said: this.lastSaid() });
    this.noteFate(request.callId, 'unanswered');
    signal.addEventListener('abort', () => this.requests.remove(id));
    this.changed();
    return answer.finally(() => this.changed());
  }

  /** Resolves once the transcript has whatever it will ever have of the turn, and what was streamed is let go. */
  async endStream(): Promise<void> {
    this.requests.withdraw('own');
    this.keepCutOff();
    const spent = new Set(this.overlay.entries.map(({ message }) => message));
    this.changed();
    await sleep(OVERLAY_MS);
    this.overlay.drop((message) => spent.has(message));
    this.services.changes.emit('stream', this.key);
  }

  /** Another process has had the conversation, so what was chosen and allowed here may no longer be what the person wants. */
  forgetChoices(): void {
    this.allowances = [];
    this.services.list.update(this.key, { chosen: undefined });
  }

  async answer(requestId: string, answer: Answer): Promise<void> {
    const request = this.requests.get(requestId);
    const { allows } = checkedChoice(request, answer);
    await this.requests
      .answer(requestId, answer, async () => this.agent?.answer(requestId, answer))
      .then(() => this.noteFate(request.callId, allows ? 'allowed' : 'denied'))
      .finally(() => this.changed());
  }

  /** Takes effect at once in a running agent, and otherwise at the next start. */
  async setControl(id: string, value: string): Promise<void> {
    await (this.agent ?? (await this.launch?.catch(() => undefined)))?.setControl(id, value);
    this.choose({ [id]: value });
    this.report({ [id]: value });
  }

  /** Ends Muster's process for this conversation. A turn that was running reads as interrupted. */
  release(): Promise<void> {
    const stop = async (): Promise<void> => {
      const agent = this.agent ?? (await this.launch?.catch(() => undefined));
      if (!agent) return;
      this.detach('Muster stopped the agent, because its last window had closed or it had to restart.');
      await agent.stop();
      await this.settle();
    };
    return (this.stopping ??= stop().finally(() => (this.stopping = undefined)));
  }

  changed(): void {
    this.services.changes.emit('session', this.key);
  }

  private attach(caller: Caller | undefined, connect: Connect): Promise<AgentSession> {
    this.launch ??= this.start(caller, connect, this.stopping).finally(() => {
      this.launch = undefined;
      this.changed();
    });
    this.changed();
    return this.launch;
  }

  private async start(caller: Caller | undefined, connect: Connect, stopping?: Promise<void>): Promise<AgentSession> {
    await stopping;
    let session: AgentSession | undefined;
    // What a process says after Muster has let go of it is not about this conversation any more.
    const emit = (event: AgentEvent): void =>
      !session || session === this.agent || event.type === 'unwritten' ? this.take(event) : undefined;
    try {
      session = await connect(emit);
    } catch (error) {
      [this.status, this.guest, this.joined] = [NO_STATUS, false, false];
      throw error;
    }
    [this.agent, this.caller, this.activeAt] = [session, caller, Date.now()];
    this.pid = caller && session.pid;
    if (caller) this.report(valuesOf(this.status.controls));
    return session;
  }

  private detach(problem: string): void {
    this.agent = undefined;
    this.status = { ...this.status, tasks: [], note: null };
    this.requests.withdraw('all');
    this.overlay.progress = {};
    if (this.guest) void this.endStream();
    this.guest = this.joined = false;
    this.turns.cutOff(problem);
    this.changed();
  }

  private async settle(): Promise<void> {
    const entry = this.services.list.find(this.key);
    if (entry) await this.services.places.freshEvidence(entry).catch(logError);
    if (!this.agent) [this.pid, this.preview] = [undefined, undefined];
    this.changed();
  }

  private choose(values: Record<string, string>): void {
    const { list } = this.services;
    if (Object.keys(values).length) list.update(this.key, { chosen: { ...list.get(this.key).chosen, ...values } });
  }

  /** Stores what is in force, which outlasts the process and the hub. */
  private report(controls: Record<string, string>, usage?: Usage): void {
    const { list } = this.services;
    const last = lastState(list.get(this.key));
    const { context, costUsd } = { ...last.usage, ...defined(usage ?? {}) };
    list.update(this.key, {
      reported: { at: Date.now(), controls: { ...last.controls, ...controls }, usage: defined({ context, costUsd }) },
    });
  }

  private noteFate(callId: string | undefined, fate: Fate): void {
    if (callId) this.services.answers.note(this.services.list.get(this.key), callId, fate);
  }

  private lastSaid(): string | undefined {
    return lastSaid(this.overlay.entries.map(({ message }) => message));
  }

  /** A reply that broke off stays in sight, though the agent's transcript will not have it. */
  private keepCutOff(id?: string): void {
    const { list, places } = this.services;
    const entry = list.find(this.key);
    const ref = entry && refOf(entry);
    for (const unsaved of this.overlay.cutOff((message) => (id ? message.id === id : !!message.streaming)))
      if (ref) places.reader.keepUnsaved(ref, unsaved).catch(logError);
    if (!id) this.overlay.drop(({ streaming }) => !!streaming);
  }

  /** A moment after the token, whose own painting must not wait for the lists and cards that show the preview. */
  private readonly updatePreview = throttled(PREVIEW_MS, () => void setTimeout(() => this.takePreview(), 30));

  private takePreview(): void {
    const latest = this.overlay.entries.findLast(({ message }) => message.kind !== 'thinking')?.message;
    const preview =
      latest &&
      previewOf(
        latest.streaming && latest.text.length > 160
          ? { ...latest, text: `…${latest.text.slice(-150).replace(/^\S*\s/, '')}` }
          : latest,
      );
    if (!preview || preview === this.preview || !this.agent) return;
    this.preview = preview;
    this.services.changes.emit('session', this.key, 'preview');
  }

  private streamed(): void {
    this.updatePreview();
    this.services.changes.emit('stream', this.key);
  }

  /** A request from before Muster joined comes without its call and the words before it, which the transcript has. */
  private async completeRequest({ id, call, callId, questions }: PendingRequest): Promise<void> {
    const { list, places } = this.services;
    const ref = refOf(list.get(this.key));
    if (!ref || !this.joined) return;
    const message = callId && !call && !questions ? await places.reader.message(ref, callId) : undefined;
    if (message?.kind === 'tool') this.requests.patch(id, { call: message });
    const { total } = await places.reader.locate(ref, []);
    const said = this.lastSaid() ?? lastSaid(await places.reader.range(ref, Math.max(0, total - 20), 20));
    this.requests.patch(id, { said });
    this.changed();
  }

  private takeStatus(change: Partial<LiveStatus>, hearsay = false): void {
    // A control that changes while the agent runs, as by approving a plan, must come back the same after a release.
    const before = new Map(this.status.controls.map(({ id, value }) => [id, value]));
    const moved = (change.controls ?? []).filter(
      ({ id, value }) => this.agent && !this.guest && value && before.get(id) && before.get(id) !== value,
    );
    this.status = { ...this.status, ...change };
    if (!hearsay) this.choose(Object.fromEntries(moved.map(({ id, value }) => [id, value ?? ''])));
    if (this.agent && !this.guest && !hearsay && (change.controls ?? change.usage))
      this.report(valuesOf(change.controls ?? []), change.usage);
    if (change.controls ?? change.commands)
      this.services.lists.remember(this.services.list.get(this.key).agent, change);
  }

  private take(event: AgentEvent): void {
    const { list, records } = this.services;
    switch (event.type) {
      case 'token':
        this.overlay.token(event.id, event.kind, event.text);
        return this.streamed();
      case 'message':
        this.overlay.put(event.message, event.replaces);
        this.turns.sawOutput();
        if (event.replaces) records.reanchor(ownerOf(list.get(this.key)), event.replaces, event.message.id);
        return this.streamed();
      case 'restarted':
        this.overlay.drop(({ streaming }) => !!streaming);
        return this.streamed();
      case 'cutOff':
        this.keepCutOff(event.id);
        return this.streamed();
      case 'retracted':
        this.overlay.drop(({ id }) => event.ids.includes(id));
        return this.streamed();
      case 'findings':
        return void this.services.changes.emit('findings', this.key, event.callId, event.findings);
      case 'unwritten':
        if (list.find(this.key))
          list.update(this.key, { problem: { reason: 'error', text: event.problem, at: Date.now() } });
        break;
      case 'progress':
        this.overlay.setProgress(event.callId, event.text, event.append);
        return this.streamed();
      case 'turnStarted':
        if (!this.guest) this.turns.started();
        break;
      case 'turnEnded':
        this.status = { ...this.status, note: null };
        if (this.guest) void this.endStream();
        else this.turns.ended(event);
        break;
      case 'accepted':
        this.turns.accepted(event.promptId, event.unwritten);
        break;
      case 'request':
        this.requests.add({ ...event.request, said: event.request.from ? undefined : this.lastSaid() });
        this.noteFate(event.request.callId, this.joined ? 'shared' : 'unanswered');
        this.completeRequest(event.request).catch(logError);
        break;
      case 'withdrawn':
        this.requests.remove(event.requestId);
        break;
      case 'status':
        this.takeStatus(event.status, event.hearsay);
        break;
      case 'allowed':
        this.allowances = [...this.allowances, ...event.allowances];
        break;
      case 'switched':
        this.overlay.drop(() => true);
        [this.preview, this.allowances, this.status] = [undefined, [], { ...this.status, usage: {} }];
        list.continueAs(this.key, event.id);
        break;
      case 'died':
        this.detach(event.problem);
        void this.settle();
        break;
    }
    if (event.type !== 'status') this.activeAt = Date.now();
    this.changed();
  }
}
