import type { HubMethods, Manner, WindowContext } from '../../protocol/hub.ts';
import { checked, type SessionIntent, sessionIntents } from '../../protocol/intents.ts';
import { strings } from '../../protocol/json.ts';
import { LIMITS } from '../../protocol/limits.ts';
import type { Local } from '../../protocol/rpc.ts';
import type { SessionRow } from '../../protocol/session.ts';
import { oneLine } from '../../protocol/text.ts';
import { homeOnHost } from '../history/ssh/sshSource.ts';
import { fork, handOff, startSideWork } from '../features/links/sideWork.ts';
import { logError } from '../base/log.ts';
import { warnOfExpiry } from '../features/markers/expiry.ts';
import { markerPrompt } from '../features/markers/prompts.ts';
import type { Peer } from '../runtime/windows.ts';
import { go } from '../features/returning/returns.ts';
import { reviewMethods } from '../features/review/methods.ts';
import { search } from '../features/search/search.ts';
import type { Services } from './wiring.ts';
import { createSession, draftEntry, loadLists, modelsOf } from '../features/starting/index.ts';
import type { Entry } from '../sessions/entry.ts';
import { type Acting, sessionHandlers } from '../features/prompting/index.ts';
import { View } from '../views/view.ts';
import { checkSetup } from '../features/setup/index.ts';
import { syncCopy } from '../features/records/copy.ts';
import { within } from '../base/timing.ts';

const FIRST_CHECK_MS = 1500;

export type WindowFacing = Local<Omit<HubMethods, 'hello' | 'retire'>>;

