// Claude Code's transcript records. The live stream's finished messages have the same shape.
import { type Json, num, obj, objects, str, strings } from '../../../protocol/json.ts';
import type { Message } from '../../../protocol/message.ts';
import type { Decoded, RecordFacts } from '../../history/records.ts';
import { textOf } from '../content.ts';
import { describeCall, describeResult } from './tools.ts';
import { limitReached } from './usage.ts';
import { type Base, type Meaning, said, userText } from './userText.ts';

export const SUBAGENT_DIALECT = 'subagent';
const BOOKKEEPING =
  /^(agent-name|mode|worktree-state|queue-operation|cost-state|call-started|tools-used|atis-latch|file-history-|api-request)/;

function user(base: Base, record: Json): Meaning {
  const { content } = obj(record.message);
  const results = objects(content).filter((block) => block.type === 'tool_result');
  const details = obj(record.toolUseResult);
  // The end of a background task may name only the task.
  const taskId = str(details.agentId) ?? str(details.backgroundTaskId) ?? str(details.taskId);
  if (results.length)
    return {
      pieces: results.map((block) => ({
        callId: str(block.tool_use_id) ?? '',
        result: describeResult(block, record),
        aliases: taskId ? [`task:${taskId}`] : undefined,
      })),
    };
  if (record.isCompactSummary || record.isVisibleInTranscriptOnly) return {};
  return userText(base, content, record, record.isSidechain === true);
}

/** Where the CLI asked for updates, the text of a thinking block is a progress note that is meant for the person. */
export const thinkingKind = (record: Json): 'assistant' | 'thinking' =>
  (record.thinkingDisplay ?? record.thinking_display) === 'updates' ? 'assistant' : 'thinking';

export function assistantMessages(base: Base, record: Json): Message[] {
  const { content, model } = obj(record.message);
  if (record.isApiErrorMessage || record.is_api_error_message)
    return [{ ...base, kind: limitReached(record) ? 'notice' : 'error', text: textOf(content) }];
  if (model === '<synthetic>' && textOf(content) === 'No response requested.') return [];
  const blocks = typeof content === 'string' ? [{ type: 'text', text: content }] : objects(content);
  return blocks.flatMap((block: Json, index): Message[] => {
    const id = index ? `${base.id}:${index}` : base.id;
    if (block.type === 'tool_use') {
      return [
        {
          ...base,
          id,
          kind: 'tool',
          callId: str(block.id) ?? id,
          status: 'running',
          ...describeCall(str(block.name) ?? '', obj(block.input)),
        },
      ];
    }
    const text = str(block.text) ?? str(block.thinking);
    return text?.trim()
      ? [{ ...base, id, kind: block.type === 'thinking' ? thinkingKind(record) : 'assistant', text }]
      : [];
  });
}

function assistant(base: Base, record: Json): Meaning {
  const messages = assistantMessages(base, record);
  const last = messages.at(-1)?.kind;
  // Older versions record no stop reason, and their turns end in prose.
  const { content, model, stop_reason: reason } = obj(record.message);
  const goesOn = last === 'tool' || objects(content).at(-1)?.type === 'thinking' || reason === 'tool_use';
  const controls =
    typeof model === 'string' && model !== '<synthetic>'
      ? { model, ...(typeof record.effort === 'string' && { effort: record.effort }) }
      : undefined;
  const limit = last === 'notice' ? { limited: true, ...limitReached(record) } : undefined;
  const turn = last === 'error' || limit ? 'failed' : goesOn ? 'open' : 'finished';
  return { pieces: messages.map((message) => ({ message })), facts: last ? { turn, controls, ...limit } : {} };
}

function system(base: Base, record: Json): Meaning {
  const content = str(record.content) ?? '';
  switch (record.subtype) {
    case 'compact_boundary':
      return said(base, 'compaction', 'Conversation compacted');
    case 'local_command':
      return content.startsWith('<') ? userText(base, content, {}) : {};
    case 'api_error':
      return said(
        base,
        'notice',
        `The API failed; retry ${num(record.retryAttempt) ?? 1} of ${num(record.maxRetries) ?? 10}`,
      );
    case 'model_fallback':
    case 'model_refusal_fallback':
      return said(base, 'notice', content);
    case 'informational': {
      const goesOn = content.startsWith('Automatic continue cancel')
        ? false
        : /^Usage limit reached.*continu\w+ automatically/i.test(content) || undefined;
      return { ...said(base, 'notice', content), facts: { goesOn } };
    }
    default:
      return {};
  }
}

