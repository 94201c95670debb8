// A message is written again, whole, each time that it changes.
import { defined, type Json, obj, objects, str } from '../../../protocol/json.ts';
import type { FileEdit, Message, ToolKind, ToolMessage } from '../../../protocol/message.ts';
import type { Decoded } from '../../history/records.ts';
import { firstString, imagesOf, parseHunks, prettyInput, todosOf, todoTitle } from '../content.ts';

const KINDS = new Map<unknown, [ToolKind, string]>([
  ['run_shell_command', ['command', 'Run']],
  ['write_file', ['edit', 'Write']],
  ['replace', ['edit', 'Edit']],
  ['read_file', ['read', 'Read']],
  ['glob', ['search', 'Find']],
  ['grep_search', ['search', 'Search']],
  ['list_directory', ['search', 'List']],
  ['web_fetch', ['web', 'Fetch']],
  ['google_web_search', ['web', 'Search']],
  ['write_todos', ['todos', 'Plan']],
]);
const STATUSES = new Map<unknown, ToolMessage['status']>([
  ['success', 'done'],
  ['error', 'failed'],
  ['cancelled', 'skipped'],
]);
const INJECTED = /^\s*<(session_context|hook_context)>/;

const CLI_PROMPTS = /^System: (Please continue\.|Potential loop detected)/;
/** Gemini puts this in the model's mouth when it goes on after an interrupt. */
const INTERRUPTED = '[The previous response was interrupted before it completed.]';

const partsOf = (content: unknown): Json[] =>
  typeof content === 'string' ? [{ text: content }] : objects([content].flat());
const proseOf = (content: unknown): string =>
  partsOf(content)
    .flatMap(({ text, thought }) => (thought ? [] : (str(text) ?? [])))
    .filter((text) => !INJECTED.test(text))
    .join('');

/** Gemini calls a command a success even if it was interrupted or failed. Only its text says so. */
function resultOf(response: unknown): Partial<ToolMessage> {
  const { output: given, error } = obj(response);
  const output = (str(error) ?? str(given))?.replace(/^<untrusted_context>\n|\n<\/untrusted_context>$/g, '') ?? '';
  if (output.startsWith('Command was cancelled by user')) return { status: 'interrupted', output };
  if (!str(error)) {
    const exitCode = Number(
      /^Exit Code: (\d+)\n(?:Signal: .*\n)?Process Group PGID: \d+$/m.exec(output.slice(-200))?.[1],
    );
    return exitCode ? { status: 'failed', output, exitCode } : { status: 'done', output };
  }
  if (/cancell?ed by the user|User (denied|did not allow)/.test(output)) return { status: 'denied', output };
  return { status: output === 'Response was lost or interrupted.' ? 'interrupted' : 'failed', output };
}

function editsOf({ fileDiff, filePath, isNewFile }: Json): FileEdit[] | undefined {
  const diff = str(fileDiff);
  return diff && str(filePath)
    ? [
        {
          path: str(filePath)!,
          change: isNewFile ? 'add' : 'update',
          created: isNewFile === true || undefined,
          hunks: parseHunks(diff.slice(diff.indexOf('\n@@') + 1)),
        },
      ]
    : undefined;
}

function toolOf({ id, name, args, status, displayName, result, resultDisplay, timestamp }: Json): ToolMessage {
  const input = obj(args);
  const [tool, label] = KINDS.get(name) ?? [
    String(name).startsWith('mcp_') ? 'mcp' : 'other',
    str(displayName) ?? String(name),
  ];
  const todos = tool === 'todos' ? todosOf(input.todos) : undefined;
  const response = obj(objects(result)[0]?.functionResponse).response;
  const outcome = response ? resultOf(response) : {};
  // The result's own words are more exact than the status, unless they only say that it ended.
  const vague = outcome.status === 'done' || (outcome.status === 'failed' && status === 'cancelled');
  const stated = vague ? undefined : outcome.status;
  return defined({
    id: String(id),
    callId: String(id),
    kind: 'tool' as const,
    at: str(timestamp),
    tool,
    name: label,
    todos,
    text: str(input.command) ?? str(input.file_path) ?? (todos ? todoTitle(todos) : firstString(input)),
    path: str(input.file_path),
    input: KINDS.has(name) ? undefined : prettyInput(input),
    edits: editsOf(obj(resultDisplay)),
    output: outcome.output,
    exitCode: outcome.exitCode,
    status: stated ?? STATUSES.get(status) ?? 'running',
  });
}

function promptOf(id: string, at: string | undefined, { content, displayContent }: Json): Decoded {
  const responses = partsOf(content)
    .filter((part) => part.functionResponse)
    .map((part) => obj(part.functionResponse));
  if (responses.length)
    return {
      at,
      pieces: responses.map((each) => ({ callId: String(each.id), result: resultOf(each.response), fallback: true })),
    };
  const [text, images] = [
    proseOf(displayContent ?? content),
    imagesOf(partsOf(content).map(({ inlineData }) => ({ ...obj(inlineData), type: 'image' }))),
  ];
  if (text.trimStart().startsWith('<state_snapshot>'))
    return { at, pieces: [{ message: { id, at, kind: 'compaction', text } }] };
  if (CLI_PROMPTS.test(text))
    return { at, pieces: [{ message: { id, at, kind: 'context', from: 'Gemini CLI', text } }] };
  return text.trim() || images
    ? { at, facts: { turn: 'open' }, pieces: [{ message: defined({ id, at, kind: 'user' as const, text, images }) }] }
    : {};
}

function replyOf(id: string, at: string | undefined, { content, thoughts, toolCalls, model }: Json): Decoded {
  if (proseOf(content) === INTERRUPTED)
    return {
      at,
      facts: { turn: 'interrupted' },
      pieces: [{ message: { id, at, kind: 'notice', text: 'Interrupted' } }],
    };
  const thinking = objects(thoughts)
    .map(({ subject, description }) => `${str(subject) ? `**${str(subject)}**\n` : ''}${str(description) ?? ''}`)
    .join('\n\n');
  const [text, calls] = [proseOf(content), objects(toolCalls).map(toolOf)];
  const prose: Message[] = [
    { id: `${id}:thinking`, at, kind: 'thinking', text: thinking },
    { id, at, kind: 'assistant', text },
  ];
  return {
    at,
    facts: {
      turn: calls.length || !text ? 'open' : 'finished',
      controls: typeof model === 'string' ? { model } : undefined,
    },
    pieces: [...prose.filter((each) => each.text.trim()), ...calls].map((message) => ({ message })),
  };
}

export function decodeRecord(record: Json): Decoded | undefined {
  const [id, at] = [str(record.id), str(record.timestamp)];
  if (str(record.$rewindTo)) return { cutFrom: str(record.$rewindTo) };
  // A patch trims what the model is sent, and the history stays whole.
  if (record.$set ?? record.$patch) return { facts: defined({ title: str(obj(record.$set).summary) }) };
  if (!id) return record.sessionId ? { at: str(record.startTime) } : undefined;
  if (record.type === 'user') return promptOf(id, at, record);
  if (record.type === 'gemini') return replyOf(id, at, record);
  const kind =
    record.type === 'error' ? 'error' : record.type === 'info' || record.type === 'warning' ? 'notice' : undefined;
  return kind && { at, pieces: [{ message: { id, at, kind, text: proseOf(record.content) } }] };
}
