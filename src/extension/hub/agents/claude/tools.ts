import { type Json, obj, objects, str } from '../../../protocol/json.ts';
import type { FileEdit, ToolCall, ToolMessage } from '../../../protocol/message.ts';
import { baseName } from '../../../protocol/text.ts';
import {
  firstString,
  hunksBetween,
  hunksFrom,
  imagesOf,
  mcpName,
  prettyInput,
  questionCall,
  textOf,
  todosOf,
  todoTitle,
  wholeFile,
} from '../content.ts';

function editOf(name: string, path: string, input: Json): FileEdit {
  if (name === 'Write') return { path, change: 'add', hunks: wholeFile(str(input.content) ?? '', '+') };
  const parts = name === 'MultiEdit' ? objects(input.edits) : [input];
  const hunks = parts.flatMap((part) =>
    hunksBetween(str(part.old_string) ?? '', str(part.new_string) ?? str(part.new_source) ?? '', true),
  );
  return { path, change: 'update', hunks };
}

export function describeCall(name: string, input: Json): ToolCall {
  const path = str(input.file_path) ?? str(input.notebook_path) ?? '';
  switch (name) {
    case 'Bash':
    case 'PowerShell':
      return { tool: 'command', name: 'Run', text: str(input.command) ?? '' };
    case 'Write':
    case 'Edit':
    case 'MultiEdit':
    case 'NotebookEdit':
      return {
        tool: 'edit',
        name: name === 'Write' ? name : 'Edit',
        text: path,
        path,
        edits: [editOf(name, path, input)],
      };
    case 'Read':
      return { tool: 'read', name, text: path, path };
    case 'Grep':
    case 'Glob':
    case 'LS':
      return {
        tool: 'search',
        name: 'Search',
        text: [str(input.pattern), str(input.path)].filter(Boolean).join(' in '),
      };
    case 'WebFetch':
    case 'WebSearch':
      return {
        tool: 'web',
        name: name === 'WebFetch' ? 'Fetch' : 'Web search',
        text: str(input.url) ?? str(input.query) ?? '',
      };
    case 'TodoWrite': {
      const todos = todosOf(input.todos);
      return { tool: 'todos', name: 'To-do list', text: todoTitle(todos), todos };
    }
    case 'TaskCreate':
    case 'TaskUpdate': {
      const text = str(input.subject) ?? `Task ${str(input.taskId) ?? ''}`;
      return { tool: 'todos', name: 'To-do', text, todos: todosOf([{ content: text, status: input.status }]) };
    }
    case 'ExitPlanMode':
      return { tool: 'plan', name: 'Plan', text: '', input: str(input.plan) };
    case 'AskUserQuestion':
      return questionCall(input.questions);
    case 'Agent':
    case 'Task':
      return { tool: 'agent', name: 'Subagent', text: str(input.description) ?? '', input: str(input.prompt) };
    default:
      return {
        tool: mcpName(name) ? 'mcp' : 'other',
        name: mcpName(name) ?? name,
        text: firstString(input),
        input: prettyInput(input),
      };
  }
}

/** Most output has neither tag, and looking for one is far quicker than the pattern. */
const withoutWrapping = (text: string): string =>
  text.includes('<system-reminder>') || text.includes('tool_use_error>')
    ? text.replace(/<\/?tool_use_error>|(?<!\s)\s*<system-reminder>[^]*?<\/system-reminder>/g, '')
    : text;

/** The outcome of a call, from its `tool_result` block and the record around that. */
export function describeResult(block: Json, record: Json): Partial<ToolMessage> {
  const details = obj(record.toolUseResult);
  const decision = obj(record.permissionDecision);
  const text = withoutWrapping(textOf(block.content));
  const refusedByPerson = text.startsWith("The user doesn't want to proceed");
  const denied = decision.decision === 'reject' || record.toolDenialKind !== undefined || refusedByPerson;
  const result: Partial<ToolMessage> = {
    status: denied ? 'denied' : block.is_error === true ? 'failed' : 'done',
    output: refusedByPerson ? (/the user said:\s*([^]*)/.exec(text)?.[1] ?? '') : text,
    images: imagesOf(block.content),
    asked: str(decision.source)?.startsWith('user') || undefined,
  };
  const [exitLine, exitCode] = (block.is_error === true && /^Exit code (\d+)\n?/.exec(text)) || [];
  if (exitLine) return { ...result, exitCode: Number(exitCode), output: text.slice(exitLine.length) };
  if (typeof details.stdout === 'string' && details.backgroundTaskId === undefined) {
    const stored = str(details.persistedOutputPath);
    const output = [details.stdout, str(details.stderr)].filter(Boolean).join('\n');
    // A command whose other exit code the agent judged harmless, such as grep without a match, carries a note instead.
    const succeeded = !details.interrupted && details.returnCodeInterpretation === undefined;
    return { ...result, output, exitCode: succeeded ? 0 : undefined, outputFile: stored && baseName(stored) };
  }
  const stored = /^<persisted-output>[^]*?saved to: (.+)/.exec(text)?.[1];
  if (stored) return { ...result, outputFile: baseName(stored.trim()) };
  const [path, hunks] = [str(details.filePath), hunksFrom(details.structuredPatch)];
  if (path && hunks.length) return { ...result, output: '', edits: [{ path, change: 'update', hunks }] };
  if (path && details.type === 'create') return { ...result, output: '' };
  if (details.answers)
    return {
      ...result,
      output: Object.entries(obj(details.answers))
        .map(([question, answer]) => `${question} ${String(answer)}`)
        .join('\n'),
    };
  if (details.plan) return { ...result, input: str(details.plan), output: '' };
  const agentId = str(details.agentId);
  if (!agentId) return result;
  const subagents = [`${str(record.sessionId)}/${agentId}`];
  return details.isAsync
    ? { ...result, status: 'running', output: '', subagents }
    : { ...result, output: textOf(details.content), subagents };
}
