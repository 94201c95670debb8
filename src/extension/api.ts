// The public API. It calls the same services as the UI, returns plain data, and rejects with the cause.
import { type ChangeList, totalsOf } from './protocol/changes.ts';
import { defined } from './protocol/json.ts';
import type { LinkCard } from './protocol/links.ts';
import type { Marker, MarkerKind } from './protocol/markers.ts';
import type { Answer } from './protocol/requests.ts';
import type { Severity, ThreadStatus } from './protocol/review.ts';
import type { Activity, Fact as RowFact, ProcessState, SessionId, SessionRow, WorkState } from './protocol/session.ts';
import type { LandHow, WorktreeRow } from './protocol/worktrees.ts';
import { go } from './ui/commands/returning.ts';
import type { Parts } from './ui/parts.ts';
import type { RecordCopy } from './ui/recordCopy.ts';

export interface Fact<T> {
  value: T;
  /** The time of the evidence. */
  at: string | null;
}

export interface Session {
  id: SessionId;
  agent: string;
  title: string;
  workdir: string;
  preview: string | null;
  archived: boolean;
  observedAt: string;
  process: Fact<ProcessState>;
  activity: Fact<Activity>;
  work: Fact<WorkState>;
}

export interface Message {
  id: string;
  kind: string;
  text: string;
}

export interface Request {
  sessionId: SessionId;
  id: string;
  title: string;
  /** The command, the path or whatever else is asked about. */
  subject?: string;
  choices: { id: string; label: string }[];
  questions?: { id: string; text: string; options: string[] }[];
}

export interface Turn {
  id: string;
  outcome: 'running' | 'finished' | 'interrupted' | 'failed';
  startedAt: string;
  endedAt: string | null;
}

export interface ChangedFile {
  /** Relative to the repository. */
  path: string;
  /** Its former path, if it was renamed. */
  from?: string;
  status: 'added' | 'modified' | 'deleted' | 'renamed';
  added: number;
  removed: number;
  /** Someone else was at work in the folder, and this may be theirs. */
  doubtful?: boolean;
  undone?: boolean;
}

export interface Worktree {
  path: string;
  /** Empty with a detached head. */
  branch: string;
  /** The branch that it lands in, or empty if it has none. */
  base: string;
  dirty: boolean;
  ahead: number;
  behind: number;
  /** The files that would conflict, with the base or with another worktree. */
  conflicts: string[];
  /** The same by what they conflict with: the base, or another worktree's `path`. */
  conflictsWith: { base: string[]; worktrees: { path: string; files: string[] }[] };
  /** The base has all of its work, and there was some. */
  merged: boolean;
  /** Muster made it, and so may remove it. */
  removable: boolean;
  /** Why the figures above are unknown, if they are. */
  problem?: string;
}

export type Outcome<T extends string> = { outcome: T } | { outcome: 'refused'; reason: string };

export interface ReviewThread {
  id: string;
  /** Relative to the session's folder. */
  path: string;
  /** Counts from 1. */
  line: number;
  status: ThreadStatus;
  severity?: Severity;
  outdated: boolean;
  comments: { author: string; body: string }[];
}

