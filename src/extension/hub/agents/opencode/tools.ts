import { defined, type Json, num, obj, str } from '../../../protocol/json.ts';
import type { FileEdit, ToolCall, ToolResult } from '../../../protocol/message.ts';
import {
  firstString,
  hunksBetween,
  mcpName,
  parseHunks,
  prettyInput,
  questionCall,
  todosOf,
  todoTitle,
  wholeFile,
} from '../content.ts';
import { editCall, patchCall } from '../patches.ts';

/** OpenCode's diffs begin with lines of their own. */
export const editFrom = (path: string, diff: string): FileEdit => ({
  path,
  change: 'update',
  hunks: parseHunks(diff.slice(diff.indexOf('\n@@') + 1)),
});

/** `metadata` comes with the result, and has what the tool found. */
export function describeCall(name: string, input: Json, metadata: Json): ToolCall {
  const path = str(input.filePath) ?? '';
  switch (name) {
    case 'bash':
      return { tool: 'command', name: 'Run', text: str(input.command) ?? '' };
    case 'read':
      return { tool: 'read', name: 'Read', text: path, path };
    case 'write': {
      const created = metadata.exists === false || undefined;
      return {
        ...editCall([{ path, change: 'add', created, hunks: wholeFile(str(input.content) ?? '', '+') }]),
        name: 'Write',
      };
    }
    case 'edit': {
      const [diff, before, after] = [str(metadata.diff), str(input.oldString) ?? '', str(input.newString) ?? ''];
      return editCall([
        diff ? editFrom(path, diff) : { path, change: 'update', hunks: hunksBetween(before, after, true) },
      ]);
    }
    case 'apply_patch':
      return patchCall(str(input.patchText) ?? '');
    case 'grep':
    case 'glob':
      return { tool: 'search', name: name === 'glob' ? 'Find' : 'Search', text: str(input.pattern) ?? '' };
    case 'webfetch':
    case 'websearch':
      return { tool: 'web', name: name === 'webfetch' ? 'Fetch' : 'Search', text: firstString(input) };
    case 'todowrite': {
      const todos = todosOf(input.todos);
      return { tool: 'todos', name: 'To-do list', text: todoTitle(todos), todos };
    }
    case 'invalid':
      return { tool: 'other', name: str(input.tool) ?? name, text: '' };
    case 'question':
      return questionCall(input.questions);
    case 'task':
      return { tool: 'agent', name: 'Subagent', text: str(input.description) ?? '', input: str(input.prompt) };
    default: {
      // An MCP tool is named "server_tool", and only for Muster's own is it known where the two part.
      const own = name.startsWith('muster_') ? mcpName(name.replace('muster_', 'mcp__muster__')) : undefined;
      return { tool: own ? 'mcp' : 'other', name: own ?? name, text: firstString(input), input: prettyInput(input) };
    }
  }
}

export const isRefusal = (error: unknown): boolean =>
  /^The user (rejected permission|dismissed this question|has specified a rule)/.test(str(error) ?? '');

/** OpenCode calls a command completed even if it failed or was interrupted. */
export function resultOf({ status, output, error, metadata }: Json): ToolResult {
  const { exit, sessionId, interrupted } = obj(metadata);
  const subagents = str(sessionId) ? [String(sessionId)] : undefined;
  if (status === 'error') {
    const stopped = interrupted === true || error === 'Tool execution aborted';
    return defined({
      status: isRefusal(error) ? 'denied' : stopped ? 'interrupted' : 'failed',
      output: str(error),
      subagents,
    });
  }
  if (status !== 'completed') return defined({ status: 'running', subagents });
  const aborted = exit === null && !!str(output)?.includes('User aborted the command');
  return defined({
    status: aborted ? 'interrupted' : exit ? 'failed' : 'done',
    output: subagents
      ? str(output)?.replace(/^<task .*\n<task_result>\n|\n<\/task_result>\n<\/task>$/g, '')
      : str(output),
    exitCode: num(exit) || undefined,
    subagents,
  });
}
