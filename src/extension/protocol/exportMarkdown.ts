import { MARKER_KINDS, type PlacedMarker } from './markers.ts';
import type { Message, ToolMessage } from './message.ts';
import type { SessionRow } from './session.ts';
import { escapeMarkdown, fenced, oneLine, withoutEscapes } from './text.ts';

const quoted = (text: string): string => text.replace(/^/gm, '> ');

/**
 * An agent's Markdown, made safe for any viewer: outside code, no HTML, no image and no link but to the web.
 * Only what is certainly code is spared, and a fence that is left open is closed.
 */
export function defanged(markdown: string): string {
  let fence: string | undefined;
  const escape = (text: string): string => text.replace(/(?<!\\)((?:\\\\)*)(<|!(?=\[))/g, '$1\\$2').replace(/\](\((?!https?:\/\/)|:)/g, ']\\$1');
  const lines = markdown.split(/\r\n?|\n/).map((line) => {
    if (fence) {
      if (new RegExp(`^ {0,3}${fence}+[ \\t]*$`).test(line)) fence = undefined;
      return line;
    }
    fence = /^(`{3,}(?=[^`]*$)|~{3,})/.exec(line)?.[1];
    // An indented fence may end with its list item, so it cannot be relied on to hold anything.
    return fence ? line : escape(line).replace(/^( {1,3})(`{3,}|~{3,})/, '    $2');
  });
  return [...lines, ...(fence ? [fence] : [])].join('\n');
}

function toolSection({ name, text, status, exitCode, input, output, edits = [], todos = [], tool }: ToolMessage): string[] {
  const outcome = [status !== 'done' && status, exitCode && `exit code ${exitCode}`].filter(Boolean).join(', ');
  return [
    `**${escapeMarkdown(oneLine(name, 100))}** ${tool === 'command' ? '' : escapeMarkdown(oneLine(text, 300))} ${outcome && `(${outcome})`}`.trim(),
    ...(tool === 'command' ? [fenced(text, 'sh')] : []),
    ...(input ? [tool === 'plan' ? defanged(input) : fenced(input)] : []),
    ...edits.map(({ hunks }) => fenced(hunks.map(({ lines }) => lines.join('\n')).join('\n@@\n'), 'diff')),
    ...(todos.length ? [todos.map((todo) => `- [${todo.status === 'done' ? 'x' : ' '}] ${escapeMarkdown(oneLine(todo.text, 500))}`).join('\n')] : []),
    ...(output && !todos.length ? [fenced(withoutEscapes(output))] : []),
  ];
}

function section(message: Message, agent: string): string[] {
  const images = message.images ? [`*${message.images.length === 1 ? 'An image' : `${message.images.length} images`}, not exported.*`] : [];
  switch (message.kind) {
    case 'user':
      return ['## You', defanged(message.text), ...images];
    case 'assistant':
      return [`## ${escapeMarkdown(agent)}`, defanged(message.text)];
    case 'thinking':
      return [quoted(`*Thinking*\n\n${escapeMarkdown(message.text)}`)];
    case 'tool':
      return [...toolSection(message), ...images];
    default:
      return [quoted(escapeMarkdown(withoutEscapes(message.text)))];
  }
}

function markerSection(marker: PlacedMarker, withExcerpt: boolean): string {
  const facts = [MARKER_KINDS[marker.kind].label, marker.endMessageId && 'a range', marker.position === null && 'unresolved', marker.createdAt].filter(Boolean).join(', ');
  const paragraphs = [`**Marker: ${escapeMarkdown(marker.name)}** (${escapeMarkdown(facts)})`, marker.body && escapeMarkdown(marker.body), withExcerpt && `“${escapeMarkdown(marker.excerpt)}”`];
  return quoted(paragraphs.filter(Boolean).join('\n\n'));
}

const heading = (session: SessionRow, agent: string): string[] =>
  [`# ${escapeMarkdown(session.title)}`, escapeMarkdown([agent, session.workdir, session.id].filter(Boolean).join(' · '))];

export const markersMarkdown = (session: SessionRow, agent: string, markers: PlacedMarker[]): string =>
  `${[...heading(session, agent), ...markers.map((marker) => markerSection(marker, true))].join('\n\n')}\n`;

/** A conversation, with each marker above its message. */
export function conversationMarkdown(session: SessionRow, agent: string, messages: Message[], markers: PlacedMarker[]): string {
  const starts = Map.groupBy(markers, ({ messageId }) => messageId);
  const ends = Map.groupBy(markers, ({ endMessageId }) => endMessageId);
  const unresolved = markers.filter(({ position }) => position === null);
  const body = messages.flatMap((message) => [
    ...(starts.get(message.id) ?? []).map((marker) => markerSection(marker, false)),
    ...section(message, agent),
    ...(ends.get(message.id) ?? []).map(({ name }) => quoted(`**End of marker: ${escapeMarkdown(name)}**`)),
  ]);
  return `${[...heading(session, agent), ...unresolved.map((marker) => markerSection(marker, true))].concat(body).join('\n\n')}\n`;
}
