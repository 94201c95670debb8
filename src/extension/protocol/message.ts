import { cut, withoutInlineMarks } from './text.ts';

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
  /** The side whose last line ends the file without a line break. */
  unended?: 'before' | 'after' | 'both';
}

export interface FileEdit {
  path: string;
  change: 'add' | 'update' | 'delete';
  hunks: Hunk[];
  movedTo?: string;
  /** For an added file: the agent says that there was none before. Some agents also "add" over a file that exists. */
  created?: boolean;
  /** When the edit began and ended, in epoch milliseconds. */
  during?: [start: number, end: number];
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

/**
 * `denied` was refused, by the person or a rule. `unanswered` asked, and got no answer. `interrupted` was stopped while
 * it ran. `skipped` was stopped before it ran, and the transcript does not say whether by a denial.
 */
export type ToolStatus = 'running' | 'done' | 'failed' | 'denied' | 'unanswered' | 'interrupted' | 'skipped';

/** The words for a call that did not run to its end. */
export const STOP_LABELS: Partial<Record<ToolStatus, string>> = {
  failed: 'Failed',
  denied: 'Denied',
  unanswered: 'Never answered',
  interrupted: 'Interrupted',
  skipped: 'Not run',
};

export interface ToolResult {
  status: ToolStatus;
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
  /** `relayed` came from another agent. `context` is what a program gave the model. The person typed only `user`. */
  kind: 'user' | 'assistant' | 'thinking' | 'relayed' | 'context' | 'compaction' | 'error' | 'notice' | 'gap';
  /** Who wrote a `relayed` or a `context` message. */
  from?: string;
  /** What an editor or a hook added to a prompt. */
  context?: string;
  /** A reply that was cut off, and that the agent's transcript does not have. */
  unsaved?: boolean;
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
  if (page.kind === 'user' && page.context) page.context = shorten(page.context, PAGE_DETAIL);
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

export const isMarkdown = ({ kind }: Message): boolean => ['assistant', 'thinking', 'relayed'].includes(kind);

/** All the words of a message, for finding it. */
export function wordsOf(message: Message): string {
  if (message.kind !== 'tool') return message.text;
  const edits = (message.edits ?? []).flatMap((edit) => [edit.path, ...edit.hunks.flatMap((hunk) => hunk.lines)]);
  const todos = (message.todos ?? []).map((todo) => todo.text);
  return [message.text, message.input, message.output].concat(todos, edits).filter(Boolean).join('\n');
}

const occurrences = (text: string, query: string): number => text.toLowerCase().split(query.toLowerCase()).length - 1;

/** How often a message holds `query`, in any case. A reply counts as it reads, and otherwise as it was written. */
export const matchesIn = (message: Message, query: string): number =>
  (isMarkdown(message) && occurrences(withoutInlineMarks(message.text), query)) || occurrences(wordsOf(message), query);

/** A reply that the agent has stored, and that a fork can therefore end with. */
export const isForkPoint = (message: Message): boolean =>
  message.kind === 'assistant' && !message.streaming && !message.unsaved;
