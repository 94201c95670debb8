import { type Json, obj, objects, str } from '../../../protocol/json.ts';
import type { Control, SlashCommand } from '../../../protocol/live.ts';
import { capitalized } from '../../../protocol/text.ts';
import { atMost, type Order } from '../ceiling.ts';
import { OWN_READ_ONLY, READ_ONLY, readOnlyProfile } from './permissions.ts';
import type { AppServer } from './server.ts';

const PROFILES: Record<string, [label: string, description: string]> = {
  ':read-only': ['Read Only', 'Commands can read files, and write none'],
  ':workspace': ['Workspace', 'Commands can write in this folder'],
  ':danger-full-access': ['Full Access', 'Commands run without a sandbox'],
};
const PROFILE_OF_SANDBOX: Record<string, string> = {
  readOnly: ':read-only',
  workspaceWrite: ':workspace',
  dangerFullAccess: ':danger-full-access',
};
const APPROVALS = [
  { value: 'untrusted', label: 'Ask Always', description: 'Asks before any command that is not known to be safe' },
  { value: 'on-request', label: 'Ask When Needed', description: 'Asks before leaving the sandbox' },
  { value: 'never', label: 'Never Ask', description: 'What the sandbox blocks simply fails' },
];
/** Some accounts begin with this. It shows while it is in force, and Muster never turns it on unasked. */
const AUTO_REVIEW = {
  value: 'auto_review',
  label: 'Auto Review',
  description: 'A model answers requests in your place',
};

export const COMMANDS: SlashCommand[] = [
  { name: 'clear', description: 'Go on in a new session' },
  { name: 'compact', description: 'Summarize the conversation to free up context' },
  { name: 'review', description: 'Review the uncommitted changes', hint: '[instructions]' },
];

export interface Lists {
  models: Json[];
  profiles: Json[];
  styles: Json[];
  /** The profile to use in place of the built-in read-only one. */
  readOnly?: Json;
  /** The person's own setting for summaries of reasoning. */
  summaries?: unknown;
}

/** Older versions lack the profiles and the styles, and then go without those controls. */
export async function readLists(server: AppServer, cwd: string): Promise<Lists> {
  const list = (method: string, params?: Json): Promise<Json[]> =>
    server.request(method, params).then(
      ({ data }) => objects(data),
      () => [],
    );
  const [{ config }, models, profiles, styles] = await Promise.all([
    server.request('config/read', { cwd }).catch((): Json => ({})),
    list('model/list'),
    list('permissionProfile/list', { cwd }),
    list('collaborationMode/list'),
  ]);
  return {
    models,
    profiles: profiles.filter(({ allowed }) => allowed !== false),
    styles,
    readOnly: readOnlyProfile(obj(config)),
    summaries: obj(config).model_reasoning_summary,
  };
}

/** `settings` is a thread's settings, or the reply that started it. */
export function controlsOf({ models, profiles, styles }: Lists, settings: Json): Control[] {
  const model = models.find((each) => each.model === settings.model);
  const efforts = objects((model ?? models.find(({ isDefault }) => isDefault))?.supportedReasoningEfforts);
  const sandbox = str(obj(settings.sandboxPolicy ?? settings.sandbox).type) ?? '';
  const profile = str(obj(settings.activePermissionProfile).id)?.replace(OWN_READ_ONLY, READ_ONLY);
  const reviewed = (settings.approvalsReviewer ?? 'user') !== 'user' && settings.approvalPolicy !== 'never';
  const controls: Control[] = [
    {
      id: 'model',
      label: 'Model',
      value: str(settings.model) ?? null,
      options: models.map((each) => ({
        value: str(each.model) ?? '',
        label: str(each.displayName) ?? '',
        description: str(each.description),
      })),
    },
    {
      id: 'effort',
      label: 'Effort',
      value: str(settings.effort ?? settings.reasoningEffort) ?? str(model?.defaultReasoningEffort) ?? null,
      options: efforts.map((each) => ({
        value: str(each.reasoningEffort) ?? '',
        label: capitalized(str(each.reasoningEffort) ?? ''),
        description: str(each.description),
      })),
    },
    {
      id: 'mode',
      label: 'Permission mode',
      value: profile ?? PROFILE_OF_SANDBOX[sandbox] ?? (sandbox || null),
      options: profiles.map(({ id, description }) => {
        const value = str(id) ?? '';
        return { value, label: PROFILES[value]?.[0] ?? value, description: str(description) ?? PROFILES[value]?.[1] };
      }),
    },
    {
      id: 'approval',
      label: 'Approvals',
      value: reviewed
        ? AUTO_REVIEW.value
        : (str(settings.approvalPolicy) ?? (settings.approvalPolicy ? 'custom' : null)),
      options: reviewed ? [...APPROVALS, AUTO_REVIEW] : APPROVALS,
    },
    {
      id: 'style',
      label: 'Collaboration mode',
      value: str(obj(settings.collaborationMode).mode) ?? 'default',
      options: styles.map(({ mode, name }) => ({
        value: str(mode) ?? '',
        label: mode === 'default' ? 'Code' : (str(name) ?? ''),
      })),
    },
  ];
  return controls.filter(({ options }) => options.length);
}

const ORDERS: Record<string, Order> = {
  mode: [[READ_ONLY], [':workspace'], [':danger-full-access']],
  approval: [['untrusted'], ['on-request'], [AUTO_REVIEW.value], ['never']],
};

/**
 * What to set in a thread that came up with `controls`: the person's choices, with permissions no wider than
 * `ceiling`.
 */
export function choicesWithin(
  controls: Control[],
  chosen: Record<string, string>,
  ceiling: Record<string, string>,
): Record<string, string> {
  const choices = { ...chosen };
  for (const { id, value, options } of controls) {
    const wanted = chosen[id] ?? value ?? undefined;
    const allowed = ORDERS[id] ? atMost(ORDERS[id], wanted, ceiling[id]) : wanted;
    if (!allowed || allowed === wanted) continue;
    // What the conversation had may no longer be on offer.
    const offered = allowed === value || options.some((option) => option.value === allowed);
    choices[id] = offered ? allowed : id === 'mode' ? READ_ONLY : 'on-request';
  }
  return choices;
}

/** The fields of `thread/settings/update` that set one control. */
export function settingsChange(id: string, value: string, settings: Json, { readOnly }: Lists): Json {
  if (id === 'approval')
    return value === AUTO_REVIEW.value
      ? { approvalsReviewer: value }
      : { approvalPolicy: value, approvalsReviewer: 'user' };
  // Only the person may let a read-only thread out of its sandbox.
  if (id === 'mode' && value === READ_ONLY)
    return { permissions: readOnly ? OWN_READ_ONLY : value, approvalsReviewer: 'user' };
  if (id === 'style') {
    const effort = settings.effort ?? settings.reasoningEffort ?? null;
    return {
      collaborationMode: {
        mode: value,
        settings: { model: settings.model, reasoning_effort: effort, developer_instructions: null },
      },
    };
  }
  return { [id === 'mode' ? 'permissions' : id]: value };
}
