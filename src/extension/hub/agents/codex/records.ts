// Codex's rollout records. Current files repeat each message as a raw response item and as a completed item.
import { hash } from 'node:crypto';
import { unescape } from 'node:querystring';
import { defined, type Json, num, obj, objects, str, strings } from '../../../protocol/json.ts';
import type { FileEdit, Image, TextMessage, ToolCall, ToolMessage } from '../../../protocol/message.ts';
import type { Decoded, Piece } from '../../history/records.ts';
import { imagesOf, textOf } from '../content.ts';
import { editCall } from '../patches.ts';
import { OWN_READ_ONLY, READ_ONLY } from './permissions.ts';
import { COMPACTED, errorText, questionsOf, replyText, userText } from './texts.ts';
import {
  callsOfScript,
  commandCall,
  commandStatus,
  commandText,
  describeCall,
  describeOutput,
  fileEdit,
  isAborted,
  statusOf,
} from './tools.ts';
import { fullUntil, isLimitError } from './usage.ts';

/** The `history_mode` of files that have completed items. */
export const PAGINATED = 'paginated';
/** Ends the dialect of a subagent's file. */
export const OF_SUBAGENT = ' subagent';

/** Builds the pieces of one record. */
class Reading {
  constructor(
    private readonly record: Json,
    private readonly inSubagent: boolean,
    readonly at = str(record.timestamp),
  ) {}

  /** Older files give messages no id. This one depends on the record alone, so it holds wherever the record is. */
  private idOf(id: unknown): string {
    return str(id) || `derived-${hash('sha1', `${this.at} ${JSON.stringify(this.record.payload)}`).slice(0, 20)}`;
  }

  text(id: unknown, kind: TextMessage['kind'], text: string): Piece[] {
    return text.trim() ? [{ message: { id: this.idOf(id), at: this.at, kind, text } }] : [];
  }

