// The events of a session. Copilot ships their JSON Schema, as schemas/session-events.schema.json.
import { defined, type Json, num, obj, objects, str } from '../../../protocol/json.ts';
import type { Image, Message, TextMessage } from '../../../protocol/message.ts';
import { type Decoded, EVERY_CALL, type Piece, type RecordFacts } from '../../history/records.ts';
import { imagesOf } from '../content.ts';
import { describeCall, resultOf } from './tools.ts';

const FORMAT = 1;
/** Events that say nothing which Muster shows. Releases add to these families often. */
const BOOKKEEPING =
  /^((session|model|permission|hook|skill|subagent|system|mcp|external_tool|tool_search|human_response)\.|assistant\.(turn_|fusion_|reasoning$))/;
/** The modes by the names that they have over ACP. */
const MODES = new Map<unknown, string>([
  ['interactive', 'agent'],
  ['plan', 'plan'],
  ['autopilot', 'autopilot'],
]);
const WAITS = new Map<unknown, 'question' | 'approval'>([
  ['question', 'question'],
  ['plan', 'approval'],
]);

interface Event {
  id: string;
  at?: string;
  data: Json;
  /** A subagent's events lie among its parent's. */
  bySubagent: boolean;
}

/** Copilot writes no result for a call that an interrupt or a kill cut short. */
const STOPS_CALLS: Piece = { callId: EVERY_CALL, result: { status: 'interrupted' }, fallback: true };

const saying = (message: Message, facts?: RecordFacts): Decoded => ({ facts, pieces: [{ message }] });
const controls = (values: Record<string, string | undefined>): RecordFacts => ({
  controls: defined(values) as Record<string, string>,
});

function promptOf({ id: eventId, at, data, bySubagent }: Event): Decoded {
  // The call that started a subagent shows its prompt.
  if (bySubagent) return {};
  const [id, text] = [str(data.messageId) ?? eventId, str(data.content) ?? ''];
  if (/^(skill|agent|system)\b/.test(str(data.source) ?? '') || data.isAutopilotContinuation)
    return saying({ id, at, kind: 'context', from: 'Copilot CLI', text }, { turn: 'open' });
  const images = objects(data.attachments).flatMap(({ mimeType, assetId }): Image | [] =>
    str(mimeType)?.startsWith('image/') && str(assetId)
      ? { mediaType: String(mimeType), storedAs: String(assetId) }
      : [],
  );
  return saying(defined({ id, at, kind: 'user' as const, text, images: images.length ? images : undefined }), {
    turn: 'open',
    ...controls({ mode: MODES.get(data.agentMode) }),
  });
}

function replyOf({ id: eventId, at, data, bySubagent }: Event): Decoded {
  const [id, text] = [str(data.messageId) ?? eventId, str(data.content) ?? ''];
  const prose: TextMessage[] = bySubagent
    ? [{ id, at, kind: 'relayed', from: 'a subagent', text }]
    : [
        { id: `${id}:thinking`, at, kind: 'thinking', text: str(data.reasoningText) ?? '' },
        { id, at, kind: 'assistant', text },
      ];
  const turn = objects(data.toolRequests).length ? 'open' : 'finished';
  return {
    facts: bySubagent ? undefined : { turn, ...controls({ model: str(data.model) }) },
    pieces: prose.filter((each) => each.text.trim()).map((message) => ({ message })),
  };
}

function callOf({ at, data }: Event): Decoded {
  const [callId, call] = [String(data.toolCallId), describeCall(data)];
  const wait = WAITS.get(call.tool);
  const message = defined({ ...call, id: callId, callId, at, kind: 'tool' as const, status: 'running' as const });
  return saying(message, wait && { waits: { id: callId, for: wait } });
}

function openingOf({ id, at, data }: Event): Decoded {
  const { cwd, branch } = obj(data.context);
  const facts = { movedTo: str(cwd), branch: str(branch), reopened: true };
  const text = `A newer Copilot CLI wrote this, in version ${num(data.version)} of its format. Muster may leave parts of it out.`;
  return (num(data.version) ?? 0) > FORMAT
    ? saying({ id, at, kind: 'notice', text }, facts)
    : { facts, pieces: [STOPS_CALLS] };
}

function contextOf({ data }: Event): Decoded {
  const { interactionType, inputTokens, outputTokens, maxPromptTokens } = obj(data.usage);
  const [used, size] = [(num(inputTokens) ?? 0) + (num(outputTokens) ?? 0), num(maxPromptTokens)];
  return interactionType === 'conversation-agent' && size ? { facts: { context: { used, size } } } : {};
}

/** The events that count whoever they come from. */
const OF_ANY_AGENT = new Map<unknown, (event: Event) => Decoded>([
  ['user.message', promptOf],
  ['assistant.message', replyOf],
  ['tool.execution_start', callOf],
  ['tool.user_requested', callOf],
  [
    'tool.execution_complete',
    ({ data }) => ({
      facts: { waits: { id: String(data.toolCallId), for: null } },
      pieces: [{ callId: String(data.toolCallId), result: resultOf(data) }],
    }),
  ],
  [
    'permission.requested',
    ({ data }) => ({
      facts: { waits: { id: String(data.requestId), for: 'approval' } },
      pieces: [{ callId: String(obj(data.permissionRequest).toolCallId), result: { status: 'running', asked: true } }],
    }),
  ],
  ['permission.completed', ({ data }) => ({ facts: { waits: { id: String(data.requestId), for: null } } })],
  [
    'session.binary_asset',
    ({ data }) => ({
      pieces: [
        { message: { id: String(data.assetId), kind: 'context', text: '', images: imagesOf([data]) }, hidden: true },
      ],
    }),
  ],
]);

const OF_THE_SESSION = new Map<unknown, (event: Event) => Decoded>([
  ['session.start', openingOf],
  ['session.resume', openingOf],
  ['session.context_changed', ({ data }) => ({ facts: { branch: str(data.branch), movedTo: str(data.cwd) } })],
  ['session.usage_record', contextOf],
  ['session.mode_changed', ({ data }) => ({ facts: controls({ mode: MODES.get(data.newMode) }) })],
  [
    'session.permissions_changed',
    ({ data }) => ({ facts: controls({ allow_all: data.mode === 'allow-all' ? 'on' : 'off' }) }),
  ],
  ['session.task_complete', ({ data }) => (data.outcome === 'continue' ? {} : { facts: { turn: 'finished' } })],
  [
    'session.compaction_complete',
    ({ id, at, data }) => (data.success ? saying({ id, at, kind: 'compaction', text: 'Conversation compacted' }) : {}),
  ],
  [
    'session.error',
    ({ id, at, data }) => saying({ id, at, kind: 'error', text: str(data.message) ?? '' }, { turn: 'failed' }),
  ],
  [
    'abort',
    ({ id, at }) => ({
      facts: { turn: 'interrupted' },
      pieces: [STOPS_CALLS, { message: { id, at, kind: 'notice', text: 'Interrupted' } }],
    }),
  ],
]);

export function decodeEvent({ type, id, timestamp, agentId, data }: Json): Decoded {
  const event = { id: String(id), at: str(timestamp), data: obj(data), bySubagent: !!agentId };
  const decode = OF_ANY_AGENT.get(type) ?? OF_THE_SESSION.get(type);
  if (!decode) return BOOKKEEPING.test(String(type)) ? {} : { unknown: true };
  return agentId && OF_THE_SESSION.has(type) ? {} : { ...decode(event), at: event.at };
}
