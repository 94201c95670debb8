// Small steps on the status that an agent reports.
import { num } from '../../protocol/json.ts';
import type { Control } from '../../protocol/live.ts';

export const valuesOf = (controls: Control[]): Record<string, string> =>
  Object.fromEntries(controls.flatMap(({ id, value }) => (value ? [[id, value]] : [])));

/** Agents give the time of a reset in seconds. */
export const millisecondsOf = (seconds: unknown): number | undefined => (num(seconds) ?? 0) * 1000 || undefined;
