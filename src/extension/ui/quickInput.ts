import { LIMITS } from '../protocol/limits.ts';
import { inert } from './notify.ts';
import * as vscode from './vscode.ts';

const SETTLE_MS = 1000;

type Picker = vscode.QuickInput & Pick<vscode.InputBox, 'value'> & Partial<Pick<vscode.InputBox, 'valueSelection'>>;

/**
 * When a picker or a notification closes, VS Code hands the focus to the active page, by a message. A picker that opens
 * while that is on its way loses the focus, and its Enter would send the page's draft. So the pages hear of each picker.
 */
export const pickerOpened = new vscode.EventEmitter<void>();
let open: Picker | undefined;

export function focusPicker(): void {
  // Only a selection focuses the field. VS Code's own command for that focuses the list, even where there is none.
  if (open) open.valueSelection = open.valueSelection ?? [0, open.value.length];
}

/** At first, losing the focus does not close it. One that `stays` is never closed by that. */
export function showSteadily(picker: Picker, { stays = false } = {}): void {
  open = picker;
  picker.ignoreFocusOut = true;
  const timer = setTimeout(() => (picker.ignoreFocusOut = stays), SETTLE_MS);
  picker.onDidHide(() => {
    clearTimeout(timer);
    if (open === picker) open = undefined;
  });
  picker.show();
  pickerOpened.fire();
}

type TextOptions = Pick<vscode.InputBoxOptions, 'title' | 'prompt' | 'value' | 'valueSelection' | 'password'> & {
  /** Says why a text cannot be accepted. */
  problemIn?: (text: string) => string | undefined;
};

/** The box stays open while the person looks elsewhere, so that nothing typed is lost. */
export function askText({ problemIn, value = '', ...options }: TextOptions): Promise<string | undefined> {
  const box = Object.assign(vscode.window.createInputBox(), { ...options, value });
  const check = (): string | undefined => (box.validationMessage = problemIn?.(box.value));
  return new Promise<string | undefined>((resolve) => {
    box.onDidChangeValue(check);
    box.onDidAccept(() => check() || resolve(box.value));
    box.onDidHide(() => resolve(undefined));
    showSteadily(box, { stays: true });
  }).finally(() => box.dispose());
}

type Options = Pick<
  vscode.QuickPickOptions,
  'title' | 'prompt' | 'placeHolder' | 'matchOnDescription' | 'matchOnDetail'
> & { stays?: boolean };

export async function pick<T extends vscode.QuickPickItem>(
  items: T[] | Promise<T[]>,
  { placeHolder, stays, onTyped, ...options }: Options & { sortByLabel?: boolean; onTyped?: (text: string) => void },
): Promise<T | undefined> {
  const picker = Object.assign(vscode.window.createQuickPick<T>(), {
    ...options,
    placeholder: placeHolder,
    busy: true,
  });
  return new Promise<T | undefined>((resolve, reject) => {
    Promise.resolve(items).then((loaded) => Object.assign(picker, { items: loaded, busy: false }), reject);
    if (onTyped) picker.onDidChangeValue(onTyped);
    picker.onDidAccept(() => picker.selectedItems[0] && resolve(picker.selectedItems[0]));
    picker.onDidHide(() => resolve(undefined));
    showSteadily(picker, { stays });
  }).finally(() => picker.dispose());
}

/** The items that are `picked` begin ticked. */
export async function pickMany<T extends vscode.QuickPickItem>(
  items: T[],
  { placeHolder, stays, ...options }: Options,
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
    showSteadily(picker, { stays });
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
