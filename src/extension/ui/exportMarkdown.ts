import MarkdownIt from 'markdown-it';
import { MARKER_KINDS, type PlacedMarker } from '../protocol/markers.ts';
import { type Message, STOP_LABELS, type ToolMessage } from '../protocol/message.ts';
import type { SessionRow } from '../protocol/session.ts';
import { fenced, oneLine, withoutEscapes } from '../protocol/text.ts';

/** Text that renders as itself in Markdown. */
const escapeMarkdown = (text: string): string => text.replace(/[\\`*_[\]<>|~#&$!]/g, '\\$&');

const quoted = (text: string): string => text.replace(/\r\n?/g, '\n').replace(/^/gm, '> ');

const viewer = Object.assign(new MarkdownIt({ html: true }), { validateLink: () => true });

/**
 * Markdown as it is, unless a viewer would act on any of it or it would run on into what follows. Then it is shown as
 * source.
 */
export function defanged(markdown: string): string {
  // Without these signs there is no HTML, link, image or fence, and parsing takes most of an export's time.
  if (!/[<[]|```|~~~/.test(markdown)) return markdown;
  const env: Parameters<typeof viewer.parse>[1] = {};
  const blocks = viewer.parse(`${markdown}\n\nend`, env);
  const acts = blocks
    .flatMap((token) => [token, ...(token.children ?? [])])
    .some(
      (token) =>
        token.type.startsWith('html_') ||
        token.type === 'image' ||
        (token.type === 'link_open' && !/^(https?:\/\/|[\w./-]+(:\d+|#L\d+)?$)/.test(String(token.attrGet('href')))),
    );
  return acts || env.references || blocks.at(-1)?.type !== 'paragraph_close' ? fenced(markdown, 'markdown') : markdown;
}

/** A call in one line. An edit names all its files. */
function toolLine({ name, text, status, exitCode, edits = [] }: ToolMessage): string {
  const subject = edits.length ? edits.map(({ path }) => oneLine(path, 300)).join(', ') : oneLine(text, 300);
  const stop = status === 'running' ? 'no result' : STOP_LABELS[status]?.toLowerCase();
  const outcome = [stop, exitCode && `exit code ${exitCode}`].filter(Boolean).join(', ');
  return [`**${escapeMarkdown(oneLine(name, 100))}**`, escapeMarkdown(subject), outcome && `(${outcome})`]
    .filter(Boolean)
    .join(' ');
}

function toolSection(message: ToolMessage): string[] {
  const { text, input, output, edits = [], todos = [], tool } = message;
  return [
    toolLine(message),
    ...(tool === 'command' && oneLine(text, 300) !== text ? [fenced(text, 'sh')] : []),
    ...(input ? [tool === 'plan' ? defanged(input) : fenced(input)] : []),
    ...edits.map(({ path, hunks }) =>
      fenced([`--- ${path}`, ...hunks.map(({ lines }) => lines.join('\n'))].join('\n@@\n'), 'diff'),
    ),
    ...(todos.length
      ? [
          todos
            .map((todo) => `- [${todo.status === 'done' ? 'x' : ' '}] ${escapeMarkdown(oneLine(todo.text, 500))}`)
            .join('\n'),
        ]
      : []),
    ...(output && !todos.length ? [fenced(withoutEscapes(output))] : []),
  ];
}

function section(message: Message, agent: string, full: boolean): string[] {
  const images = message.images
    ? [`*${message.images.length === 1 ? 'An image' : `${message.images.length} images`}, not exported.*`]
    : [];
  switch (message.kind) {
    case 'user':
      return [
        message.from ? `## From ${escapeMarkdown(message.from)}` : '## You',
        defanged(message.text),
        ...(message.context ? [fenced(message.context)] : []),
        ...images,
      ];
    case 'relayed':
      return [`## From ${escapeMarkdown(oneLine(message.from ?? '', 100))}`, defanged(message.text)];
    case 'assistant':
      return [
        `## ${escapeMarkdown(agent)}`,
        defanged(message.text),
        ...(message.unsaved ? ['*Cut off here.*'] : []),
        ...images,
      ];
    case 'thinking':
      return message.text ? [quoted(`*Thinking*\n\n${escapeMarkdown(message.text)}`)] : [];
    case 'tool':
      return full ? [...toolSection(message), ...images] : [toolLine(message)];
    default:
      if (!message.text) return [];
      return [quoted(escapeMarkdown(withoutEscapes(message.text)))];
  }
}

function markerSection(marker: PlacedMarker, withExcerpt: boolean): string {
  const facts = [
    MARKER_KINDS[marker.kind].label,
    marker.endMessageId && 'a range',
    marker.position === null && 'unresolved',
    marker.createdAt,
  ]
    .filter(Boolean)
    .join(', ');
  const paragraphs = [
    `**Marker: ${escapeMarkdown(marker.name)}** (${escapeMarkdown(facts)})`,
    marker.body && escapeMarkdown(marker.body),
    withExcerpt && `“${escapeMarkdown(marker.excerpt)}”`,
  ];
  return quoted(paragraphs.filter(Boolean).join('\n\n'));
}

const heading = (session: SessionRow, agent: string): string[] => [
  `# ${escapeMarkdown(session.title)}`,
  escapeMarkdown([agent, session.workdir, session.id].filter(Boolean).join(' · ')),
];

/** The heading of an export, and markers with their excerpts. */
export const markersMarkdown = (session: SessionRow, agent: string, markers: PlacedMarker[]): string =>
  `${[...heading(session, agent), ...markers.map((marker) => markerSection(marker, true))].join('\n\n')}\n`;

/** A stretch of a conversation, with each marker above its message. It follows the heading, or the stretch before it. */
export function messagesMarkdown(agent: string, messages: Message[], markers: PlacedMarker[], full: boolean): string {
  const starts = Map.groupBy(markers, ({ messageId }) => messageId);
  const ends = Map.groupBy(markers, ({ endMessageId }) => endMessageId);
  const body = messages.flatMap((message) => [
    ...(starts.get(message.id) ?? []).map((marker) => markerSection(marker, false)),
    ...section(message, agent, full),
    ...(ends.get(message.id) ?? []).map(({ name }) => quoted(`**End of marker: ${escapeMarkdown(name)}**`)),
  ]);
  return body.map((paragraph) => `\n${paragraph}\n`).join('');
}
