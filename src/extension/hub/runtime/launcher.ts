import fs from 'node:fs/promises';
import path from 'node:path';
import type { WindowMethods } from '../../protocol/hub.ts';
import type { Remote } from '../../protocol/rpc.ts';
import type { Agent, AgentEvent, AgentSession, Launch, ToolHost } from '../agents/contract.ts';
import type { Agents } from '../agents/index.ts';
import type { Database } from '../base/database.ts';
import { logError } from '../base/log.ts';
import { poll } from '../base/timing.ts';
import type { Holder } from '../history/liveness.ts';
import { placeId } from '../history/placeId.ts';
import { type Entry, isEmpty, refOf, titleOf } from '../sessions/entry.ts';
import type { SessionList } from '../sessions/list.ts';
import type { Evidence, Places } from '../sessions/places.ts';
import { SessionTable } from '../sessions/sessionTable.ts';
import type { Caller, Trust } from '../sessions/trust.ts';
import { whereIs } from '../sessions/whereabouts.ts';
import { cannotRun } from './actions.ts';
import type { Controls } from './controls.ts';
import type { Journals } from './journals.ts';
import pLimit, { type LimitFunction } from 'p-limit';

/** How long a process may take to show in the agent's live records. */
const HEADLESS_MS = 3000;
const TERMINAL_MS = 60_000;
/** Some terminals leave no record of their conversation, as when they join a daemon's. One that fails has ended by now. */
const JOIN_MS = 1500;

/** More starts of one agent at once than this make Codex refuse or hang, and make each slower. */
const STARTS_AT_ONCE = 8;

interface LaunchPlan {
  agent: Agent;
  /** The folder that was found to be trusted. */
  workdir: string;
  resume?: string;
  place: string;
}

/** Returns variables for the agent's commands. `signal` aborts if the launch is no longer wanted. */
type LaunchHook = (key: string, caller: Caller, signal?: AbortSignal) => Promise<Record<string, string>>;
type Prepared = LaunchPlan & Pick<Launch, 'variables'>;

export type Terminals = Pick<Remote<WindowMethods>, 'openTerminal' | 'closeTerminal'>;

/** Whether a process exists. Signal 0 checks that without affecting the process. */
function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

export async function requireFolder(folder: string): Promise<void> {
  if (!path.isAbsolute(folder)) throw new Error(`The folder "${folder}" is not a full path.`);
  const stats = await fs.stat(folder).catch(() => undefined);
  if (!stats?.isDirectory())
    throw new Error(stats ? `${folder} is not a folder.` : `The folder ${folder} does not exist.`);
}

/** Every start and every resume comes through here. There is no fallback: what cannot be resumed is refused. */
export class Launcher {
  private readonly underWay = new Set<string>();
  /** The launches under way. They are stored so that, after a crash, the next hub does not start a second process. */
  private readonly attempts: SessionTable<{ until: number }>;
  private readonly leftovers = new Map<string, Promise<void>>();
  private readonly hooks: LaunchHook[] = [];
  private readonly limits = new Map<string, LimitFunction>();

  constructor(
    db: Database,
    private readonly list: SessionList,
    private readonly places: Places,
    private readonly agents: Agents,
    private readonly trust: Trust,
    private readonly controls: Controls,
    private readonly tools: ToolHost,
    private readonly journals: Journals,
  ) {
    this.attempts = new SessionTable(db, 'launches', list, 'tab');
  }

  /** The launch waits for `hook`, and fails if that throws. It may move a session that has not begun to another folder. */
  beforeLaunch(hook: LaunchHook): void {
    this.hooks.push(hook);
  }

  isAttempting(key: string): boolean {
    return !!this.attempts.get(key);
  }

  /** Waits its turn among the starts of its agent. `signal` takes it out of that line. */
  launch(key: string, caller: Caller, emit: (event: AgentEvent) => void, signal: AbortSignal): Promise<AgentSession> {
    return this.onThisMachine(key, caller, signal, (plan) =>
      this.whenFree(plan.agent, signal, async () => {
        await this.claim(key, plan, 'muster');
        const session = await plan.agent.start(this.describe(key, caller, plan), emit);
        try {
          this.list.bind(key, session.id, plan.place);
        } catch (error) {
          await session.stop();
          throw error;
        }
        return session;
      }),
    );
  }

