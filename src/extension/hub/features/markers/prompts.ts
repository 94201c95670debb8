// Prompts made from a marker or a whole conversation. The same input always gives the same text.
import type { MarkerUse, PlacedMarker } from '../../../protocol/markers.ts';
import type { Message } from '../../../protocol/message.ts';
import { count, cut, maskedNote, masksIn, oneLine } from '../../../protocol/text.ts';
import type { Mask } from '../../base/secrets/methods.ts';
import type { ConversationHistory } from '../../runtime/history.ts';
import { speakerOf } from '../../runtime/tools/quoting.ts';
import { type Entry, idOf, titleOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Places } from '../../sessions/places.ts';
import type { Markers } from './markers.ts';

const QUOTE_LENGTH = 600;
const EXCERPT_LENGTH = 700;
/** Excerpts come from the two ends of a stretch. */
const FIRST_EXCERPTS = 4;
const LAST_EXCERPTS = 10;
const READ_AT_EACH_END = 300;
/** Far more than an excerpt shows, so that a long key that begins in it is still found whole. */
const MASKED_LENGTH = 20_000;

const TASKS: Record<MarkerUse, string> = {
  continue: 'Continue the work from the marker below. Take what was settled at that point as the starting state.',
  summarize:
    'Summarize what has happened since the marker below: the decisions, the changes made, and what is still open.',
  review:
    'Review the changes made since the marker below. Look for bugs, regressions and missing tests, and report by severity. Change nothing.',
  handoff:
    'Take over this work from the marker below. Check the current state of the files first, then carry on with what is still open.',
};

export interface PromptNeeds {
  list: SessionList;
  places: Places;
  history: ConversationHistory;
  markers: Markers;
  mask: Mask;
}

const quoted = (text: string, max: number): string =>
  (text.length > max ? `${cut(text, max)}…` : text).trim().replace(/^/gm, '> ');

/** Credentials are masked before any text is cut, since half of one would no longer be recognised. */
async function masked({ mask }: PromptNeeds, texts: string[]): Promise<string[]> {
  return mask(texts.map((text) => cut(text, MASKED_LENGTH)));
}

/** Joins a prompt's paragraphs, and says at its end how many credentials were masked. */
async function finished(needs: PromptNeeds, parts: string[]): Promise<string> {
  const text = (await needs.mask(parts)).join('\n\n');
  return `${[text, masksIn(text) && maskedNote(masksIn(text))].filter(Boolean).join('\n\n')}\n`;
}

/** The prompts, replies and edited files of the messages from `from` up to `to`. */
async function excerpts(needs: PromptNeeds, key: string, from: number, to: number): Promise<string[]> {
  const read = async (start: number, end: number): Promise<Message[]> =>
    (await needs.history.page(key, { from: start, count: Math.max(0, end - start) })).messages;
  const middle = Math.min(to, from + READ_AT_EACH_END);
  const messages = [...(await read(from, middle)), ...(await read(Math.max(middle, to - READ_AT_EACH_END), to))];
  const said = messages.filter(({ kind }) => kind === 'user' || kind === 'assistant' || kind === 'relayed');
  const left = said.splice(FIRST_EXCERPTS, Math.max(0, said.length - FIRST_EXCERPTS - LAST_EXCERPTS));
  const texts = await masked(
    needs,
    said.map(({ text }) => text),
  );
  const spoken = said.map((message, index) => `${speakerOf(message)}:\n${quoted(texts[index]!, EXCERPT_LENGTH)}`);
  if (left.length) spoken.splice(FIRST_EXCERPTS, 0, '[…]');
  const files = [
    ...new Set(
      messages
        .flatMap((message) => (message.kind === 'tool' && message.status === 'done' ? (message.edits ?? []) : []))
        .map(({ path }) => path),
    ),
  ];
  return files.length
    ? [
        ...spoken,
        `Edited ${count(files.length, 'file')}:\n${files
          .slice(0, 50)
          .map((file) => `- ${file}`)
          .join('\n')}`,
      ]
    : spoken;
}

const sessionLine = (entry: Entry): string => `Session: "${titleOf(entry)}" (${idOf(entry)}), in ${entry.workdir}`;

function markerList(markers: PlacedMarker[]): string[] {
  const lines = markers
    .slice(-30)
    .map(({ kind, name, body }) => `- ${kind}: ${name}${body ? ` (${oneLine(body, 200)})` : ''}`);
  return lines.length ? [`Markers in the conversation:\n${lines.join('\n')}`] : [];
}

export async function markerPrompt(
  needs: PromptNeeds,
  key: string,
  markerId: string,
  use: MarkerUse,
  elsewhere: boolean,
): Promise<string> {
  const { markers, history, list, places } = needs;
  const all = await markers.of(key);
  const marker = all.find(({ id }) => id === markerId);
  if (!marker) throw new Error(`This conversation has no marker "${markerId}".`);
  const quote = async (id: string): Promise<string> =>
    quoted((await masked(needs, [(await history.message(key, id)).text || marker.excerpt]))[0]!, QUOTE_LENGTH);
  const { position, endPosition, endMessageId } = marker;
  const parts = [
    TASKS[use],
    [
      `Marker: "${marker.name}" (${marker.kind}, id ${marker.id})`,
      marker.body && `Note: ${marker.body}`,
      sessionLine(list.get(key)),
    ]
      .filter(Boolean)
      .join('\n'),
    `It is on message ${marker.messageId}${position === null ? ', which is no longer in the conversation' : ''}:\n${position === null ? quoted(marker.excerpt, QUOTE_LENGTH) : await quote(marker.messageId)}`,
  ];
  if (endMessageId && typeof endPosition === 'number')
    parts.push(`It ends at message ${endMessageId}:\n${await quote(endMessageId)}`);
  const ref = places.ref(key);
  const { total } = await history.page(key, { count: 0 });
  // Whoever takes over needs what led to the marker, above all if little has followed it.
  const earlier = use === 'handoff' ? await excerpts(needs, key, 0, position ?? total) : [];
  if (earlier.length) parts.push('Excerpts of the conversation before the marker:', ...earlier);
  if (typeof position === 'number' && ref) {
    const end = elsewhere ? total : await places.reader.lastCompaction(ref);
    const lost = await excerpts(needs, key, position + 1, end);
    const why = elsewhere
      ? 'You have not seen that conversation. Excerpts of it since the marker:'
      : 'The conversation was compacted after the marker. Excerpts of what you no longer have:';
    if (lost.length) parts.push(why, ...lost);
  }
  return finished(needs, [...parts, ...(use === 'handoff' ? markerList(all) : [])]);
}

/** A fork that has no transcript of its own yet is the start of its source's. */
async function wholeConversation(needs: PromptNeeds, key: string): Promise<string[]> {
  const { list, history } = needs;
  const { forkOf, summary } = list.get(key);
  const source = !summary && forkOf && list.byNativeId(list.get(key), forkOf.id);
  if (!source) return excerpts(needs, key, 0, (await history.page(key, { count: 0 })).total);
  const end = (await history.locate(source.key, [forkOf.messageId])).get(forkOf.messageId)?.position ?? -1;
  return excerpts(needs, source.key, 0, end + 1);
}

/** For handing off a whole conversation. */
export async function handoffPrompt(needs: PromptNeeds, key: string): Promise<string> {
  return finished(needs, [
    'Take over the work of another agent. Check the current state of the files first, then carry on with what is still open.',
    sessionLine(needs.list.get(key)),
    ...markerList(await needs.markers.of(key)),
    'Excerpts of the conversation:',
    ...(await wholeConversation(needs, key)),
  ]);
}
