// Everything that can be done with a session, and all that its page may ask for. Pages send ids and intents: never a
// program or a folder.
import * as z from 'zod';
import type { ChangeList, UndoOutcome, UndoPreview } from './changes.ts';
import { LIMITS } from './limits.ts';
import type { LinkCard } from './links.ts';
import type { Marker } from './markers.ts';
import { type Mentionable, SPANS } from './mentions.ts';
import type { Message } from './message.ts';
import type { Answer } from './requests.ts';
import type { Outcome, SessionRow } from './session.ts';
import type { Cost } from './usage.ts';
import type { Update } from './view.ts';

export const id = z.string().min(1).max(500);
export const none = z.object({});
export const optional = z.string().optional();
const prompt = z.object({ text: z.string(), images: z.array(z.object({ mediaType: z.string(), data: z.base64() })) });
const answerText = z.string().max(LIMITS.promptCharacters);
export const answerSchema = z.object({
  choice: z.string(),
  reason: answerText.optional(),
  answers: z.record(z.string(), z.array(answerText)).optional(),
}) satisfies z.ZodType<Answer>;
const markerFields = z.object({ kind: z.string(), name: z.string(), body: z.string(), color: z.string() }).partial();

const turnsScope = z.union([z.literal('session'), z.object({ turnId: id }), z.object({ markerId: id })]);
const changeScope = z.union([
  turnsScope,
  z.literal('branch'),
  z.object({ since: z.number() }),
  z.object({ promptId: id }),
]);
const undoing = z.object({ scope: turnsScope, redo: z.boolean().optional() });

/** Moves of the stretch of messages that one view has loaded. */
const moveSchema = z.union([
  z.object({ to: z.enum(['older', 'newer', 'latest']) }),
  z.object({ to: z.literal('message'), id }),
  z.object({ to: z.literal('position'), position: z.int().min(0) }),
]);
export type Move = z.infer<typeof moveSchema>;

/** Carried out by the hub, on one session. A page may send these. */
export const pageIntents = {
  /** `sendId` lets a page that lost its reply ask `wasSent` later. */
  send: prompt.extend({ now: z.boolean().optional(), sendId: id.optional(), keepsDraft: z.boolean().optional() }),
  wasSent: z.object({ sendId: id }),
  saveDraft: prompt.partial(),
  interrupt: none,
  continueTurn: none,
  continueAtReset: z.object({ on: z.boolean() }),
  passBudget: none,
  /** The other agent that has most of its allowance left, if one that the person uses has any. */
  spareAgent: none,
  turnCost: z.object({ promptId: id }),
  endProcess: none,
  markSeen: none,
  answer: z.object({ requestId: id, answer: answerSchema }),
  /** The prompt does not run until its edit ends, with a new text or without. */
  startEdit: z.object({ id }),
  endEdit: z.object({ id, text: z.string().optional() }),
  removeQueued: z.object({ id }),
  sendQueuedNow: z.object({ id }),
  resumeQueue: none,
  setControl: z.object({ id, value: id }),
  loadControls: none,
  stopTask: z.object({ id }),
  previewRewind: z.object({ messageId: id }),
  resend: z.object({ messageId: id, text: z.string(), restoreFiles: z.boolean() }),
  rename: z.object({ title: z.string() }),
  message: z.object({ id }),
  /** Gets an earlier prompt of this conversation. `back` is 0 for the latest, 1 for the one before, and so on. */
  earlierPrompt: z.object({ back: z.int().min(0) }),
  /** `from` is the position to search from. A search cancels the last one of the same `page`. */
  find: z.object({
    query: z.string().min(1).max(LIMITS.findCharacters),
    from: z.int().min(0).optional(),
    firstLook: z.boolean().optional(),
    page: id,
  }),
  createMarker: markerFields.extend({ kind: z.string(), messageId: id, endMessageId: id.optional() }),
  updateMarker: z.object({ id, patch: markerFields }),
  deleteMarker: z.object({ id }),
  restoreMarker: z.object({ id }),
  removeCard: z.object({ id }),
  answerCard: z.object({ id, requestId: id, answer: answerSchema }),
  retryCard: z.object({ id }),
  /** The final answer of the session that a card links to. */
  cardAnswer: z.object({ id }),
  /** The session that a prompt came from. */
  sender: z.object({ id }),
  /** Stops one group of this session's tasks. */
  stopTasks: z.object({ group: id }),
  /** The prompt that gives this session those results of a group that it has not had. */
  useResults: z.object({ group: id }),
  stopRounds: none,
  completeMention: z.object({ query: z.string().max(500) }),
  /** Returns the words that, once sent, let this session read that one. */
  mention: z.object({ targetKey: id, markerId: id.optional(), span: z.enum(SPANS).optional() }),
  withdrawReading: z.object({ id }),
  /** The prompt that gives review threads to this session. */
  useFindings: z.object({ ids: z.array(id).min(1).max(10_000) }),
  changes: z.object({ scope: changeScope }),
  dropUndoNote: none,
  /** Changes the given parts of what the first prompt will make. An empty text is the default. */
  planWorktree: z
    .object({ chosen: z.boolean(), name: z.string().max(200), base: z.string().max(500), bring: z.boolean() })
    .partial(),
  /** The branches that a new worktree could start from, the folder's own first. */
  baseChoices: none,
  /** Stops the setup if it runs, and lets the prompt go on. */
  skipSetup: none,
  /** The last answer of one of the attempts that this session belongs to. */
  attemptAnswer: z.object({ key: id }),
};

