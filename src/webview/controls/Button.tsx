// The toolkit is archived, so only this folder imports it.
import { provideVSCodeDesignSystem, vsCodeButton } from '@vscode/webview-ui-toolkit';
import { type ComponentChildren, h, type JSX } from 'preact';

provideVSCodeDesignSystem().register(vsCodeButton());

interface ButtonProps {
  primary?: boolean;
  title?: string;
  onClick(): void;
  children: ComponentChildren;
}

export function Button({ primary, title, onClick, children }: ButtonProps): JSX.Element {
  return h('vscode-button', { appearance: primary ? 'primary' : 'secondary', title, onClick }, children);
}
