import type { AgentEvent, AgentSession, ProcessLink } from '../agents/contract.ts';
import { logError } from '../base/log.ts';
import type { Caller } from '../sessions/trust.ts';

/** An agent that takes longer than this to do what it was asked counts as not responding. */
export const PATIENCE_MS = 5000;

/**
 * An owner started the process. A client writes to a conversation that the agent's daemon holds. A guest only follows
 * such a conversation and answers its requests.
 */
export type Role = { is: 'owner' | 'client'; caller: Caller } | { is: 'guest'; caller?: undefined };

/** One use of a process by a conversation, from the request to start until the process is released or exits. */
interface Run {
  role: Role;
  link?: ProcessLink;
  onExit?: (how: string) => void;
  /** How the process ended, once it has. */
  exit?: string;
  exited: PromiseWithResolvers<void>;
  cancel: AbortController;
  /** How many calls to the agent have gone unanswered for longer than `PATIENCE_MS`. */
  overdue: number;
}

export type Process =
  | { state: 'none'; run?: undefined }
  | { state: 'starting'; run: Run; ready: Promise<AgentSession> }
  | { state: 'running'; run: Run; agent: AgentSession }
  | { state: 'stopping'; run: Run; stopped: Promise<void> };

/** `signal` aborts if the process is no longer wanted. */
export type Connect = (emit: (event: AgentEvent) => void, signal: AbortSignal) => Promise<AgentSession>;

export interface ProcessListener {
  event(event: AgentEvent): void;
  started(role: Role): void;
  /** The conversation no longer has the agent, for the reason `how`. */
  left(role: Role, how: string): void;
  /** The process has exited, been released or failed to start, so the conversation has none. */
  gone(): void;
  changed(): void;
}

/** A shared process outlives many runs. It holds only the run, so that their conversations can leave memory. */
function awaitExit(run: Run, { ended }: ProcessLink): void {
  ended.then((how) => run.onExit?.(how)).catch(logError);
}

/** The process of one conversation, in one of four states. */
export class ProcessKeeper {
  private current: Process = { state: 'none' };
  /** Aborts the starts that wait for an earlier process to end. */
  private waitingStarts = new AbortController();

  constructor(
    private readonly listener: ProcessListener,
    private readonly patienceMs = PATIENCE_MS,
  ) {}

  get state(): Process['state'] {
    return this.current.state;
  }

  get agent(): AgentSession | undefined {
    return this.current.state === 'running' ? this.current.agent : undefined;
  }

  get role(): Role | undefined {
    return this.current.run?.role;
  }

  get link(): ProcessLink | undefined {
    return this.current.run?.link;
  }

  get hung(): boolean {
    return !!this.current.run?.overdue && !!this.link;
  }

  /** The agent, once any start that is under way has ended. */
  async settled(): Promise<AgentSession | undefined> {
    if (this.current.state === 'starting') await this.current.ready.catch(() => {});
    return this.agent;
  }

  /** However many callers ask at once, there is one start. A guest makes way for any other role. */
  async start(role: Role, connect: Connect): Promise<AgentSession> {
    const { signal } = this.waitingStarts;
    while (this.current.run?.cancel.signal.aborted || (this.role?.is === 'guest' && role.is !== 'guest'))
      await this.stop('');
    signal.throwIfAborted();
    if (this.current.state === 'running') return this.current.agent;
    if (this.current.state === 'starting') return this.current.ready;
    const run: Run = { role, exited: Promise.withResolvers(), cancel: new AbortController(), overdue: 0 };
    const ready = Promise.withResolvers<AgentSession>();
    this.setState({ state: 'starting', run, ready: ready.promise });
    ready.resolve(this.connect(run, connect));
    return ready.promise;
  }

  /** Refuses the starts that wait for an earlier process to end, so that none follows a `stop`. */
  cancelWaitingStarts(how: string): void {
    this.waitingStarts.abort(new Error(how));
    this.waitingStarts = new AbortController();
  }

  /** Asks the agent to stop, and never kills it. Resolves only when the agent has stopped or its process has ended. */
  async stop(how: string): Promise<void> {
    const { current } = this;
    if (current.state === 'none') return;
    if (current.state === 'stopping') return current.stopped;
    const { run } = current;
    const first = !run.cancel.signal.aborted;
    run.cancel.abort(new Error(how));
    if (current.state === 'running') this.letGo(run, current.agent);
    if (first) this.listener.left(run.role, how);
    if (current.state === 'starting') await this.watchForHang(this.settled());
    if (this.current.run === run && this.current.state === 'stopping') await this.current.stopped;
  }

  /** Waits for `answer`. If that takes longer than `PATIENCE_MS`, the process counts as hung until the answer comes. */
  async watchForHang<T>(answer: Promise<T>): Promise<T> {
    const { run } = this.current;
    if (!run) return answer;
    let late = false;
    const count = (step: number): void => {
      [late, run.overdue] = [true, run.overdue + step];
      this.listener.changed();
    };
    const timer = setTimeout(() => count(1), this.patienceMs);
    return answer.finally(() => (late ? count(-1) : clearTimeout(timer)));
  }

  private setState(process: Process): void {
    if (this.current.run && !process.run) this.current.run.onExit = undefined;
    this.current = process;
    if (process.state === 'none') this.listener.gone();
    this.listener.changed();
  }

  private async connect(run: Run, connect: Connect): Promise<AgentSession> {
    let agent: AgentSession;
    try {
      agent = await connect((event) => this.onEvent(run, event), run.cancel.signal);
    } catch (error) {
      this.setState({ state: 'none' });
      throw error;
    }
    if (run.exit !== undefined || run.cancel.signal.aborted) {
      run.cancel.abort(new Error(run.exit));
      this.letGo(run, agent);
      throw run.cancel.signal.reason;
    }
    this.setState({ state: 'running', run, agent });
    this.listener.started(run.role);
    return agent;
  }

  private letGo(run: Run, agent: AgentSession): void {
    const stopped = Promise.withResolvers<void>();
    this.setState({ state: 'stopping', run, stopped: stopped.promise });
    void this.watchForHang(Promise.race([agent.stop().catch(logError), run.exited.promise])).then(() => {
      stopped.resolve();
      this.setState({ state: 'none' });
    });
  }

  private onEvent(run: Run, event: AgentEvent): void {
    if (event.type === 'process') {
      run.link = event.link;
      run.onExit = (how) => this.exited(run, how);
      awaitExit(run, event.link);
    } else if (event.type === 'unwritten' || (this.current.run === run && !run.cancel.signal.aborted)) {
      // Anything else that a process says after Muster has let go is not about this conversation any more.
      this.listener.event(event);
    }
  }

  /** The one handler of an exit. A start or a stop that is under way sees `exit`, and ends by itself. */
  private exited(run: Run, how: string): void {
    run.exit = how;
    run.exited.resolve();
    if (this.current.run !== run || this.current.state !== 'running') return;
    run.cancel.abort(new Error(how));
    this.setState({ state: 'none' });
    this.listener.left(run.role, how);
  }
}
