import { arr, type Json, obj, objects, str, strings } from '../../../protocol/json.ts';
import type { ToolCall } from '../../../protocol/message.ts';
import type { Choice, Question } from '../../../protocol/requests.ts';
import { DENY } from '../choices.ts';
import { prettyInput } from '../content.ts';
import { type Asking, elicitation } from '../elicitation.ts';

/** The script that the usual shell is given, where no quoting has to be undone to get at it. */
const unwrapped = (command: string): string =>
  /^(?:\/usr)?\/bin\/(?:ba|z)?sh -l?c '([^']*)'$/.exec(command)?.[1] ?? command;

function choiceOf(decision: unknown): Omit<Choice, 'id'> | undefined {
  if (decision === 'accept') return { label: 'Allow', allows: true };
  if (decision === 'acceptForSession')
    return { label: 'Allow for Session', detail: 'Allows the same again, for this session', allows: true };
  if (decision === 'cancel') return { label: 'Deny and Stop', detail: 'Ends the turn', allows: false };
  const prefix = strings(obj(obj(decision).acceptWithExecpolicyAmendment).execpolicy_amendment).join(' ');
  if (prefix)
    return {
      label: 'Always Allow',
      detail: `Allows commands that begin with "${prefix}". Codex saves this in its rules`,
      allows: true,
    };
  const { host, action } = obj(obj(obj(decision).applyNetworkPolicyAmendment).network_policy_amendment);
  if (typeof host !== 'string') return undefined;
  return {
    label: action === 'allow' ? 'Always Allow Host' : 'Always Block Host',
    detail: `Codex saves a rule for ${host}`,
    allows: action === 'allow',
  };
}

function approval(title: string, call: ToolCall | undefined, params: Json): Asking {
  const decisions = params.availableDecisions
    ? arr(params.availableDecisions)
    : ['accept', 'acceptForSession', 'cancel'];
  const offered = decisions.flatMap((decision, index) => {
    const choice = choiceOf(decision);
    return choice ? [{ ...choice, id: decision === 'accept' ? 'allow' : String(index), decision }] : [];
  });
  // Codex takes "decline", which lets the turn go on, even when it does not list it.
  const all = [
    ...offered.filter(({ allows }) => allows),
    { ...DENY, decision: 'decline' },
    ...offered.filter(({ allows }) => !allows),
  ];
  const host = str(obj(params.networkApprovalContext).host);
  const reason = [
    str(params.reason),
    host && `Connects to ${host}.`,
    params.grantRoot && `Asks to write under ${str(params.grantRoot)}.`,
    params.additionalPermissions && `Asks for ${JSON.stringify(params.additionalPermissions)}.`,
  ]
    .filter(Boolean)
    .join(' ');
  return {
    request: { title, call, reason: reason || undefined, choices: all.map(({ decision: _, ...choice }) => choice) },
    reply: ({ choice }) => ({ decision: all.find(({ id }) => id === choice)?.decision }),
  };
}

function questions(params: Json): Asking {
  const list = objects(params.questions).map((question): Question => ({
    id: str(question.id) ?? '',
    text: str(question.question) ?? '',
    options: objects(question.options).map((option) => ({
      label: str(option.label) ?? '',
      description: str(option.description),
    })),
    freeText: question.isOther === true || !arr(question.options).length,
    secret: question.isSecret === true,
  }));
  return {
    request: {
      title: 'Codex asks',
      questions: list,
      choices: [
        { id: 'allow', label: 'Submit', allows: true },
        { ...DENY, label: 'Decline' },
      ],
    },
    reply: ({ choice, answers = {} }) => ({
      answers:
        choice === 'allow'
          ? Object.fromEntries(Object.entries(answers).map(([id, given]) => [id, { answers: given }]))
          : {},
    }),
  };
}

function permissions(params: Json): Asking {
  const call: ToolCall = { tool: 'other', name: 'Permissions', text: '', input: prettyInput(params.permissions) };
  const choices = [
    { id: 'turn', label: 'Allow for This Turn', allows: true },
    { id: 'session', label: 'Allow for Session', allows: true },
    DENY,
  ];
  return {
    request: { title: 'Grant these permissions?', reason: str(params.reason), call, choices },
    reply: ({ choice }) =>
      choice === DENY.id ? { permissions: {}, scope: 'turn' } : { permissions: params.permissions, scope: choice },
  };
}

/** `item` is the call that the request is about: a request to edit carries no diff of its own. */
export function askingOf(method: string, params: Json, item: ToolCall | undefined): Asking | undefined {
  switch (method) {
    case 'item/commandExecution/requestApproval':
      return approval(
        params.kind === 'writeStdin' ? 'Type this into a running command?' : 'Run this command?',
        params.command ? { tool: 'command', name: 'Run', text: unwrapped(str(params.command) ?? '') } : item,
        params,
      );
    case 'item/fileChange/requestApproval':
      return approval('Make this edit?', item, params);
    case 'item/tool/requestUserInput':
      return questions(params);
    case 'item/permissions/requestApproval':
      return permissions(params);
    case 'mcpServer/elicitation/request': {
      const asking = elicitation(
        str(params.serverName) ?? 'A server',
        str(params.message) ?? '',
        obj(params.requestedSchema),
        str(params.url),
      );
      const input = prettyInput(obj(params._meta).tool_params);
      return input
        ? {
            ...asking,
            request: { ...asking.request, call: { tool: 'mcp', name: str(params.serverName) ?? '', text: '', input } },
          }
        : asking;
    }
    default:
      return undefined;
  }
}

/** What "Allow for Session" covers: this very command with these very permissions, or edits of these files. */
export function subjectsOf(params: Json, call: ToolCall | undefined): string[] {
  const { kind = 'command', availableDecisions, cwd, environmentId, grantRoot } = params;
  if (kind !== 'command' || (availableDecisions && !arr(availableDecisions).includes('acceptForSession'))) return [];
  const extras = [cwd, environmentId, params.additionalPermissions, params.networkApprovalContext, grantRoot];
  if (params.command) return [JSON.stringify([params.command, ...extras])];
  return (call?.edits ?? [])
    .flatMap(({ path, movedTo }) => strings([path, movedTo]))
    .map((path) => JSON.stringify(['edit', path, ...extras]));
}

export const planRequest = (plan: string): Asking['request'] => ({
  title: 'Start on this plan?',
  call: { tool: 'plan', name: 'Plan', text: '', input: plan },
  choices: [
    { id: 'allow', label: 'Approve', detail: 'Leaves Plan mode, and tells Codex to implement it', allows: true },
    { ...DENY, label: 'Keep Planning' },
  ],
});
