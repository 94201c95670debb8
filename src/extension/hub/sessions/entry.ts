import { LIMITS } from '../../protocol/limits.ts';
import { mentionsIn } from '../../protocol/mentions.ts';
import type { Origin, SessionId } from '../../protocol/session.ts';
import { oneLine, plainLine } from '../../protocol/text.ts';
import type { TranscriptRef } from '../history/readerProtocol.ts';
import { type Summary, TITLE_LENGTH } from '../history/summary.ts';

/** What identifies and describes one session. Any other fact about it lies in a `SessionTable` of its owner. */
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

  /** Muster has run it, so it is no script, whatever the transcript says. */
  ours?: boolean;
  /** The title that the person gave it. */
  name?: string;
  /** The first prompt, used as the title until a transcript exists. */
  firstPrompt?: string;
  purpose?: string;
  archived?: boolean;
  pinned?: boolean;
  /** The session that it began from, as durable records name it. */
  origin?: { type: Origin; owner: string };
  /** The conversation that it was forked from. Until it has a transcript of its own, each launch forks that again. */
  forkOf?: { id: string; messageId: string };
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

/** Muster started it, and its transcript has no message, so there is nothing to resume or to lose. */
export const isEmpty = ({ ours, summary }: Entry): boolean =>
  !summary || (!!ours && !summary.firstMessageId && !summary.partial);

export const titleOf = ({ name, summary, firstPrompt }: Entry): string =>
  name ??
  summary?.name ??
  summary?.title ??
  summary?.firstPrompt ??
  firstPrompt ??
  (summary?.turn ? (summary.firstCommand ?? 'Untitled') : 'New Session');

/** An empty title means the agent's own. */
export function checkedTitle(title: string | undefined, noun = 'title'): string | undefined {
  if (title && title.trim().length > LIMITS.titleCharacters)
    throw new Error(`A ${noun} has ${LIMITS.titleCharacters} characters at most.`);
  return oneLine(title ?? '', LIMITS.titleCharacters) || undefined;
}

export const recencyOf = ({ summary, createdAt }: Entry): number => summary?.updatedAt ?? createdAt;

/** Each time is looked up once, which with thousands of sessions is several times faster than in each comparison. */
export function newestFirst(entries: Entry[]): Entry[] {
  const times = entries.map(recencyOf);
  return [...times.keys()].toSorted((a, b) => times[b]! - times[a]!).map((index) => entries[index]!);
}

/** A prompt as a title. A slash command makes none. */
export const firstPromptOf = (text: string): string | undefined =>
  text.startsWith('/') ? undefined : plainLine(mentionsIn(text).rest, TITLE_LENGTH) || 'Image';

/** The top of a session's checkout as the list has it, or its folder outside one. */
export const topOf = ({ worktree, project }: Pick<Entry, 'worktree' | 'project'>): string => worktree ?? project;

/** A session as a sentence names it. */
export const quotedTitle = (entry: Entry): string => `"${oneLine(titleOf(entry), 60)}"`;
