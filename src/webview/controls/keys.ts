/** A key that belongs to an input method, such as the Enter that confirms a conversion. Safari marks it only by 229. */
const isComposing = (event: KeyboardEvent): boolean => event.isComposing || event.keyCode === 229;

const MAC = navigator.platform.startsWith('Mac');
export const MOD = MAC ? 'Cmd' : 'Ctrl';

/** "Enter", "Shift+Enter", "Mod+f". A letter of another script counts as the Latin one on its key. */
function nameOf({ ctrlKey, metaKey, altKey, shiftKey, key, code }: KeyboardEvent): string {
  const [mod, other] = MAC ? [metaKey, ctrlKey] : [ctrlKey, metaKey];
  // Whether a sign needs Shift depends on the keyboard.
  const shifted = shiftKey && !/^[^\p{L} ]$/u.test(key);
  const plain = (/^\P{ASCII}$/u.test(key) && /^Key(.)$/.exec(code)?.[1]) || key;
  return [mod && 'Mod', other && 'Other', altKey && 'Alt', shifted && 'Shift', plain[1] ? plain : plain.toLowerCase()]
    .filter(Boolean)
    .join('+');
}

/**
 * A key handler from a table. A key that it takes goes no further, so VS Code does not act on it too. Return false to
 * pass.
 */
export const onKeys =
  (table: Record<string, (() => unknown) | undefined>) =>
  (event: KeyboardEvent): void => {
    const action = table[nameOf(event)];
    if (!action) return;
    if (isComposing(event)) return event.stopPropagation();
    if (action() === false) return;
    event.preventDefault();
    event.stopPropagation();
  };

/** A ref that focuses its element, and selects any text in it, when it appears. */
export function focusOnMount(element: HTMLElement | null): void {
  queueMicrotask(() => {
    element?.focus({ preventScroll: true });
    if (element instanceof HTMLInputElement) element.select();
  });
}
