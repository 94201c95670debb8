// Where the keys go, as the tab comes forward or is hidden.
import { focusComposer } from './composer/draft.ts';
import { tell } from './host.ts';

/** A page that is being hidden keeps the focus for a moment anyway. */
const HANDOVER_MS = 150;
const USE_MS = 5000;

let hidden = false;

/** A tab that gets the focus is ready for typing, once its latest update has been rendered. */
export function focusIfNothingIs(): void {
  setTimeout(() => {
    if (document.hasFocus() && document.activeElement === document.body && getSelection()?.isCollapsed) focusComposer();
  });
}

/**
 * VS Code focuses a page by message, which can arrive after another tab has opened. Keys would then go here, unseen.
 */
function passFocusIfHidden(): void {
  if (hidden) setTimeout(() => hidden && document.hasFocus() && tell('passFocus', {}), HANDOVER_MS);
}

export function setHidden(value: boolean): void {
  hidden = value;
  passFocusIfHidden();
}

let usedAt = 0;

/** VS Code does not tell an extension when the person comes to a page from a terminal. */
function reportUse(): void {
  if (Date.now() - usedAt < USE_MS) return;
  usedAt = Date.now();
  tell('used', {});
}

export function followFocus(): void {
  for (const type of ['keydown', 'pointerdown']) window.addEventListener(type, reportUse, true);
  window.addEventListener('blur', () => (usedAt = 0));
  window.addEventListener('focus', focusIfNothingIs);
  window.addEventListener('focus', passFocusIfHidden);
}
