import type { Local } from '../../protocol/rpc.ts';
import { RAIL } from '../../protocol/view.ts';
import { filesOf } from '../agents/files.ts';
import { localMachine } from '../processes/localMachine.ts';
import type { IndexLookup } from '../search/lookup.ts';
import type { OutlineCache } from './outlineCache.ts';
import { WatchedPlace } from './place.ts';
import { type Project, projectOf } from './projects.ts';
import { placeId, type ReaderEvents, type ReaderMethods, type TranscriptRef } from './readerProtocol.ts';
import { locate, sliceOf } from './slice.ts';
import { Transcript } from './transcript.ts';

const OPEN_TRANSCRIPTS = 60;
const IDLE_TRANSCRIPT_MS = 10 * 60_000;

/** The reader worker's side: every place under watch, and the transcripts that were read lately. */
export function createReader(events: ReaderEvents, cache: OutlineCache, index: IndexLookup): Local<ReaderMethods> {
  const machine = localMachine();
  const places = new Map<string, WatchedPlace>();
  const open = new Map<string, { transcript: Transcript; idle: NodeJS.Timeout }>();
  const projects = new Map<string, Promise<Project>>();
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
    const transcript = open.get(name)?.transcript ?? new Transcript(source, files.format, () => catalog.segments(id), cache);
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
    observe(place, stamps) {
      const id = placeId(place);
      const watched = new WatchedPlace(machine, filesOf(place.agent), place.home, new Map(stamps), {
        found: async (batch) =>
          events.found(id, await Promise.all(batch.map(async (found) => ({ ...found, ...(await cachedProject(found.summary.workdir)) })))),
        lost: (ids) => events.lost(id, ids),
        covered: (state) => events.covered(id, state),
        checked: (liveness, at) => events.checked(id, liveness, at),
      });
      places.set(id, watched);
      return watched.start();
    },
    forget(place) {
      places.get(place)?.dispose();
      places.delete(place);
      for (const name of open.keys()) if (name.startsWith(`${place} `)) close(name);
    },
    sweep: (place) => placeOf(place).sweep(),
    check: (place) => placeOf(place).check(),
    async exists({ place, id }) {
      const { catalog } = placeOf(place);
      if (!(await catalog.segments(id)).length) await catalog.sweep();
      await catalog.refresh([id]);
      return (await catalog.segments(id)).length > 0;
    },
    slice: (ref, request) => sliceOf(transcriptOf(ref), request),
    async range(ref, from, count) {
      const transcript = transcriptOf(ref);
      const outline = await transcript.whole();
      return Array.fromAsync(transcript.read(outline, outline.branch.slice(from, from + count)), (message) =>
        message.images ? { ...message, images: message.images.map(({ mediaType }) => ({ mediaType })) } : message);
    },
    async locate(ref, ids) {
      const outline = await transcriptOf(ref).whole();
      return { total: outline.branch.length, found: locate(outline, ids) };
    },
    message: async (ref, id) => (await transcriptOf(ref).full(id)) ?? null,
    async promptsFrom(ref, id) {
      const outline = await transcriptOf(ref).whole();
      const { ids, flags } = outline.data;
      return outline.branch.slice(id ? (outline.positionOf(id) ?? Infinity) : 0).filter((number) => flags[number] === RAIL.prompt).map((number) => ids[number]!);
    },
    async edits(ref, from) {
      const transcript = transcriptOf(ref);
      const outline = await transcript.whole();
      return (await Array.fromAsync(transcript.read(outline, outline.editsFrom(from)))).flatMap((message) => (message.kind === 'tool' && message.status === 'done' ? [message] : []));
    },
    segments: (refs) => Promise.all(refs.map(({ place, id }) => placeOf(place).catalog.segments(id).catch(() => []))),
    search: (query, keys) => index.search(query, keys),
    indexedEdits: (which) => index.edits(which),
    lastCompaction: async (ref) => (await transcriptOf(ref).whole()).lastCompaction,
    find(ref, query) {
      const mine = ++latestFind;
      return transcriptOf(ref).find(query, () => mine !== latestFind);
    },
  };
}
