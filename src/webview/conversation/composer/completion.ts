import { signal } from '@preact/signals';
import { MUSTER_COMMANDS } from '../../../extension/protocol/commands.ts';
import { ask } from '../host.ts';
import { view } from '../state.ts';
import { composerElement, setText } from './draft.ts';

export interface Suggestion {
  label: string;
  detail?: string;
  /** Replaces what was typed of it. */
  insert: string;
}

export const completion = signal<{ items: Suggestion[]; index: number; start: number; end: number } | null>(null);
let asked = 0;

function commandsLike(typed: string): Suggestion[] {
  const theirs = view.commands.peek().filter(({ name }) => !MUSTER_COMMANDS.some((ours) => ours.name === name));
  return [...MUSTER_COMMANDS, ...theirs]
    .filter(({ name }) => name.toLowerCase().includes(typed))
    .toSorted(
      (a, b) =>
        Number(b.name === typed) - Number(a.name === typed) ||
        Number(b.name.startsWith(typed)) - Number(a.name.startsWith(typed)),
    )
    .map(({ name, hint, description }) => ({
      label: `/${name} ${hint ?? ''}`.trim(),
      detail: description,
      insert: `/${name} `,
    }));
}

/** Offers commands after a leading "/", and files after "@". */
export async function suggest({ value, selectionStart: end }: HTMLTextAreaElement): Promise<void> {
  const mine = ++asked;
  const before = value.slice(Math.max(0, end - 300), end);
  const command = end < 300 ? /^\/([\w:-]*)$/.exec(before)?.[1] : undefined;
  const file = /(?:^|\s)@([^\s@]*)$/.exec(before)?.[1];
  let items: Suggestion[] = [];
  if (command !== undefined) items = commandsLike(command.toLowerCase());
  else if (file !== undefined) {
    const paths = await ask('completeFile', { query: file }).catch(() => []);
    items = paths.map((path) => ({ label: path, insert: /\s/.test(path) ? `@"${path}" ` : `@${path} ` }));
  }
  if (mine === asked)
    completion.value = items.length ? { items, index: 0, start: end - (command ?? file ?? '').length - 1, end } : null;
}

export function closeCompletion(): void {
  asked++;
  completion.value = null;
}

export function moveCompletion(by: number): void {
  const open = completion.value;
  if (open) completion.value = { ...open, index: (open.index + by + open.items.length) % open.items.length };
}

export function acceptCompletion(index = completion.value?.index ?? 0): void {
  const [open, element] = [completion.value, composerElement()];
  if (!open || !element) return;
  element.setRangeText(open.items[index]!.insert, open.start, element.selectionStart, 'end');
  setText(element.value);
  closeCompletion();
}
