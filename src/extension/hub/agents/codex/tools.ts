import { type Json, num, obj, parseJson, str, strings } from '../../../protocol/json.ts';
import type { FileEdit, ToolCall, ToolResult, ToolStatus } from '../../../protocol/message.ts';
import { capitalized } from '../../../protocol/text.ts';
import {
  firstString,
  mcpName,
  parseHunks,
  prettyInput,
  questionCall,
  textOf,
  todosOf,
  todoTitle,
  wholeFile,
} from '../content.ts';
import { patchCall } from '../patches.ts';

/** Most of Codex's models call their tools from a few lines of JavaScript. */
const SCRIPT = 'Script';

/** How many calls a script makes, where that can be told from its text. */
export function callsOfScript({ name, input = '' }: ToolCall): number | undefined {
  const code = name === SCRIPT ? input.replace(/"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`/gs, '') : '';
  return /\b(for|while|function)\b|=>/.test(code) ? undefined : code.match(/\btools\.\w+\(/g)?.length;
}

/** The script that a shell was given, or else the words of the command. */
export function commandText(command: unknown): string {
  const words = strings(command);
  return str(command) ?? (words.length === 3 && /^-l?c$/.test(words[1]!) ? words[2]! : words.join(' '));
}

export function fileEdit(path: string, change: unknown, text: string, movedTo: unknown): FileEdit {
  if (change === 'add' || change === 'delete')
    return { path, change, hunks: wholeFile(text, change === 'add' ? '+' : '-') };
  return { path, change: 'update', hunks: parseHunks(text), movedTo: str(movedTo) };
}

/** A tool call as the model wrote it. */
export function describeCall(name: string, namespace: string | undefined, raw: string): ToolCall {
  const input = obj(parseJson(raw));
  switch (namespace?.startsWith('mcp__') ? '' : name) {
    case 'exec_command':
    case 'shell':
    case 'shell_command':
    case 'container.exec': {
      const text = commandText(input.cmd ?? input.command ?? raw);
      return /^apply_patch\b[^]*\*\*\* Begin Patch/.test(text)
        ? patchCall(text)
        : { tool: 'command', name: 'Run', text };
    }
    case 'exec':
      return { tool: 'other', name: SCRIPT, text: raw.slice(0, 500), input: raw };
    case 'wait':
      return { tool: 'other', name: 'Wait', text: 'for a running script' };
    case 'write_stdin':
      return {
        tool: 'command',
        name: input.chars ? 'Type' : 'Wait',
        text: str(input.chars) || 'for a running command',
      };
    case 'apply_patch':
      return patchCall(str(input.input) ?? raw);
    case 'update_plan': {
      const todos = todosOf(input.plan);
      return { tool: 'todos', name: 'To-do list', text: todoTitle(todos), todos };
    }
    case 'view_image':
      return { tool: 'read', name: 'View', text: str(input.path) ?? '', path: str(input.path) };
    case 'request_user_input':
      return questionCall(input.questions);
    case 'spawn_agent':
      return {
        tool: 'agent',
        name: 'Subagent',
        text: str(input.message)?.split('\n')[0] ?? '',
        input: str(input.message),
      };
    default: {
      const mcp = mcpName(namespace ? `${namespace.replace(/__$/, '')}__${name}` : name);
      const shown = mcp ?? capitalized(name.replaceAll('_', ' '));
      return {
        tool: mcp ? 'mcp' : 'other',
        name: shown,
        text: firstString(input),
        input: prettyInput(parseJson(raw) ?? raw),
      };
    }
  }
}

export const isAborted = (output: unknown): boolean => /^(Wall time: .*\n)?aborted( by user\b|$)/.test(textOf(output));

/** A result as the model was told it: text with a header, or JSON in older versions. */
export function describeOutput(raw: unknown): ToolResult {
  const text = textOf(raw);
  if (isAborted(text)) return { status: 'interrupted', output: '' };
  if (/^[^\n]*rejected by user/.test(text)) return { status: 'denied', output: '' };
  const answers = text.startsWith('{"answers"') && Object.values(obj(obj(parseJson(text)).answers));
  if (answers)
    return {
      status: answers.length ? 'done' : 'denied',
      output: answers.map((answer) => strings(obj(answer).answers).join(', ')).join('\n'),
    };
  const wrapped = text.startsWith('{"output"') ? obj(parseJson(text)) : {};
  const [header = ''] =
    /^(?:(?:Script|Chunk ID|Wall time|Process|Exit code|Original token count|Total output lines)\b.*\n)+Output:\n{0,2}/.exec(
      text,
    ) ?? [];
  const code = /(?:exited with code|Exit code:) (-?\d+)/.exec(header)?.[1];
  const exitCode = code ? Number(code) : num(obj(wrapped.metadata).exit_code);
  const failed = !!exitCode || /^(\w+ (verification )?failed|unsupported call)/.test(text);
  return { status: failed ? 'failed' : 'done', exitCode, output: str(wrapped.output) ?? text.slice(header.length) };
}

export function statusOf(status: unknown): ToolResult['status'] {
  if (status === 'declined') return 'denied';
  if (status === 'in_progress' || status === 'inProgress') return 'running';
  return status === 'failed' ? 'failed' : 'done';
}

/** Codex calls a command that was interrupted failed, and gives it neither an exit code nor any output. */
export const commandStatus = (status: unknown, exitCode: unknown, output: unknown): ToolStatus =>
  status === 'failed' && typeof exitCode !== 'number' && !output ? 'interrupted' : statusOf(status);

/** Codex's own reading of a command that only looks at files. */
export function commandCall(command: unknown, actions: Json[]): ToolCall {
  const text = commandText(command);
  if (!actions.length || actions.some(({ type }) => type === 'unknown')) return { tool: 'command', name: 'Run', text };
  return actions.every(({ type }) => type === 'read')
    ? { tool: 'read', name: 'Read', text }
    : { tool: 'search', name: 'Search', text };
}
