import { type Json, obj, objects, str } from '../../../protocol/json.ts';
import type { Control, Option } from '../../../protocol/live.ts';

/** A control, and the call that sets it. */
export interface Settable extends Control {
  request(value: string): [method: string, params: Json];
  /** It comes from a list of config options, each of which replaces the last. */
  configOption?: boolean;
}

const USUAL_IDS = new Map([
  ['model', 'model'],
  ['mode', 'mode'],
  ['thought_level', 'effort'],
]);

const optionsOf = (items: Json[], key: string): Option[] =>
  items.flatMap((item) =>
    str(item[key])
      ? [{ value: str(item[key])!, label: str(item.name) ?? str(item[key])!, description: str(item.description) }]
      : [],
  );

/** An agent may name a mode by its address in the protocol's own pages. */
const MODE_ADDRESS = 'https://agentclientprotocol.com/protocol/session-modes#';

export const shortMode = (value: string | null | undefined): string | null => value?.replace(MODE_ADDRESS, '') ?? null;

function withShortModes(control: Settable): Settable {
  const { id, value, options, request } = control;
  if (id !== 'mode') return control;
  return {
    ...control,
    value: shortMode(value),
    options: options.map((option) => ({ ...option, value: shortMode(option.value)! })),
    request: (short) => request(options.find((option) => shortMode(option.value) === short)?.value ?? short),
  };
}

/** From config options, and from the older lists of modes and models where those add anything. */
export function controlsOf({ configOptions, modes, models }: Json): Settable[] {
  const all: Settable[] = [
    ...objects(configOptions)
      .filter(({ type }) => type === 'select')
      .map(({ id, name, category, currentValue, options }): Settable => ({
        id: USUAL_IDS.get(str(category) ?? '') ?? String(id),
        label: str(name) ?? String(id),
        value: str(currentValue) ?? null,
        options: optionsOf(
          objects(options).flatMap((each) => (each.options ? objects(each.options) : [each])),
          'value',
        ),
        request: (value) => ['session/set_config_option', { configId: id, value }],
        configOption: true,
      })),
    {
      id: 'model',
      label: 'Model',
      value: str(obj(models).currentModelId) ?? null,
      options: optionsOf(objects(obj(models).availableModels), 'modelId'),
      request: (modelId) => ['session/set_model', { modelId }],
    },
    {
      id: 'mode',
      label: 'Mode',
      value: str(obj(modes).currentModeId) ?? null,
      options: optionsOf(objects(obj(modes).availableModes), 'id'),
      request: (modeId) => ['session/set_mode', { modeId }],
    },
  ];
  return all
    .filter((control) => control.options.length && all.find(({ id }) => id === control.id) === control)
    .map(withShortModes);
}

export const shown = (controls: Settable[]): Control[] =>
  controls.map(({ id, label, value, options }) => ({ id, label, value, options }));
