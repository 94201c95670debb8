import type { Message } from './message.ts';
import { plainLine } from './text.ts';

export const MARKER_KINDS = {
  checkpoint: { label: 'Checkpoint', icon: 'bookmark', color: 'blue' },
  decision: { label: 'Decision', icon: 'law', color: 'green' },
  review: { label: 'Review', icon: 'comment-discussion', color: 'amber' },
  bug: { label: 'Bug', icon: 'bug', color: 'red' },
  question: { label: 'Question', icon: 'question', color: 'violet' },
  handoff: { label: 'Handoff', icon: 'arrow-swap', color: 'cyan' },
  custom: { label: 'Custom', icon: 'tag', color: 'neutral' },
} as const;
export type MarkerKind = keyof typeof MARKER_KINDS;
export const KIND_NAMES = Object.keys(MARKER_KINDS) as MarkerKind[];

/** A kind that a later version stored shows as custom. */
export const kindOf = (stored: string): MarkerKind => KIND_NAMES.find((kind) => kind === stored) ?? 'custom';

/** Muster's colour names, and the theme colour behind each. */
export const COLOR_TOKENS = new Map([
  ['blue', 'charts.blue'],
  ['green', 'charts.green'],
  ['amber', 'charts.yellow'],
  ['red', 'charts.red'],
  ['violet', 'charts.purple'],
  ['cyan', 'terminal.ansiCyan'],
  ['neutral', 'descriptionForeground'],
]);

/** The theme colour that a marker's colour names, unless it is a CSS colour. */
export const themeColorOf = (color: string): string | undefined =>
  COLOR_TOKENS.get(color) ?? (/^[a-z][a-zA-Z]*(\.[a-zA-Z][a-zA-Z0-9]*)+$/.test(color) ? color : undefined);

export interface Marker {
  id: string;
  sessionId: string;
  kind: MarkerKind;
  name: string;
  body?: string;
  color: string;
  messageId: string;
  messageIndexHint: number;
  endMessageId?: string;
  endMessageIndexHint?: number;
  excerpt: string;
  createdAt: string;
  updatedAt: string;
  createdBy: 'user' | 'agent' | 'system';
}

/** A marker with the place of its message in today's transcript: null once that is gone, absent until it is known. */
export interface PlacedMarker extends Marker {
  position?: number | null;
  endPosition?: number | null;
}

export function suggestedName(kind: MarkerKind, message: Pick<Message, 'text'>, nearestError?: string): string {
  switch (kind) {
    case 'decision':
      return plainLine(/^.*?(?:[.!?](?=\s|$)|[。！？]|$)/m.exec(message.text.trim())?.[0] ?? '', 80) || 'Decision';
    case 'bug':
      return `Bug: ${plainLine(nearestError ?? message.text, 75)}`.trim();
    case 'review':
      return 'Review feedback';
    case 'handoff':
      return 'Handoff point';
    case 'custom':
      return '';
    default:
      return MARKER_KINDS[kind].label;
  }
}

export const byPosition = (a: PlacedMarker, b: PlacedMarker): number =>
  (a.position ?? a.messageIndexHint) - (b.position ?? b.messageIndexHint) ||
  a.createdAt.localeCompare(b.createdAt) ||
  (a.id < b.id ? -1 : Number(a.id > b.id));

function errorIn(message: Message | undefined): string | undefined {
  if (message?.kind === 'error') return message.text;
  if (message?.kind !== 'tool' || message.status !== 'failed') return undefined;
  const lines = (message.output ?? '')
    .replace(/\p{Cc}\[[\d;]*m/gu, '')
    .split('\n')
    .filter((line) => line.trim());
  return (
    lines.find((line) => /error|fail|exception|not found|denied/i.test(line)) ?? lines[0] ?? `${message.text} failed`
  );
}

/** The words of the error closest to `messages[index]`. Between two as close, the earlier one. */
export function nearestError(messages: Message[], index: number): string | undefined {
  for (let distance = 0; distance < messages.length; distance++) {
    const error = errorIn(messages[index - distance]) ?? errorIn(messages[index + distance]);
    if (error) return error;
  }
  return undefined;
}

/** The prompts that can be made from a marker. */
const MARKER_USES = ['continue', 'summarize', 'review', 'handoff'] as const;
export type MarkerUse = (typeof MARKER_USES)[number];
