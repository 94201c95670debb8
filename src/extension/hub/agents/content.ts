// Pieces of messages that every agent has in some form.
import { structuredPatch } from 'diff';
import { isObject, type Json, num, obj, objects, str, strings } from '../../protocol/json.ts';
import type { Hunk, Image, Todo, ToolCall } from '../../protocol/message.ts';

const linesOf = (text: string): string[] => (text ? text.replace(/\n$/, '').split('\n') : []);

/** In a unified diff, a line that begins with a backslash says that the one before it has no line break. */
function hunkOf(oldStart: number, newStart: number, all: string[]): Hunk {
  const signs = all.flatMap((line, index) => (line.startsWith('\\') ? (all[index - 1]?.[0] ?? []) : []));
  if (!signs.length) return { oldStart, newStart, lines: all };
  const unended = signs.length > 1 || signs[0] === ' ' ? 'both' : signs[0] === '-' ? 'before' : 'after';
  return { oldStart, newStart, lines: all.filter((line) => !line.startsWith('\\')), unended };
}

/** A whole file, added or removed. */
export function wholeFile(text: string, sign: '+' | '-'): Hunk[] {
  const end = text && !text.endsWith('\n') ? ['\\'] : [];
  return [hunkOf(1, 1, [...linesOf(text).map((line) => sign + line), ...end])];
}

/** The change from one text to another. Fragments of a file have no line numbers to give. */
export function hunksBetween(before: string, after: string, fragment: boolean): Hunk[] {
  const ended = (text: string): string => (fragment && text ? `${text}\n` : text);
  const patch = structuredPatch('', '', ended(before), ended(after), '', '', {
    context: fragment ? 1000 : 3,
    maxEditLength: 1000,
  });
  const replaced = [...wholeFile(ended(before), '-'), ...wholeFile(ended(after), '+')].flatMap(({ lines, unended }) =>
    unended ? [...lines, '\\'] : lines,
  );
  return (patch?.hunks ?? [{ oldStart: 1, newStart: 1, lines: replaced }]).map(({ oldStart, newStart, lines }) =>
    fragment ? { ...hunkOf(0, 0, lines), unended: 'both' } : hunkOf(oldStart, newStart, lines),
  );
}

/** Hunks from unified diff text. Agents leave out headers and counts, which a strict parser insists on. */
export function parseHunks(text: string): Hunk[] {
  const hunks: Hunk[] = [];
  const lines = linesOf(text);
  const first =
    lines[0]?.startsWith('--- ') || lines[0]?.startsWith('diff ')
      ? lines.findIndex((line) => line.startsWith('@@'))
      : 0;
  for (const line of lines.slice(Math.max(first, 0))) {
    const [, oldStart = 0, newStart = 0] = /^@@ -(\d+)\S* \+(\d+)/.exec(line) ?? [];
    if (line.startsWith('@@') || !hunks.length)
      hunks.push({ oldStart: Number(oldStart), newStart: Number(newStart), lines: [] });
    if (/^[ +\\-]|^$/.test(line)) hunks.at(-1)?.lines.push(line || ' ');
  }
  return hunks.filter((hunk) => hunk.lines.length).map((hunk) => hunkOf(hunk.oldStart, hunk.newStart, hunk.lines));
}

export const hunksFrom = (value: unknown): Hunk[] =>
  objects(value).map((hunk) => hunkOf(num(hunk.oldStart) ?? 0, num(hunk.newStart) ?? 0, strings(hunk.lines)));

/** The text of a string, or of a list of content blocks. */
export const textOf = (content: unknown): string =>
  str(content) ??
  objects(content)
    .flatMap((block) => str(block.text) ?? [])
    .join('\n');

function imageOf(block: Json): Image | undefined {
  const source = isObject(block.source) ? block.source : block;
  const [mediaType, data] = [str(source.media_type) ?? str(source.mimeType), str(source.data)];
  if (block.type === 'image' && mediaType && data) return { mediaType, data };
  const url = str(block.image_url) ?? str(block.url) ?? '';
  const [head, type] = /^data:(image\/[\w.+-]+);base64,/.exec(url) ?? [];
  return head && type ? { mediaType: type, data: url.slice(head.length) } : undefined;
}

export function imagesOf(content: unknown): Image[] | undefined {
  const images = objects(content).flatMap((block) => imageOf(block) ?? []);
  return images.length ? images : undefined;
}

export const todosOf = (items: unknown): Todo[] =>
  objects(items).map((item) => ({
    text: str(item.content) ?? str(item.step) ?? str(item.description) ?? '',
    status: item.status === 'completed' ? 'done' : item.status === 'in_progress' ? 'active' : 'pending',
  }));

export const todoTitle = (todos: Todo[]): string =>
  todos.length ? `${todos.filter(({ status }) => status === 'done').length} of ${todos.length} done` : '';

export const questionCall = (questions: unknown): ToolCall => ({
  tool: 'question',
  name: 'Question',
  text: objects(questions)
    .map(({ question }) => str(question))
    .join(' '),
});

function inputLines(value: unknown): string[] {
  if (typeof value !== 'object' || !value) return String(value).split('\n');
  if (!Object.keys(value).length) return ['(none)'];
  return Object.entries(value).flatMap(([name, field]) => {
    const [label, lines] = [Array.isArray(value) ? '-' : `${name.replace(/\s/g, ' ')}:`, inputLines(field)];
    const ownLine =
      label !== '-' && (lines.length > 1 || (typeof field === 'object' && Object.keys(field ?? {}).length));
    // Further lines are indented, so that no value can pass for another field.
    return ownLine
      ? [label, ...lines.map((line) => `  ${line}`)]
      : lines.map((line, at) => `${at ? ' ' : label} ${line}`);
  });
}

/** A call's input as "name: value" lines. */
export const prettyInput = (input: unknown): string | undefined =>
  str(input) ?? (Object.keys(obj(input)).length ? inputLines(input).join('\n') : undefined);

/** The name and the content of a text that is nothing but one tag of a program's, such as <a-b>…</a-b>. */
export function envelopeOf(text: string): { name: string; body: string } | undefined {
  const [opening, name = ''] = /^<([a-z]+(?:[-_][a-z]+)+|heartbeat|tick)(?:\s[^>]*)?>/.exec(text) ?? [];
  if (!opening || !text.endsWith(`</${name}>`)) return undefined;
  return { name, body: text.slice(opening.length, -name.length - 3).trim() };
}

/** The likeliest subject of a call to a tool that Muster does not know. */
export const firstString = (input: Json): string => strings(Object.values(input))[0]?.slice(0, 500) ?? '';

const OWN_TOOLS = new Map([
  ['mcp__muster__spawn_session', 'Start session'],
  ['mcp__muster__delegate', 'Delegate'],
  ['mcp__muster__wait_for_sessions', 'Wait for tasks'],
  ['mcp__muster__send_to_session', 'Send to session'],
  ['mcp__muster__read_session', 'Read session'],
  ['mcp__muster__search_sessions', 'Search sessions'],
  ['mcp__muster__add_marker', 'Add marker'],
  ['mcp__muster__review_comment', 'Finding'],
  ['mcp__muster__review_reply', 'Reply to'],
  ['mcp__muster__link_task', 'Link task'],
]);

/** "mcp__server__tool" as "server: tool", and Muster's own tools in words. */
export const mcpName = (name: string): string | undefined =>
  OWN_TOOLS.get(name) ?? /^mcp__(.+?)__(.+)$/.exec(name)?.slice(1).join(': ');
