import type { SessionRow } from '../../protocol/session.ts';
import type { Feature } from '../features/feature.ts';
import type { Controls } from '../runtime/controls.ts';
import type { Conversations } from '../runtime/conversations.ts';
import type { States } from '../runtime/states.ts';
import type { Turns } from '../runtime/turns.ts';
import { type Entry, idOf, recencyOf, titleOf } from '../sessions/entry.ts';
import { isScripted } from '../sessions/facts.ts';
import type { SessionList } from '../sessions/list.ts';
import type { Places } from '../sessions/places.ts';

/** A session as windows see it: its entry, its state, and the fields of each feature. */
export class Rows {
  constructor(
    private readonly list: SessionList,
    private readonly places: Places,
    private readonly states: States,
    private readonly conversations: Conversations,
    private readonly turns: Turns,
    private readonly controls: Controls,
    private readonly features: Feature[],
  ) {}

  readonly of = (key: string): SessionRow => {
    const { list, features } = this;
    const state = this.states.of(key);
    const { entry, process, activity } = state;
    const { summary, origin } = entry;
    const [conversation, turn] = [this.conversations.peek(key), this.turns.last(key)];
    const live = conversation?.output.preview;
    const hasContent =
      summary ||
      entry.name ||
      entry.firstPrompt ||
      entry.purpose ||
      entry.pinned ||
      conversation?.agent ||
      features.some((feature) => feature.hasContent?.(entry));
    const { controls, context } = this.controls.last(entry);
    const inTurn = process.value !== 'stopped' && activity.value !== 'idle' && activity.value !== 'error';
    const row: SessionRow = {
      key,
      id: entry.nativeId ? idOf(entry) : null,
      agent: entry.agent,
      host: entry.host,
      place: entry.place,
      title: titleOf(entry),
      purpose: entry.purpose,
      workdir: entry.workdir,
      project: entry.project,
      worktree: entry.worktree,
      branch: summary?.branch,
      preview: (activity.value === 'active' ? live : undefined) ?? summary?.preview ?? live ?? null,
      createdAt: entry.createdAt,
      updatedAt: Math.max(recencyOf(entry), turn?.outcome === 'running' ? turn.startedAt : 0),
      observedAt: entry.observedAt,
      process,
      activity,
      work: { value: 'unknown', at: null },
      owner: state.owner,
      inDaemon: state.inDaemon,
      wait: state.wait,
      request: state.requests[0],
      refusals: [...state.refusals, ...features.flatMap((feature) => feature.refusals?.(state) ?? [])],
      blank: hasContent && (!entry.host || this.places.has(entry.place)) ? undefined : true,
      missing: entry.missing,
      archived: entry.archived,
      pinned: entry.pinned,
      scripted: isScripted(entry) || undefined,
      finished: (summary?.turn === 'finished' && activity.value === 'idle') || undefined,
      model: controls.model === 'default' ? summary?.controls?.model : controls.model,
      contextPercent: context && Math.round((context.used / context.size) * 100),
      plan: summary?.plan && !summary.partial ? [summary.plan.done.length, summary.plan.total] : undefined,
      turnStartedAt: turn?.outcome === 'running' ? turn.startedAt : inTurn ? summary?.promptAt : undefined,
      parent: summary?.parentId && idOf({ ...entry, nativeId: summary.parentId }),
      continuedIn: entry.continuedIn && list.owned(entry.continuedIn)[0]?.key,
      origin: origin ? { type: origin.type, key: list.owned(origin.owner)[0]?.key } : this.forkedFrom(entry),
      predecessors: this.predecessors(entry),
    };
    for (const feature of features) Object.assign(row, feature.row?.(state, row));
    return row;
  };

  /** A fork made outside Muster, which the transcript names. */
  private forkedFrom(entry: Entry): SessionRow['origin'] {
    const source =
      entry.summary?.forkedFrom && !entry.summary.parentId && this.list.byNativeId(entry, entry.summary.forkedFrom);
    return source ? { type: 'fork', key: source.key } : undefined;
  }

  private predecessors(entry: Entry): string[] | undefined {
    const keys: string[] = [];
    for (let { origin } = entry; origin?.type === 'handoff' || origin?.type === 'fork';) {
      const [before] = this.list.owned(origin.owner);
      if (!before || keys.includes(before.key)) break;
      keys.push(before.key);
      origin = before.origin;
    }
    return keys.length ? keys : undefined;
  }
}
