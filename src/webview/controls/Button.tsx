import { type ComponentChildren, h, type JSX } from 'preact';

// Most pages open without a button, so the toolkit loads once there is something on screen.
requestAnimationFrame(() => setTimeout(() => void import('./toolkit.ts')));

interface ButtonProps {
  primary?: boolean;
  title?: string;
  onClick(): void;
  children: ComponentChildren;
}

export function Button({ primary, title, onClick, children }: ButtonProps): JSX.Element {
  return h('vscode-button', { appearance: primary ? 'primary' : 'secondary', title, onClick }, children);
}
