/** The part of a conversation that a marker stands for: its own messages, or all that follows them. */
export const SPANS = ['marked', 'after'] as const;
export type Span = (typeof SPANS)[number];

/** Something that can be mentioned. */
export interface Mentionable {
  targetKey: string;
  markerId?: string;
  span?: Span;
  label: string;
  detail: string;
}

/** Something that a session may read, or will once its draft has been sent. */
export interface Readable {
  id: string;
  label: string;
  /** What it is, in full. */
  detail: string;
  isMarker: boolean;
  targetKey?: string;
  /** It counts only while the draft has its mention, and only once that is sent. */
  inDraft: boolean;
}

export const spanLabel = (span: Span, isRange: boolean): string =>
  span === 'after' ? 'what follows it' : isRange ? 'the marked range' : 'the marked message';

/** A mention as it stands in a prompt. */
export const mentionToken = (label: string): string => `@[${label}]`;

const NOTE = /\n\n\((@\[.{1,100}\]) is .{1,200}\. Read it with read_session, id \S{1,300}\.\)$/gm;

/** The mentions of a prompt that has been sent, and that prompt without the lines that explain them to the agent. */
export const mentionsIn = (text: string): { tokens: string[]; rest: string } => ({
  tokens: Array.from(text.matchAll(NOTE), ([, token]) => token!),
  rest: text.replace(NOTE, ''),
});
