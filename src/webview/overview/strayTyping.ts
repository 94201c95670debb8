// Words that were meant for a field must not run as keys, one letter after another.
import { notice } from './state.ts';

/** After a pause this long, letters are keys again. */
const PAUSE_MS = 1500;
/** Letters that follow each other faster than this are a word. */
const WORD_MS = 220;
const IGNORING = 'No field is open, so your typing is ignored. Pause, or press Esc.';

/** The field that the person is in, until they leave it themselves. */
let field: HTMLElement | undefined;
let pause: number | undefined;
/** The last key that may have begun a word, and what it does unless it has. */
let letter: { key: string; timer: number; work?: () => void } | undefined;

export const isField = (target: EventTarget | null): target is HTMLElement =>
  target instanceof HTMLElement && target.matches('textarea, select, input:not([type=radio], [type=checkbox])');

export const isCharacter = ({ key, ctrlKey, metaKey, altKey }: KeyboardEvent): boolean =>
  [...key].length === 1 && !ctrlKey && !metaKey && !altKey;

function stopIgnoring(): void {
  clearTimeout(pause);
  pause = undefined;
  if (notice.peek()?.text === IGNORING) notice.value = null;
}

/** Ignores what is typed from now until the next pause. */
export function ignoreTyping(): void {
  clearTimeout(pause);
  pause = window.setTimeout(stopIgnoring, PAUSE_MS);
}

function settleLetter(): void {
  const { timer, work } = letter ?? {};
  clearTimeout(timer);
  letter = undefined;
  work?.();
}

/** Does what a letter asks for once it is clear that no word has begun with it. */
export const unlessWord = (work: () => unknown) => (): void => void (letter ? (letter.work = work) : work());

/**
 * Whether this key goes on with a word. The same key again is no word. J, K and X are pressed in quick runs, so like a
 * space they count only after a letter that would act. A digit has acted by now, and only the letters after it are stopped.
 */
function continuesWord(event: KeyboardEvent): boolean {
  if (event.key === 'Shift') return false;
  const key = isCharacter(event) ? event.key : '';
  const isLetter = /^(?![jkx])\p{L}$/u.test(key);
  const continues = !!letter && letter.key !== key && (isLetter || (/^[jkx ]$/.test(key) && !!letter.work));
  if (continues) letter!.work = undefined;
  settleLetter();
  if ((isLetter || /^\d$/.test(key)) && !continues) letter = { key, timer: window.setTimeout(settleLetter, WORD_MS) };
  return continues;
}

/** Whether this key, pressed outside any field, is part of a text. */
export function isStray(event: KeyboardEvent): boolean {
  const hasLostField = field?.isConnected === false;
  if (hasLostField) field = undefined;
  if (!hasLostField && pause === undefined && !continuesWord(event)) return false;
  if (!isCharacter(event) && !['Enter', 'Shift', 'Backspace'].includes(event.key)) {
    stopIgnoring();
    return false;
  }
  ignoreTyping();
  notice.value ??= { text: IGNORING };
  return true;
}

export function watchFields(): void {
  const enter = ({ target }: Event): void => void (isField(target) && (field = target));
  for (const type of ['focusin', 'input']) document.addEventListener(type, enter, true);
  const leave = (): void => {
    field = undefined;
    settleLetter();
    stopIgnoring();
  };
  document.addEventListener('pointerdown', leave, true);
  document.addEventListener(
    'keydown',
    ({ target, key }) => isField(target) && ['Enter', 'Escape', 'Tab'].includes(key) && leave(),
    true,
  );
}
