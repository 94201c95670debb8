import { type ComponentChildren, h, type JSX } from 'preact';

// Most pages open without a button, so the toolkit loads after their first paint.
const loadToolkit = (): void => void import('./toolkit.ts');
setTimeout(loadToolkit, 500);

interface ButtonProps {
  primary?: boolean;
  title?: string;
  onClick(): void;
  children: ComponentChildren;
}

export function Button({ primary, title, onClick, children }: ButtonProps): JSX.Element {
  loadToolkit();
  // The second click of a double click would do it twice, or land on whatever has taken the button's place.
  const click = ({ detail }: MouseEvent): void => (detail > 1 ? undefined : onClick());
  return h('vscode-button', { appearance: primary ? 'primary' : 'secondary', title, onClick: click }, children);
}
