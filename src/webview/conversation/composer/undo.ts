// The composer's undo history. The browser's own goes wrong once a script has set the text, as sending and completion
// do.
import { composerElement, setText, text } from './draft.ts';

const STEPS = 200;
/** Keys that follow each other this closely are one step. */
const PAUSE_MS = 1000;

const done: string[] = [];
const undone: string[] = [];
let current = '';
let lastKey = { at: 0, growth: 0 };

export function recordEdits(): void {
  text.subscribe((next) => {
    if (next === current) return;
    const growth = next.length - current.length;
    const isKey = Math.abs(growth) <= 2;
    if (!isKey || Date.now() - lastKey.at > PAUSE_MS || growth * lastKey.growth < 0) done.push(current);
    if (done.length > STEPS) done.shift();
    undone.length = 0;
    current = next;
    lastKey = { at: isKey ? Date.now() : 0, growth };
  });
}

function step(from: string[], to: string[]): void {
  const [before, after, element] = [current, from.pop(), composerElement()];
  if (after === undefined || !element) return;
  to.push(before);
  current = element.value = after;
  lastKey.at = 0;
  setText(after);
  let sameEnd = 0;
  while (sameEnd < after.length && before.at(-1 - sameEnd) === after.at(-1 - sameEnd)) sameEnd++;
  element.setSelectionRange(after.length - sameEnd, after.length - sameEnd);
}

const redo = (): void => step(undone, done);
export const UNDO_KEYS = { 'Mod+z': (): void => step(done, undone), 'Mod+Shift+z': redo, 'Mod+y': redo };
