// Moving through the list, and from one face to another.
import { batch, signal } from '@preact/signals';
import { type Face, keyOfItem, type Line } from '../../extension/protocol/overview.ts';
import { saveState } from '../controls/bridge.ts';
import {
  ask,
  asking,
  current,
  currentKey,
  data,
  lines,
  notice,
  queryNow,
  reload,
  select,
  showError,
  ticked,
  time,
  view,
} from './state.ts';

export const LINE_HEIGHTS = { inbox: 46, table: 26, map: 0 };
/** So many lines beyond each edge of the view are at hand for scrolling. */
export const SPARE_LINES = 15;

/** The line that the list should bring into view. */
export const revealed = signal<{ index: number } | null>(null);

const canSelect = ({ type }: Line): boolean => type !== 'heading';

export function focusFace(): void {
  document.querySelector<HTMLElement>('.lines, .tile[tabindex="0"]')?.focus({ preventScroll: true });
}

/** Loads the stretch around a line, and selects the nearest one that `fits`. */
async function goTo(index: number, direction: 1 | -1, fits = canSelect): Promise<void> {
  asking.from = Math.max(0, index - Math.floor(asking.count / 2));
  await reload();
  const [all, from] = [lines.peek(), data.peek()?.list?.from ?? 0];
  const at = Math.max(0, Math.min(all.length - 1, index - from));
  const ahead =
    direction > 0
      ? [...all.slice(at), ...all.slice(0, at).toReversed()]
      : [...all.slice(0, at + 1).toReversed(), ...all.slice(at + 1)];
  const line = ahead.find(fits);
  if (!line) return;
  select(line.id);
  revealed.value = { index: from + all.indexOf(line) };
}

export function move(steps: number, ticks = false): void {
  const [all, { from = 0, total = 0 } = {}] = [lines.peek(), data.peek()?.list];
  const direction = steps > 0 ? 1 : -1;
  const at = all.findIndex(({ id }) => id === current.peek());
  const top = Math.ceil((document.querySelector('.lines')?.scrollTop ?? 0) / LINE_HEIGHTS[view.peek().face]);
  let index = at < 0 && Number.isFinite(steps) ? top - from : at + steps;
  while (all[index]?.type === 'heading') index += direction;
  const line = all[index];
  if (!line) return void goTo(Math.max(0, Math.min(total - 1, from + index)), direction).catch(showError);
  if (ticks)
    ticked.value = new Set([...ticked.value, ...(currentKey.peek() ? [currentKey.peek()!] : []), keyOfItem(line.id)]);
  select(line.id);
  revealed.value = { index: from + index };
}

/** The item that comes up once these have been dealt with. */
export function itemAfter(ids: string[]): string | null {
  const all = lines.peek();
  const at = all.findIndex(({ id }) => id === current.peek());
  const isLeft = (line: Line): boolean => canSelect(line) && !ids.includes(line.id);
  const later = all.findIndex(({ id }) => id === 'Later');
  const open = later < 0 || at > later ? all : all.slice(0, later);
  // Whatever still waits comes before a turn that has merely finished.
  const waits = (line: Line): boolean => line.type !== 'session' || line.session.mood !== 'finished';
  const ahead = [...open.slice(at + 1), ...open.slice(0, Math.max(0, at)).toReversed()].filter(isLeft);
  return ((all[at] && waits(all[at]) ? ahead.find(waits) : undefined) ?? ahead[0])?.id ?? null;
}

/** The selection goes along, where the other face has that session. */
export async function showFace(face: Face): Promise<void> {
  const key = currentKey.peek();
  if (face === view.peek().face) return;
  Object.assign(asking, { from: 0, held: [] });
  const index = key && face !== 'map' ? await ask<number>('find', { ...queryNow(), face, key }) : -1;
  batch(() => {
    view.value = { ...view.value, face };
    [current.value, time.value, notice.value] = [face === 'inbox' ? null : (key ?? null), undefined, null];
    if (face === 'inbox') ticked.value = new Set();
  });
  saveState(view.peek());
  await (index < 0 ? reload() : goTo(index, 1, ({ id }) => keyOfItem(id) === key));
  if (face !== 'map' || !key || asking.held.includes(key)) return;
  // A session that would be folded gets a tile, after the others of its project.
  asking.held = [...asking.held, key];
  await reload();
}
