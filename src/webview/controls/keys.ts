/** A key that belongs to an input method, such as the Enter that confirms a conversion. Safari marks it only by 229. */
export const isComposing = (event: KeyboardEvent): boolean => event.isComposing || event.keyCode === 229;

/** "Enter", "Shift+Enter", "Mod+f". Mod is Ctrl or Cmd. */
const nameOf = ({ ctrlKey, metaKey, altKey, shiftKey, key }: KeyboardEvent): string =>
  `${ctrlKey || metaKey ? 'Mod+' : ''}${altKey ? 'Alt+' : ''}${shiftKey ? 'Shift+' : ''}${key.length === 1 ? key.toLowerCase() : key}`;

/** A key handler from a table. A key that it takes goes no further, so VS Code does not act on it too. Return false to pass. */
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

export const MOD = navigator.platform.startsWith('Mac') ? 'Cmd' : 'Ctrl';

/** A ref that focuses its element, and selects any text in it, when it appears. */
export function focusOnMount(element: HTMLElement | null): void {
  queueMicrotask(() => {
    element?.focus({ preventScroll: true });
    if (element instanceof HTMLInputElement) element.select();
  });
}
