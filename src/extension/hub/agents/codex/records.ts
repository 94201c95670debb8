// Codex's rollout records. Current files repeat each message as a raw response item and as a completed item.
import { hash } from 'node:crypto';
import { unescape } from 'node:querystring';
import { type Json, num, obj, objects, str, strings } from '../../../protocol/json.ts';
import type { Image, TextMessage, ToolCall, ToolMessage } from '../../../protocol/message.ts';
import type { Decoded, Piece } from '../../history/format.ts';
import { imagesOf, prettyInput, textOf } from '../content.ts';
import {
  commandCall,
  commandText,
  describeCall,
  describeOutput,
  editCall,
  fileEdit,
  callsOfScript,
  statusOf,
} from './tools.ts';

/** The `history_mode` of files that have completed items. */
export const PAGINATED = 'paginated';

/** Builds the pieces of one record. */
class Reading {
  constructor(
    private readonly record: Json,
    readonly at = str(record.timestamp),
  ) {}

  /** Older files give messages no id. This one depends on the record alone, so it holds wherever the record is. */
  private idOf(id: unknown): string {
    return str(id) || `derived-${hash('sha1', `${this.at} ${JSON.stringify(this.record.payload)}`).slice(0, 20)}`;
  }

  text(id: unknown, kind: TextMessage['kind'], text: string, images?: Image[], alias?: unknown): Piece[] {
    if (!text.trim() && !images) return [];
    return [{ message: { id: this.idOf(id), at: this.at, kind, text, images }, aliases: strings([alias]) }];
  }

  tool(id: unknown, call: ToolCall, result: Partial<ToolMessage> = {}): Piece[] {
    const callId = this.idOf(id);
    return [
      {
        message: { id: callId, callId, at: this.at, kind: 'tool', status: 'running', ...call, ...result },
        wraps: callsOfScript(call),
        wrapped: callId.startsWith('exec-'),
      },
    ];
  }
}

const webSearch = (action: Json): ToolCall => ({
  tool: 'web',
  name: 'Web search',
  text: str(action.query) ?? str(action.url) ?? '',
});

function completedItem(read: Reading, item: Json): Piece[] {
  const { id } = item;
  const status = statusOf(item.status);
  switch (item.type) {
    case 'UserMessage':
      return read.text(id, 'user', textOf(item.content), imagesOf(item.content), item.client_id);
    case 'AgentMessage':
      return read.text(id, 'assistant', textOf(item.content));
    case 'Reasoning':
      return read.text(
        id,
        'thinking',
        strings(item.summary_text).join('\n\n') || strings(item.raw_content).join('\n\n'),
      );
    case 'ContextCompaction':
      return read.text(id, 'compaction', 'Conversation compacted');
    case 'Plan':
      return read.tool(id, { tool: 'plan', name: 'Plan', text: '', input: str(item.text) }, { status });
    case 'CommandExecution':
      return read.tool(id, commandCall(item.command, objects(item.parsed_cmd)), {
        status,
        output: str(item.aggregated_output),
        exitCode: num(item.exit_code),
      });
    case 'FileChange': {
      const edits = Object.entries(obj(item.changes)).map(([path, value]) => {
        const change = obj(value);
        return fileEdit(path, change.type, str(change.content) ?? str(change.unified_diff) ?? '', change.move_path);
      });
      return read.tool(id, editCall(edits), { status, output: str(item.stderr) });
    }
    case 'McpToolCall': {
      const { content } = obj(item.result);
      const call = describeCall(
        `mcp__${str(item.server)}__${str(item.tool)}`,
        undefined,
        prettyInput(item.arguments) ?? '{}',
      );
      return read.tool(id, call, {
        status,
        output: str(obj(item.error).message) ?? textOf(content),
        images: imagesOf(content),
      });
    }
    case 'CollabAgentToolCall':
      return item.tool === 'spawn_agent'
        ? [{ callId: str(id) ?? '', result: { status, subagents: strings(item.receiver_thread_ids) } }]
        : [];
    case 'WebSearch':
      return read.tool(id, webSearch({ query: item.query, ...obj(item.action) }), { status });
    case 'SubAgentActivity':
      return item.kind === 'started'
        ? [{ callId: str(id) ?? '', result: { subagents: strings([item.agent_thread_id]) } }]
        : [];
    case 'ImageView': {
      const path = str(item.path)?.replace(/^file:.*/, (url) => unescape(url.replace(/^file:\/\/(\/(?=\w:))?/, '')));
      return read.tool(id, { tool: 'read', name: 'View', text: path ?? '', path }, { status });
    }
    case 'HookPrompt':
      return read.text(id, 'notice', textOf(item.fragments));
    case 'Extension':
    case 'ImageGeneration': {
      const { query, revisedPrompt, revised_prompt = revisedPrompt } = item;
      if (query) return read.tool(id, webSearch({ query }), { status });
      const text = str(revised_prompt);
      return text ? read.tool(id, { tool: 'other', name: 'Generate image', text }, { status }) : [];
    }
    default:
      return [];
  }
}

