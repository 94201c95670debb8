// All that the usage page may ask for.
import * as z from 'zod';
import { id, optional } from './intents.ts';
import { GROUPINGS } from './usage.ts';

const usageRange = z.object({ since: optional, until: optional, timeZone: id });

export const usageIntents = {
  report: z.object({
    query: usageRange.extend({
      by: z.enum(GROUPINGS),
      only: z.object({ project: optional, model: optional, agent: optional }).optional(),
    }),
    sort: z.enum(['name', 'input', 'output', 'cacheRead', 'cacheWrite', 'share', 'usd']),
    descending: z.boolean(),
    shown: z.int().min(0),
  }),
  countHost: z.object({ host: z.string() }),
  /** Opens a session at its costliest turn. */
  open: z.object({ id, range: usageRange }),
};
export type UsageView = z.infer<typeof usageIntents.report>;