  /** Succeeds once the conversation is seen attached to the new terminal, which is otherwise closed again. */
  launchInTerminal(key: string, caller: Caller, terminals: Terminals): Promise<void> {
    return this.onThisMachine(key, caller, undefined, async (plan) => {
      const { agent, resume, workdir } = plan;
      const joins = await this.claim(key, plan, 'terminal');
      const entry = this.list.get(key);
      if (!resume) throw new Error('There is no conversation to continue yet. Send a prompt first.');
      if (!agent.terminalCommand) throw new Error(agent.info.lacks.terminal);
      const title = titleOf(entry);
      const command = await agent.terminalCommand(
        { ...this.describe(key, caller, plan), allowances: [], resume, title },
        joins,
      );
      const pid = await terminals.openTerminal({
        ...command,
        env: { ...command.env, ...plan.variables },
        name: title,
        cwd: workdir,
      });
      const began = Date.now();
      // The agent may first ask about the folder, which takes as long as the person does.
      const seen = await poll(
        TERMINAL_MS,
        async () => {
          const { holders, suspect } = await this.places.freshEvidence(entry);
          if (!exists(pid)) return 'ended';
          const has = ({ kind, lineage }: Holder): boolean =>
            kind === 'daemon' || lineage.some((process) => process.pid === pid);
          const waited = Date.now() - began >= JOIN_MS;
          return ((holders.some(has) && (waited || !joins)) || (suspect && has(suspect) && waited)) && 'attached';
        },
        100,
      );
      if (seen === 'attached') return;
      await terminals.closeTerminal(pid).catch(() => {});
      throw new Error(
        `${agent.info.label} ${seen ? 'ended before it opened this session' : 'did not open this session within a minute, so its terminal was closed'}.`,
      );
    });
  }

  /** A launch that a crash interrupted holds up new launches until its process shows up, or its time limit has passed. */
  settleLeftovers(): void {
    for (const key of this.attempts.keys()) {
      const seen = (): boolean => this.places.evidence(this.list.get(key)).holders.length > 0;
      const settled = poll(Math.min(this.attempts.get(key)!.until - Date.now(), TERMINAL_MS), seen, 100)
        .then(() => this.attempts.set(key, undefined))
        .catch(logError)
        .finally(() => this.leftovers.delete(key));
      this.leftovers.set(key, settled);
    }
  }

  /** Has `start` run a conversation's command on its host, and see that it opens the conversation there. */
  launchOnHost<T>(key: string, start: (command: string[]) => Promise<T>): Promise<T> {
    return this.exclusively(key, async () => {
      const ref = refOf(this.list.get(key))!;
      // This reads all of the transcript, since its middle may have the latest permissions.
      if (!(await this.places.reader.exists(ref))) throw new Error('The agent has deleted its transcript.');
      const entry = this.list.get(key);
      const command = this.agents.find(entry.agent)!.remoteCommand!(ref.id, this.controls.last(entry).controls);
      await this.claim(key, { resume: ref.id }, 'host');
      return start(command);
    });
  }

  private describe(key: string, caller: Caller, { agent, resume, place, workdir, variables }: Prepared): Launch {
    const entry = this.list.get(key);
    return {
      ...caller.context,
      workdir,
      variables,
      resume,
      fork: resume ? undefined : entry.forkOf,
      chosen: this.controls.chosen(key),
      ceiling: this.controls.last(entry).controls,
      allowances: this.controls.allowances(key),
      tools: this.tools,
      journal: this.journals(agent.info.name, place),
    };
  }

  private onThisMachine<T>(
    key: string,
    caller: Caller,
    signal: AbortSignal | undefined,
    start: (plan: Prepared) => Promise<T>,
  ): Promise<T> {
    return this.exclusively(key, async () => {
      const variables = {};
      for (const hook of this.hooks) Object.assign(variables, await hook(key, caller, signal));
      return start({ ...(await this.plan(key, caller)), variables });
    });
  }

