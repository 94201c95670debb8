// The composer's content. The hub stores it, and the page keeps whatever the hub has not confirmed yet.
import { effect, signal } from '@preact/signals';
import type { Prompt } from '../../../extension/protocol/live.ts';
import { ask, notice, showError } from '../host.ts';
import { loaded, sessionKey, view } from '../state.ts';
import { takeLost } from './pendingSends.ts';

const SAVE_MS = 200;

export const text = signal('');
export const images = signal<Prompt['images']>([]);

/** Counts the page's own changes that the hub has not confirmed. While there are any, the hub's draft is the older. */
let unconfirmed = 0;
let timer: ReturnType<typeof setTimeout> | undefined;

let unsaved = false;
const slot = (): string => `muster.draft.${sessionKey.peek()}`;

/** The browser's storage outlasts the page, which is replaced if its extension host dies. */
function keepUnsaved(value: string | null): void {
  unsaved = value !== null;
  try {
    if (value === null) localStorage.removeItem(slot());
    else localStorage.setItem(slot(), value);
  } catch {
    // Too long to keep there. The hub has it in a moment.
  }
}

export async function confirmed<T>(work: Promise<T>): Promise<T> {
  unconfirmed++;
  // The hub's echo of this change follows its reply by a frame.
  return work.finally(() =>
    setTimeout(() => {
      // The hub may have handed back a prompt meanwhile.
      if (!--unconfirmed && !timer && !unsaved && !text.peek()) text.value = view.draftText.peek();
    }, 100),
  );
}

export function saveNow(): Promise<unknown> {
  clearTimeout(timer);
  timer = undefined;
  const saving = text.peek();
  return confirmed(ask('saveDraft', { text: saving })).then(
    () => text.peek() === saving && keepUnsaved(null),
    showError,
  );
}

export function setText(value: string): void {
  text.value = value;
  keepUnsaved(value);
  timer ??= setTimeout(() => void saveNow(), SAVE_MS);
}

export function setImages(value: Prompt['images']): void {
  images.value = value;
  confirmed(ask('saveDraft', { images: value })).catch(showError);
}

/** Follows the stored draft, which another view of the session may change. */
export function followDraft(): void {
  effect(() => {
    if (!loaded.value) return;
    const left = localStorage.getItem(slot());
    if (left !== null) setText(left);
    takeLost().then((lost) => {
      if (!lost.length) return;
      // The stored draft is only an earlier state of what was lost, unless the person typed on afterwards.
      const typedSince = left !== null || text.peek() !== view.draftText.peek() ? text.peek() : '';
      setText([...lost, typedSince].filter(Boolean).join('\n\n'));
      notice.value = { text: 'This prompt was not sent, because Muster was restarting. Send it again.' };
    }, showError);
  });
  const mayAdopt = (): boolean => !timer && !unconfirmed && !unsaved;
  effect(() => {
    const stored = view.draftText.value;
    if (loaded.value && mayAdopt()) text.value = stored;
  });
  effect(() => {
    const stored = view.draftImages.value;
    if (loaded.value && (!unconfirmed || !images.peek().length)) images.value = stored;
  });
}

export const composerElement = (): HTMLTextAreaElement | null => document.querySelector('.composer textarea');

export function focusComposer(): void {
  (composerElement() ?? document.querySelector<HTMLElement>('.transcript'))?.focus({
    preventScroll: true,
    focusVisible: false,
  });
}

/** Adds to the draft, after anything that is there. */
export function insertText(addition: string): void {
  const before = text.peek().trimEnd();
  if (!before.endsWith(addition.trimEnd())) setText(before ? `${before}\n\n${addition}` : addition);
  focusComposer();
}

/** Empties the composer without telling the hub, which spends the draft as it takes the prompt. */
export function clearDraft(): void {
  clearTimeout(timer);
  [timer, text.value, images.value] = [undefined, '', []];
  keepUnsaved(null);
}