  user(id: unknown, text: string, images: Image[] | undefined, clientId: unknown): Decoded {
    if (!text.trim() && !images) return {};
    const said = userText(text, { typed: !!clientId, inSubagent: this.inSubagent });
    return {
      pieces: [{ message: defined({ id: this.idOf(id), at: this.at, ...said, images }), aliases: strings([clientId]) }],
      facts: { subject: said.kind === 'relayed' ? said.text : undefined },
    };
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

const SANDBOX_PROFILES: Record<string, string> = {
  'read-only': READ_ONLY,
  'workspace-write': ':workspace',
  'danger-full-access': ':danger-full-access',
};

const webSearch = (action: Json): ToolCall => ({
  tool: 'web',
  name: 'Web search',
  text: str(action.query) ?? str(action.url) ?? '',
});

/** The picture is in the record, or else only in the file that Codex saved. */
function generatedImage(read: Reading, item: Json): Piece[] {
  const [data, path] = [str(item.result), str(item.saved_path ?? item.savedPath)];
  const call: ToolCall = {
    tool: 'other',
    name: 'Generate image',
    text: str(item.revised_prompt ?? item.revisedPrompt) ?? '',
    path,
  };
  const status = item.failure || item.status === 'failed' ? 'failed' : 'done';
  return read.tool(item.id, call, { status, images: data ? [{ mediaType: 'image/png', data }] : undefined });
}

function completedItem(read: Reading, item: Json, payload: Json): Piece[] {
  const { id } = item;
  const status = statusOf(item.status);
  switch (item.type) {
    case 'AgentMessage':
      return read.text(id, 'assistant', replyText(textOf(item.content)));
    case 'Reasoning':
      return read.text(
        id,
        'thinking',
        strings(item.summary_text).join('\n\n') || strings(item.raw_content).join('\n\n'),
      );
    case 'ContextCompaction':
      return read.text(id, 'compaction', COMPACTED);
    case 'Plan':
      return read.tool(id, { tool: 'plan', name: 'Plan', text: '', input: str(item.text) }, { status });
    case 'CommandExecution':
      return read.tool(id, commandCall(item.command, objects(item.parsed_cmd)), {
        status: commandStatus(item.status, item.exit_code, item.aggregated_output),
        output: str(item.aggregated_output),
        exitCode: num(item.exit_code),
      });
    case 'FileChange': {
      const [start, end] = [num(payload.started_at_ms), num(payload.completed_at_ms)];
      const during: FileEdit['during'] = start && end ? [start, end] : undefined;
      const edits = Object.entries(obj(item.changes)).map(([path, value]) => {
        const change = obj(value);
        const text = str(change.content) ?? str(change.unified_diff) ?? '';
        return defined({ ...fileEdit(path, change.type, text, change.move_path), during });
      });
      return read.tool(id, editCall(edits), { status, output: str(item.stderr) });
    }
    case 'McpToolCall': {
      const { content } = obj(item.result);
      const call = describeCall(
        `mcp__${str(item.server)}__${str(item.tool)}`,
        undefined,
        JSON.stringify(item.arguments ?? {}),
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
    case 'ImageGeneration':
      return generatedImage(read, item);
    case 'Extension':
      if (item.query) return read.tool(id, webSearch({ query: item.query }), { status });
      return item.kind === 'image_gen.generation' || item.revisedPrompt ? generatedImage(read, item) : [];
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
          // Codex also calls a request declined when the turn ends before it has an answer.
          amends: isAborted(item.output) ? { denied: 'skipped', failed: 'interrupted' } : undefined,
        },
      ];
    case 'image_generation_call':
      return generatedImage(read, item);
  }
  if (paginated) return [];
  // Raw messages in the user's role include injected context, so prompts come from events alone.
  if (item.type === 'message' && item.role === 'assistant')
    return read.text(item.id, 'assistant', replyText(textOf(item.content)));
  if (item.type === 'reasoning') return read.text(item.id, 'thinking', textOf(item.summary));
  return item.type === 'web_search_call'
    ? read.tool(item.id, webSearch(obj(item.action)), { status: statusOf(item.status) })
    : [];
}

/** The model, the effort and the permissions in a turn's context, or in a change of settings. */
function controlsIn(settings: Json): Record<string, string> {
  const sandbox = SANDBOX_PROFILES[str(obj(settings.sandbox_policy).type ?? obj(settings.sandbox_policy).mode) ?? ''];
  const policy = str(settings.approval_policy);
  const reviewed = (settings.approvals_reviewer ?? 'user') !== 'user' && policy !== 'never';
  return defined({
    model: str(settings.model),
    effort: str(settings.effort ?? settings.reasoning_effort),
    mode: str(obj(settings.active_permission_profile).id)?.replace(OWN_READ_ONLY, READ_ONLY) ?? sandbox,
    approval: reviewed ? 'auto_review' : policy,
    style: str(obj(settings.collaboration_mode).mode),
  }) as Record<string, string>;
}

function event(read: Reading, payload: Json, paginated: boolean): Decoded {
  switch (payload.type) {
    case 'item_completed': {
      const item = obj(payload.item);
      const questions = questionsOf(item);
      if (!paginated && item.type !== 'Plan' && !questions) return {};
      if (item.type === 'UserMessage')
        return read.user(item.id, textOf(item.content), imagesOf(item.content), item.client_id);
      return { pieces: completedItem(read, item, payload), facts: { questions } };
    }
    case 'user_message': {
      const images = imagesOf(strings(payload.images).map((url) => ({ url })));
      return paginated ? {} : read.user(undefined, str(payload.message) ?? '', images, payload.client_id);
    }
    case 'agent_message': {
      // Any other reply of an older file is also a response item.
      const questions = paginated ? undefined : questionsOf({ ...payload, id: read.at });
      return questions
        ? { pieces: read.text(undefined, 'assistant', str(payload.message) ?? ''), facts: { questions } }
        : {};
    }
    case 'thread_settings_applied':
      return { facts: { controls: controlsIn(obj(payload.thread_settings)) } };
    case 'token_count': {
      const { last_token_usage: last, model_context_window: window } = obj(payload.info);
      const [used, size] = [num(obj(last).total_tokens), num(window)];
      const context = used !== undefined && size ? { used, size } : undefined;
      return { facts: { context, resetsAt: fullUntil(obj(payload.rate_limits)) } };
    }
    case 'context_compacted':
      return paginated ? {} : { pieces: read.text(undefined, 'compaction', COMPACTED) };
    case 'task_started':
      return { facts: { turn: 'open' } };
    case 'task_complete': {
      const error = errorText(obj(payload.error));
      const limited = isLimitError(obj(payload.error)) || undefined;
      return error
        ? { pieces: read.text(undefined, limited ? 'notice' : 'error', error), facts: { turn: 'failed', limited } }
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
  const read = new Reading(record, dialect.endsWith(OF_SUBAGENT));
  const paginated = dialect.startsWith(PAGINATED);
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
      return { at, ...event(read, payload, paginated) };
    case 'response_item':
      return obj(record.metadata).compaction_output ? {} : { at, pieces: responseItem(read, payload, paginated) };
    case 'turn_context':
      return { at, facts: { workdir: str(payload.cwd), controls: controlsIn(payload) } };
    case 'compacted':
      return {};
    default:
      return undefined;
  }
}
