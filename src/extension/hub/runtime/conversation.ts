import { randomUUID } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { LiveStatus, Prompt } from '../../protocol/live.ts';
import type { Message } from '../../protocol/message.ts';
import type { Answer, PendingRequest } from '../../protocol/requests.ts';
import type { ReportedFinding } from '../../protocol/review.ts';
import type { PlanLimit } from '../../protocol/usage.ts';
import type { AgentEvent, AgentSession, Reported } from '../agents/contract.ts';
import { valuesOf } from '../agents/values.ts';
import type { Database } from '../base/database.ts';
import { logError } from '../base/log.ts';
import { within } from '../base/timing.ts';
import type { Holder } from '../history/liveness.ts';
import { type Entry, firstPromptOf, refOf } from '../sessions/entry.ts';
import type { SessionList } from '../sessions/list.ts';
import type { Places } from '../sessions/places.ts';
import type { Caller } from '../sessions/trust.ts';
import { whereIs } from '../sessions/whereabouts.ts';
import type { AgentOptions } from './agentOptions.ts';
import type { Answers } from './answers.ts';
import type { Controls } from './controls.ts';
import type { Launcher } from './launcher.ts';
import type { PromptTimes } from './openQuestions.ts';
import { Output } from './output.ts';
import { PATIENCE_MS, ProcessKeeper, type Role } from './process.ts';
import type { QueuedPrompt } from './queue.ts';
import type { Queues } from './queues.ts';
import { contextOf, lastSaid, Requests } from './requests.ts';
import { Runner } from './runner.ts';
import type { Senders } from './senders.ts';
import type { Turns } from './turns.ts';
import { writtenAmong } from './written.ts';

const NO_STATUS: LiveStatus = {
  controls: [],
  commands: [],
  context: null,
  tasks: [],
  note: null,
  waitsUntil: null,
  warning: null,
};

export interface ConversationEvents {
  /** A session's live messages have changed, as they do with every token. */
  stream: [key: string];
  /** A streamed message got its lasting id. */
  messageRenamed: [key: string, from: string, to: string];
  /** An agent reported review findings through a tool of its own. */
  findings: [key: string, callId: string, findings: ReportedFinding[]];
  spent: [key: string, reported: Reported];
  limits: [key: string, limits: PlanLimit[]];
}

export interface ConversationNeeds {
  db: Database;
  list: SessionList;
  places: Places;
  launcher: Launcher;
  queues: Queues;
  turns: Turns;
  controls: Controls;
  options: AgentOptions;
  answers: Answers;
  senders: Senders;
  promptTimes: PromptTimes;
}

/** Muster's hold on one conversation. It joins the process, the queue, the output and the requests. */
export class Conversation {
  readonly process: ProcessKeeper;
  readonly runner: Runner;
  readonly output: Output;
  readonly requests: Requests;
  status = NO_STATUS;
  /** When the agent last began or ended something. */
  activeAt = 0;
  /** When the agent last gave any sign of work, output included. */
  heardAt = 0;
  /** The process that Muster last ran this in. The live records can lag a moment behind its end. */
  private pid?: number;
  private settling = Promise.resolve();

  constructor(
    readonly key: string,
    private readonly needs: ConversationNeeds,
    private readonly events: EventEmitter<ConversationEvents>,
  ) {
    const { db, list, places, queues, turns, answers } = needs;
    this.output = new Output(
      key,
      list,
      places,
      () => this.process.state === 'running',
      () => events.emit('stream', key),
    );
    this.requests = new Requests(key, list, answers);
    this.runner = new Runner(key, this, db, queues, turns);
    this.process = new ProcessKeeper({
      event: (event) => this.take(event),
      started: (role) => this.started(role),
      left: (role, how) => this.left(role, how),
      gone: () => void (this.settling = this.settle()),
      changed: () => list.touch(key),
    });
  }

  get agent(): AgentSession | undefined {
    return this.process.agent;
  }

  /**
   * Whether Muster runs or is starting this conversation, as the process's owner or a daemon's client. False for a
   * guest.
   */
  get runByMuster(): boolean {
    return !!this.process.role?.caller;
  }

  /** Ending the process now would cut something short. */
  get busy(): boolean {
    const waits = this.process.state === 'starting' || this.requests.pending.length > 0 || this.status.tasks.length > 0;
    return this.runner.running || (this.runByMuster && waits);
  }