/** Every intent on a session: those that a page may send, and those that only a command or the API may send. */
export const sessionIntents = {
  ...pageIntents,
  go: z.object({ verb: z.enum(['return', 'terminal', 'muster', 'close', 'host']) }),
  /** Interrupts any turn, pauses the queue and lets go of Muster's own process. */
  stop: none,
  /** Puts off what it waits for: until a time, or else until it waits for something else. */
  snooze: z.object({ on: z.boolean(), until: z.int().optional() }),
  /** Its last prompt and its last reply. */
  lastWords: none,
  archive: z.object({ archived: z.boolean() }),
  pin: z.object({ pinned: z.boolean() }),
  setPurpose: z.object({ purpose: z.string() }),
  /** Deletes Muster's own records of a session, and nothing of the agent's. */
  remove: none,
  changeScopes: none,
  markLooked: z.object({ scope: changeScope }),
  markViewed: z.object({ files: z.array(z.object({ path: z.string(), version: z.string(), viewed: z.boolean() })) }),
  previewUndo: undoing,
  /** Without `paths`, it takes every file that is surely the session's own. */
  undo: undoing.extend({ paths: z.array(z.string()).optional(), order: z.number().optional() }),
  reviewUntilClean: z.object({ agent: z.string(), rounds: z.int().min(1).max(LIMITS.reviewRounds) }),
  linkTask: z.object({ taskId: z.string() }),
  link: z.object({ targetKey: id, afterId: id.optional() }),
  fork: z.object({ messageId: id.optional(), worktree: z.boolean().optional() }),
  /** Sends the prompt, or else the draft, to this new session and to as many more as there are further attempts. */
  trySeveral: z.object({ attempts: z.array(z.object({ agent: z.string(), model: optional })), prompt: optional }),
  /** The files in which this attempt and another differ. */
  compareAttempts: z.object({ key: id }),
  /** Stops and archives the other attempts, and removes their worktrees. */
  keepAttempt: none,
  /** A new session for `agent`, with a prompt built from this conversation. That is its draft, unless it is to `send` it. */
  handOff: z.object({ agent: z.string(), markerId: id.optional(), send: z.boolean().optional() }),
  /** A new session, for which this one gets a card. */
  startSideWork: z.object({
    agent: z.string(),
    workdir: z.string(),
    prompt: z.string(),
    model: optional,
    title: optional,
    worktree: z.boolean().optional(),
  }),
};

const PAGE_ACTIONS = [
  'sessionActions',
  'exportMarkers',
  'markerActions',
  'fork',
  'handOff',
  'continueAtReset',
  'passBudget',
  'showUsage',
  'return',
  'continueInMuster',
  'continueInTerminal',
  'resumeOnHost',
  'checkAgain',
  'openThread',
  'linkTask',
  'showChanges',
  'undoTurn',
  'redoTurn',
  'land',
  'cancelLanding',
  'undoLanding',
  'askToFix',
  'runCheck',
  'showCheckOutput',
  'restoreWorktree',
  'openWorktreeWindow',
  'openWorktreeTerminal',
  'trySeveral',
  'compareAttempts',
  'checkAttempts',
  'keepAttempt',
] as const;

/** Carried out by the window that shows the page. */
export const windowIntents = {
  subscribe: z.object({ anchorId: id.optional() }),
  move: moveSchema,
  /** Where the person is, for a drop that has no pointer position. */
  report: z.object({ middleId: id.optional(), following: z.boolean() }),
  passFocus: none,
  used: none,
  openReference: z.object({
    path: z.string().max(4096),
    line: z.int().min(1).optional(),
    column: z.int().min(1).optional(),
  }),
  openLink: z.object({ url: z.url({ protocol: /^(https?|mailto)$/ }) }),
  openDiff: z.object({
    messageId: id.optional(),
    requestId: id.optional(),
    linkedKey: id.optional(),
    index: z.int().min(0),
  }),
  revertHunk: z.object({ messageId: id, index: z.int().min(0), hunk: z.int().min(0) }),
  openOutput: z.object({ messageId: id }),
  openSession: z.object({ key: id, beside: z.boolean().optional() }),
  openSubagent: z.object({ id }),
  /** Hands the work to an agent at once, with no draft to look over. */
  handOffTo: z.object({ agent: id }),
  /** Lands the worktrees of some of this session's cards. */
  landCards: z.object({ keys: z.array(id).max(LIMITS.delegatedTasks) }),
  completeFile: z.object({ query: z.string().max(500) }),
  copy: z.object({ text: z.string() }),
  dropSessions: z.object({ uris: z.array(z.string().max(4096)).max(500), afterId: id.optional() }),
  /** One of Muster's commands, on this session. */
  run: z.object({
    action: z.enum(PAGE_ACTIONS),
    messageId: id.optional(),
    markerId: id.optional(),
    threadId: id.optional(),
    /** The session of one of its cards, in place of this one. */
    linkedKey: id.optional(),
    /** Some of the attempts that this session belongs to. */
    attemptKeys: z.array(id).max(LIMITS.attempts).optional(),
    scope: changeScope.optional(),
    /** One file of the scope. */
    path: z.string().max(4096).optional(),
  }),
};

