import { computed, signal } from '@preact/signals';
import { coalesced } from '../../extension/protocol/async.ts';
import type { UsageView } from '../../extension/protocol/usageIntents.ts';
import { messageOf } from '../../extension/protocol/text.ts';
import { type Grouping, localZone, type NamedRow, type UsageData } from '../../extension/protocol/usage.ts';
import { call, savedState, saveState } from '../controls/bridge.ts';
import { type Range, rangeOf, type RangeName } from './ranges.ts';

export const PAGE_ROWS = 50;

/** What the person has chosen to see. It survives a reload. */
export interface Choices extends Pick<UsageView, 'sort' | 'descending'> {
  by: Grouping;
  range: RangeName;
  custom: Range;
  /** The row that the person went into, and the table that it was in. */
  within: { by: Grouping; key: string; name: string }[];
}

export const choices = signal<Choices>({
  by: 'project',
  range: 'month',
  custom: {},
  within: [],
  sort: 'usd',
  descending: true,
  ...savedState<Choices>(),
});
export const shown = signal(PAGE_ROWS);
/** A report, with the choices that it answers. */
export const data = signal<(UsageData & { by: Grouping; range: Range }) | null>(null);
export const failure = signal<string | null>(null);
/** Without a price for anything, the chart shows tokens. */
export const inDollars = computed(() => !!data.value?.total.usd);

const fail = (error: unknown): void => void (failure.value = messageOf(error));
export const tell = (name: string, args: unknown = {}): void => void call(name, args).catch(fail);

export function viewNow(): UsageView {
  const { by, range, custom, within, sort, descending } = choices.peek();
  const { day, ...only } = Object.fromEntries(within.map((step) => [step.by, step.key]));
  const days = day ? { since: day, until: day } : range === 'custom' ? custom : rangeOf(range, new Date());
  return { query: { by, ...days, only, timeZone: localZone() }, sort, descending, shown: shown.peek() };
}

export const reload = coalesced(async () => {
  const view = viewNow();
  await call('report', view).then((result) => {
    data.value = { ...(result as UsageData), by: view.query.by, range: view.query };
    failure.value = null;
  }, fail);
});

export function choose(change: Partial<Choices>): void {
  choices.value = { ...choices.value, ...change };
  shown.value = PAGE_ROWS;
  saveState(choices.value);
  void reload();
}

/** A row leads to its sessions, and a session to its costliest turn. */
export function enter(by: Grouping, { key, name }: Pick<NamedRow, 'key' | 'name'>): void {
  if (by === 'session') return tell('open', { id: key, range: viewNow().query });
  choose({
    by: 'session',
    sort: 'usd',
    descending: true,
    within: [...choices.value.within.filter((step) => step.by !== by), { by, key, name }],
  });
}
