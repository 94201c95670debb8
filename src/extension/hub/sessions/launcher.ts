import fs from 'node:fs/promises';
import path from 'node:path';
import type { Agent, AgentEvent, AgentSession } from '../agents/contract.ts';
import type { Agents } from '../agents/index.ts';
import { placeId } from '../history/readerProtocol.ts';
import { type Entry, refOf } from './entry.ts';
import type { SessionList } from './list.ts';
import type { Places } from './places.ts';
import type { Caller, Trust } from './trust.ts';
import { whereIs } from './whereabouts.ts';

export async function requireFolder(folder: string): Promise<void> {
  if (!path.isAbsolute(folder)) throw new Error(`The folder "${folder}" is not a full path.`);
  const stats = await fs.stat(folder).catch(() => undefined);
  if (!stats?.isDirectory()) throw new Error(stats ? `${folder} is not a folder.` : `The folder ${folder} does not exist. It may have been moved or deleted.`);
}

/** Every start and every resume comes through here. There is no fallback: what cannot be resumed is refused. */
export class Launcher {
  constructor(
    private readonly list: SessionList,
    private readonly places: Places,
    private readonly agents: Agents,
    private readonly trust: Trust,
  ) {}

  /** The caller makes sure that only one launch of a session is under way. */
  async launch(key: string, caller: Caller, allowances: unknown[], emit: (event: AgentEvent) => void): Promise<AgentSession> {
    const { agent, resume, place } = await this.clear(this.list.get(key), caller);
    const { workdir, chosen = {} } = this.list.get(key);
    const session = await agent.start({ ...caller.context, workdir, resume, chosen, allowances }, emit);
    try {
      this.list.bind(key, session.id, place);
    } catch (error) {
      await session.stop();
      throw error;
    }
    return session;
  }

  /** Throws with the reason unless the session may be launched now. */
  private async clear(entry: Entry, caller: Caller): Promise<{ agent: Agent; resume?: string; place: string }> {
    if (entry.host) throw new Error(`This conversation is on ${entry.host}, where Muster only observes.`);
    if (entry.summary?.parentId) throw new Error('A subagent takes its prompts from the session that started it.');
    const agent = this.agents.get(entry.agent);
    const { label } = agent.info;
    await requireFolder(entry.workdir);
    await this.trust.require(entry.workdir, caller, agent);

    const home = agent.home(caller.context.env);
    const place = placeId({ agent: entry.agent, home });
    const ref = refOf(entry);
    if (!ref) return { agent, place };
    if (ref.place !== place) throw new Error(`This window's ${label} keeps its conversations in ${home}, and this one is elsewhere.`);
    if (!(await this.places.reader.exists(ref))) {
      // An id that never got a transcript names nothing that could be resumed, or lost.
      if (!entry.summary) return { agent, place };
      throw new Error(`${label} has deleted this conversation's transcript, so it cannot be resumed.`);
    }
    const { holders: [holder], doubt } = await this.places.freshEvidence(entry);
    if (holder) throw new Error(`This conversation is already running in ${whereIs(holder)}. Two writers would split it, so nothing was started.`);
    if (doubt) throw new Error(`Muster cannot tell whether this conversation is running, so nothing was started. ${doubt}`);
    return { agent, resume: ref.id, place };
  }
}
