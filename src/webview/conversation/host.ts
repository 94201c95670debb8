import { signal } from '@preact/signals';
import type { Args, IntentName, Result } from '../../extension/protocol/intents.ts';
import { messageOf } from '../../extension/protocol/text.ts';
import { call } from '../controls/bridge.ts';
import type { MarkdownActions } from '../markdown/Markdown.tsx';
import type { Anchor } from './transcript/scroller.ts';

/** What the page keeps across a reload. */
export interface PageState {
  anchor: Anchor | null;
  /** Cards that the person opened or closed. */
  toggled: [id: string, open: boolean][];
  /** Queued prompts that are being edited here. */
  editing: string[];
}

export interface Notice {
  text: string;
  isError?: boolean;
  action?: { label: string; run(): void };
}

/** Shown beside the composer. */
export const notice = signal<Notice | null>(null);

export const showError = (error: unknown): void => void (notice.value = { text: messageOf(error), isError: true });

export const ask = <N extends IntentName>(name: N, args: Args<N>): Promise<Result<N>> =>
  call(name, args) as Promise<Result<N>>;

/** For an intent whose result shows through the conversation itself. */
export const tell = <N extends IntentName>(name: N, args: Args<N>): void => void ask(name, args).catch(showError);

export const markdownActions: MarkdownActions = {
  openLink: (url) => tell('openLink', { url }),
  openReference: (reference) => tell('openReference', reference),
  copy: (text) => tell('copy', { text }),
};
