import fs from 'node:fs/promises';
import path from 'node:path';
import type { WindowMethods } from '../../protocol/hub.ts';
import type { Remote } from '../../protocol/rpc.ts';
import type { Agent, AgentEvent, AgentSession, Launch, ToolHost } from '../agents/contract.ts';
import type { Agents } from '../agents/index.ts';
import { placeId } from '../history/readerProtocol.ts';
import { logError } from '../base/log.ts';
import type { Holder } from '../history/liveness.ts';
import { poll } from '../base/timing.ts';
import { type Entry, lastState, refOf, titleOf } from '../sessions/entry.ts';
import type { Journals } from './journals.ts';
import type { SessionList } from '../sessions/list.ts';
import type { Places } from '../sessions/places.ts';
import type { Caller, Trust } from '../sessions/trust.ts';
import { whereIs } from '../sessions/whereabouts.ts';

/** How long a process may take to show in the agent's live records. */
const HEADLESS_MS = 3000;
const TERMINAL_MS = 60_000;
/** A terminal that joins a daemon's conversation leaves no record. One that cannot join has ended by now. */
const JOIN_MS = 1500;

interface Clearance {
  agent: Agent;
  resume?: string;
  place: string;
  /** The agent's daemon holds the conversation, and a terminal will be one more client of it. */
  joins?: boolean;
}

export type Terminals = Pick<Remote<WindowMethods>, 'openTerminal' | 'closeTerminal'>;

/** Signal 0 only asks. */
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

  constructor(
    private readonly list: SessionList,
    private readonly places: Places,
    private readonly agents: Agents,
    private readonly trust: Trust,
    private readonly tools: ToolHost,
    private readonly journals: Journals,
  ) {}

  launch(key: string, caller: Caller, allowances: unknown[], emit: (event: AgentEvent) => void): Promise<AgentSession> {
    return this.attempt(key, caller, false, async (clearance) => {
      const { agent, place } = clearance;
      const session = await agent.start(this.describe(key, caller, clearance, allowances), emit);
      try {
        this.list.bind(key, session.id, place);
      } catch (error) {
        await session.stop();
        throw error;
      }
      return session;
    });
  }

  /** Succeeds once the conversation is seen attached to the new terminal, which is otherwise closed again. */
  launchInTerminal(key: string, caller: Caller, terminals: Terminals): Promise<void> {
    return this.attempt(key, caller, true, async (clearance) => {
      const { agent, resume, joins = false } = clearance;
      const entry = this.list.get(key);
      if (!resume) throw new Error('There is no conversation to continue yet. Send a prompt first.');
      if (!agent.terminalCommand) throw new Error(agent.info.lacks.terminal);
      const title = titleOf(entry);
      const pid = await terminals.openTerminal({
        ...(await agent.terminalCommand({ ...this.describe(key, caller, clearance, []), resume, title }, joins)),
        name: title,
        cwd: entry.workdir,
      });
      const earliest = Date.now() + (joins ? JOIN_MS : 0);
      // The agent may first ask about the folder, which takes as long as the person does.
      const seen = await poll(
        TERMINAL_MS,
        async () => {
          const { holders } = await this.places.freshEvidence(entry);
          if (!exists(pid)) return 'ended';
          const has = ({ kind, lineage }: Holder): boolean =>
            kind === 'daemon' || lineage.some((process) => process.pid === pid);
          return Date.now() >= earliest && holders.some(has) && 'attached';
        },
        100,
      );
      if (seen === 'attached') return;
      await terminals.closeTerminal(pid).catch(() => {});
      throw new Error(
        `${agent.info.label} ${seen ? 'ended before it opened this conversation' : 'did not open this conversation within a minute, so its terminal was closed'}.`,
      );
    });
  }

  /** An attempt that a crash left stands until a process is seen, or until one would have been. */
  settleLeftovers(): void {
    for (const { key, attempt } of this.list.all()) {
      if (!attempt) continue;
      const seen = (): boolean => this.places.evidence(this.list.get(key)).holders.length > 0;
      poll(Math.min(attempt.until - Date.now(), TERMINAL_MS), seen, 100)
        .then(() => this.list.update(key, { attempt: undefined }))
        .catch(logError);
    }
  }

  private describe(key: string, caller: Caller, { agent, resume, place }: Clearance, allowances: unknown[]): Launch {
    const entry = this.list.get(key);
    return {
      ...caller.context,
      workdir: entry.workdir,
      resume,
      fork: resume ? undefined : entry.forkOf,
      chosen: entry.chosen ?? {},
      ceiling: lastState(entry).controls,
      allowances,
      tools: this.tools,
      journal: this.journals(agent.info.name, place),
    };
  }

  private async attempt<T>(
    key: string,
    caller: Caller,
    inTerminal: boolean,
    start: (clearance: Clearance) => Promise<T>,
  ): Promise<T> {
    if (this.underWay.has(key) || this.list.get(key).attempt)
      throw new Error('This conversation is already being started.');
    this.underWay.add(key);
    try {
      const clearance = await this.clear(key, caller, inTerminal);
      this.list.update(key, { attempt: { until: Date.now() + (inTerminal ? TERMINAL_MS : HEADLESS_MS) } });
      return await start(clearance);
    } finally {
      this.underWay.delete(key);
      if (this.list.find(key)?.attempt) this.list.update(key, { attempt: undefined });
    }
  }

  /** The checks of a launch that do not depend on who has the session now. */
  async preflight(entry: Entry, caller: Caller, inTerminal = false): Promise<Agent> {
    if (entry.host) throw new Error(`This conversation is on ${entry.host}, where Muster only observes.`);
    if (entry.summary?.parentId) throw new Error('A subagent takes its prompts from the session that started it.');
    const agent = this.agents.get(entry.agent);
    if (inTerminal && agent.info.lacks.terminal) throw new Error(agent.info.lacks.terminal);
    await requireFolder(entry.workdir);
    await this.trust.require(entry.workdir, caller, agent);
    return agent;
  }

  /** Throws with the reason unless the session may be launched now. */
  private async clear(key: string, caller: Caller, inTerminal: boolean): Promise<Clearance> {
    // The transcript may have only just said that the conversation moved to another folder.
    const ref = refOf(this.list.get(key));
    const stored = ref && this.places.hasFiles(ref.place) && (await this.places.reader.exists(ref));
    const entry = this.list.get(key);
    const agent = await this.preflight(entry, caller);
    const { label } = agent.info;
    const home = agent.home(caller.context.env);
    const place = placeId({ agent: entry.agent, home });
    if (!ref) return { agent, place };
    if (ref.place !== place)
      throw new Error(`This window's ${label} keeps its conversations in ${home}, and this one is elsewhere.`);
    // Without files to look at, only the agent can say whether it still has the conversation.
    if (!home) return { agent, place, resume: entry.summary && ref.id };
    if (!stored) {
      // An id that never got a transcript names nothing that could be resumed, or lost.
      if (!entry.summary) return { agent, place };
      throw new Error(`${label} has deleted this conversation's transcript, so it cannot be resumed.`);
    }
    const {
      holders: [holder],
      doubt,
    } = await this.places.freshEvidence(entry);
    if (inTerminal && holder?.kind === 'daemon') return { agent, resume: ref.id, place, joins: true };
    if (holder)
      throw new Error(
        `This conversation is already running in ${whereIs(holder)}. Two writers would split it, so nothing was started.`,
      );
    if (doubt)
      throw new Error(`Muster cannot tell whether this conversation is running, so nothing was started. ${doubt}`);
    return { agent, resume: ref.id, place };
  }
}
