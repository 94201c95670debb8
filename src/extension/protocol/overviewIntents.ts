// All that the overview's page may ask for.
import * as z from 'zod';
import { answerSchema, id, none, optional, windowIntents } from './intents.ts';
import { LIMITS } from './limits.ts';
import { BULK_ACTIONS, COLUMNS, FACES, GROUPS, QUICK_FILTERS, SESSION_COMMANDS } from './overview.ts';

const keys = z.array(id).max(LIMITS.selectedSessions);
const overviewFilter = z.object({
  text: z.string().max(LIMITS.findCharacters),
  quick: z.enum(QUICK_FILTERS).optional(),
});
const overviewQuery = overviewFilter.extend({
  face: z.enum(FACES),
  from: z.int().min(0),
  count: z.int().min(0).max(300),
  /** The items that the person has just dealt with, and the inbox therefore leaves out. */
  without: keys,
  /** The lines that are shown in full: the selected one, and the one that would come next. */
  details: z.array(id).max(3),
  sort: z.enum(COLUMNS),
  descending: z.boolean(),
  group: z.enum(GROUPS),
  held: z.array(id).max(10_000),
  opened: z.record(z.string(), z.int().min(0).max(LIMITS.selectedSessions)),
  at: z.int().optional(),
});
export type OverviewQuery = z.infer<typeof overviewQuery>;

export const overviewIntents = {
  show: overviewQuery,
  /** The keys of all sessions that fit the filter. */
  selectAll: overviewFilter,
  /** Where a session's line is in the list, or -1. */
  find: overviewQuery.extend({ key: id }),
  answer: z.object({ key: id, requestId: id, answer: answerSchema }),
  /** Gives each of these requests, which are for one command, the plain yes or no. */
  answerAll: z.object({
    requests: z.array(z.object({ key: id, requestId: id })).max(LIMITS.selectedSessions),
    allow: z.boolean(),
  }),
  act: z.object({ keys, action: z.enum(BULK_ACTIONS), text: optional, until: z.int().optional() }),
  run: z.object({ key: id, command: z.enum(SESSION_COMMANDS) }),
  attendTask: z.object({ id: z.string() }),
  openDiff: z.object({ key: id, requestId: id, index: z.int().min(0) }),
  openReference: windowIntents.openReference.extend({ key: id }),
  openLink: windowIntents.openLink,
  copy: windowIntents.copy,
  newSession: none,
  startChoices: none,
  readyTasks: z.object({ project: id }),
  startMany: z.object({
    project: id,
    agent: id,
    worktrees: z.boolean(),
    atOnce: z.int().min(1).max(100),
    prompts: z.array(z.string()),
    taskIds: z.array(id),
  }),
};
