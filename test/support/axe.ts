import assert from 'node:assert/strict';
import axe from 'axe-core';
import type { Frame } from 'playwright-core';
import { eventually } from './until.ts';
import type { Window } from './window.ts';

export const THEMES = {
  'vscode-dark': 'Default Dark Modern',
  'vscode-light': 'Default Light Modern',
  'vscode-high-contrast': 'Default High Contrast',
  'vscode-high-contrast-light': 'Default High Contrast Light',
};

export async function useTheme(window: Window, frame: Frame, kind: string) {
  const name = THEMES[kind]
    .replace('Default High Contrast Light', 'Light High Contrast')
    .replace('Default High Contrast', 'Dark High Contrast')
    .replace('Default ', '');
  await window.command('Preferences: Color Theme');
  await window.pick(/Color Theme/, name, name);
  await frame.locator(`body[data-vscode-theme-kind="${kind}"]`).waitFor({ state: 'attached' });
}

export async function assertAccessible(frame: Frame) {
  await frame.evaluate(axe.source);
  // The toolkit takes up a new theme a moment after the page does.
  await eventually(async () => {
    const { violations } = await frame.evaluate('axe.run(document, { iframes: false })');
    const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
    assert.deepEqual(
      serious.flatMap(({ id, nodes }) => nodes.map((node) => `${id} ${node.target} ${node.any[0]?.message ?? ''}`)),
      [],
    );
  }, 4000);
}
