import type { TurnLine } from './changes.ts';
import type { PlacedCard } from './links.ts';
import type { LiveStatus, Prompt } from './live.ts';
import type { PlacedMarker } from './markers.ts';
import type { Readable } from './mentions.ts';
import type { Message } from './message.ts';
import type { PendingRequest } from './requests.ts';
import type { Finding } from './review.ts';
import type { AgentInfo, Problem, SessionRow } from './session.ts';
import type { PlanLimit, SessionCost } from './usage.ts';
import type { Attempt, SetupRun, WorktreePlan, WorktreeRow } from './worktrees.ts';

/** What lies in one stretch of the overview rail, as bits. */
export const RAIL = { prompt: 1, error: 2, request: 4 } as const;

/** Where the loaded messages lie in the conversation. `total` is null until the transcript is outlined. */
export interface Extent {
  start: number;
  total: number | null;
  atStart: boolean;
  atEnd: boolean;
  /** Damaged records that were passed over. */
  skipped: number;
  /** Why there is nothing to show, when that is not simply a new conversation. */
  unreadable?: string;
}

export interface ViewFields extends LiveStatus {
  session: SessionRow;
  agents: AgentInfo[];
  /** Null until the first page has been read. */
  extent: Extent | null;
  rail: number[];
  requests: PendingRequest[];
  queue: { id: string; text: string; imageCount: number; held: boolean; editing: boolean; joining: boolean }[];
  draftText: string;
  draftImages: Prompt['images'];
  problem: Problem | null;
  /** Live output or status of tool calls, by call id. */
  progress: Record<string, string>;
  markers: PlacedMarker[];
  cards: PlacedCard[];
  readable: Readable[];
  findings: Finding[];
  turnLines: TurnLine[];
  /** A turn is running or has just ended, and will get its line from its snapshots. */
  recording: boolean;
  /** What will be added to the next prompt, about files that the person has undone. */
  undoNote: string | null;
  /** Null unless the session has yet to begin, and could do so in a new worktree. */
  newWorktree: (WorktreePlan & { chosen: boolean }) | null;
  worktree: WorktreeRow | null;
  setup: SetupRun | null;
  attempts: Attempt[];
  /** Of this session, its cards' sessions and its fellow attempts, by key. */
  costs: Record<string, SessionCost>;
  /** Those of its agent's account. */
  limits: PlanLimit[];
  predecessors: Pick<SessionRow, 'key' | 'title' | 'agent'>[];
  /** Rises with every change of a marker or a card. */
  revision: number;
}

export interface ViewState {
  fields: ViewFields;
  messages: Message[];
}

export interface Delta {
  fields?: Partial<ViewFields>;
  /** Cards that changed in place, which spares sending all of them. */
  cards?: PlacedCard[];
  /** The ids now loaded, when they changed. */
  order?: string[];
  put?: Message[];
  /** Text added to a message that had `from` characters. */
  append?: { id: string; from: number; text: string }[];
  /** Provisional ids, and the lasting ones that replace them. */
  renamed?: [string, string][];
}

/** Each subscription has its own epoch, opens with a snapshot, and numbers its deltas from 1. */
export type Update = { epoch: string } & ({ seq: 0; snapshot: ViewState } | { seq: number; delta: Delta });

function growth(before: Message, after: Message): string | undefined {
  const streams = before.streaming && after.streaming && before.kind === after.kind && before.clipped === after.clipped;
  return streams && after.text.startsWith(before.text) ? after.text.slice(before.text.length) : undefined;
}

/** What turns `before` into `after`. Messages are compared by identity, fields with `same`. */
export function diffView(before: ViewState, after: ViewState, same: (a: unknown, b: unknown) => boolean): Delta {
  const delta: Delta = {};
  for (const name of Object.keys(after.fields) as (keyof ViewFields)[]) {
    if (!same(before.fields[name], after.fields[name])) delta.fields = { ...delta.fields, [name]: after.fields[name] };
  }
  const { cards, ...others } = delta.fields ?? {};
  if (
    cards &&
    cards.length === before.fields.cards.length &&
    cards.every(({ id }, index) => id === before.fields.cards[index]?.id)
  ) {
    delta.fields = others;
    delta.cards = cards.filter((card, index) => !same(card, before.fields.cards[index]));
  }
  const known = new Map(before.messages.map((message) => [message.id, message]));
  for (const message of after.messages) {
    const old = known.get(message.id);
    if (old === message) continue;
    const text = old && growth(old, message);
    if (old && text !== undefined) (delta.append ??= []).push({ id: message.id, from: old.text.length, text });
    else (delta.put ??= []).push(message);
  }
  const moved = after.messages.some((message, index) => before.messages[index]?.id !== message.id);
  if (moved || after.messages.length !== before.messages.length) delta.order = after.messages.map(({ id }) => id);
  return delta;
}

/** The next state, or undefined when the delta does not fit this one. */
function applyDelta(state: ViewState, delta: Delta): ViewState | undefined {
  const fields = { ...state.fields, ...delta.fields };
  if (delta.cards) fields.cards = fields.cards.map((card) => delta.cards?.find(({ id }) => id === card.id) ?? card);
  if (!delta.order && !delta.put && !delta.append) return { fields, messages: state.messages };
  const byId = new Map([...state.messages, ...(delta.put ?? [])].map((message) => [message.id, message]));
  for (const { id, from, text } of delta.append ?? []) {
    const message = byId.get(id);
    if (message?.text.length !== from) return undefined;
    byId.set(id, { ...message, text: message.text + text });
  }
  const messages = (delta.order ?? state.messages.map(({ id }) => id)).map((id) => byId.get(id));
  return messages.every((message) => message !== undefined) ? { fields, messages } : undefined;
}

export interface Channel {
  epoch: string;
  seq: number;
  state: ViewState;
}

/** Old and foreign updates are ignored, the next one applies, and anything else is a gap. */
export function receive(channel: Channel | undefined, update: Update): Channel | undefined | 'gap' {
  if ('snapshot' in update) return { epoch: update.epoch, seq: 0, state: update.snapshot };
  if (channel?.epoch !== update.epoch || update.seq <= channel.seq) return channel;
  const state = update.seq === channel.seq + 1 ? applyDelta(channel.state, update.delta) : undefined;
  return state ? { epoch: channel.epoch, seq: update.seq, state } : 'gap';
}
