// A conversation as another session's model reads it.
import type { PlacedMarker } from '../../../protocol/markers.ts';
import { type Message, STOP_LABELS } from '../../../protocol/message.ts';
import { cut, fenced, oneLine, withoutEscapes } from '../../../protocol/text.ts';
import type { Mask } from '../../base/secrets/methods.ts';
import type { ConversationHistory } from '../../runtime/history.ts';
import { RESULT_BYTES, speakerOf, withinBytes } from '../../runtime/tools/quoting.ts';
import { nextStretch, type Stretch } from './stretches.ts';

const READ_AT_A_TIME = 50;
/** A page looks at no more messages than this, however little they say. */
const MOST_MESSAGES = 300;
const CALL_LENGTH = 200;
/** Far more than a call's line shows, so that a credential that begins in it is still found whole. */
const MASKED_LENGTH = 5000;
/** A message is not split for less room than this. */
const FEWEST_BYTES = 2000;

/** A message's position, and how much of its text has been given. */
export type Cursor = [position: number, offset: number];

export function cursorIn(text = '0'): Cursor {
  const [, position, offset = 0] = /^(\d{1,9})(?:\.(\d{1,9}))?$/.exec(text.trim() || '0') ?? [];
  if (!position) throw new Error(`"${oneLine(text, 50)}" is not a cursor that read_session has given.`);
  return [Number(position), Number(offset)];
}

/** Thinking, a call's input and output, and whatever a program added stay with their session. */
export function wordsFor(message: Message): string {
  if (message.kind === 'tool') return withoutEscapes(cut(`${message.name}: ${message.text}`, MASKED_LENGTH));
  return ['user', 'assistant', 'relayed', 'error'].includes(message.kind) ? message.text : '';
}

const markerWords = ({ kind, name, body }: PlacedMarker): string => `${kind}: ${name}${body ? `\n${body}` : ''}`;

/** Further lines are indented, so that no text can pass for another speaker's. */
const indented = (text: string): string => text.replaceAll('\n', '\n  ');
const entry = (label: string, text: string): string => `[${label}] ${indented(text)}`;

export async function readPage(
  { history, mask }: { history: ConversationHistory; mask: Mask },
  key: string,
  stretches: Stretch[],
  markers: PlacedMarker[],
  [start, offset]: Cursor,
): Promise<{ text: string; next?: string }> {
  const { total } = await history.page(key, { count: 0 });
  const [entries, markersAt] = [[] as string[], Map.groupBy(markers, ({ position }) => position)];
  const done = (next?: string): { text: string; next?: string } => ({
    text: entries.length ? fenced(entries.join('\n')) : 'It has no messages here.',
    next,
  });
  let [position, room, looked] = [start, RESULT_BYTES, 0];
  for (let stretch; (stretch = nextStretch(stretches, position, total));) {
    const [from, to] = stretch;
    if (looked >= MOST_MESSAGES) return done(String(from));
    if (from > position && entries.length) entries.push('[Messages that are not shared]');
    const { messages } = await history.page(key, { from, count: Math.min(READ_AT_A_TIME, to - from) });
    const texts = await mask(messages.map(wordsFor));
    for (const [index, message] of messages.entries()) {
      const [at, words] = [from + index, texts[index]!];
      const given = at === start ? offset : 0;
      const text = message.kind === 'tool' ? oneLine(words, CALL_LENGTH) : words.slice(given);
      const label =
        message.kind === 'tool'
          ? ['Tool', STOP_LABELS[message.status]?.toLowerCase()].filter(Boolean).join(', ')
          : `${message.kind === 'error' ? 'Error' : speakerOf(message)}${given ? ', continued' : ''}`;
      const notes = markersAt.has(at) ? await mask(markersAt.get(at)!.map(markerWords)) : [];
      const added = [...(text ? [entry(label, text)] : []), ...notes.map((note) => entry('Marker', note))];
      const bytes = Buffer.byteLength(added.join('\n')) + 1;
      if (bytes > room && entries.length && (room < FEWEST_BYTES || bytes <= RESULT_BYTES)) return done(String(at));
      const part =
        bytes > room ? withinBytes(indented(text), room).replace(/\n ?$/, '').replaceAll('\n  ', '\n') : text;
      if (part && part.length < text.length && message.kind !== 'tool') {
        entries.push(entry(label, part));
        return done(`${at}.${given + part.length}`);
      }
      entries.push(...added);
      room -= bytes;
    }
    [position, looked] = [from + Math.max(1, messages.length), looked + messages.length];
  }
  return done();
}
