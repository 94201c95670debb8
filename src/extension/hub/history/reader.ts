import type { Local } from '../../protocol/rpc.ts';
import { filesOf } from '../agents/files.ts';
import { foundInOurTime, livenessInOurTime } from './ssh/clock.ts';
import { Host } from './ssh/host.ts';
import { logError } from '../base/log.ts';
import { localMachine } from './localMachine.ts';
import type { IndexLookup } from '../features/search/lookup.ts';
import { journalPath } from './journal.ts';
import { MemorySource } from './memorySource.ts';
import type { OutlineCache } from './outlineCache.ts';
import { WatchedPlace } from './place.ts';
import { type Project, projectOf } from '../base/projects.ts';
import { placeId, type ReaderEvents, type ReaderMethods, type TranscriptRef } from './readerProtocol.ts';
import { locate, sliceOf } from './slice.ts';
import { Transcript, type Unsaved } from './transcript.ts';

const OPEN_TRANSCRIPTS = 60;
const IDLE_TRANSCRIPT_MS = 10 * 60_000;

/** The reader worker's side: every place under watch, and the transcripts that were read lately. */
export function createReader(events: ReaderEvents, cache: OutlineCache, index: IndexLookup): Local<ReaderMethods> {
  const machine = localMachine();
  const places = new Map<string, WatchedPlace>();
  const hosts = new Map<string, Host>();
  const journals = new Map<string, MemorySource>();
  const open = new Map<string, { transcript: Transcript; idle: NodeJS.Timeout }>();
  const projects = new Map<string, Promise<Project>>();
  const unsaved = new Map<string, Map<string, Unsaved>>();
  let latestFind = 0;

  function placeOf(id: string): WatchedPlace {
    const place = places.get(id);
    if (!place) throw new Error('Muster is not watching the folder that holds this transcript.');
    return place;
  }

  function close(name: string): void {
    clearTimeout(open.get(name)?.idle);
    open.delete(name);
  }

  function transcriptOf({ place, id }: TranscriptRef): Transcript {
    const name = `${place} ${id}`;
    const { source, files, catalog } = placeOf(place);
    const transcript =
      open.get(name)?.transcript ?? new Transcript(source, files.format, () => catalog.segments(id), cache);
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

  return {
    observe(place, stamps, env) {
      const id = placeId(place);
      if (place.host && !hosts.has(place.host)) hosts.set(place.host, new Host(place.host, env));
      if (!place.home) journals.set(id, new MemorySource());
      const host = hosts.get(place.host ?? '');
      const watched = new WatchedPlace(
        host ?? { ...machine, source: journals.get(id) ?? machine.source },
        filesOf(place.agent),
        place,
        new Map(place.home ? stamps : []),
        {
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
        },
      );
      host?.on('change', () => void watched.sweep().catch(logError));
      places.set(id, watched);
      return watched.start();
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
    hold: ({ place, id }, lines, how) => journals.get(place)?.write(journalPath(id), lines, how),
    sweep: (place) => placeOf(place).sweep(),
    repeat: (place, ids) => places.get(place)?.catalog.repeat(ids),
    check: (place) => placeOf(place).check(),
    async exists({ place, id }) {
      const { catalog } = placeOf(place);
      if (!(await catalog.segments(id)).length) await catalog.sweep();
      await catalog.refresh([id]);
      await catalog.readWhole(id);
      return (await catalog.segments(id)).length > 0;
    },
    slice: (ref, request) => sliceOf(transcriptOf(ref), request),
    async range(ref, from, count) {
      const transcript = transcriptOf(ref);
      const outline = await transcript.whole();
      return Array.fromAsync(transcript.read(outline, outline.branch.slice(from, from + count)), (message) =>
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
      return outline
        .promptsFrom(id ? (outline.positionOf(id) ?? Infinity) : 0)
        .map((number) => outline.data.ids[number]!);
    },
    async edits(ref, from) {
      const transcript = transcriptOf(ref);
      const outline = await transcript.whole();
      return (await Array.fromAsync(transcript.read(outline, outline.editsFrom(from)))).flatMap((message) =>
        message.kind === 'tool' && message.status === 'done' ? [message] : [],
      );
    },
    segments: (refs) =>
      Promise.all(
        refs.map(({ place, id }) =>
          placeOf(place)
            .catalog.segments(id)
            .catch(() => []),
        ),
      ),
    search: (query, keys) => index.search(query, keys),
    indexedEdits: (which) => index.edits(which),
    lastCompaction: async (ref) => (await transcriptOf(ref).whole()).lastCompaction,
    keepUnsaved({ place, id }, reply) {
      const name = `${place} ${id}`;
      unsaved.set(name, (unsaved.get(name) ?? new Map<string, Unsaved>()).set(reply.message.id, reply));
    },
    mask: async (texts) => (await import('../base/secrets/mask.ts')).maskAll(texts),
    find(ref, query, from) {
      const mine = ++latestFind;
      return transcriptOf(ref).find(query, from, () => mine !== latestFind);
    },
  };
}