  /** A session has one launch at a time. */
  private async exclusively<T>(key: string, launch: () => Promise<T>): Promise<T> {
    await this.leftovers.get(key);
    if (this.underWay.has(key) || this.isAttempting(key)) throw new Error('This session is already being started.');
    this.underWay.add(key);
    try {
      return await launch();
    } finally {
      this.underWay.delete(key);
      this.attempts.set(key, undefined);
    }
  }

  private whenFree<T>({ info: { name } }: Agent, signal: AbortSignal, start: () => Promise<T>): Promise<T> {
    if (!this.limits.has(name)) this.limits.set(name, pLimit(STARTS_AT_ONCE));
    signal.throwIfAborted();
    return new Promise((resolve, reject) => {
      const leave = (): void => reject(signal.reason);
      signal.addEventListener('abort', leave);
      void this.limits.get(name)!(async () => {
        signal.removeEventListener('abort', leave);
        if (!signal.aborted) await start().then(resolve, reject);
      });
    });
  }

  /** The checks of a launch that do not depend on who has the session now. */
  async preflight(entry: Pick<Entry, 'agent' | 'workdir' | 'host' | 'summary'>, caller: Caller): Promise<Agent> {
    const refusal = cannotRun(entry);
    if (refusal) throw new Error(refusal);
    const agent = caller.agents.get(entry.agent);
    await requireFolder(entry.workdir);
    await this.trust.require(entry.workdir, caller, agent);
    return agent;
  }

  /** Throws with the reason unless there is something to launch, in a folder that is trusted. */
  private async plan(key: string, caller: Caller): Promise<LaunchPlan> {
    // The transcript may have only just said that the conversation moved to another folder.
    const ref = refOf(this.list.get(key));
    const stored = ref && this.places.hasFiles(ref.place) && (await this.places.reader.exists(ref));
    const entry = this.list.get(key);
    const agent = await this.preflight(entry, caller);
    const { name, label } = agent.info;
    const home = agent.home(caller.context.env);
    const place = placeId({ agent: name, home });
    // A blank session may have been made under the name that the settings give to its agent.
    if (!ref && entry.agent !== name) this.list.update(key, { agent: name });
    const fresh = { agent, place, workdir: entry.workdir };
    if (!ref) return fresh;
    if (ref.place !== place)
      throw new Error(`This window's ${label} keeps its sessions in ${home}, and this one is elsewhere.`);
    // Without files to look at, only the agent can say whether it still has the conversation.
    if (!home) return { ...fresh, resume: entry.summary && ref.id };
    // The agent gave an id and has no message under it, so starting a new conversation loses nothing.
    if (isEmpty(entry) && (!stored || agent.dropsEmpty)) return fresh;
    if (!stored) throw new Error(`${label} has deleted this session's transcript, so it cannot be resumed.`);
    return { ...fresh, resume: ref.id };
  }

  /**
   * The last step before a process starts: throws unless nothing else writes the conversation, and records the attempt.
   * True if the agent's daemon holds it, and a terminal will be one more client of that.
   */
  private async claim(
    key: string,
    { resume }: Pick<LaunchPlan, 'resume'>,
    where: 'muster' | 'terminal' | 'host',
  ): Promise<boolean> {
    const {
      holders: [holder],
      doubt,
    }: Evidence = resume ? await this.places.freshEvidence(this.list.get(key)) : { holders: [] };
    const joins = where === 'terminal' && holder?.kind === 'daemon';
    if (holder && !joins)
      throw new Error(
        `This session is already running in ${whereIs(holder)}. Two writers would split it, so nothing was started.`,
      );
    if (doubt && !joins)
      throw new Error(`Muster cannot tell whether this session is running, so nothing was started. ${doubt}`);
    this.attempts.set(key, { until: Date.now() + (where === 'muster' ? HEADLESS_MS : TERMINAL_MS) });
    return joins;
  }
}
