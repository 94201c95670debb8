// The rows on show, and the one jump that markers, find and the rail all use.
import { computed, signal } from '@preact/signals';
import type { Move } from '../../../extension/protocol/intents.ts';
import { savedState, saveState } from '../../controls/bridge.ts';
import { turnEnds } from '../changes/turnEnds.ts';
import { ask, type PageState, showError, tell } from '../host.ts';
import { inTurn, messages, rowKeyOf, view } from '../state.ts';
import { buildRows, messageIdOf } from './rows.ts';
import { Scroller } from './scroller.ts';

const LOAD_WITHIN_PX = 1500;
const JUMP_MARGIN_PX = 48;
const REMEMBERED_TOGGLES = 300;

const saved = savedState<PageState>();
export const scroller = new Scroller(saved.anchor ?? null);

/** Cards and folds that the person opened or closed. */
export const toggled = signal(new Map(saved.toggled));
/** The message that a jump landed on. */
export const spotlight = signal<{ id: string; color?: string } | null>(null);
/** Positions in the conversation of the first and last messages in view. */
export const inView = signal({ first: 0, last: 0 });

/** There is more below the view. */
export const offersLatest = signal(false);
export const overflows = signal(false);

export function toggle(changes: [id: string, open: boolean][], byPerson = true): void {
  // What the person opens must stay under their eyes.
  if (byPerson && scroller.margins.above > 0) scroller.hold();
  if (byPerson)
    for (const [id] of changes)
      if (scroller.rows.some((row) => row.type === 'message' && row.message.id === id && !row.nested))
        seenUnfolded.add(id);
  toggled.value = new Map([...toggled.value, ...changes].slice(-REMEMBERED_TOGGLES));
  saveState<PageState>({ toggled: [...toggled.value] });
}

/** Rows that were on screen while the view held still. Folding them later would move what the person is reading. */
const seenUnfolded = new Set<string>();
const markedIds = computed(
  () =>
    new Set([
      ...view.markers.value.flatMap(({ messageId, endMessageId }) => [messageId, endMessageId]),
      ...view.findings.value.flatMap(({ messageIds }) => messageIds),
    ]),
);

export const rows = computed(() => {
  const [extent, marked, open] = [view.extent.value, markedIds.value, toggled.value];
  return extent
    ? buildRows({
        extent,
        messages: messages.value,
        cards: view.cards.value,
        ends: turnEnds(messages.value, view.turnLines.value, !extent.atEnd || inTurn.value || view.recording.value),
        keyOf: rowKeyOf,
        standsOut: (id) => marked.has(id) || seenUnfolded.has(id),
        unfolds: (id) => !!open.get(`fold:${id}`),
      })
    : [];
});

export const positionOf = (id: string | undefined): number =>
  (view.extent.peek()?.start ?? 0) +
  Math.max(
    0,
    messages.peek().findIndex((message) => message.id === id),
  );

let moves = 0;
async function move(to: Move): Promise<string | null> {
  moves++;
  try {
    return await ask('move', to);
  } finally {
    moves--;
  }
}

/** Shows a message, loading it first if need be. False if the conversation no longer has it. */
export async function jump(target: { id: string } | { position: number }, color?: string): Promise<boolean> {
  const start = view.extent.peek()?.start ?? 0;
  const loaded =
    'id' in target ? messages.peek().find(({ id }) => id === target.id) : messages.peek()[target.position - start];
  scroller.hold();
  // A move that is under way may be about to unload it.
  const id =
    (moves ? undefined : loaded?.id) ??
    (await move('id' in target ? { to: 'message', id: target.id } : { to: 'position', position: target.position }));
  if (!id && 'id' in target && scroller.anchor?.id === target.id) jumpToLatest();
  if (!id) return false;
  const folded = rows
    .peek()
    .some((row) => row.type === 'fold' && !row.open && row.messages.some((message) => message.id === id));
  if (folded && 'id' in target) toggle([[`fold:${id}`, true]], false);
  scroller.holdAt({ id, messageId: id, offset: 'id' in target ? -JUMP_MARGIN_PX : 0 });
  spotlight.value = 'id' in target ? { id, color } : null;
  return true;
}

