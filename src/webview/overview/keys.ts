// The page's keys, and the list of them that it shows.
import { batch } from '@preact/signals';
import type { BulkAction, Face, SessionCommand } from '../../extension/protocol/overview.ts';
import { MOD, onKeys } from '../controls/keys.ts';
import { act, answerAll, hasJustAppeared, inInbox, run, targets, undoArchiving } from './acting.ts';
import { focusFace, move, showFace } from './navigation.ts';
import {
  ask,
  current,
  currentKey,
  data,
  detail,
  dialog,
  filterBy,
  notice,
  peeks,
  select,
  showError,
  tell,
  ticked,
  view,
} from './state.ts';
import { ignoreTyping, isCharacter, isField, isStray, unlessWord, watchFields } from './strayTyping.ts';
import { goToEndOfMap, moveOnMap } from './tiles.ts';

const PAGE_LINES = 10;

export const KEY_LIST: [title: string, keys: [key: string, does: string][]][] = [
  [
    'Move',
    [
      ['J K', 'Next, previous; the arrows too'],
      ['I T M', 'Inbox, table, map'],
      ['/', 'Filter'],
      ['Enter', 'Open, or go to its terminal'],
      ['O', 'Open'],
      ['Space', 'Details; in the inbox, scroll'],
      ['X', 'Tick'],
      [`${MOD}+A`, 'Tick all'],
      ['Esc', 'Back'],
    ],
  ],
  [
    'Answer',
    [
      ['1', 'Allow; 2 and up are the other choices'],
      ['N', 'Deny with a reason'],
      ['Shift+A', 'Allow in all that ask the same'],
      ['Shift+N', 'Deny in all that ask the same'],
      ['S', 'Snooze'],
      ['D', 'Mark seen'],
    ],
  ],
  [
    'Act',
    [
      ['R', 'Reply, or prompt'],
      ['C', 'Continue'],
      ['.', 'Interrupt'],
      ['F', 'Show changed files'],
      ['V', 'Review'],
      ['L', 'Land'],
      ['U', 'Undo the turn'],
      ['E', `Archive; ${MOD}+Z brings it back`],
      ['P', 'Set purpose'],
      ['A', 'All actions'],
      ['Shift+S', 'Start many'],
    ],
  ],
];

const isControl = (): boolean =>
  !!document.activeElement?.matches('button:not(.tile), vscode-button, input, a, summary');

function step(direction: 'up' | 'down' | 'left' | 'right' | 1 | -1, ticks = false): false | void {
  if (typeof direction === 'string' && document.activeElement?.matches('input, .scrolls')) return false;
  if (view.peek().face === 'map') return moveOnMap(direction);
  if (direction === 'left' || direction === 'right') return false;
  move(direction === 1 || direction === 'down' ? 1 : -1, ticks && !inInbox());
  focusFace();
}

/** In the inbox, a key that acts waits until the item has been there for a moment. */
const guarded = (work: () => unknown) => (): void =>
  void (inInbox() && (hasJustAppeared() || !detail.peek()) ? undefined : work());
/** A letter acts a moment after its key, and only on the item that was there. */
function onSame(work: () => unknown): () => void {
  const shown = (): string => JSON.stringify([current.peek(), detail.peek()?.request?.id]);
  return guarded(() => {
    const before = shown();
    unlessWord(() => shown() === before && work())();
  });
}
const acting = (action: BulkAction): (() => void) => onSame(() => act(action));
const running = (command: SessionCommand): (() => void) => onSame(() => run(command));
const focusOn = (selector: string): boolean => {
  const field = document.querySelector<HTMLElement>(selector);
  field?.focus();
  return !!field;
};

/** Words follow this key. If they have no field, the person is told why. */
function typeInto(selector: string, why: string): void {
  if (focusOn(selector)) return;
  if (detail.peek()) notice.value = { text: why };
  ignoreTyping();
}

function reply(): void {
  if (inInbox()) typeInto('.reply, .request .field', detail.peek()?.noReply ?? 'Answer its request first.');
  else if (targets().length) dialog.value = 'prompt';
  else ignoreTyping();
}

function deny(): void {
  const { request } = detail.peek() ?? {};
  typeInto(
    '.request .reason',
    request ? 'This takes no reason. Pick one of its choices.' : 'It has no request to deny.',
  );
}

/** A digit presses the card's own button, or picks a question's option. With no request in view, it goes to the first. */
function digit(number: number): void {
  const { request, session } = detail.peek() ?? {};
  if (!inInbox() || request?.cautious) return;
  if (!request) return void (session?.mood === 'finished' && data.peek()?.counts.needsMe && move(-Infinity));
  if (!request.questions)
    return document.querySelectorAll<HTMLElement>('.request .choices vscode-button')[number - 1]?.click();
  // The question takes the digit as it would with the focus, and then moves the focus on.
  const open =
    document.querySelector('.request fieldset:not(:has(:checked))') ?? document.querySelector('.request fieldset');
  open?.querySelector('.option')?.dispatchEvent(new KeyboardEvent('keydown', { key: String(number) }));
}

