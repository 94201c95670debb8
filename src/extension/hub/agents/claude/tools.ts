import { type Json, num, obj, objects, str } from '../../../protocol/json.ts';
import type { FileEdit, Hunk, ToolCall, ToolMessage, ToolStatus } from '../../../protocol/message.ts';
import type { ReportedFinding, Severity } from '../../../protocol/review.ts';
import { baseName, count } from '../../../protocol/text.ts';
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

const SEVERITIES: Record<string, Severity> = { important: 'high', pre_existing: 'info', nit: 'low' };

/** The findings in the input of a ReportFindings call. One that names no line is about the whole file. */
export const findingsIn = (input: Json): ReportedFinding[] =>
  objects(input.findings).map(({ file, line, summary, failure_scenario: scenario, severity, outcome }) => ({
    path: str(file) ?? '',
    line: num(line) ?? 1,
    body: [str(summary), str(scenario)].filter(Boolean).join('\n\n'),
    severity: Object.hasOwn(SEVERITIES, String(severity)) ? SEVERITIES[String(severity)] : undefined,
    settled: outcome === 'fixed' || outcome === 'no_change_needed',
  }));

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
      const edit = name === 'TaskCreate' ? ('added' as const) : { id: String(input.taskId) };
      const todos = todosOf([{ content: text, status: input.status }]).map((todo) => ({ ...todo, edit }));
      return { tool: 'todos', name: 'To-do', text, todos };
    }
    case 'ExitPlanMode':
      return { tool: 'plan', name: 'Plan', text: '', input: str(input.plan) };
    case 'AskUserQuestion':
      return questionCall(input.questions);
    case 'Agent':
    case 'Task':
      return { tool: 'agent', name: 'Subagent', text: str(input.description) ?? '', input: str(input.prompt) };
    case 'Skill':
      return {
        tool: 'other',
        name,
        text: [str(input.skill) ?? str(input.command), str(input.args)].filter(Boolean).join(' '),
      };
    case 'TaskOutput':
    case 'BashOutput':
      return { tool: 'other', name: 'Output of', text: `background task ${firstString(input)}` };
    case 'ReportFindings': {
      const findings = findingsIn(input);
      const list = findings.map(({ path: file, line, body }) => `${file}:${line}\n${body}`).join('\n\n');
      return { tool: 'other', name: 'Report', text: count(findings.length, 'finding'), input: list || undefined };
    }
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

const REFUSAL = "The user doesn't want to proceed";

/** Why a call did not run to its end. The text that the model is given is the same for a denial and an interrupt. */
function blockerOf(record: Json, text: string): ToolStatus | undefined {
  const { toolDenialKind: kind, toolCallEnded: ended } = record;
  if (record.toolDenialUnanswered) return 'unanswered';
  if (record.toolDenialByPerson || obj(record.permissionDecision).source === 'user_reject') return 'denied';
  if (ended === 'stopped_before_run' || (kind === 'cancelled' && record.toolDenialBeforeRun)) return 'skipped';
  if (ended === 'stopped_during_run' || kind === 'interrupted' || kind === 'cancelled') return 'interrupted';
  if (obj(record.toolUseResult).interrupted || /^(Exit code \d+\n)?\[Request interrupted by user/.test(text))
    return 'interrupted';
  return kind || obj(record.permissionDecision).decision === 'reject' || text.startsWith(REFUSAL)
    ? 'denied'
    : undefined;
}

/** The CLI's patches have spaces for leading tabs. This takes each line from the file's own text instead. */
function withTabs(hunks: Hunk[], { originalFile, oldString, newString, replaceAll, content }: Json): Hunk[] {
  const [before, from, to] = [str(originalFile) ?? '', str(oldString) ?? '', str(newString) ?? str(content) ?? ''];
  if (![before, from, to].some((text) => text.includes('\t'))) return hunks;
  const after = str(content) ?? (replaceAll ? before.replaceAll(from, () => to) : before.replace(from, () => to));
  const shown = (line: string): string => line.replace(/^\t+/, (tabs) => '  '.repeat(tabs.length));
  const [oldLines, newLines] = [before.split(/\r?\n/), after.split(/\r?\n/)];
  // The record of a large file has only the edit's own lines.
  const own = new Map(`${from}\n${to}`.split(/\r?\n/).map((line) => [shown(line), line]));
  return hunks.map((hunk) => {
    let [oldAt, newAt] = [hunk.oldStart - 1, hunk.newStart - 1];
    const lines = hunk.lines.map((line) => {
      const [sign, text] = [line.charAt(0), line.slice(1)];
      const exact = sign === '+' ? newLines[newAt] : oldLines[oldAt];
      if (sign !== '+') oldAt++;
      if (sign !== '-') newAt++;
      return sign + (exact !== undefined && shown(exact) === text ? exact : (own.get(text) ?? text));
    });
    return { ...hunk, lines };
  });
}

/** The outcome of a call, from its `tool_result` block and the record around that. */
export function describeResult(block: Json, record: Json): Partial<ToolMessage> {
  const details = obj(record.toolUseResult);
  const decision = obj(record.permissionDecision);
  const text = withoutWrapping(textOf(block.content));
  const stop = blockerOf(record, text);
  const result: Partial<ToolMessage> = {
    status: stop ?? (block.is_error === true ? 'failed' : 'done'),
    output: text.startsWith(REFUSAL) ? (/the user said:\s*([^]*)/.exec(text)?.[1] ?? '') : text,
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
  if (text.startsWith('<retrieval_status>'))
    return {
      ...result,
      output: /<output>\n?([^]*)<\/output>/.exec(text)?.[1] ?? /<status>(.*)<\/status>/.exec(text)?.[1] ?? text,
    };
  const stored = /^<persisted-output>[^]*?saved to: (.+)/.exec(text)?.[1];
  if (stored) return { ...result, outputFile: baseName(stored.trim()) };
  const [path, hunks] = [str(details.filePath), hunksFrom(details.structuredPatch)];
  if (path && hunks.length)
    return { ...result, output: '', edits: [{ path, change: 'update', hunks: withTabs(hunks, details) }] };
  if (path && details.type === 'create') {
    const created = str(details.content) === undefined ? undefined : wholeFile(str(details.content)!, '+');
    return { ...result, output: '', edits: created && [{ path, change: 'add', hunks: created, created: true }] };
  }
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
