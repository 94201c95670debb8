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
