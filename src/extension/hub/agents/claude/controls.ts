import type { PermissionMode } from '@anthropic-ai/claude-agent-sdk';
import { type Json, objects, str, strings } from '../../../protocol/json.ts';
import type { Control, SlashCommand } from '../../../protocol/live.ts';
import { capitalized } from '../../../protocol/text.ts';
import { atMost, type Order } from '../ceiling.ts';

// The CLI lists no modes, so the compiler holds this table to the SDK's type.
const MODES: Record<PermissionMode, [label: string, description: string]> = {
  default: ['Ask First', 'Asks before edits and commands'],
  acceptEdits: ['Accept Edits', 'Edits files without asking'],
  plan: ['Plan', 'Reads and plans, and changes nothing'],
  auto: ['Auto', 'A classifier decides what needs asking'],
  dontAsk: ["Don't Ask", 'Denies whatever is not already allowed'],
  bypassPermissions: ['Bypass Permissions', 'Runs everything without asking'],
};

const MODE_ORDER: Order = [['plan', 'dontAsk'], ['default'], ['acceptEdits'], ['auto'], ['bypassPermissions']];

/** The mode that an existing conversation had. Where that is not known, it counts as one that asks. */
export const modeHad = ({ mode = '' }: Record<string, string>): string =>
  Object.hasOwn(MODES, mode) ? mode : 'default';

export const modeWithin = (mode: string | undefined, ceiling: Record<string, string>): string | undefined =>
  atMost(MODE_ORDER, mode, modeHad(ceiling));

export const modeLabel = (mode: string): string => MODES[mode as PermissionMode]?.[0] ?? mode;

export interface InForce {
  model?: string;
  effort?: string;
  mode?: string;
}

/** `preferred` settles which alias to show when several name the model in force. */
export function controlsOf(models: Json[], inForce: InForce, preferred?: string): Control[] {
  const matching = models.filter((model) => [model.value, model.resolvedModel].includes(inForce.model));
  const model = matching.find(({ value }) => value === preferred) ?? matching[0];
  const efforts = strings((model ?? models[0])?.supportedEffortLevels);
  // Bypassing needs a flag at start-up, which Muster never adds.
  const modes = Object.entries(MODES).filter(
    ([mode]) => mode === inForce.mode || (mode !== 'bypassPermissions' && (mode !== 'auto' || model?.supportsAutoMode)),
  );
  return [
    {
      id: 'model',
      label: 'Model',
      value: str(model?.value) ?? inForce.model ?? null,
      options: models.map((each) => ({
        value: str(each.value) ?? '',
        label: str(each.displayName) ?? '',
        description: str(each.description),
      })),
    },
    {
      id: 'effort',
      label: 'Effort',
      value: inForce.effort ?? null,
      options: efforts.map((value) => ({ value, label: capitalized(value) })),
    },
    {
      id: 'mode',
      label: 'Permission mode',
      value: inForce.mode ?? null,
      options: modes.map(([value, [label, description]]) => ({ value, label, description })),
    },
  ].filter(({ options }) => options.length);
}

export const commandsOf = (commands: unknown, terminalOnly: string[]): SlashCommand[] =>
  objects(commands)
    .map((command) => ({
      name: str(command.name) ?? '',
      description: str(command.description) ?? '',
      hint: str(command.argumentHint) || undefined,
      needsTerminal: terminalOnly.includes(str(command.name) ?? '') || undefined,
    }))
    .filter(({ name }) => !name.startsWith('__'));
