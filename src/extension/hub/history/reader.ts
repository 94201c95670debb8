import type { Local } from '../../protocol/rpc.ts';
import { logError } from '../base/log.ts';
import { type Project, projectOf } from '../base/projects.ts';
import { Catalog } from './catalog.ts';
import { findIn } from './find.ts';
import { localMachine } from './localMachine.ts';
import type { OutlineCache } from './outlineCache.ts';
import { type PlaceListener, WatchedPlace } from './place.ts';
import { placeId } from './placeId.ts';
import type { ReaderEvents, ReaderMethods, TranscriptRef } from './readerProtocol.ts';
import { ReplayStore } from './replayStore.ts';
import { locate, sliceOf } from './slice.ts';
import { foundInOurTime, livenessInOurTime } from './ssh/clock.ts';
import { Host } from './ssh/host.ts';
import { type Step, stepOf } from './steps.ts';
import type { AgentHistory } from './store.ts';
import type { Note } from './summary.ts';
import { Transcript, type Unsaved } from './transcript.ts';

const STEPS_AT_A_TIME = 50;
const OPEN_TRANSCRIPTS = 60;
const IDLE_TRANSCRIPT_MS = 10 * 60_000;

/** What other parts of the worker may use of a place on a host. */
export type OnHost = (place: string) => { host: Host; watched: WatchedPlace };

