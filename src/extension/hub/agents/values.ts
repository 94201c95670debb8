// Small steps on the status that an agent reports.
import type { Control, Limit, Usage } from '../../protocol/live.ts';

export const valuesOf = (controls: Control[]): Record<string, string> =>
  Object.fromEntries(controls.flatMap(({ id, value }) => (value ? [[id, value]] : [])));

/** Agents report one limit at a time. */
export const mergedLimits = ({ limits = [] }: Usage, news: Limit[]): Limit[] => [
  ...new Map([...limits, ...news].map((limit) => [limit.label, limit])).values(),
];
