import { themeColorOf } from '../../../extension/protocol/markers.ts';

export function cssColorOf(color: string): string {
  const token = themeColorOf(color);
  return token ? `var(--vscode-${token.replaceAll('.', '-')}, var(--vscode-descriptionForeground))` : color;
}
