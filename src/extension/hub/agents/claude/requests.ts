import { type Json, obj, objects, str, strings } from '../../../protocol/json.ts';
import type { Choice, Question } from '../../../protocol/requests.ts';
import { DENY } from '../choices.ts';
import { prettyInput } from '../content.ts';
import { type Asking, elicitation } from '../elicitation.ts';
import { modeLabel } from './controls.ts';
import { describeCall } from './tools.ts';

const DESTINATIONS: Record<string, string> = {
  localSettings: '.claude/settings.local.json',
  projectSettings: '.claude/settings.json',
  userSettings: 'your user settings',
};

type Grant = Choice & { updates?: Json[] };

export const ruleText = (rule: Json): string =>
  `${str(rule.toolName)}${rule.ruleContent ? `(${str(rule.ruleContent)})` : ''}`;

/** Each suggestion is a choice of its own, so that a click grants only what its label says. */
function grantsOf(suggestion: Json, index: number): Grant[] {
  const destination = DESTINATIONS[str(suggestion.destination) ?? ''];
  const lasting = destination ? `. Claude Code saves this in ${destination}` : ', for this session';
  const grant = { id: `suggestion-${index}`, allows: true, updates: [suggestion] };
  if (suggestion.type === 'setMode') {
    const mode = modeLabel(str(suggestion.mode) ?? '');
    return [{ ...grant, label: `Allow and Switch to ${mode}`, detail: `Changes the permission mode${lasting}` }];
  }
  if (suggestion.type === 'addDirectories') {
    return [
      {
        ...grant,
        label: 'Allow Folder',
        detail: `Allows access to ${strings(suggestion.directories).join(', ')}${lasting}`,
      },
    ];
  }
  if (suggestion.type !== 'addRules' || suggestion.behavior !== 'allow') return [];
  const rules = objects(suggestion.rules).map(ruleText).join(', ');
  const forSession = {
    id: `session-${index}`,
    label: 'Allow for Session',
    detail: `Allows ${rules}, for this session`,
    allows: true,
    updates: [{ ...suggestion, destination: 'session' }],
  };
  return destination
    ? [forSession, { ...grant, label: 'Always Allow', detail: `Allows ${rules}${lasting}` }]
    : [forSession];
}

function permission(request: Json): Asking {
  const [name, input] = [str(request.tool_name) ?? '', obj(request.input)];
  const call = describeCall(name, input);
  const setMode = (mode: string): Json[] => [{ type: 'setMode', mode, destination: 'session' }];
  let shown: Omit<Asking['request'], 'choices'>;
  let choices: Grant[];
  if (call.tool === 'question') {
    const questions = objects(input.questions).map((question): Question => ({
      id: str(question.question) ?? '',
      text: str(question.question) ?? '',
      options: objects(question.options).map((option) => ({
        label: str(option.label) ?? '',
        description: str(option.description),
        preview: str(option.preview),
      })),
      multiple: question.multiSelect === true,
      freeText: true,
    }));
    shown = { title: 'Claude Code asks', questions };
    choices = [
      { id: 'allow', label: 'Submit', allows: true },
      { ...DENY, label: 'Decline' },
    ];
  } else if (call.tool === 'plan') {
    shown = { title: 'Start on this plan?', call };
    choices = [
      {
        id: 'allow',
        label: 'Approve',
        detail: 'Leaves plan mode, and asks before edits',
        allows: true,
        updates: setMode('default'),
      },
      {
        id: 'accept-edits',
        label: 'Approve and Accept Edits',
        detail: 'Leaves plan mode, and edits files without asking',
        allows: true,
        updates: setMode('acceptEdits'),
      },
      { ...DENY, label: 'Keep Planning' },
    ];
  } else {
    const titles: Record<string, string> = {
      command: 'Run this command?',
      edit: 'Make this edit?',
      read: 'Read this file?',
    };
    const everywhere = input.replace_all === true ? 'Replaces every occurrence in the file.' : undefined;
    const unsandboxed = input.dangerouslyDisableSandbox === true ? 'Runs outside the sandbox.' : undefined;
    const hosts = strings(input.allowed_domains).join(', ');
    const reason = [
      str(request.title),
      call.tool === 'command' ? str(input.description) : call.tool !== 'edit' && str(request.description),
      call.tool === 'command' && hosts && `May connect to ${hosts}.`,
      str(request.blocked_path) && `Reaches ${str(request.blocked_path)}.`,
      input.edit_mode && `Notebook cell ${str(input.cell_id) ?? 'at the top'}: ${str(input.edit_mode)}.`,
      everywhere,
      unsandboxed,
      str(request.decision_reason),
    ]
      .filter(Boolean)
      .join(' · ');
    const exact = call.tool === 'command' || call.tool === 'edit' ? call : { ...call, input: prettyInput(input) };
    shown = { title: titles[call.tool] ?? `Allow ${call.name}?`, reason: reason || undefined, call: exact };
    const suggestions = objects(request.permission_suggestions).filter(
      ({ type }) => type !== 'addRules' || !request.suppress_always_allow_rule,
    );
    choices = [{ id: 'allow', label: 'Allow', allows: true }, ...suggestions.flatMap(grantsOf), DENY];
  }
  return {
    request: {
      ...shown,
      cautious: request.default_to_no === true || undefined,
      choices: choices.map(({ updates: _, ...choice }) => choice),
    },
    reply({ choice, reason, answers = {} }) {
      const grant = choices.find(({ id }) => id === choice);
      if (!grant?.allows) return { behavior: 'deny', message: reason?.trim() || 'The user denied this.' };
      const joined = Object.fromEntries(
        Object.entries(answers).map(([question, labels]) => [question, labels.join(', ')]),
      );
      return {
        behavior: 'allow',
        updatedInput: shown.questions ? { ...input, answers: joined } : input,
        updatedPermissions: grant.updates,
      };
    },
  };
}

/** Undefined for a control request that is not a question for the person. */
export function askingOf(request: Json): Asking | undefined {
  if (request.subtype === 'can_use_tool') return permission(request);
  if (request.subtype !== 'elicitation') return undefined;
  return elicitation(
    str(request.mcp_server_name) ?? 'A server',
    str(request.message) ?? '',
    obj(request.requested_schema),
    str(request.url),
  );
}
