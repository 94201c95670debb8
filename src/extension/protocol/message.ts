import { cut } from './text.ts';

export interface Image {
  mediaType: string;
  /** Base64. Left out of pages, and fetched when the image comes into view. */
  data?: string;
}

/** `lines` begin with " ", "+" or "-". A start of 0 means that the agent gave no line number. */
export interface Hunk {
  oldStart: number;
  newStart: number;
  lines: string[];
}

export interface FileEdit {
  path: string;
  change: 'add' | 'update' | 'delete';
  hunks: Hunk[];
  movedTo?: string;
}

export interface Todo {
  text: string;
  status: 'pending' | 'active' | 'done';
}

export type ToolKind =
  | 'command'
  | 'edit'
  | 'read'
  | 'search'
  | 'web'
  | 'todos'
  | 'plan'
  | 'question'
  | 'agent'
  | 'mcp'
  | 'other';

/** What a tool call asks for. `text` is its subject: the command, the path, the query. */
export interface ToolCall {
  tool: ToolKind;
  name: string;
  text: string;
  input?: string;
  path?: string;
  edits?: FileEdit[];
  todos?: Todo[];
}

export interface ToolResult {
  status: 'running' | 'done' | 'failed' | 'denied';
  output?: string;
  exitCode?: number;
  /** The agent moved the whole output to a file of this name, beside the transcript. */
  outputFile?: string;
  /** The agent's own ids of the conversations that this call started. */
  subagents?: string[];
  /** The person was asked before it ran. */
  asked?: boolean;
}

interface MessageBase {
  id: string;
  text: string;
  at?: string;
  images?: Image[];
  /** Some of it was left out of the page, and loads on demand. */
  clipped?: boolean;
  streaming?: boolean;
}

export interface TextMessage extends MessageBase {
  kind: 'user' | 'assistant' | 'thinking' | 'compaction' | 'error' | 'notice' | 'gap';
}

export interface ToolMessage extends MessageBase, ToolCall, ToolResult {
  kind: 'tool';
  callId: string;
}

export type Message = TextMessage | ToolMessage;

const PAGE_PROSE = 60_000;
const PAGE_DETAIL = 4000;
const PAGE_DIFF_LINES = 200;

/** A message as pages carry it: bounded in size, without image data. */
export function forPage(message: Message): Message {
  let clipped = false;
  const shorten = (text: string, max: number): string => {
    clipped ||= text.length > max;
    return cut(text, max);
  };
  const page = { ...message, text: shorten(message.text, message.kind === 'assistant' ? PAGE_PROSE : PAGE_DETAIL) };
  if (page.images) page.images = page.images.map(({ mediaType }) => ({ mediaType }));
  if (page.kind === 'tool') {
    clipped ||= page.outputFile !== undefined;
    if (page.input) page.input = shorten(page.input, page.tool === 'plan' ? PAGE_PROSE : PAGE_DETAIL);
    if (page.output) page.output = shorten(page.output, PAGE_DETAIL);
    let room = PAGE_DIFF_LINES;
    const shortenHunk = (hunk: Hunk): Hunk[] => {
      const lines = hunk.lines.slice(0, room).map((line) => shorten(line, PAGE_DETAIL));
      clipped ||= lines.length < hunk.lines.length;
      room -= lines.length;
      return lines.length ? [{ ...hunk, lines }] : [];
    };
    if (page.edits) page.edits = page.edits.map((edit) => ({ ...edit, hunks: edit.hunks.flatMap(shortenHunk) }));
  }
  return clipped ? { ...page, clipped } : page;
}

/** All the words of a message, for finding it. */
export function wordsOf(message: Message): string {
  if (message.kind !== 'tool') return message.text;
  const edits = (message.edits ?? []).flatMap((edit) => [edit.path, ...edit.hunks.flatMap((hunk) => hunk.lines)]);
  const todos = (message.todos ?? []).map((todo) => todo.text);
  return [message.text, message.input, message.output].concat(todos, edits).filter(Boolean).join('\n');
}

/** How often a message holds `query`, in any case. */
export const matchesIn = (message: Message, query: string): number =>
  wordsOf(message).toLowerCase().split(query.toLowerCase()).length - 1;
