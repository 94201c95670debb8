// The public API. It calls the same services as the UI, returns plain data, and rejects with the cause.
import { setTimeout as sleep } from 'node:timers/promises';
import type { ChangedFile, Fact, MusterApi, Session, Worktree } from './apiTypes.ts';
import { type ChangeList, totalsOf } from './protocol/changes.ts';
import { defined } from './protocol/json.ts';
import type { Fact as RowFact, SessionId, SessionRow } from './protocol/session.ts';
import { localZone } from './protocol/usage.ts';
import type { WorktreeRow } from './protocol/worktrees.ts';
import { go } from './ui/commands/returning.ts';
import { hostsOf, searchHost, withHostHits } from './ui/hostSearch.ts';
import type { Parts } from './ui/parts.ts';
import type { RecordCopy } from './ui/recordCopy.ts';

const HOST_SEARCH_MS = 4000;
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
    usage: {
      async report(options) {
        const query = { ...(await input()).usageQuery(options), timeZone: localZone() };
        await hub.call.settled();
        const { complete, rows, skipped } = await hub.call.usage(query, true);
        return {
          complete,
          skipped,
          rows: rows.map(({ usd, unpriced, ...row }) => defined({ ...row, costUsd: usd, unpricedModels: unpriced })),
        };
      },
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
      const [text, hosts, late] = [
        (await input()).text(query),
        hostsOf(parts),
        sleep(HOST_SEARCH_MS, { hits: [], problem: 'late' }),
      ];
      const [{ complete, hits }, ...ofHosts] = await Promise.all([
        hub.call.search(text),
        ...hosts.map((host) => Promise.race([searchHost(parts, host, text), late])),
      ]);
      const missingHosts = hosts.filter((_, index) => ofHosts[index]!.problem);
      return {
        complete: complete && !missingHosts.length,
        ...(missingHosts.length > 0 && { missingHosts }),
        hits: withHostHits(hits, ofHosts).flatMap(({ sessionKey, messageId, snippet }) => {
          const sessionId = store.get(sessionKey)?.id;
          return sessionId ? [{ sessionId, messageId, snippet }] : [];
        }),
      };
    },
  };
}
