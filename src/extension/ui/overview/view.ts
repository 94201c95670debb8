import type { OverviewQuery } from '../../protocol/overviewIntents.ts';
import { arrange, type Lanes, projectIdOf, type Spans } from '../../protocol/map.ts';
import {
  type Brief,
  type Detail,
  keyOfItem,
  type Line,
  type OverviewData,
  QUICK_FILTERS,
  type VisibleLines,
} from '../../protocol/overview.ts';
import { tasksText } from '../../protocol/tasks.ts';
import type { Parts } from '../parts.ts';
import { withoutHost } from '../sessionStore.ts';
import { detailOf } from './detail.ts';
import { Extras } from './extras.ts';
import { Fleet, type Member } from './fleet.ts';
import { inboxSlots, itemIdOf, type Slot } from './inbox.ts';
import { sourcesOf } from './sources.ts';
import { tableSlots } from './table.ts';

/** What depends on the time is worked out again this often. */
const AGES_MS = 10_000;

type Remembered<T> = (deciding: unknown[], work: () => T) => T;

/** Keeps the last result, for as long as the same things decide it. */
function remembering<T>(): Remembered<T> {
  let last: { stamp: string; result: T } | undefined;
  return (deciding, work) => {
    const stamp = JSON.stringify(deciding);
    if (last?.stamp !== stamp) last = { stamp, result: work() };
    return last.result;
  };
}

interface Kept {
  slots: Remembered<Slot[]>;
  lanes: Remembered<Lanes<Member>>;
  all: Remembered<{ members: Member[]; counts: OverviewData['counts'] }>;
}

const nothingKept = (): Kept => ({
  slots: remembering(),
  lanes: remembering(),
  all: remembering(),
});

/** Answers the page's one question: what is in view now. All sessions are gone through only after one has changed its state. */
export class OverviewView {
  readonly fleet: Fleet;
  readonly extras: Extras;
  private waitsVersion = 0;
  private tick = 0;
  private spans: Spans = [];
  private kept = nothingKept();
  private readonly commandsSince = new Map<string, number>();

  constructor(
    private readonly parts: Parts,
    private readonly arrived: () => void,
  ) {
    this.fleet = new Fleet(parts.store);
    this.extras = new Extras(parts.hub, arrived);
    parts.waits.changed.event(() => this.waitsVersion++);
  }

  async show(query: OverviewQuery): Promise<OverviewData> {
    const { store, waits } = this.parts;
    await this.fleet.fill();
    const { namesakes } = this.fleet;
    if (query.text) await this.fleet.fillTexts();
    const now = Date.now();
    this.age(now);
    const { members, counts } = this.kept.all([this.fleet.version, this.tick], () => {
      const all = this.fleet.matching({ text: '' });
      const counted = all.filter(({ mood, row }) => mood !== 'stopped' || row.worktree);
      return {
        members: all,
        counts: Object.fromEntries(
          QUICK_FILTERS.map((quick) => [quick, counted.filter((member) => this.fleet.is(member, quick, now)).length]),
        ),
      };
    });
    const data: OverviewData = {
      at: now,
      counts: { ...counts, needsMe: waits.count },
      agents: store.agents.map(({ name, label, icon }) => ({ name, label, icon })),
      ...sourcesOf(store, this.parts.hub.whyOffline, now),
      offline: this.parts.hub.whyOffline,
      scripted: this.fleet.scripted,
      namesakes,
      isEmpty: !this.fleet.size && !waits.count && !this.parts.hub.whyOffline && store.isListed,
      details: {},
    };
    if (query.face === 'map') Object.assign(data, await this.map(query, now));
    else data.list = this.linesInView(query);
    // The inbox opens with its first item ready, and has the next at hand before it is asked for.
    const items =
      query.face === 'inbox' ? data.list!.lines.flatMap(({ type, id }) => (type === 'session' ? id : [])) : [];
    const at = items.indexOf(query.details[0] ?? '');
    for (const id of new Set([...query.details, ...items.slice(at + 1, at + 3)]))
      data.details[id] = this.detail(id, query, members);
    return data;
  }

  /** Frees the memory while the overview is hidden. */
  drop(): void {
    this.fleet.drop();
    this.kept = nothingKept();
  }

  slots(query: OverviewQuery): Slot[] {
    const { store, waits } = this.parts;
    const { face, text, quick, without, sort, descending, group } = query;
    const common = [face, text, quick, this.fleet.version, this.tick];
    if (face === 'inbox')
      return this.kept.slots([...common, without, this.waitsVersion], () =>
        inboxSlots(waits, this.fleet, query, without, this.commandsSince),
      );
    const costs = sort === 'cost' ? this.extras.allCosts() : undefined;
    return this.kept.slots([...common, sort, descending, group, costs && this.extras.version], () =>
      tableSlots(store, this.fleet, query, ({ row }) => costs?.get(withoutHost(row.id ?? ''))),
    );
  }

  private age(now: number): void {
    const tick = Math.floor(now / AGES_MS);
    if (tick === this.tick) return;
    this.tick = tick;
    this.fleet.renew();
  }

  private brief(member: Member, withCost: boolean): Brief {
    return Object.assign(this.fleet.briefOf(member), withCost && { cost: this.extras.costOf(member.key) });
  }

  private linesInView(query: OverviewQuery): VisibleLines {
    const slots = this.slots(query);
    const from = Math.max(0, Math.min(query.from, slots.length - query.count));
    const lines = slots.slice(from, from + query.count).map((slot): Line => {
      if (slot.type !== 'session') return slot;
      const { key, ...line } = slot;
      return { ...line, session: this.brief(this.fleet.get(key)!, query.face === 'table') };
    });
    return { total: slots.length, sessions: slots.filter(({ type }) => type === 'session').length, from, lines };
  }

  private async map(
    { text, quick, held, opened, at }: OverviewQuery,
    now: number,
  ): Promise<Pick<OverviewData, 'map'> & Partial<OverviewData>> {
    const { store, hub } = this.parts;
    const query = { text, quick, held, opened, sought: !!text.trim() || !!quick };
    // The slider can do with the spans of a moment ago.
    void hub.call.watched().then(
      (spans) => {
        const hasGrown = spans.length !== this.spans.length;
        this.spans = spans;
        if (hasGrown) this.arrived();
      },
      () => {},
    );
    if (at !== undefined) {
      const past = await hub.call.past(at, query);
      return { counts: past?.counts ?? {}, map: { drawing: past, past: at, spans: this.spans, tasks: {} } };
    }
    const { lanes, moreProjects } = this.kept.lanes([query, this.fleet.version, this.tick], () =>
      arrange(this.fleet.matching(query), query, now),
    );
    const drawing = {
      moreProjects,
      lanes: lanes.map((lane) => ({ ...lane, sessions: lane.sessions.map((member) => this.brief(member, false)) })),
    };
    return {
      map: {
        drawing,
        spans: this.spans,
        tasks: Object.fromEntries(store.projectTasks.map((each) => [projectIdOf(each), tasksText(each)])),
      },
    };
  }

  private detail(id: string, { face }: OverviewQuery, all: Member[]): Detail | null {
    const [member, row] = [this.fleet.get(keyOfItem(id)), this.parts.store.get(keyOfItem(id))];
    if (!member || !row || (face === 'inbox' && (!row.wait || itemIdOf(row) !== id))) return null;
    const said = this.extras.lastWords(row);
    return detailOf(this.parts, this.brief(member, true), said, all, face === 'inbox');
  }
}
