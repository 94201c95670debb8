import { mentionsIn } from '../../protocol/mentions.ts';
import type { Message, Todo } from '../../protocol/message.ts';
import { oneLine, plainLine } from '../../protocol/text.ts';
import type { Decoded, RecordFacts } from './records.ts';

export const TITLE_LENGTH = 80;
const PREVIEW_LENGTH = 160;
/** A slash command, or a shell command that was typed after "!". */
const COMMAND = /^(\/[\w:-]+(\s|$)|! )/;

/** Picks out of a message what a feature wants kept in the summary. A later note replaces one of the same name. */
export type Note = (message: Message) => Summary['notes'];

/** What the list shows of a conversation. */
export interface Summary extends Omit<
  RecordFacts,
  'movedTo' | 'claimedTitle' | 'subject' | 'ranLocally' | 'abandoned' | 'waits' | 'reopened'
> {
  firstMessageId?: string;
  firstPrompt?: string;
  /**
   * An opening command. It becomes `firstPrompt` if the model answers it, which one that changes a setting never does.
   */
  firstCommand?: string;
  preview?: string;
  /** How far the agent has got through its own to-do list. `done` has the ids or the places of the items. */
  plan?: { done: string[]; total: number };
  /** What features have noted of its messages. */
  notes?: Record<string, string>;
  createdAt?: number;
  updatedAt?: number;
  /** How many prompts were read, and when the last was sent. */
  prompts?: number;
  promptAt?: number;
  abandonedAt?: number;
  /** When `turn` last changed. */
  turnAt?: number;
  /** When the transcript last stated `controls`. Absent if that record had no time. */
  controlsAt?: number;
  /** When the last of `questions` was asked. They are those of the last turn that had any, answered or not. */
  askedAt?: number;
  /** What the transcript says that the agent waits for, the oldest first. */
  waiting?: { id: string; for: 'approval' | 'question'; at?: number }[];
  /** The middle of the file has not been read, and may hold a later title, folder, control or question. */
  partial?: boolean;
}

export function previewOf(message: Message): string | undefined {
  if (message.kind === 'tool')
    return oneLine(
      message.tool === 'command' ? `$ ${message.text}` : `${message.name} ${message.text}`,
      PREVIEW_LENGTH,
    );
  const speaks = ['assistant', 'user', 'relayed', 'error'].includes(message.kind);
  return speaks
    ? plainLine(message.kind === 'user' ? mentionsIn(message.text).rest : message.text, PREVIEW_LENGTH) || undefined
    : undefined;
}

/** A rewind takes back the open questions, and a rewind of the first prompt the title too. */
function foldRewind(summary: Summary, { restarts, cutFrom, cutAfter, rollback }: Decoded): void {
  if (restarts || cutFrom || cutAfter || rollback) summary.questions = undefined;
  if (rollback) summary.prompts = Math.max(0, (summary.prompts ?? 0) - rollback);
  const takesAll = restarts || (cutFrom && cutFrom === summary.firstMessageId) || (rollback && !summary.prompts);
  if (takesAll) summary.firstMessageId = summary.firstPrompt = summary.firstCommand = summary.title = undefined;
}