export interface MusterApi {
  sessions: {
    list(): Promise<Session[]>;
    create(options: {
      agent: string;
      workdir: string;
      prompt: string;
      sourceSessionId?: SessionId;
      model?: string;
      title?: string;
      /** Its `workdir` is then a new worktree of the given folder's repository. */
      worktree?: boolean;
    }): Promise<Session>;
    send(id: SessionId, text: string): Promise<void>;
    messages(id: SessionId, page?: { from?: number; count?: number }): Promise<{ total: number; messages: Message[] }>;
    open(id: SessionId, messageId?: string): Promise<void>;
    returnTo(id: SessionId): Promise<{ outcome: 'focused' | 'resumed' | 'refused'; reason?: string }>;
    archive(id: SessionId, archived: boolean): Promise<void>;
  };
  requests: {
    /** The oldest first. */
    list(): Promise<Request[]>;
    /** `answers` are by question id. A `reason` goes to the agent with a denial. */
    answer(id: SessionId, requestId: string, choiceId: string, details?: Omit<Answer, 'choice'>): Promise<void>;
  };
  turns: {
    /** Those that Muster ran, and those in a terminal that have a snapshot, the oldest first. */
    list(id: SessionId): Promise<Turn[]>;
    /** Undoes the turn's changes to files. Those in `left` may be someone else's, and stay. */
    undo(
      id: SessionId,
      turnId: string,
    ): Promise<{ outcome: 'undone'; files: string[]; left: string[] } | { outcome: 'refused'; reason: string }>;
  };
  changes: {
    list(
      id: SessionId,
      scope: 'session' | 'branch' | { turnId: string },
    ): Promise<{ source: 'git' | 'transcript'; files: ChangedFile[] }>;
  };
  worktrees: {
    list(): Promise<Worktree[]>;
    /** Uncommitted work included. */
    land(path: string, options?: { how?: LandHow; message?: string }): Promise<Outcome<'landed'>>;
    remove(path: string): Promise<Outcome<'removed'>>;
    restore(path: string): Promise<Outcome<'restored'>>;
  };
  markers: {
    list(id: SessionId): Promise<(Marker & { resolved: boolean })[]>;
    create(
      id: SessionId,
      marker: {
        kind: MarkerKind;
        messageId: string;
        name?: string;
        body?: string;
        color?: string;
        endMessageId?: string;
      },
    ): Promise<Marker>;
    update(
      id: SessionId,
      markerId: string,
      patch: Partial<Pick<Marker, 'kind' | 'name' | 'body' | 'color'>>,
    ): Promise<Marker>;
    delete(id: SessionId, markerId: string): Promise<void>;
  };
  links: {
    list(id: SessionId): Promise<LinkCard[]>;
    insert(id: SessionId, target: SessionId): Promise<LinkCard>;
  };
  reviews: {
    /** Of the uncommitted changes. */
    start(options: { agent: string; workdir: string; instructions?: string }): Promise<Session>;
    threads(id: SessionId): Promise<ReviewThread[]>;
  };
  /** `complete` means that indexing has caught up. */
  search(
    query: string,
  ): Promise<{ complete: boolean; hits: { sessionId: SessionId; messageId: string; snippet: string }[] }>;
}

const SCRIPT = { unattended: true };
const input = (): Promise<typeof import('./apiInput.ts')> => import('./apiInput.ts');

const timeOf = (at: number | null): string | null => (at === null ? null : new Date(at).toISOString());
const factOf = <T>({ value, at }: RowFact<T>): Fact<T> => ({ value, at: timeOf(at) });

/** Leaves out what others made. A file that both a snapshot and the transcript have is listed once. */
function publicFiles(files: ChangeList['files']): ChangedFile[] {
  const own = files.filter(({ by }) => !by);
  return [...Map.groupBy(own, ({ path }) => path).values()].map((parts) => {
    const [{ path, from, status, doubtful, undone }, { added, removed }] = [parts[0]!, totalsOf(parts)];
    return defined({ path, from, status, added, removed, doubtful, undone });
  });
}

function publicWorktree({
  path,
  branch = '',
  base = '',
  standing,
  clashes = [],
  ours = false,
  missing,
  problem,
}: WorktreeRow): Worktree {
  const { dirty = false, ahead = 0, behind = 0, merged = false, conflicts = [] } = standing ?? {};
  const worktrees = clashes.map((clash) => ({ path: clash.path, files: clash.files }));
  return defined({
    path,
    branch,
    base,
    dirty,
    ahead,
    behind,
    merged,
    conflicts: [...new Set([...conflicts, ...worktrees.flatMap(({ files }) => files)])].toSorted(),
    conflictsWith: { base: conflicts, worktrees },
    removable: ours,
    problem: missing ? 'Its folder was deleted.' : problem,
  });
}