function responseItem(read: Reading, item: Json, paginated: boolean): Piece[] {
  switch (item.type) {
    case 'function_call':
    case 'custom_tool_call':
      return read.tool(
        item.call_id,
        describeCall(str(item.name) ?? '', str(item.namespace), str(item.arguments) ?? str(item.input) ?? ''),
      );
    case 'local_shell_call':
      return read.tool(item.call_id ?? item.id, {
        tool: 'command',
        name: 'Run',
        text: commandText(obj(item.action).command),
      });
    case 'function_call_output':
    case 'custom_tool_call_output':
      return [
        {
          callId: str(item.call_id) ?? '',
          result: { ...describeOutput(item.output), images: imagesOf(item.output) },
          fallback: true,
        },
      ];
  }
  if (paginated) return [];
  // Raw messages in the user's role include injected context, so prompts come from events alone.
  if (item.type === 'message' && item.role === 'assistant')
    return read.text(item.id, 'assistant', textOf(item.content));
  if (item.type === 'reasoning') return read.text(item.id, 'thinking', textOf(item.summary));
  return item.type === 'web_search_call'
    ? read.tool(item.id, webSearch(obj(item.action)), { status: statusOf(item.status) })
    : [];
}

function event(read: Reading, payload: Json, paginated: boolean): Decoded {
  switch (payload.type) {
    case 'item_completed':
      return paginated || obj(payload.item).type === 'Plan' ? { pieces: completedItem(read, obj(payload.item)) } : {};
    case 'user_message': {
      const images = imagesOf(strings(payload.images).map((url) => ({ url })));
      return paginated
        ? {}
        : { pieces: read.text(undefined, 'user', str(payload.message) ?? '', images, payload.client_id) };
    }
    case 'context_compacted':
      return paginated ? {} : { pieces: read.text(undefined, 'compaction', 'Conversation compacted') };
    case 'task_started':
      return { facts: { turn: 'open' } };
    case 'task_complete': {
      const error = str(obj(payload.error).message);
      return error
        ? { pieces: read.text(undefined, 'error', error), facts: { turn: 'failed' } }
        : { facts: { turn: 'finished' } };
    }
    case 'turn_aborted':
      return { pieces: read.text(undefined, 'notice', 'Interrupted'), facts: { turn: 'interrupted' } };
    case 'thread_rolled_back':
      return { rollback: num(payload.num_turns) };
    default:
      return {};
  }
}

export function decodeRecord(record: Json, dialect: string): Decoded | undefined {
  const read = new Reading(record);
  const { at } = read;
  const payload = obj(record.payload);
  switch (record.type) {
    case 'session_meta': {
      const parentId =
        str(payload.parent_thread_id) ?? str(obj(obj(obj(payload.source).subagent).thread_spawn).parent_thread_id);
      const scripted = payload.source === 'exec' || payload.source === 'mcp' || 'subagent' in obj(payload.source);
      return {
        at,
        facts: {
          workdir: str(payload.cwd),
          branch: str(obj(payload.git).branch),
          scripted,
          parentId,
          forkedFrom: str(payload.forked_from_id),
        },
      };
    }
    case 'event_msg':
      return { at, ...event(read, payload, dialect === PAGINATED) };
    case 'response_item':
      return obj(record.metadata).compaction_output
        ? {}
        : { at, pieces: responseItem(read, payload, dialect === PAGINATED) };
    case 'turn_context':
      return { facts: { workdir: str(payload.cwd) } };
    case 'compacted':
      return {};
    default:
      return undefined;
  }
}
