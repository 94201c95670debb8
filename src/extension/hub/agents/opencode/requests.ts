// The requests that OpenCode does not send over ACP: questions, and whatever a subagent asks.
import { type Json, obj, objects, str, strings } from '../../../protocol/json.ts';
import type { ToolCall } from '../../../protocol/message.ts';
import type { Answer, PendingRequest } from '../../../protocol/requests.ts';
import { titleOf } from '../acp/tools.ts';
import { DENY } from '../choices.ts';
import { prettyInput } from '../content.ts';
import { editCall } from '../patches.ts';
import { editFrom } from './tools.ts';

export interface Asking {
  request: Omit<PendingRequest, 'id' | 'at'>;
  /** The call that gives OpenCode an answer. */
  reply(answer: Answer): [route: string, body: Json];
}

function callOf({ permission, patterns, metadata }: Json): ToolCall {
  const { command, filepath, diff } = obj(metadata);
  const text = strings(patterns).join(', ');
  if (permission === 'bash') return { tool: 'command', name: 'Run', text: str(command) ?? text };
  // The diff of a patch may be that of several files.
  if (permission === 'edit' && str(diff) && strings(patterns).length === 1)
    return editCall([editFrom(str(filepath) ?? text, String(diff))]);
  return { tool: 'other', name: String(permission), text, input: str(diff) ?? prettyInput(metadata) };
}

export function approvalOf(asked: Json): Asking {
  const [call, always] = [callOf(asked), strings(asked.always).join(', ')];
  const wider = {
    id: 'always',
    label: 'Allow for Session',
    detail: `Allows ${String(asked.permission)}: ${always}`,
    allows: true,
  };
  return {
    request: {
      title: titleOf(call),
      call,
      callId: str(obj(asked.tool).callID),
      choices: [{ id: 'once', label: 'Allow', allows: true }, ...(always ? [wider] : []), DENY],
    },
    reply: ({ choice, reason }) => [
      `/permission/${String(asked.id)}/reply`,
      choice === DENY.id ? { reply: 'reject', message: reason || undefined } : { reply: choice },
    ],
  };
}

export function questionOf(asked: Json): Asking {
  const questions = objects(asked.questions).map(({ question, options, multiple, custom }, index) => ({
    id: String(index),
    text: str(question) ?? '',
    options: objects(options).map(({ label, description }) => ({
      label: str(label) ?? '',
      description: str(description),
    })),
    multiple: multiple === true,
    freeText: custom !== false,
  }));
  const route = `/question/${String(asked.id)}`;
  return {
    request: {
      title: 'OpenCode asks',
      questions,
      callId: str(obj(asked.tool).callID),
      choices: [
        { id: 'allow', label: 'Submit', allows: true },
        { id: DENY.id, label: 'Decline', allows: false },
      ],
    },
    reply: ({ choice, answers }) =>
      choice === DENY.id
        ? [`${route}/reject`, {}]
        : [`${route}/reply`, { answers: questions.map(({ id }) => answers?.[id] ?? []) }],
  };
}