  isOwnProcess({ lineage }: Holder): boolean {
    const ours = this.runByMuster ? (this.process.link?.pid ?? this.pid) : !this.process.role && this.pid;
    return lineage.some(({ pid }) => pid === ours);
  }

  /** Returns a tool call's message with the answer that its approval request got, and a prompt with its sender. Transcripts leave these out. */
  corrected(message: Message): Message {
    const { answers, senders } = this.needs;
    return answers.correct(this.entry, senders.attribute(this.entry, message), (callId) =>
      this.requests.isOpen(callId),
    );
  }

  ensureRunning(caller: Caller): Promise<AgentSession> {
    return this.process.start({ is: 'owner', caller }, (emit, signal) =>
      this.needs.launcher.launch(this.key, caller, emit, signal),
    );
  }

  /**
   * Adds a prompt to the queue, and returns its id. Call `runner.run` to run it, after any outer transaction has ended.
   */
  enqueue(
    prompt: Prompt,
    { first, held, continues }: { first?: boolean; held?: boolean; continues?: string } = {},
  ): string {
    const { db, list, queues, promptTimes } = this.needs;
    const { text, images, typed, from } = prompt;
    const id = randomUUID();
    db.transaction(() => {
      queues.apply(this.key, { type: 'add', prompt: { id, text, images, typed, from, continues }, first, held });
      if (text.startsWith('/')) return;
      promptTimes.update(this.key, { writtenAt: Date.now() });
      if (!this.entry.firstPrompt) list.update(this.key, { firstPrompt: firstPromptOf(text) });
    });
    return id;
  }

  /** Resolves once the agent has taken the request, or counts as not responding. */
  async interrupt(): Promise<void> {
    const { process, runner } = this;
    if (!runner.running) return;
    void process.watchForHang(Promise.all([runner.over, process.settled()]));
    await Promise.race([runner.interrupt(), sleep(PATIENCE_MS)]);
  }

  async answer(requestId: string, answer: Answer): Promise<void> {
    await this.requests.answer(requestId, answer, async () => this.agent?.answer(requestId, answer));
  }

  /** Takes effect at once in a running agent, and otherwise at the next start. */
  async setControl(id: string, value: string): Promise<void> {
    const agent = await this.process.settled();
    if (agent) await this.process.watchForHang(agent.setControl(id, value));
    this.needs.controls.choose(this.key, { [id]: value });
    this.needs.controls.report(this.entry, { [id]: value });
  }

  /** Lets go of the process, and never forces. A turn that was running reads as cut off by `how`. */
  async release(how = 'Muster closed the session.'): Promise<void> {
    await this.process.stop(how);
    await this.settling;
  }

  /**
   * Like `release`, for a person who waits for the result: throws if the agent has not stopped within a few seconds.
   */
  close(): Promise<void> {
    const problem = 'The agent does not answer, so the session is still open. End Process ends it by force.';
    return within(this.process.hung ? 500 : PATIENCE_MS + 100, this.release(), problem);
  }

  /** Ends the turn and any start that is still to come, so that nothing runs once the process is released. */
  halt(how: string): void {
    this.process.cancelWaitingStarts(how);
    this.runner.cutOff(how);
  }

  requireSoleWriter(): void {
    const { holders, suspect } = this.needs.places.evidence(this.entry);
    const rival = holders.find((holder) => !this.isOwnProcess(holder)) ?? suspect;
    if (rival)
      throw new Error(
        `This session is now also open in ${whereIs(rival)}, so Muster has stopped sending. Close one of the two.`,
      );
  }

  async inTranscript(prompts: QueuedPrompt[]): Promise<string[]> {
    const { list, places } = this.needs;
    const ref = list.find(this.key) && places.ref(this.key);
    return ref ? writtenAmong(prompts, places.reader, ref) : [];
  }

  show({ id, text, images, from }: QueuedPrompt): void {
    this.needs.senders.note(this.key, { id, text, images, from });
    this.output.overlay.put({
      id,
      kind: 'user',
      text,
      images: images.length ? images : undefined,
      at: new Date().toISOString(),
    });
    this.needs.list.touch(this.key);
  }

  sending(): void {
    const { list, promptTimes } = this.needs;
    promptTimes.update(this.key, { sentAt: Date.now() });
    if (this.entry.archived || this.entry.continuedIn)
      list.update(this.key, { archived: undefined, continuedIn: undefined });
  }

