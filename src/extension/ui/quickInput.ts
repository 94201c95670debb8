import { LIMITS } from '../protocol/limits.ts';
import { inert } from './notify.ts';
import * as vscode from './vscode.ts';

const SETTLE_MS = 1000;

/**
 * When one picker gives way to the next, VS Code hands the focus to the active webview, which takes it a moment late
 * and would close the new picker. So at first, losing the focus closes nothing.
 */
export function showSteadily(input: vscode.QuickInput): void {
  input.ignoreFocusOut = true;
  const timer = setTimeout(() => (input.ignoreFocusOut = false), SETTLE_MS);
  input.onDidHide(() => clearTimeout(timer));
  input.show();
}

type Options = Pick<vscode.QuickPickOptions, 'title' | 'placeHolder' | 'matchOnDescription' | 'matchOnDetail'>;

export async function pick<T extends vscode.QuickPickItem>(
  items: T[] | Promise<T[]>,
  { placeHolder, ...options }: Options,
): Promise<T | undefined> {
  const picker = Object.assign(vscode.window.createQuickPick<T>(), {
    ...options,
    placeholder: placeHolder,
    busy: true,
  });
  return new Promise<T | undefined>((resolve, reject) => {
    Promise.resolve(items).then((loaded) => Object.assign(picker, { items: loaded, busy: false }), reject);
    picker.onDidAccept(() => picker.selectedItems[0] && resolve(picker.selectedItems[0]));
    picker.onDidHide(() => resolve(undefined));
    showSteadily(picker);
  }).finally(() => picker.dispose());
}

/** The items that are `picked` begin ticked. */
export async function pickMany<T extends vscode.QuickPickItem>(
  items: T[],
  { placeHolder, ...options }: Options & Pick<vscode.QuickPickOptions, 'prompt'>,
): Promise<readonly T[] | undefined> {
  const picker = Object.assign(vscode.window.createQuickPick<T>(), {
    ...options,
    placeholder: placeHolder,
    canSelectMany: true,
    items,
  });
  picker.selectedItems = items.filter(({ picked }) => picked);
  return new Promise<readonly T[] | undefined>((resolve) => {
    picker.onDidAccept(() => resolve(picker.selectedItems));
    picker.onDidHide(() => resolve(undefined));
    showSteadily(picker);
  }).finally(() => picker.dispose());
}

export const pickText = async (texts: string[], placeHolder: string): Promise<string | undefined> =>
  (
    await pick(
      texts.map((text) => ({ text, label: inert(text) })),
      { placeHolder },
    )
  )?.text;

/** Refuses a text that is longer than a title may be, while it is still in its box. */
export const withinTitleLimit =
  (noun: string) =>
  (text: string): string | undefined =>
    text.trim().length > LIMITS.titleCharacters
      ? `A ${noun} has ${LIMITS.titleCharacters} characters at most.`
      : undefined;
