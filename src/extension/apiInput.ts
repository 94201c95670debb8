// What other extensions pass to the API, checked.
import * as z from 'zod';
import { checked } from './protocol/intents.ts';
import { GROUPINGS } from './protocol/usage.ts';

const checker =
  <T>(schema: z.ZodType<T>) =>
  (value: unknown): T =>
    checked(schema, value);
const optional = z.string().optional();

export const newSession = checker(
  z.object({
    agent: z.string(),
    workdir: z.string(),
    prompt: z.string(),
    sourceSessionId: optional,
    model: optional,
    title: optional,
    worktree: z.boolean().optional(),
  }),
);
export const newReview = checker(z.object({ agent: z.string(), workdir: z.string(), instructions: optional }));
export const landing = checker(z.object({ how: z.enum(['squash', 'merge', 'rebase']).optional(), message: optional }));
export const usageQuery = checker(z.object({ by: z.enum(GROUPINGS), since: optional, until: optional }));
export const text = checker(z.string());
