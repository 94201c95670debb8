import { defined, type Json, obj, objects, str } from '../../../protocol/json.ts';
import type { FileEdit, ToolCall, ToolKind, ToolMessage, ToolStatus } from '../../../protocol/message.ts';
import type { Choice } from '../../../protocol/requests.ts';
import { hunksBetween, prettyInput, textOf, wholeFile } from '../content.ts';
import type { ToolHost } from '../contract.ts';

const KINDS = new Map<unknown, [ToolKind, string]>([
  ['execute', ['command', 'Run']],
  ['edit', ['edit', 'Edit']],
  ['delete', ['edit', 'Delete']],
  ['move', ['edit', 'Move']],
  ['read', ['read', 'Read']],
  ['search', ['search', 'Search']],
  ['fetch', ['web', 'Fetch']],
]);

function editOf({ path, oldText, newText }: Json): FileEdit {
  const [before, after] = [str(oldText), str(newText) ?? ''];
  // Some agents send whole files and others fragments, so line numbers would be a guess.
  const hunks = before
    ? hunksBetween(before, after, false).map((hunk) => ({ ...hunk, oldStart: 0, newStart: 0 }))
    : wholeFile(after, '+');
  return {
    path: str(path) ?? '',
    change: before ? 'update' : 'add',
    hunks,
    created: before === undefined || undefined,
  };
}

/** A call as it stands after all its updates. */
export function toolMessage(call: Json, stop: ToolStatus | undefined): ToolMessage {
  const callId = String(call.toolCallId);
  const [tool, name] = KINDS.get(call.kind) ?? ['other', 'Tool'];
  const content = objects(call.content);
  const edits = content.filter(({ type }) => type === 'diff').map(editOf);
  const path = edits[0]?.path ?? str(objects(call.locations)[0]?.path);
  const status = stop ?? (call.status === 'completed' ? 'done' : call.status === 'failed' ? 'failed' : 'running');
  const command = tool === 'command' ? str(obj(call.rawInput).command) : undefined;
  return defined({
    id: callId,
    callId,
    kind: 'tool' as const,
    tool,
    name,
    path,
    status,
    text: command ?? (tool === 'edit' || tool === 'read' ? path : undefined) ?? str(call.title) ?? '',
    input: command || edits.length ? undefined : prettyInput(call.rawInput),
    edits: edits.length ? edits : undefined,
    output:
      status === 'running' ? undefined : textOf(content.map((each) => each.content)) || prettyInput(call.rawOutput),
  });
}

export const titleOf = ({ tool }: ToolCall): string =>
  tool === 'command' ? 'Run this command?' : tool === 'edit' ? 'Make this change?' : 'Allow this?';

export const choicesOf = (options: unknown): Choice[] =>
  objects(options)
    .toSorted((a, b) => Number(b.kind === 'allow_once') - Number(a.kind === 'allow_once'))
    .map(({ optionId, name, kind }) => ({
      id: String(optionId),
      label: str(name) ?? String(optionId),
      allows: String(kind).startsWith('allow'),
    }));

/** A command's title is the command, so only a call of no known kind can be one of Muster's tools. */
export function isMusterTool({ kind, name, title, toolCallId }: Json, { name: server, toolNames }: ToolHost): boolean {
  const named = (tool: string): boolean =>
    [`${tool} (${server} MCP Server)`, `mcp__${server}__${tool}`, `${server}_${tool}`].includes(str(title) ?? '') ||
    name === `mcp__${server}__${tool}` ||
    String(toolCallId).startsWith(`mcp_${server}_${tool}__`);
  return (kind ?? 'other') === 'other' && toolNames.some(named);
}
