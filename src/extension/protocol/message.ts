import { withoutInlineMarks } from './text.ts';

export interface Image {
  mediaType: string;
  /** Base64. Left out of pages, and fetched when the image comes into view. */
  data?: string;
  /** The id of the hidden message that has the data, for an agent that stores each image once. */
  storedAs?: string;
}

export type SentImage = Required<Pick<Image, 'mediaType' | 'data'>>;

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
  /** For an agent that edits its list one item at a time: this item is new, or is the one with this id. */
  edit?: 'added' | { id: string };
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
  /** `relayed` came from another agent. `context` is what a program gave the model. The person typed only `user`, and not one that has `from`. */
  kind: 'user' | 'assistant' | 'thinking' | 'relayed' | 'context' | 'compaction' | 'error' | 'notice' | 'gap';
  /** Who wrote a `relayed` or a `context` message, or a prompt that is not the person's. */
  from?: string;
  /** The id of the session that sent such a prompt. */
  fromId?: string;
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

const isMarkdown = ({ kind }: Message): boolean => ['assistant', 'thinking', 'relayed'].includes(kind);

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

export function countLines(edits: FileEdit[]): { added: number; removed: number } {
  const lines = edits.flatMap(({ hunks }) => hunks).flatMap((hunk) => hunk.lines);
  return {
    added: lines.filter((line) => line.startsWith('+')).length,
    removed: lines.filter((line) => line.startsWith('-')).length,
  };
}
