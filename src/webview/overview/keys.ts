// The page's keys, and the list of them that it shows.
import { batch } from '@preact/signals';
import type { BulkAction, Face, SessionCommand } from '../../extension/protocol/overview.ts';
import { MOD, onKeys } from '../controls/keys.ts';
import { act, answerAll, hasJustAppeared, run, targets } from './acting.ts';
import { focusFace, move, showFace } from './navigation.ts';
import {
  ask,
  current,
  currentKey,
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
import { moveOnMap } from './tiles.ts';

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
      ['Space', 'Details'],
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
      ['D', 'Dismiss'],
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
      ['E', 'Archive'],
      ['P', 'Set purpose'],
      ['A', 'All actions'],
      ['Shift+S', 'Start many'],
    ],
  ],
];

const isTyping = (target: EventTarget | null): boolean =>
  target instanceof HTMLElement && target.matches('textarea, select, input:not([type=radio], [type=checkbox])');
const isControl = (): boolean =>
  !!document.activeElement?.matches('button:not(.tile), vscode-button, input, a, summary');
const inInbox = (): boolean => view.peek().face === 'inbox';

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
const acting = (action: BulkAction): (() => void) => guarded(() => act(action));
const running = (command: SessionCommand): (() => void) => guarded(() => run(command));
const focusOn = (selector: string): boolean => {
  const field = document.querySelector<HTMLElement>(selector);
  field?.focus();
  return !!field;
};

/** A digit presses the card's own button, or picks a question's option. */
function digit(number: number): void {
  const { request } = detail.peek() ?? {};
  if (!inInbox() || !request || request.cautious) return;
  const selector = request.questions
    ? '.request fieldset:first-of-type .option input'
    : '.request .choices vscode-button';
  const control = document.querySelectorAll<HTMLElement>(selector)[number - 1];
  if (request.questions) control?.focus();
  control?.click();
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

const face = (name: Face) => (): void => void showFace(name).then(focusFace, showError);
const opening = (name: 'snooze' | 'prompt') => (): void => void (targets().length && (dialog.value = name));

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
  PageDown: () => (view.peek().face === 'map' ? step(1) : move(PAGE_LINES)),
  PageUp: () => (view.peek().face === 'map' ? step(-1) : move(-PAGE_LINES)),
  Home: () => view.peek().face !== 'map' && move(-Infinity),
  End: () => view.peek().face !== 'map' && move(Infinity),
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
  ' ': () => !isControl() && !inInbox() && batch(peek),
  x: () => tick(),
  'Mod+a': () => !inInbox() && tickAll(),
  n: guarded(() => focusOn('.request .reason') || focusOn('.request vscode-button:last-of-type')),
  r: guarded(() => (inInbox() ? focusOn('.reply') || focusOn('.request .field') : opening('prompt')())),
  'Shift+a': () => answerAll(true),
  'Shift+n': () => answerAll(false),
  s: guarded(() => (inInbox() && detail.peek()?.can.includes('wake') ? act('wake') : opening('snooze')())),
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
  'Shift+s': () => (dialog.value = 'startMany'),
});

export function listenToKeys(): void {
  // A key that is held may move and type, and must never answer or act.
  document.addEventListener(
    'keydown',
    (event) => {
      const harmless = isTyping(event.target) ? event.key !== 'Enter' : /^(Arrow|Page|Tab$|[jk]$)/.test(event.key);
      if (!event.repeat || harmless) return;
      event.preventDefault();
      event.stopPropagation();
    },
    true,
  );
  document.addEventListener('keydown', (event) => {
    if (dialog.peek() || (isTyping(event.target) && event.key !== 'Escape')) return;
    if (isTyping(event.target)) return onKeys({ Escape: focusFace })(event);
    moving(event);
    doing(event);
  });
}
