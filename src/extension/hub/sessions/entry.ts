import { defined } from '../../protocol/json.ts';
import type { Usage } from '../../protocol/live.ts';
import type { Origin, SessionId } from '../../protocol/session.ts';
import type { Problem } from '../../protocol/view.ts';
import type { TranscriptRef } from '../history/readerProtocol.ts';
import type { Summary } from '../history/summary.ts';

/** What Muster stores about one session. */
export interface Entry {
  key: string;
  agent: string;
  /** The agent's own id, once confirmed. */
  nativeId?: string;
  host?: string;
  place?: string;
  workdir: string;
  /** The same, with symlinks resolved. */
  realWorkdir?: string;
  project: string;
  worktree?: string;
  createdAt: number;
  /** When Muster last saw its transcript. */
  observedAt: number;
  /** Absent until the agent has written a transcript. */
  summary?: Summary;
  stamp?: string;
  modifiedAt?: number;
  missing?: boolean;
  /** The `modifiedAt` at which the person was told that the agent will delete the transcript. */
  warnedAbout?: number;

  /** Muster has run it, so it is no script, whatever the transcript says. */
  ours?: boolean;
  name?: string;
  /** Titles it until the transcript does. */
  opening?: string;
  purpose?: string;
  archived?: boolean;
  pinned?: boolean;
  /** The session that it began from, as durable records name it. */
  origin?: { type: Origin; owner: string };
  /** Until it has a transcript of its own, each launch forks this again. */
  forkOf?: { id: string; messageId: string };
  /** It was started as a review. `refused` means that Muster turned down one of its findings. */
  review?: { completed?: boolean; refused?: boolean };
  /** Recorded before a launch, and cleared by its outcome or, after a crash, by evidence. */
  attempt?: { until: number };
  /** The values that the person chose, by control id. */
  chosen?: Record<string, string>;
  /** What the agent last reported to Muster, with any choice that the person has made since. */
  reported?: { at: number; controls: Record<string, string>; usage?: Usage };
  /** When the person last wrote a prompt in Muster, and when Muster last sent one, which may have waited in the queue. */
  writtenAt?: number;
  sentAt?: number;
  /** Set while Muster runs a turn, so that a turn cut off by a crash is known afterwards. */
  turnStartedAt?: number;
  turnEndedAt?: number;
  problem?: Problem;
  /** Turns that finished before this time have been seen. */
  seenAt?: number;
  /** Problems and open questions from before this time no longer count. */
  dismissedAt?: number;
  /** The conversation that took over after /clear. */
  continuedIn?: string;
}

/** How durable records name a conversation: without the host, and by key until it has an id. */
export const ownerOf = ({ agent, nativeId, key }: Pick<Entry, 'agent' | 'nativeId' | 'key'>): string =>
  nativeId ? `${agent}:${nativeId}` : `muster:${key}`;

export const idOf = (entry: Pick<Entry, 'agent' | 'nativeId' | 'key' | 'host'>): SessionId =>
  ownerOf(entry) + (entry.host ? `@${entry.host}` : '');

export const refOf = ({ place, nativeId }: Entry): TranscriptRef | undefined =>
  place && nativeId ? { place, id: nativeId } : undefined;

/** The controls and the usage as they last were: by Muster's own record, or by the transcript if that is later. */
export function lastState(entry: Entry): { controls: Record<string, string>; usage: Usage } {
  const { summary = {}, reported, chosen = {}, turnStartedAt, turnEndedAt = 0 } = entry;
  const { at, controls: own, usage = {} } = reported ?? { at: turnEndedAt, controls: chosen };
  // A later prompt was sent outside Muster, in a mode that only the transcript can tell.
  const { mode: _, ...others } = own;
  const controls = !turnStartedAt && (summary.promptAt ?? 0) > Math.max(at, turnEndedAt) ? others : own;
  return (summary.controlsAt ?? 0) > at
    ? { controls: { ...controls, ...summary.controls }, usage: defined({ context: summary.context }) }
    : { controls: { ...summary.controls, ...controls }, usage: defined({ context: summary.context, ...usage }) };
}

export const titleOf = ({ name, summary, opening }: Entry): string =>
  name ??
  summary?.name ??
  summary?.title ??
  summary?.firstPrompt ??
  opening ??
  (summary?.turn ? (summary.firstCommand ?? 'Untitled') : 'New Session');