/** The reader worker's side: every place under watch, and the transcripts that were read lately. */
export function createReader(
  events: ReaderEvents,
  historyOf: (agent: string) => AgentHistory,
  cache: OutlineCache,
  note: Note,
): { methods: Local<ReaderMethods>; onHost: OnHost } {
  const machine = localMachine();
  const places = new Map<string, WatchedPlace>();
  const hosts = new Map<string, Host>();
  const open = new Map<string, { transcript: Transcript; idle: NodeJS.Timeout }>();
  const projects = new Map<string, Promise<Project>>();
  const unsaved = new Map<string, Map<string, Unsaved>>();
  /** Each page's latest search. */
  const finds = new Map<string, object>();

  function placeOf(id: string): WatchedPlace {
    const place = places.get(id);
    if (!place) throw new Error('Muster is not watching the folder that holds this transcript.');
    return place;
  }

  function replaysOf(place: string): ReplayStore | undefined {
    const store = places.get(place)?.store;
    return store instanceof ReplayStore ? store : undefined;
  }

  function close(name: string): void {
    clearTimeout(open.get(name)?.idle);
    open.delete(name);
  }

  function transcriptOf({ place, id }: TranscriptRef): Transcript {
    const name = `${place} ${id}`;
    const { store, catalog } = placeOf(place);
    const transcript =
      open.get(name)?.transcript ??
      new Transcript(store, () => catalog.locate(id), replaysOf(place) ? undefined : cache.slot(place, id));
    transcript.unsaved = unsaved.get(name) ?? transcript.unsaved;
    close(name);
    open.set(name, { transcript, idle: setTimeout(() => close(name), IDLE_TRANSCRIPT_MS) });
    if (open.size > OPEN_TRANSCRIPTS) close(open.keys().next().value!);
    return transcript;
  }

  function cachedProject(workdir: string): Promise<Project> {
    if (!projects.has(workdir)) projects.set(workdir, projectOf(workdir));
    return projects.get(workdir)!;
  }

  function hostOf(name = ''): Host {
    const host = hosts.get(name);
    if (!host) throw new Error(`${name} is no longer in muster.hosts.`);
    return host;
  }

  const methods: Local<ReaderMethods> = {
    observe(place, stamps, env) {
      const id = placeId(place);
      if (place.host && !hosts.has(place.host)) hosts.set(place.host, new Host(place.host, env));
      const host = hosts.get(place.host ?? '');
      const { open: openStore, live } = historyOf(place.agent);
      const store = openStore((host ?? machine).source, place.home);
      const listener: PlaceListener = {
        found: async (batch) =>
          events.found(
            id,
            await Promise.all(
              batch.map(async (found) =>
                host
                  ? { ...foundInOurTime(found, host.skew), project: found.summary.workdir }
                  : { ...found, ...(await cachedProject(found.summary.workdir)) },
              ),
            ),
          ),
        lost: (ids) => events.lost(id, ids),
        covered: (state) => events.covered(id, state),
        checked: (liveness, at) => events.checked(id, host ? livenessInOurTime(liveness, host.skew) : liveness, at),
      };
      const catalog = new Catalog(store, place, new Map(stamps), listener, note);
      const watched = new WatchedPlace(host ?? machine, place, store, catalog, live, listener);
      host?.on('change', () => void watched.sweep().catch(logError));
      places.set(id, watched);
      return watched.sweep();
    },
    forgetHost(host, ids) {
      for (const place of ids) {
        places.get(place)?.dispose();
        places.delete(place);
        for (const name of open.keys()) if (name.startsWith(`${place} `)) close(name);
      }
      hosts.get(host)?.dispose();
      hosts.delete(host);
    },
    retryHosts: () => hosts.forEach((host) => host.reconnect()),
    runOnHost: (host, script) => hostOf(host).execute(script),
    hold: ({ place, id }, records, how) => replaysOf(place)?.write(id, records, how),
    follow({ place, id }, runs) {
      places.get(place)?.followed[runs ? 'add' : 'delete'](id);
      replaysOf(place)?.[runs ? 'keep' : 'release'](id);
      return places.get(place)?.refresh([id]);
    },
    forget({ place, id }) {
      replaysOf(place)?.drop(id);
      unsaved.delete(`${place} ${id}`);
      close(`${place} ${id}`);
    },
    sweep: (place) => placeOf(place).sweep(),
    repeat: (place, ids) => places.get(place)?.catalog.repeat(ids),
    check: (place, id) => placeOf(place).checkFor(id),
    async exists({ place, id }) {
      const { catalog } = placeOf(place);
      // Without a watch, only a sweep finds a new file in which the conversation goes on.
      if (catalog.watch.failure?.() || !(await catalog.locate(id))) await catalog.sweep();
      await catalog.refresh([id]);
      await catalog.readWhole(id);
      return !!(await catalog.locate(id));
    },
    slice: (ref, request) => sliceOf(transcriptOf(ref), request),
    async range(ref, from, count) {
      const transcript = transcriptOf(ref);
      const outline = await transcript.whole();
      return Array.fromAsync(transcript.read(outline, outline.between(from, from + count)), (message) =>
        message.images ? { ...message, images: message.images.map(({ mediaType }) => ({ mediaType })) } : message,
      );
    },
    async locate(ref, ids) {
      const outline = await transcriptOf(ref).whole();
      return { total: outline.branch.length, found: locate(outline, ids) };
    },
    message: async (ref, id) => (await transcriptOf(ref).full(id)) ?? null,
    async promptsFrom(ref, id) {
      const outline = await transcriptOf(ref).whole();
      return outline.promptsFrom(id ? (outline.positionOf(id) ?? Infinity) : 0).map((number) => outline.idOf(number));
    },
    async edits(ref, from) {
      const transcript = transcriptOf(ref);
      const outline = await transcript.whole();
      return (await Array.fromAsync(transcript.read(outline, outline.editsFrom(from)))).flatMap((message) =>
        message.kind === 'tool' && message.status === 'done' ? [message] : [],
      );
    },
    async steps(ref, since) {
      const transcript = transcriptOf(ref);
      const outline = await transcript.whole();
      const steps: Step[] = [];
      for (let end = outline.branch.length; end > 0; end -= STEPS_AT_A_TIME) {
        const numbers = outline.between(Math.max(0, end - STEPS_AT_A_TIME), end).toReversed();
        for await (const message of transcript.read(outline, numbers)) {
          const step = stepOf(message);
          steps.push(step);
          if (step.kind === 'user' && (step.at ?? 0) < since) return steps.toReversed();
        }
      }
      return steps.toReversed();
    },
    locations: (refs) =>
      Promise.all(
        refs.map(({ place, id }) =>
          placeOf(place)
            .catalog.locate(id)
            .catch(() => undefined),
        ),
      ),
    lastCompaction: async (ref) => (await transcriptOf(ref).whole()).lastCompaction,
    keepUnsaved({ place, id }, reply) {
      const name = `${place} ${id}`;
      unsaved.set(name, (unsaved.get(name) ?? new Map<string, Unsaved>()).set(reply.message.id, reply));
    },
    find(ref, request, page) {
      const mine = {};
      const isStale = (): boolean => finds.get(page) !== mine;
      finds.set(page, mine);
      return findIn(transcriptOf(ref), request, isStale).finally(() => isStale() || finds.delete(page));
    },
  };
  return { methods, onHost: (id) => ({ host: hostOf(placeOf(id).place.host), watched: placeOf(id) }) };
}