export function createApi(parts: Parts, copy: RecordCopy): MusterApi {
  const { hub, store, tabs } = parts;
  const keyOf = async (id: SessionId): Promise<string> => (await store.require(id)).key;

  function sessionOf(listed: SessionRow): Session {
    const {
      id,
      agent,
      title,
      workdir,
      preview,
      archived = false,
      observedAt,
      process,
      activity,
      work,
    } = store.current(listed);
    const facts = { process: factOf(process), activity: factOf(activity), work: factOf(work) };
    return {
      id: id ?? '',
      agent,
      title,
      workdir,
      preview,
      archived,
      observedAt: new Date(observedAt).toISOString(),
      ...facts,
    };
  }

  return {
    sessions: {
      async list() {
        await hub.call.settled();
        return store
          .all()
          .filter(({ id, parent }) => id && !parent)
          .toSorted((a, b) => b.updatedAt - a.updatedAt)
          .map(sessionOf);
      },
      async create(options) {
        const { sourceSessionId, ...rest } = (await input()).newSession(options);
        return sessionOf(
          sourceSessionId
            ? await hub.call.act(await keyOf(sourceSessionId), 'startSideWork', rest, SCRIPT)
            : await hub.call.createSession(rest, SCRIPT),
        );
      },
      send: async (id, text) => void (await hub.call.act(await keyOf(id), 'send', { text, images: [] }, SCRIPT)),
      messages: async (id, page = {}) => hub.call.messages(await keyOf(id), page),
      async open(id, messageId) {
        const key = await keyOf(id);
        if (messageId !== undefined) await hub.call.act(key, 'message', { id: messageId });
        await tabs.show(key, { effect: messageId === undefined ? undefined : { type: 'jump', messageId } });
      },
      async returnTo(id) {
        const { outcome, reason } = await go(parts, await keyOf(id), 'return', SCRIPT);
        return defined({ outcome: outcome === 'closed' ? 'refused' : outcome, reason });
      },
      archive: async (id, archived) => void (await hub.call.act(await keyOf(id), 'archive', { archived })),
    },
    requests: {
      async list() {
        await hub.call.settled();
        return (await hub.call.requests()).map(({ key, request: { id, title, call, choices, questions } }) =>
          defined({
            sessionId: store.get(key)?.id ?? '',
            id,
            title,
            subject: call?.text || undefined,
            choices: choices.map((choice) => ({ id: choice.id, label: choice.label })),
            questions: questions?.map((each) => ({
              id: each.id,
              text: each.text,
              options: each.options.map(({ label }) => label),
            })),
          }),
        );
      },
      answer: async (id, requestId, choice, details) =>
        void (await hub.call.act(await keyOf(id), 'answer', { requestId, answer: { ...details, choice } }, SCRIPT)),
    },
    turns: {
      list: async (id) =>
        (await hub.call.turns(await keyOf(id))).map((turn) => ({
          id: turn.id,
          outcome: turn.outcome,
          startedAt: timeOf(turn.startedAt)!,
          endedAt: timeOf(turn.endedAt),
        })),
      async undo(id, turnId) {
        const result = await hub.call.act(await keyOf(id), 'undo', { scope: { turnId } }, SCRIPT);
        return result.outcome === 'undone'
          ? { outcome: 'undone', files: result.files, left: result.left }
          : { outcome: 'refused', reason: result.reason };
      },
    },
    changes: {
      async list(id, scope) {
        const { source, files } = await hub.call.act(await keyOf(id), 'changes', { scope }, SCRIPT);
        return { source, files: publicFiles(files) };
      },
    },
    worktrees: {
      list: async () => (await hub.call.worktrees()).map(publicWorktree),
      async land(path, options = {}) {
        const { landing, text } = await input();
        return (await hub.call.land([{ ...landing(options), path: text(path) }], SCRIPT))[0]!;
      },
      remove: async (path) => hub.call.removeWorktree((await input()).text(path), SCRIPT),
      restore: async (path) => hub.call.restoreWorktree((await input()).text(path), SCRIPT),
    },
    markers: {
      async list(id) {
        const key = await keyOf(id);
        await copy.restored;
        return (await hub.call.markers(key)).map(({ position, endPosition: _, ...marker }) => ({
          ...marker,
          resolved: position !== null,
        }));
      },
      create: async (id, marker) => hub.call.act(await keyOf(id), 'createMarker', marker),
      update: async (id, markerId, patch) => hub.call.act(await keyOf(id), 'updateMarker', { id: markerId, patch }),
      delete: async (id, markerId) => void (await hub.call.act(await keyOf(id), 'deleteMarker', { id: markerId })),
    },
    links: {
      async list(id) {
        const key = await keyOf(id);
        await copy.restored;
        return hub.call.cards(key);
      },
      insert: async (id, target) => hub.call.act(await keyOf(id), 'link', { targetKey: await keyOf(target) }),
    },
    reviews: {
      start: async (options) =>
        sessionOf(
          await hub.call.startReview({ ...(await input()).newReview(options), scope: { type: 'uncommitted' } }, SCRIPT),
        ),
      threads: async (id) =>
        (await hub.call.sessionThreads(await keyOf(id))).map(
          ({ id: threadId, path, line, status, severity, outdated, comments }) =>
            defined({
              id: threadId,
              path,
              line,
              status,
              severity,
              outdated,
              comments: comments.map(({ author, body }) => ({ author, body })),
            }),
        ),
    },
    async search(query) {
      await hub.call.settled();
      const { complete, hits } = await hub.call.search((await input()).text(query));
      return {
        complete,
        hits: hits.flatMap(({ sessionKey, messageId, snippet }) => {
          const sessionId = store.get(sessionKey)?.id;
          return sessionId ? [{ sessionId, messageId, snippet }] : [];
        }),
      };
    },
  };
}
