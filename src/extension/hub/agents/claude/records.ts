// Claude Code's transcript records. The live stream's finished messages have the same shape.
import { type Json, num, obj, objects, str, strings } from '../../../protocol/json.ts';
import type { Message, TextMessage } from '../../../protocol/message.ts';
import type { Decoded, Facts, Piece } from '../../history/format.ts';
import { imagesOf, textOf } from '../content.ts';
import { describeCall, describeResult } from './tools.ts';

export const SUBAGENT_DIALECT = 'subagent';
const INJECTED =
  /<(system-reminder|ide_opened_file|ide_selection|local-command-caveat|user-prompt-submit-hook)>[^]*?<\/\1>\s*/g;
const BOOKKEEPING =
  /^(summary|agent-name|mode|permission-mode|queue-operation|cost-state|call-started|tools-used|atis-latch|file-history-|api-request)/;

const tag = (text: string, name: string): string | undefined =>
  new RegExp(`<${name}>([^]*?)</${name}>`).exec(text)?.[1]?.trim();

type Meaning = Pick<Decoded, 'pieces' | 'facts'>;
type Base = Pick<Message, 'id' | 'at'>;

const said = (base: Base, kind: TextMessage['kind'], text: string, turn?: Facts['turn']): Meaning => ({
  pieces: text ? [{ message: { ...base, kind, text } }] : [],
  facts: { turn },
});

function taskNotification(base: Base, text: string): Meaning {
  const callId = tag(text, 'tool-use-id');
  const status = tag(text, 'status') === 'completed' ? 'done' : 'failed';
  const result: Piece[] = callId ? [{ callId, result: { status, output: tag(text, 'result') } }] : [];
  return {
    pieces: [
      ...result,
      { message: { ...base, kind: 'notice', text: tag(text, 'summary') ?? 'A background task ended' } },
    ],
  };
}

/** Text in the user's role, much of which the person never typed. */
function userText(base: Base, content: unknown, aliases?: string[]): Meaning {
  const text = textOf(content).replace(INJECTED, '').trim();
  const opening = /^<([a-z-]+)>/.exec(text)?.[1];
  switch (opening) {
    case 'command-name':
    case 'command-message':
      return said(base, 'user', `${tag(text, 'command-name') ?? ''} ${tag(text, 'command-args') ?? ''}`.trim());
    case 'bash-input':
      return said(base, 'user', `! ${tag(text, opening)}`);
    case 'local-command-stdout':
    case 'local-command-stderr':
    case 'bash-stdout':
    case 'bash-stderr':
      // A compaction already has its divider.
      return said(
        base,
        'notice',
        text
          .replace(/<\/?(local-command|bash)-std(out|err)>/g, '')
          .trim()
          .replace(/^Compacted$/, ''),
      );
    case 'task-notification':
      return taskNotification(base, text);
  }
  if (/^\[Request interrupted by user.*\]$/.test(text)) return said(base, 'notice', 'Interrupted', 'interrupted');
  const images = imagesOf(content);
  if (!text && !images) return {};
  return { pieces: [{ message: { ...base, kind: 'user', text, images }, aliases }], facts: { turn: 'open' } };
}

function user(base: Base, record: Json): Meaning {
  const { content } = obj(record.message);
  const results = objects(content).filter((block) => block.type === 'tool_result');
  if (results.length)
    return {
      pieces: results.map((block) => ({ callId: str(block.tool_use_id) ?? '', result: describeResult(block, record) })),
    };
  if (record.isMeta || record.isCompactSummary || record.isVisibleInTranscriptOnly) return {};
  return userText(base, content, strings(record.mergedSendUuids));
}

export function assistantMessages(base: Base, record: Json): Message[] {
  const { content, model } = obj(record.message);
  if (record.isApiErrorMessage || record.is_api_error_message)
    return [{ ...base, kind: 'error', text: textOf(content) }];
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
    return text?.trim() ? [{ ...base, id, kind: block.type === 'thinking' ? 'thinking' : 'assistant', text }] : [];
  });
}

function assistant(base: Base, record: Json): Meaning {
  const messages = assistantMessages(base, record);
  const last = messages.at(-1)?.kind;
  // Older versions record no stop reason, and their turns end in prose.
  const goesOn = last === 'tool' || last === 'thinking' || obj(record.message).stop_reason === 'tool_use';
  const turn = last === 'error' ? 'failed' : goesOn ? 'open' : 'finished';
  return { pieces: messages.map((message) => ({ message })), facts: last ? { turn } : {} };
}

function system(base: Base, record: Json): Meaning {
  const content = str(record.content) ?? '';
  switch (record.subtype) {
    case 'compact_boundary':
      return said(base, 'compaction', 'Conversation compacted');
    case 'local_command':
      return content.startsWith('<') ? userText(base, content) : {};
    case 'api_error':
      return said(
        base,
        'notice',
        `The API failed; retry ${num(record.retryAttempt) ?? 1} of ${num(record.maxRetries) ?? 10}`,
      );
    case 'model_fallback':
    case 'model_refusal_fallback':
    case 'informational':
      return said(base, 'notice', content);
    default:
      return {};
  }
}

/** A prompt that was sent in mid-turn is stored as an attachment, under the id that it was sent with. */
function attachment(base: Base, record: Json): Meaning {
  const { type, prompt, source_uuid: id } = obj(record.attachment);
  return type === 'queued_command' ? userText({ ...base, id: str(id) ?? base.id }, prompt) : {};
}

const MEANINGS = new Map(Object.entries({ user, assistant, system, attachment }));

function decodeNode(record: Json, id: string): Decoded {
  const at = str(record.timestamp);
  const { pieces, facts } = MEANINGS.get(str(record.type) ?? '')?.({ id, at }, record) ?? {};
  const entrypoint = str(record.entrypoint);
  const branch = str(record.gitBranch);
  const compacts = record.subtype === 'compact_boundary';
  return {
    at,
    pieces,
    facts: {
      ...facts,
      workdir: str(record.cwd),
      branch: branch === 'HEAD' ? undefined : branch,
      scripted: entrypoint?.startsWith('sdk'),
    },
    leaf: compacts ? { id: null } : undefined,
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
      return { leaf: { id: str(record.leafUuid) ?? null, cut: record.rewound === true } };
    case 'custom-title':
      return { facts: { name: str(record.customTitle) } };
    case 'ai-title':
      return { facts: { title: str(record.aiTitle) } };
    default:
      return BOOKKEEPING.test(str(record.type) ?? '') ? {} : undefined;
  }
}
