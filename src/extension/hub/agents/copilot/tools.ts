import { defined, type Json, num, obj, objects, str, strings } from '../../../protocol/json.ts';
import type { FileEdit, ToolCall, ToolResult } from '../../../protocol/message.ts';
import { firstString, hunksBetween, mcpName, parseHunks, prettyInput, wholeFile } from '../content.ts';
import { editCall, patchCall } from '../patches.ts';

/** A command's output ends with a line of Copilot's own. */
const SHELL_END = /\n?<shellId: \S+ completed with exit code -?\d+>$/;

/** From a `tool.execution_start`. */
export function describeCall({ toolName, arguments: given, mcpServerName, mcpToolName }: Json): ToolCall {
  const [name, input] = [str(toolName) ?? '', obj(given)];
  const path = str(input.path) ?? '';
  const other = { text: firstString(input), input: prettyInput(given) };
  if (mcpServerName)
    return { ...other, tool: 'mcp', name: mcpName(`mcp__${str(mcpServerName)}__${str(mcpToolName)}`) ?? name };
  switch (name) {
    case 'bash':
    case 'powershell':
      return { tool: 'command', name: 'Run', text: str(input.command) ?? '' };
    case 'view':
      return { tool: 'read', name: 'Read', text: path, path };
    case 'create':
      return {
        ...editCall([{ path, change: 'add', created: true, hunks: wholeFile(str(input.file_text) ?? '', '+') }]),
        name: 'Write',
      };
    case 'edit':
      return editCall([
        { path, change: 'update', hunks: hunksBetween(str(input.old_str) ?? '', str(input.new_str) ?? '', true) },
      ]);
    case 'apply_patch':
      return patchCall(str(given) ?? firstOf(input));
    case 'grep':
    case 'rg':
    case 'glob':
      return { tool: 'search', name: name === 'glob' ? 'Find' : 'Search', text: str(input.pattern) ?? '' };
    case 'web_fetch':
    case 'web_search':
      return { tool: 'web', name: name === 'web_fetch' ? 'Fetch' : 'Search', text: other.text };
    case 'task':
      return { tool: 'agent', name: 'Subagent', text: str(input.description) ?? '', input: str(input.prompt) };
    case 'ask_user':
      return { ...other, tool: 'question', name: 'Question', text: str(input.question) ?? str(input.message) ?? '' };
    case 'exit_plan_mode':
      return { tool: 'plan', name: 'Plan', text: '', input: str(input.summary) };
    default:
      return { ...other, tool: 'other', name };
  }
}

const firstOf = (input: Json): string => strings(Object.values(input))[0] ?? '';

/** Only the result of an edit has line numbers. */
function editsOf(fileEdits: unknown, diff: string | undefined): FileEdit[] | undefined {
  const [{ path, kind } = {}, ...others] = objects(fileEdits);
  const hunks = kind === 'edit' && !others.length && diff?.includes('\n@@ ') ? parseHunks(diff.trimStart()) : undefined;
  return hunks && [{ path: String(path), change: 'update', hunks }];
}

/** From a `tool.execution_complete`. A command that exits with an error is a success to Copilot. */
export function resultOf({
  success,
  result,
  error,
  shellExecution,
  fileEdits,
}: Json): ToolResult & { edits?: FileEdit[] } {
  const { code, message } = obj(error);
  const exitCode = num(obj(shellExecution).exitCode) || undefined;
  if (success !== true)
    return { status: code === 'rejected' || code === 'denied' ? 'denied' : 'failed', output: str(message) };
  return defined({
    status: exitCode ? ('failed' as const) : ('done' as const),
    output: str(obj(result).content)?.replace(SHELL_END, ''),
    exitCode,
    edits: editsOf(fileEdits, str(obj(result).detailedContent)),
  });
}