  turnOver(ids: string[]): void {
    this.output.overlay.drop(({ id }) => ids.includes(id));
    this.output.endTurn();
    this.requests.withdraw('own');
  }

  private get entry(): Entry {
    return this.needs.list.get(this.key);
  }

  private started({ caller }: Role): void {
    this.activeAt = this.heardAt = Date.now();
    if (!caller) return;
    this.pid = this.process.link?.pid;
    this.needs.places.follow(this.key, refOf(this.entry));
    this.needs.controls.report(this.entry, valuesOf(this.status.controls));
  }

  private left({ is }: Role, how: string): void {
    this.status = { ...this.status, tasks: [], note: null, waitsUntil: null };
    this.requests.withdraw('all');
    this.output.overlay.progress = {};
    if (is === 'guest') this.turnOver([]);
    else this.runner.cutOff(how);
  }

  /**
   * Cleans up after the process. Its pid counts as Muster's own until the agent's live records have been read again.
   */
  private async settle(): Promise<void> {
    const { list, places } = this.needs;
    this.status = { ...this.status, controls: [], tasks: [], note: null };
    places.follow(this.key, undefined);
    if (list.find(this.key)) await places.freshEvidence(this.entry).catch(logError);
    if (!this.agent) [this.pid, this.output.preview] = [undefined, undefined];
    list.touch(this.key);
  }

  private takeStatus(change: Partial<LiveStatus>, unverified = false): void {
    const { controls, options } = this.needs;
    const before = valuesOf(this.status.controls);
    this.status = { ...this.status, ...change };
    if (change.controls ?? change.commands) options.remember(this.entry.agent, change);
    if (!this.agent || !this.runByMuster || unverified || !(change.controls ?? change.context)) return;
    // A control that changes while the agent runs, as by approving a plan, must come back the same after a release.
    const values = valuesOf(change.controls ?? []);
    const moved = Object.entries(values).filter(([id, value]) => before[id] && before[id] !== value);
    controls.choose(this.key, Object.fromEntries(moved));
    controls.report(this.entry, values, change.context);
  }

  private takeRequest(request: PendingRequest): void {
    const shared = this.process.role?.is !== 'owner';
    const said = (): string | undefined => lastSaid(this.output.messages);
    this.requests.add({ ...request, said: request.from ? undefined : said() }, shared ? 'shared' : 'unanswered');
    const ref = shared && this.needs.places.ref(this.key);
    if (ref)
      contextOf(request, this.needs.places.reader, ref)
        .then((found) => this.requests.patch(request.id, { ...found, said: said() ?? found.said }))
        .catch(logError);
  }

  private take(event: AgentEvent): void {
    const { list, places, controls, turns } = this.needs;
    const { key, runner, runByMuster } = this;
    if (event.type === 'spent') return void this.events.emit('spent', key, event.reported);
    if (event.type === 'limits') return void this.events.emit('limits', key, event.limits);
    if (event.type === 'message' && event.message.kind !== 'user') runner.agentSpoke();
    if (event.type === 'token') runner.agentStreams();
    if (event.type !== 'status' && event.type !== 'token') this.heardAt = Date.now();
    if (this.output.take(event)) {
      if (event.type === 'message' && event.replaces)
        this.events.emit('messageRenamed', key, event.replaces, event.message.id);
      return;
    }
    if (event.type !== 'status') this.activeAt = Date.now();
    list.touch(key);
    switch (event.type) {
      case 'findings':
        return void this.events.emit('findings', key, event.callId, event.findings);
      case 'unwritten':
        return turns.addProblem(key, event.problem);
      case 'turnStarted':
        return runByMuster ? runner.agentStarted() : undefined;
      case 'turnEnded':
        this.status = { ...this.status, note: null, waitsUntil: null };
        this.output.keepsTurn = !!event.erased && event.outcome === 'finished';
        return runByMuster ? runner.agentEnded(event) : this.turnOver([]);
      case 'accepted':
        return runner.agentAccepted(event.promptId, event.unwritten);
      case 'request':
        return this.takeRequest(event.request);
      case 'withdrawn':
        return this.requests.remove(event.requestId);
      case 'status':
        return this.takeStatus(event.status, event.unverified);
      case 'allowed':
        return controls.allow(key, event.allowances);
      case 'switched':
        this.output.clear();
        this.status = { ...this.status, context: null };
        controls.forgetAllowances(key);
        list.continueAs(key, event.id);
        return places.follow(key, refOf(this.entry));
    }
  }
}