/** What a window may call once it has shown the secret. */
export function methodsFor(services: Services, peer: Peer): WindowFacing {
  const {
    db,
    agents,
    list,
    places,
    feed,
    rows,
    conversations,
    history,
    markers,
    links,
    records,
    attention,
    tasks,
    timeline,
  } = services;

  async function setContext(context: WindowContext): Promise<string[]> {
    peer.context = context;
    const problems = await agents.configure(context);
    const hosts = strings(context.settings.hosts)
      .map((host) => host.trim())
      .filter(Boolean);
    places.keepHosts(hosts);
    for (const { info, remoteHome } of agents.all())
      for (const host of hosts)
        if (remoteHome) void places.watch({ agent: info.name, home: homeOnHost(remoteHome), host }, context.env);
    services.changes.emit('coverage');
    const checks = agents.all().map((agent) => places.watch({ agent: agent.info.name, home: agent.home(context.env) }));
    await within(FIRST_CHECK_MS, Promise.all(checks), 'The first check is slow').catch(() => {});
    places
      .swept()
      .then(() => tasks.readAll())
      .catch(logError);
    return problems;
  }

  /** The window's list has the session by the time its call returns. */
  async function announced(entry: Entry): Promise<SessionRow> {
    await feed.flush();
    return rows.of(list.get(entry.key));
  }

  async function act(key: string, name: SessionIntent, args: unknown, manner: Manner = {}): Promise<unknown> {
    if (!Object.hasOwn(sessionIntents, name)) throw new Error(`Unknown intent ${name}`);
    const acting = {
      services,
      key,
      caller: peer.caller(manner),
      conversation: conversations.of(key),
      unattended: !!manner.unattended,
    };
    const handler = sessionHandlers[name] as (acting: Acting, args: unknown) => unknown;
    const result = await handler(acting, checked<unknown>(sessionIntents[name], args));
    if (manner.unattended) await feed.flush();
    return result;
  }

  return {
    ...reviewMethods(services, peer),
    search: (query) => search(services, query),
    mask: (texts) => places.reader.mask(texts),
    setContext,
    async attach(context) {
      const problems = await setContext(context);
      await feed.subscribe(peer.onList);
      places
        .swept()
        .then(() => conversations.reconcile())
        .then(() => Promise.all([warnOfExpiry(services, peer), services.indexing.start()]))
        .catch(logError);
      return [...db.notices.splice(0), ...problems];
    },
    settled: () => places.swept().then(() => feed.flush()),
    async checkAgain() {
      tasks.readAll().catch(logError);
      await places.sweep();
      await feed.flush();
    },
    checkSetup: () => checkSetup(services, peer.caller().context),
    watched: () => timeline.spans(),
    past: (at, filter) => timeline.at(at, filter),
    taskChoices: (key) => tasks.choices(list.get(key), peer.caller()),
    linkTask: (key, taskId) => tasks.link(list.get(key), peer.caller(), taskId),
    setPurpose(key, purpose) {
      if (purpose.trim().length > LIMITS.titleCharacters)
        throw new Error(`A purpose has ${LIMITS.titleCharacters} characters at most.`);
      list.update(key, { purpose: oneLine(purpose.trim(), LIMITS.titleCharacters) || undefined });
    },

    createBlank: async (options) => announced(list.add(await draftEntry(services, peer.caller(), options))),
    async createSession({ sourceKey, ...options }, manner) {
      const caller = peer.caller(manner);
      if (!sourceKey) return announced(await createSession(services, caller, options));
      const entry = await startSideWork(services, caller, options, {
        sourceKey,
        origin: 'async',
        prompt: { text: options.prompt, images: [] },
      });
      await conversations.of(entry.key).ensureRunning(caller);
      return announced(entry);
    },
    async fork(key, messageId) {
      const { entry, note } = await fork(services, peer.caller(), key, messageId);
      return { ...(await announced(entry)), note };
    },
    handOff: async (key, agent, markerId) => announced(await handOff(services, peer.caller(), key, agent, markerId)),
    agentsNotFound: () => agents.notFound(peer.caller().context),
    async models(agent, load) {
      if (load) await loadLists(services, peer.caller(), agent);
      return modelsOf(services, agent);
    },
    act: act as WindowFacing['act'],
    archive(keys, archived) {
      list.updateAll(keys, { archived: archived || undefined });
      return feed.flush();
    },
    pin: (keys, pinned) => list.updateAll(keys, { pinned: pinned || undefined }),
    markSeen: (keys) => attention.markSeen(keys),
    remove: (key) => services.removal.remove(key),
    async go(key, verb, manner) {
      const outcome = await go(services, peer, key, verb, manner);
      await feed.flush();
      return outcome;
    },
    setPresence(presence) {
      if (presence.focused || peer.presence.focused) peer.focusedAt = Date.now();
      peer.presence = presence;
      attention.look(presence.visible);
      attention.lookAtTerminals();
    },
    messages: (key, page) => history.page(key, page),
    request: (key, requestId) => conversations.of(key).requests.get(requestId),
    async subagentKey(key, nativeId) {
      // A call that is still running knows its subagent only through the live agent.
      const child = list.byNativeId(list.get(key), conversations.peek(key)?.agent?.subagentOf?.(nativeId) ?? nativeId);
      if (!child) throw new Error('The agent has not written a transcript for this subagent.');
      return (await announced(child)).key;
    },

    async subscribe(epoch, key, anchorId) {
      if (!list.find(key)) await places.swept();
      const view = new View(services, key, epoch, peer.tell.viewUpdated);
      peer.views.set(epoch, view);
      await view.open(anchorId);
    },
    unsubscribe(epoch) {
      peer.views.get(epoch)?.dispose();
      peer.views.delete(epoch);
    },
    move: (epoch, move) => peer.views.get(epoch)?.move(move) ?? null,

    markers: (key) => markers.of(key),
    storedMarkers: (key) => markers.placed(list.get(key), () => (list.get(key).missing ? null : undefined)),
    markerPrompt: (key, markerId, use, elsewhere) => markerPrompt(services, key, markerId, use, elsewhere),
    cards: (key) => links.of(list.get(key)),
    link: (key, targetKey, afterId) => links.insert(key, targetKey, afterId),
    async syncRecords(packed) {
      await places.swept();
      return syncCopy(db, records, (owner) => list.owned(owner).length > 0, packed);
    },
  };
}