/** Says where the next snapshot is to be shown, before it comes. */
export const aimAt = (id: string): void => scroller.holdAt({ id, messageId: id, offset: -JUMP_MARGIN_PX });

export function jumpToLatest(): void {
  spotlight.value = null;
  seenUnfolded.clear();
  scroller.follow();
}

/** Brings a row into view, moving as little as possible. */
export function bringIntoView(id: string): void {
  const row = scroller.rows[scroller.indexOf(id) ?? -1];
  const shown = scroller.inView().find((each) => each.row === row);
  if (!row || (shown && shown.top >= 0 && shown.bottom <= scroller.height)) return;
  const box = scroller.elementOf(id)?.getBoundingClientRect();
  const below = box && box.top > scroller.height / 2;
  scroller.holdAt({ id, messageId: messageIdOf(row), offset: below ? Math.min(0, box.height - scroller.height) : 0 });
}

let reporting: ReturnType<typeof setTimeout> | undefined;
let reportedFollowing = true;
function report(): void {
  reporting = undefined;
  const middle = scroller.inView().findLast(({ top }) => top < scroller.height / 2)?.row;
  saveState<PageState>({ anchor: scroller.anchor });
  const position = {
    following: scroller.following.peek(),
    middleId: middle?.type === 'fold' ? middle.messages.at(-1)?.id : middle && messageIdOf(middle),
  };
  if (position.following && reportedFollowing) return;
  reportedFollowing = position.following;
  tell('report', position);
}

function loadMore(): void {
  const extent = view.extent.peek();
  if (moves || !extent || extent.unreadable) return;
  const { above, below } = scroller.margins;
  // A window full of folded calls can be shorter than the view, and must then not swing between its ends.
  const roomy = above + below > 2 * LOAD_WITHIN_PX || messages.peek().length < 300;
  const reach = roomy ? LOAD_WITHIN_PX : 1;
  let to: Move | undefined;
  if (scroller.following.peek() && !extent.atEnd) to = { to: 'latest' };
  else if (above < reach && !extent.atStart && (roomy || below >= 1)) to = { to: 'older' };
  else if (below < reach && !extent.atEnd && (roomy || above >= 1)) to = { to: 'newer' };
  const before = messages.peek();
  if (to) move(to).then(() => messages.peek() !== before && scroller.settle(), showError);
}

scroller.onSettled = () => {
  const shown = scroller.inView().map(({ row }) => row);
  if (!scroller.following.peek())
    for (const row of shown) if (row.type === 'message' && !row.nested) seenUnfolded.add(row.message.id);
  const ids = shown.flatMap((row) => messageIdOf(row) ?? []);
  const [first, last] = [positionOf(ids[0]), positionOf(ids.at(-1))];
  if (first !== inView.peek().first || last !== inView.peek().last) inView.value = { first, last };
  offersLatest.value = scroller.margins.below > 1.5 || !scroller.atEnd;
  overflows.value = scroller.margins.above + scroller.margins.below > 1.5;
  reporting ??= setTimeout(report, 60);
  loadMore();
};

/** The message that a command means: the focused one, else the last in view. */
export function currentMessageId(): string | undefined {
  const shown = scroller
    .inView()
    .map(({ row }) => row)
    .filter(({ type }) => type !== 'cards');
  const row = shown.find(({ key }) => key === focusedKey.peek()) ?? shown.at(-1);
  return row?.type === 'fold' ? row.messages.at(-1)?.id : row && messageIdOf(row);
}

/** The row that has the focus, or had it when the page lost it to the command palette. */
export const focusedKey = signal<string | null>(null);