/** What a hook printed for the model or the person. Most hooks print nothing. */
function hookOutput(base: Base, { type, hookName, content, blockingError, message, stderr }: Json): Meaning {
  const printed = [
    content,
    obj(blockingError).blockingError,
    blockingError,
    message,
    type !== 'hook_success' && stderr,
  ];
  const text = strings(printed.flat()).join('\n').trim();
  return text
    ? { pieces: [{ message: { ...base, kind: 'context', from: `the ${str(hookName) ?? ''} hook`, text } }] }
    : {};
}

/** A prompt that was sent in mid-turn is stored as an attachment, under the id that it was sent with. */
function attachment(base: Base, record: Json): Meaning {
  const queued = obj(record.attachment);
  if (str(queued.type)?.startsWith('hook_')) return hookOutput(base, queued);
  if (queued.type !== 'queued_command') return {};
  return userText(
    { ...base, id: str(queued.source_uuid) ?? base.id },
    queued.prompt,
    queued,
    record.isSidechain === true,
  );
}

const MEANINGS = new Map(Object.entries({ user, assistant, system, attachment }));

const modeOf = ({ permissionMode: mode }: Json): RecordFacts['controls'] =>
  typeof mode === 'string' ? { mode: mode === 'manual' ? 'default' : mode } : undefined;

function position({ rewound, explicit, cutUuid, leafUuid }: Json): Decoded {
  const named = /[1-9a-f]/.test(str(leafUuid) ?? '');
  // A terminal records its rewind only once the edited prompt has been written, with a leaf of zeros.
  if (rewound !== true && explicit === true && !named) return { confirmsEdit: true };
  if (rewound !== true) return { leaf: str(leafUuid) };
  if (typeof cutUuid === 'string') return { cutFrom: cutUuid };
  return named ? { cutAfter: str(leafUuid) } : { restarts: true };
}

function decodeNode(record: Json, id: string): Decoded {
  const at = str(record.timestamp);
  const { pieces, facts } = MEANINGS.get(str(record.type) ?? '')?.({ id, at }, record) ?? {};
  const entrypoint = str(record.entrypoint);
  const branch = str(record.gitBranch);
  const compacts = record.subtype === 'compact_boundary';
  const retracts = strings(record.supersedesUuids ?? record.retractedMessageUuids);
  return {
    at,
    pieces,
    facts: {
      ...facts,
      workdir: str(record.cwd),
      branch: branch === 'HEAD' ? undefined : branch,
      scripted: entrypoint?.startsWith('sdk'),
      controls: modeOf(record) ?? facts?.controls,
      abandoned: record.toolDenialUnanswered === 'stream-closed' || undefined,
    },
    // Older versions also wrote a prompt without a parent on a resume, and gave prompts no number.
    restarts: (record.parentUuid === null && obj(record.turnPosition).promptIndex === 1) || undefined,
    // Versions that number their prompts also record their rewinds. A prompt beside another is then a second
    // terminal's.
    editsNone: record.turnPosition ? true : undefined,
    retracts: retracts.length ? retracts : undefined,
    node: {
      id,
      // A compaction has no parent of its own. An empty name is one that is not in the file.
      parent: str(record.parentUuid) ?? (compacts ? (str(record.logicalParentUuid) ?? '') : null),
      // Parallel calls and their results are siblings in the file, and belong to one reply.
      group: record.type === 'assistant' ? str(obj(record.message).id) : undefined,
      joinsParent: pieces?.length ? pieces.every((piece) => 'callId' in piece) : false,
    },
  };
}

export function decodeRecord(record: Json, dialect: string): Decoded | undefined {
  const id = str(record.uuid);
  if (id && 'parentUuid' in record)
    return record.isSidechain && dialect !== SUBAGENT_DIALECT ? {} : decodeNode(record, id);
  switch (record.type) {
    case 'last-prompt':
      return position(record);
    case 'permission-mode':
      return { facts: { controls: modeOf(record) } };
    case 'relocated':
      return { facts: { movedTo: str(record.relocatedCwd) } };
    case 'summary':
      // Older versions also put the summaries of other conversations into a file.
      return {
        facts: { claimedTitle: { title: str(record.summary) ?? '', proof: `"uuid":"${str(record.leafUuid)}"` } },
      };
    case 'custom-title':
      return { facts: { name: str(record.customTitle) } };
    case 'ai-title':
      return { facts: { title: str(record.aiTitle) } };
    default:
      return BOOKKEEPING.test(str(record.type) ?? '') ? {} : undefined;
  }
}
