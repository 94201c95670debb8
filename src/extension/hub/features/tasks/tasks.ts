import { isDeepStrictEqual } from 'node:util';
import { coalesced } from '../../../protocol/async.ts';
import type { WindowContext } from '../../../protocol/hub.ts';
import type { SessionRow } from '../../../protocol/session.ts';
import type { ProjectTasks, Task } from '../../../protocol/tasks.ts';
import { messageOf } from '../../../protocol/text.ts';
import { DAY_MS } from '../../../protocol/time.ts';
import { logError } from '../../base/log.ts';
import { projectOf } from '../../base/projects.ts';
import type { Windows } from '../../runtime/windows.ts';
import { type Entry, ownerOf, recencyOf, titleOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Places } from '../../sessions/places.ts';
import type { Caller, Trust } from '../../sessions/trust.ts';
import { whereIs } from '../../sessions/whereabouts.ts';
import type { Tracker } from './tracker.ts';

const READ_MS = 60_000;
/** A project is read while it is open in a window, or has a session this recent. */
const RECENT_MS = 14 * DAY_MS;

interface Reading {
  at: number;
  /** After a failed read, the tasks of the last good read stay, so that each session still shows its task. */
  tasks: Task[];
  problem?: string;
}

/** What the tracker says of each project. Nothing else sets the work fact. */
export class Tasks {
  private readonly readings = new Map<string, Reading>();

  constructor(
    private readonly list: SessionList,
    private readonly places: Places,
    private readonly trust: Trust,
    private readonly windows: Windows,
    private readonly tracker: Tracker,
  ) {
    setInterval(() => this.readAll().catch(logError), READ_MS).unref();
  }

  readonly readAll = coalesced(async () => {
    const { contexts } = this.windows;
    const open = await Promise.all(contexts.flatMap(({ folders }) => folders).map(projectOf));
    const since = Date.now() - RECENT_MS;
    const recent = this.list.all().filter((entry) => !entry.host && recencyOf(entry) > since);
    for (const project of new Set([...[...open, ...recent].map((each) => each.project), ...this.readings.keys()])) {
      if (!(await this.tracker.tracks(project))) this.keep(project, undefined);
      else await this.read(project, await this.trusting(project, contexts));
    }
  });

  projectTasks(): ProjectTasks[] {
    return [...this.readings].map(([project, { at, tasks, problem }]) => {
      if (problem) return { project, readAt: at, problem, waiting: [] };
      const total = (state: Task['state']): number => tasks.filter((task) => task.state === state).length;
      const waiting = tasks
        .filter(({ waitsForPerson }) => waitsForPerson)
        .map(({ id, title, updatedAt, owners }) => {
          const sessions = owners
            .flatMap((owner) => this.list.owned(owner))
            .toSorted((a, b) => (b.summary?.updatedAt ?? 0) - (a.summary?.updatedAt ?? 0));
          return { id, title, updatedAt, project, sessionKey: sessions[0]?.key };
        });
      return {
        project,
        readAt: at,
        counts: { open: total('open'), inProgress: total('in progress'), blocked: total('blocked') },
        waiting,
      };
    });
  }

  of(entry: Entry): Pick<SessionRow, 'work' | 'task' | 'claimed'> {
    const reading = entry.host ? undefined : this.readings.get(entry.project);
    if (!reading) return { work: { value: 'unknown', at: null } };
    const urgency = ({ waitsForPerson, state }: Task): number => (waitsForPerson ? 2 : Number(state !== 'done'));
    const linked = reading.tasks
      .filter(({ owners }) => owners.includes(ownerOf(entry)))
      .toSorted((a, b) => urgency(b) - urgency(a) || b.updatedAt - a.updatedAt);
    const [first] = linked;
    const task = first && { id: first.id, title: first.title };
    if (reading.problem) return { task, work: { value: 'unknown', at: null, note: reading.problem } };
    const claimed =
      entry.summary?.notes?.claimed &&
      reading.tasks.find((each) => each.id === entry.summary?.notes?.claimed && !linked.includes(each))?.id;
    if (!first) return { claimed, work: { value: 'unknown', at: null, note: 'No task is linked.' } };
    return {
      task,
      claimed,
      work: { value: (['done', 'open', 'needs-you'] as const)[urgency(first)]!, at: reading.at },
    };
  }

  /** The tasks that a session could be linked to, read afresh. */
  async choices(entry: Entry, caller: Caller): Promise<Task[]> {
    await this.require(entry, caller);
    const { tasks, problem } = await this.read(entry.project, caller.context);
    if (problem) throw new Error(problem);
    return tasks.filter(({ state }) => state !== 'done');
  }

  async ready(project: string, caller: Caller): Promise<Task[]> {
    if (!(await this.tracker.tracks(project))) return [];
    await this.trust.require(project, caller);
    const { tasks, problem } = await this.read(project, caller.context);
    if (problem) throw new Error(problem);
    return tasks.filter(({ state, waitsForPerson, owners }) => state === 'open' && !waitsForPerson && !owners.length);
  }

  async link(entry: Entry, caller: Caller, taskId: string): Promise<void> {
    await this.require(entry, caller);
    const holder = this.places.evidence(entry).holders.find(({ kind }) => kind === 'terminal');
    const link = {
      agent: entry.agent,
      id: entry.nativeId ?? '',
      name: titleOf(entry),
      folder: entry.workdir,
      terminal: holder && whereIs(holder),
    };
    await this.tracker.link(entry.project, caller.context, taskId.trim(), link);
    await this.read(entry.project, caller.context);
  }

  private async require({ host, nativeId, project }: Entry, caller: Caller): Promise<void> {
    if (host || !(await this.tracker.tracks(project)))
      throw new Error(
        `This session's project has no Beads database${host ? ' on this machine' : ''}. "Set Purpose" needs none.`,
      );
    if (!nativeId) throw new Error('A session can be linked to a task once it has had a prompt.');
    await this.trust.require(project, caller);
  }

  /** A repository's own configuration can redirect the tracker's program. */
  private async trusting(project: string, contexts: WindowContext[]): Promise<WindowContext | undefined> {
    for (const context of contexts) if (await this.trust.covers(project, context)) return context;
    return undefined;
  }

  private async read(project: string, context: WindowContext | undefined): Promise<Reading> {
    const tasks = context
      ? this.tracker.read(project, context)
      : Promise.reject(new Error('Tasks are read only in a trusted folder.'));
    const reading = await tasks.then(
      (found) => ({ tasks: found }),
      (error: unknown) => ({ tasks: this.readings.get(project)?.tasks ?? [], problem: messageOf(error) }),
    );
    this.keep(project, { ...reading, at: Date.now() });
    return this.readings.get(project)!;
  }

  private keep(project: string, reading: Reading | undefined): void {
    if (!reading && !this.readings.has(project)) return;
    const { list } = this;
    const entries = list.all().filter((entry) => entry.project === project);
    const before = entries.map((entry) => this.of(entry));
    if (reading) this.readings.set(project, reading);
    else this.readings.delete(project);
    entries.forEach((entry, index) => isDeepStrictEqual(before[index], this.of(entry)) || list.touch(entry.key));
    list.emit('overview');
  }
}