interface Results {
  changes: ChangeList;
  /** The latest turn that has changes to undo, the latest that has some to redo, and when the person last looked. */
  changeScopes: { lastTurnId?: string; lastUndoneId?: string; lookedAt?: number; hasBranch: boolean };
  previewUndo: UndoPreview;
  baseChoices: { own?: string; branches: string[] };
  attemptAnswer: string;
  lastWords: { prompt: string; answer: string };
  spareAgent: string | null;
  turnCost: Cost | null;
  trySeveral: SessionRow;
  compareAttempts: { path: string; inThis: boolean; inOther: boolean }[];
  /** Why each worktree that stays could not be removed. */
  keepAttempt: string[];
  undo: UndoOutcome;
  previewRewind: RewindPreview;
  message: Message;
  /** Anything that the person should know about a command of Muster's. */
  send: string | void;
  wasSent: boolean;
  go: Outcome;
  link: LinkCard;
  /** `note` is anything that the person should know. */
  fork: SessionRow & { note?: string };
  handOff: SessionRow;
  startSideWork: SessionRow;
  resend: string | void;
  cardAnswer: string;
  sender: { key: string; title: string } | null;
  useResults: string;
  completeMention: Mentionable[];
  mention: string;
  useFindings: string;
  earlierPrompt: string | null;
  find: Findings;
  createMarker: Marker;
  updateMarker: Marker;
  /** The id of the message that the move was to, or null if there is none. */
  move: string | null;
  completeFile: string[];
}

export interface Findings {
  found: { id: string; position: number; matches: number }[];
  /** How many messages the transcript had. */
  total: number;
  /** There may be earlier ones, past the limit. */
  more: boolean;
  /** It did not cover every message, as a first look or a search that another replaced. */
  partial?: boolean;
}

export interface RewindPreview {
  /** The files that can be put back, or null if neither Muster nor the agent has copies. */
  files: string[] | null;
  /** What stays as it is, in sentences. */
  notes?: string[];
}

type Schemas = typeof sessionIntents & typeof windowIntents;
export type IntentName = keyof Schemas;
export type SessionIntent = keyof typeof sessionIntents;
export type PageIntent = keyof typeof pageIntents;
export type WindowIntent = keyof typeof windowIntents;
export type Args<N extends IntentName> = z.infer<Schemas[N]>;
export type Result<N extends IntentName> = N extends keyof Results ? Results[N] : void;
export type Handlers<N extends IntentName, Context> = {
  [K in N]: (context: Context, args: Args<K>) => Result<K> | Promise<Result<K>>;
};

export const pageMessageSchema = z.object({ call: z.int(), name: z.string(), args: z.unknown() });

/** Checks `args` against `schema`, with an error that a person can read. */
export function checked<T>(schema: z.ZodType<T>, args: unknown): T {
  const result = schema.safeParse(args);
  if (result.success) return result.data;
  throw new Error(
    result.error.issues.map((issue) => `${issue.path.join('.') || 'input'}: ${issue.message}`).join('; '),
  );
}

/** Things that the window asks a page to do. */
export type Effect =
  | { type: 'resubscribe' }
  | { type: 'jump'; messageId: string; markerId?: string; text?: string }
  | { type: 'stepMarker'; step: 1 | -1 }
  | { type: 'editMarker'; id: string }
  | { type: 'listMarkers' }
  | { type: 'insert'; text: string }
  | { type: 'focusComposer' }
  | { type: 'takeFocus' }
  | { type: 'find' }
  | { type: 'addMarker'; messageId?: string }
  | { type: 'revealCard'; id: string };

export type HostMessage =
  | { type: 'update'; update: Update }
  | { type: 'reply'; call: number; result?: unknown; error?: string }
  /** The snapshot that follows is around this message. */
  | { type: 'aim'; messageId: string }
  | { type: 'offline'; reason: string | null }
  | { type: 'visibility'; visible: boolean }
  | Effect;