function page(direction: 1 | -1, far = false): false | void {
  if (document.activeElement?.closest('.scrolls, .detail')) return false;
  if (view.peek().face !== 'map') move(direction * (far ? Infinity : PAGE_LINES));
  else if (far) goToEndOfMap(direction);
  else step(direction);
}

function space(direction: 1 | -1): false | void {
  if (isControl() || document.activeElement?.matches('.scrolls')) return false;
  if (!inInbox()) return batch(peek);
  const pane = [...document.querySelectorAll('.said-last, .detail')].findLast(
    (each) => each.scrollHeight > each.clientHeight + 1,
  );
  pane?.scrollBy(0, direction * pane.clientHeight * 0.8);
}

function enter(): false | void {
  if (isControl()) return false;
  if (current.peek()?.startsWith('task ')) return tell('attendTask', { id: current.peek()! });
  if (inInbox() && detail.peek() === null) return step(1);
  const { elsewhere, request, can = [] } = detail.peek() ?? {};
  guarded(() => run(elsewhere && !request && can.includes('return') ? 'return' : 'openSession'))();
}

export function tick(key = currentKey.peek()): void {
  if (!key || inInbox()) return;
  ticked.value = ticked.value.symmetricDifference(new Set([key]));
}

export function peek(open = !peeks.peek()): void {
  peeks.value = open;
  select(current.peek());
}

function back(): false | void {
  if (notice.peek()) notice.value = null;
  else if (peeks.peek() && !inInbox()) peeks.value = false;
  else if (ticked.peek().size) ticked.value = new Set();
  else if (view.peek().text || view.peek().quick) filterBy({ text: '', quick: undefined });
  focusFace();
}

/** A filter that matches nothing leaves nothing to focus. */
function leaveField(): void {
  (document.activeElement as HTMLElement).blur();
  focusFace();
}

const face = (name: Face) => (): void => void showFace(name).then(focusFace, showError);

export function tickAll(): void {
  const { text, quick } = view.peek();
  ask<string[]>('selectAll', { text, quick }).then((keys) => (ticked.value = new Set(keys)), showError);
}

const moving = onKeys({
  j: () => step(1),
  k: () => step(-1),
  ArrowDown: () => step('down'),
  ArrowUp: () => step('up'),
  ArrowLeft: () => step('left'),
  ArrowRight: () => step('right'),
  'Shift+ArrowDown': () => step('down', true),
  'Shift+ArrowUp': () => step('up', true),
  PageDown: () => page(1),
  PageUp: () => page(-1),
  Home: () => page(-1, true),
  End: () => page(1, true),
});

const doing = onKeys({
  ...Object.fromEntries([1, 2, 3, 4, 5, 6, 7, 8, 9].map((number) => [String(number), guarded(() => digit(number))])),
  i: face('inbox'),
  t: face('table'),
  m: face('map'),
  '/': () => focusOn('.filter'),
  'Mod+f': () => focusOn('.filter'),
  '?': () => (dialog.value = 'keys'),
  Escape: back,
  Enter: enter,
  ' ': () => space(1),
  'Shift+ ': () => space(-1),
  'Mod+z': undoArchiving,
  x: () => tick(),
  'Mod+a': () => !inInbox() && tickAll(),
  n: deny,
  r: reply,
  'Shift+a': onSame(() => answerAll(true)),
  'Shift+n': onSame(() => answerAll(false)),
  s: onSame(() =>
    inInbox() && detail.peek()?.can.includes('wake') ? act('wake') : targets().length && (dialog.value = 'snooze'),
  ),
  d: acting('dismiss'),
  c: acting('continue'),
  '.': acting('interrupt'),
  l: acting('land'),
  e: acting('archive'),
  o: running('openSession'),
  f: running('showChanges'),
  v: running('reviewSession'),
  u: running('undoTurn'),
  p: running('setPurpose'),
  a: running('sessionActions'),
  'Shift+s': unlessWord(() => (dialog.value = 'startMany')),
});

export function listenToKeys(): void {
  watchFields();
  // A key that is held may move and type, and must never answer or act.
  document.addEventListener(
    'keydown',
    (event) => {
      const harmless = isField(event.target) ? event.key !== 'Enter' : /^(Arrow|Page|Tab$|[jk]$)/.test(event.key);
      if (!event.repeat || harmless) return;
      event.preventDefault();
      event.stopPropagation();
    },
    true,
  );
  document.addEventListener('keydown', (event) => {
    if (dialog.peek()) return;
    if (isField(event.target)) return onKeys({ Escape: leaveField })(event);
    if (isStray(event)) return event.preventDefault();
    moving(event);
    doing(event);
    // A letter that is no key here is the start of a word.
    if (!event.defaultPrevented && isCharacter(event) && /\p{L}/u.test(event.key)) ignoreTyping();
  });
}