function foldFacts(summary: Summary, facts: RecordFacts, time: number | undefined): void {
  // The folder is the one that the conversation began in or moved to, wherever its commands went.
  summary.workdir = facts.movedTo ?? summary.workdir ?? facts.workdir;
  summary.parentId ??= facts.parentId;
  summary.forkedFrom ??= facts.forkedFrom;
  // A scripted run that a person has taken up is theirs from then on.
  if (summary.scripted !== false) summary.scripted = facts.scripted ?? summary.scripted;
  summary.createdAt ??= time;
  if (facts.branch) summary.branch = oneLine(facts.branch, TITLE_LENGTH);
  if (facts.name) summary.name = oneLine(facts.name, TITLE_LENGTH);
  if (facts.title) summary.title = oneLine(facts.title, TITLE_LENGTH);
  if (facts.subject) summary.firstPrompt ??= plainLine(facts.subject, TITLE_LENGTH);
  if (facts.turn) [summary.turn, summary.turnAt, summary.limited] = [facts.turn, time, facts.limited];
  if (facts.turn || facts.goesOn !== undefined) summary.goesOn = facts.goesOn || undefined;
  if (facts.resetsAt) summary.resetsAt = facts.resetsAt;
  if (facts.ranLocally) summary.firstCommand = undefined;
  if (facts.abandoned) summary.abandonedAt = time;
  if (facts.context) summary.context = facts.context;
  if (facts.questions) {
    const earlier = (summary.promptAt ?? 0) > (summary.askedAt ?? 0) ? [] : (summary.questions ?? []);
    [summary.questions, summary.askedAt] = [[...earlier, ...facts.questions], time];
  }
  for (const [id, value] of Object.entries(facts.controls ?? {})) {
    // Only a statement of the permissions, or a change, says when they last held.
    if (id === 'mode' && (time || value !== summary.controls?.mode)) summary.controlsAt = time;
    if (value !== summary.controls?.[id]) summary.controls = { ...summary.controls, [id]: value };
  }
}

function foldWaits(summary: Summary, { waits, reopened, turn }: RecordFacts, time: number | undefined): void {
  if (reopened && summary.turn === 'open') summary.turn = 'interrupted';
  if (summary.waiting && (reopened || turn === 'interrupted' || turn === 'failed')) summary.waiting = undefined;
  if (!waits) return;
  const waiting = (summary.waiting ?? []).filter(({ id }) => id !== waits.id);
  if (waits.for) waiting.push({ id: waits.id, for: waits.for, at: time });
  summary.waiting = waiting.length ? waiting : undefined;
}

function foldTodos(summary: Summary, todos: Todo[]): void {
  const { edit, status } = todos[0]!;
  const { done = [], total = 0 } = summary.plan ?? {};
  if (!edit)
    summary.plan = {
      total: todos.length,
      done: todos.flatMap((todo, index) => (todo.status === 'done' ? String(index) : [])),
    };
  else if (edit === 'added') summary.plan = { done, total: total + 1 };
  else if (status === 'done' && total) summary.plan = { total, done: [...new Set([...done, edit.id])].slice(-total) };
}

function foldMessage(summary: Summary, message: Message, time: number | undefined): void {
  const { id, kind, text } = message;
  if (kind === 'context') return;
  summary.firstMessageId ??= id;
  summary.updatedAt = time ?? summary.updatedAt;
  summary.preview = previewOf(message) ?? summary.preview;
  if (kind === 'user') [summary.prompts, summary.promptAt] = [(summary.prompts ?? 0) + 1, time];
  // A list that is done belongs to the turn that did it.
  if (kind === 'user' && summary.plan?.done.length === summary.plan?.total) summary.plan = undefined;
  if (message.kind === 'tool' && message.todos?.length) foldTodos(summary, message.todos);
  if (summary.firstPrompt) return;
  if (kind === 'user')
    summary[COMMAND.test(text) ? 'firstCommand' : 'firstPrompt'] =
      plainLine(mentionsIn(text).rest, TITLE_LENGTH) || 'Image';
  else if (kind !== 'compaction') summary.firstPrompt = summary.firstCommand;
}

/** Takes the next record into a summary. */
export function fold(summary: Summary, decoded: Decoded, note?: Note): void {
  const time = (decoded.at && Date.parse(decoded.at)) || undefined;
  foldRewind(summary, decoded);
  foldFacts(summary, decoded.facts ?? {}, time);
  foldWaits(summary, decoded.facts ?? {}, time);
  for (const piece of decoded.pieces ?? []) {
    if (!('message' in piece)) continue;
    foldMessage(summary, piece.message, time);
    const notes = note?.(piece.message);
    if (notes) summary.notes = { ...summary.notes, ...notes };
  }
}
