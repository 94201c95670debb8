// What the page shows. The three faces share the filter, the selection and the data.
import { batch, computed, signal } from '@preact/signals';
import type * as z from 'zod';
import { coalesced } from '../../extension/protocol/async.ts';
import type { overviewIntents, OverviewQuery } from '../../extension/protocol/overviewIntents.ts';
import { obj, parseJson } from '../../extension/protocol/json.ts';
import { type Project, projectNameOf } from '../../extension/protocol/map.ts';
import {
  type Column,
  type Detail,
  type Face,
  keyOfItem,
  type Line,
  type OverviewData,
  type QuickFilter,
  type Summary,
} from '../../extension/protocol/overview.ts';
import { messageOf } from '../../extension/protocol/text.ts';
import { call, savedState, saveState } from '../controls/bridge.ts';

const CHOICES = 'muster.overview';

/** What the person has chosen, which outlasts the tab. Without `columns`, the table shows as many as fit. */
export interface Choices extends Pick<OverviewQuery, 'sort' | 'descending' | 'group'> {
  columns?: Column[];
  start?: { project: string; agent: string; worktrees: boolean; atOnce: number };
}

type Kept = { face: Face; text: string; quick: QuickFilter | undefined };

export const view = signal<Kept>({ face: 'inbox', text: '', quick: undefined, ...savedState<Kept>() });
export const choices = signal<Choices>({
  sort: 'state',
  descending: false,
  group: 'none',
  ...obj(parseJson(localStorage.getItem(CHOICES) ?? '')),
});
/** The data, and the face that it is for. */
export const data = signal<(OverviewData & { face: Face }) | null>(null);
/** The id of the line or the tile that the keys act on. */
export const current = signal<string | null>(null);
/** The keys of the sessions that are ticked. */
export const ticked = signal<ReadonlySet<string>>(new Set());
/** Whether the table and the map show the current session in full. The inbox always does. */
export const peeks = signal(false);
/** The items that the person has just dealt with. They go at once, ahead of the data. */
export const dealtWith = signal<string[]>([]);
/** Undefined is now. */
export const time = signal<number | undefined>(undefined);
export const dialog = signal<'keys' | 'startMany' | 'snooze' | 'prompt' | 'columns' | null>(null);
export const notice = signal<{
  text: string;
  isError?: boolean;
  refused?: Summary['refused'];
  remarks?: Summary['refused'];
  undo?(): unknown;
} | null>(null);

/** What only the next question to the window needs. */
export const asking: Pick<OverviewQuery, 'from' | 'count' | 'held' | 'opened'> = {
  from: 0,
  count: 50,
  held: [],
  opened: {},
};

export const lines = computed((): Line[] =>
  (data.value?.list?.lines ?? []).filter(({ id }) => !dealtWith.value.includes(id)),
);
/** Null if the current item no longer waits, and undefined while it is not known. */
export const detail = computed((): Detail | null | undefined => data.value?.details[current.value ?? '']);
export const currentKey = computed(() =>
  current.value && !current.value.startsWith('task ') ? keyOfItem(current.value) : undefined,
);

export const showError = (error: unknown): void => void (notice.value = { text: messageOf(error), isError: true });

type Intents = typeof overviewIntents;
export const ask = <T, Name extends keyof Intents = keyof Intents>(
  name: Name,
  args: z.infer<Intents[Name]>,
): Promise<T> => call(name, args) as Promise<T>;
export const tell = <Name extends keyof Intents>(name: Name, args: z.infer<Intents[Name]>): void =>
  void call(name, args).catch(showError);

export function queryNow(): OverviewQuery {
  const { sort, descending, group } = choices.peek();
  const { face } = view.peek();
  const details = current.peek() && (face === 'inbox' || peeks.peek()) ? [current.peek()!] : [];
  return {
    ...view.peek(),
    ...asking,
    sort,
    descending,
    group,
    details,
    without: dealtWith.peek(),
    at: face === 'map' ? time.peek() : undefined,
  };
}

function take(result: OverviewData, query: OverviewQuery): void {
  const { asked } = result;
  const face = asked === 'startMany' ? 'table' : (asked ?? query.face);
  if (asked) {
    Object.assign(asking, { from: 0, held: [] });
    view.value = { face, text: '', quick: undefined };
    [current.value, time.value, dialog.value] = [null, undefined, asked === 'startMany' ? asked : null];
    [ticked.value, notice.value] = [new Set(), null];
    saveState(view.peek());
    document.querySelector('.lines')?.scrollTo(0, 0);
  }
  if (face !== view.peek().face) return;
  // The person may have moved on since the question, to an item that came with the last answer.
  const shown = detail.peek();
  data.value = {
    ...result,
    face,
    details: shown === undefined ? result.details : { [current.peek()!]: shown, ...result.details },
  };
  const isCurrent =
    query.text === view.peek().text && query.quick === view.peek().quick && query.opened === asking.opened;
  // Tiles keep their places from one drawing of the present to the next.
  if (result.map?.drawing && result.map.past === undefined && (isCurrent || asked))
    asking.held = result.map.drawing.lanes.flatMap(({ id, sessions }) =>
      sessions
        .filter(({ key, mood }) => !asking.opened[id] || mood !== 'stopped' || asking.held.includes(key))
        .map(({ key }) => key),
    );
  // Only an inbox with nothing selected takes the first item. An arrival never moves a selection.
  if (face === 'inbox' && current.peek() === null && (isCurrent || asked))
    current.value = lines.peek().find(({ type }) => type !== 'heading')?.id ?? null;
}

export const reload = coalesced(async () => {
  const query = queryNow();
  await ask<OverviewData>('show', query).then((result) => batch(() => take(result, query)), showError);
});

export function select(id: string | null): void {
  current.value = id;
  if (id && (view.peek().face === 'inbox' || peeks.peek())) void reload();
}

export function filterBy(change: Partial<Omit<Kept, 'face'>>): void {
  Object.assign(asking, { from: 0, held: [], opened: {} });
  batch(() => {
    view.value = { ...view.value, ...change };
    // What is out of sight must not be acted on.
    [current.value, ticked.value] = [null, new Set()];
  });
  document.querySelector('.lines, .map')?.scrollTo(0, 0);
  saveState(view.peek());
  void reload();
}

export function choose(change: Partial<Choices>): void {
  choices.value = { ...choices.value, ...change };
  localStorage.setItem(CHOICES, JSON.stringify(choices.value));
  void reload();
}

export function rewindTo(at: number | undefined): void {
  time.value = at;
  void reload();
}

export const agentOf = (name: string): { label: string; icon: string } =>
  data.peek()?.agents.find((agent) => agent.name === name) ?? { label: name, icon: 'agent' };

export const projectName = (project: Project): string => projectNameOf(project, data.peek()?.namesakes ?? {});
