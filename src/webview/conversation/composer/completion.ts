import { signal } from '@preact/signals';
import { MUSTER_COMMANDS } from '../../../extension/protocol/commands.ts';
import type { Mentionable } from '../../../extension/protocol/mentions.ts';
import { folded } from '../../../extension/protocol/text.ts';
import { ask, showError } from '../host.ts';
import { view } from '../state.ts';
import { composerElement, setText } from './draft.ts';

export interface Suggestion {
  label: string;
  detail?: string;
  icon?: string;
  /** Replaces what was typed of it. The hub gives the words for a mention. */
  insert: string | Mentionable;
}

export const completion = signal<{ items: Suggestion[]; index: number; start: number; end: number } | null>(null);
let asked = 0;
const FIRST_FILES = 4;
/** "@" begins a mention after a space, and in the scripts that have no spaces, after any letter or sign. */
const MENTION = /(?:^|[\s\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Thai}\uff00-\uffef])@([^\s@]*)$/u;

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

/** Offers commands after a leading "/", and files, sessions and markers after "@". */
export async function suggest({ value, selectionStart: end }: HTMLTextAreaElement): Promise<void> {
  const mine = ++asked;
  const before = value.slice(Math.max(0, end - 300), end);
  const command = end < 300 ? /^\/([\w:-]*)$/.exec(before)?.[1] : undefined;
  const file = MENTION.exec(before)?.[1];
  let items: Suggestion[] = [];
  if (command !== undefined) items = commandsLike(command.toLowerCase());
  else if (file !== undefined) {
    const [paths, others] = await Promise.all([
      ask('completeFile', { query: file }).catch(() => []),
      ask('completeMention', { query: file }).catch(() => []),
    ]);
    const files = paths.map((path) => ({
      label: path,
      icon: 'file',
      insert: /\s/.test(path) ? `@"${path}" ` : `@${path} `,
    }));
    const mentions = others.map((each) => ({
      label: each.label,
      detail: each.detail,
      icon: each.markerId ? 'bookmark' : 'comment-discussion',
      insert: each,
    }));
    // Files match loosely, so those that only have the letters somewhere come after the sessions.
    const close = files.filter(({ label }) => folded(label).includes(folded(file))).slice(0, FIRST_FILES);
    items = [...close, ...mentions, ...files.filter((each) => !close.includes(each))];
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
  const [{ insert }, before, end] = [open.items[index]!, element.value, element.selectionStart];
  const put = (words: string): void => {
    // The person may have typed on meanwhile, which is kept, or changed what this was to replace.
    if (element.value.slice(0, end) !== before.slice(0, end)) return;
    // An agent finds a file's mention only after a space.
    const space = /\S/.test(before.charAt(open.start - 1)) ? ' ' : '';
    element.setRangeText(space + words, open.start, end, element.selectionStart > end ? 'preserve' : 'end');
    setText(element.value);
  };
  closeCompletion();
  if (typeof insert === 'string') return put(insert);
  const { targetKey, markerId, span } = insert;
  ask('mention', { targetKey, markerId, span }).then((token) => put(`${token} `), showError);
}
