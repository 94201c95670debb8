import { setImmediate as breathe } from 'node:timers/promises';
import { coalesced } from '../../protocol/async.ts';
import { messageOf, oneLine } from '../../protocol/text.ts';
import { logError } from '../base/log.ts';
import { throttled } from '../base/timing.ts';
import { READER_EDITION, type Segment, type TranscriptFormat } from './files/format.ts';
import { parseRecord, readFirstRecord, readLines } from './files/lines.ts';
import type { Place } from './readerProtocol.ts';
import type { ByteSource, FileInfo } from '../base/source.ts';
import { type Reading, summarize } from './files/summarize.ts';
import { type Summary, TITLE_LENGTH } from './summary.ts';

const FIRST_BATCH = 30;
const BATCH = 200;
const KEPT_READINGS = 200;
/** One update reads this much of whole files. The rest are listed from their two ends, and their middles read afterwards. */
const WHOLE_BYTES = 16 * 1024 * 1024;
const MIDDLES_BATCH = 50;

export interface Found {
  id: string;
  /** Changes whenever the conversation's files or name do. */
  stamp: string;
  summary: Summary & { workdir: string };
  modifiedAt: number;
}

export interface CatalogListener {
  found(batch: Found[]): Promise<void>;
  lost(ids: string[]): void;
  covered(state: { listedAt: number | null; sessions: number; pending: number; problems: string[] }): void;
}

/** The conversations in one agent's folder: found by a sweep, and kept current by watching. */
export class Catalog {
  private files = new Map<string, Map<string, FileInfo>>();
  private readonly names = new Map<string, string>();
  private readonly idsByPath = new Map<string, string | undefined>();
  private namesOffset = 0;
  private readonly readings = new Map<string, Reading>();
  private readonly dirtyPaths = new Set<string>();
  private dirtyIds = new Set<string>();
  /** Conversations whose middles are still to be read. */
  private readonly partial = new Set<string>();
  private readonly unreadable = new Map<string, string>();
  private listProblems: string[] = [];
  private listedAt: number | null = null;
  private stops: (() => void)[] = [];
  /** Resolves once the files have been listed for the first time, which is enough to open a conversation. */
  readonly listed = Promise.withResolvers<void>();

  /** `content` is `source` with compressed files expanded. `stamps` says what the hub knows, so that only changes are read. */
  constructor(
    private readonly source: ByteSource,
    private readonly content: ByteSource,
    private readonly format: TranscriptFormat,
    private readonly place: Place,
    private readonly stamps: Map<string, string>,
    private readonly listener: CatalogListener,
  ) {}

  watch(): void {
    const changed = (path: string): void => {
      if (!this.format.identify(path)) return;
      this.dirtyPaths.add(path);
      this.updateSoon();
    };
    this.stops = this.format.roots(this.place.home).map((root) => this.source.watch(root, changed));
    const names = this.format.names?.path(this.place.home);
    if (names)
      this.stops.push(
        this.source.watch({ path: this.place.home, depth: 0 }, (path) => path === names && this.updateSoon()),
      );
  }

  dispose(): void {
    this.partial.clear();
    for (const stop of this.stops) stop();
  }

  readonly sweep = coalesced(async () => {
    try {
      const listings = await Promise.all(this.format.roots(this.place.home).map((root) => this.source.list(root)));
      await this.learnIds(listings.flatMap(({ files }) => files));
      const before = this.files;
      this.listProblems = listings.flatMap(({ problems }) => problems);
      // What a partial sweep did not see is not thereby gone.
      if (!this.listProblems.length) this.files = new Map();
      for (const file of listings.flatMap(({ files }) => files)) this.note(file.path, file);
      const unseen = this.listProblems.length ? [] : this.stamps.keys();
      this.dirtyIds = new Set([...this.dirtyIds, ...before.keys(), ...unseen]);
      this.listedAt = Date.now();
    } catch (error) {
      this.listProblems = [messageOf(error)];
    }
    this.listed.resolve();
    await this.update();
  });

  /** Looks at these conversations' files now, for systems that do not report appends to an open file. */
  async refresh(ids: string[]): Promise<void> {
    for (const id of ids) for (const file of this.filesOf(id)) this.dirtyPaths.add(file.path);
    if (this.dirtyPaths.size) await this.update();
  }

  /** Reads a conversation's middle now, if that is still to be done. */
  async readWhole(id: string): Promise<void> {
    if (this.partial.has(id)) await this.readMiddles([id]);
  }

  /** Reports these conversations again, as found or as lost. */
  repeat(ids: string[]): void {
    for (const id of ids) {
      this.stamps.set(id, '');
      this.dirtyIds.add(id);
    }
    this.updateSoon();
  }

  /** The conversation as its files are at this moment. */
  async segments(id: string): Promise<Segment[]> {
    await this.listed.promise;
    await this.restat([...this.dirtyPaths, ...this.filesOf(id).map((file) => file.path)]);
    if (this.dirtyIds.size) this.updateSoon();
    return this.format.segments(this.content, id, this.filesOf);
  }

  private readonly filesOf = (id: string): FileInfo[] => [...(this.files.get(id)?.values() ?? [])];

  private readonly updateSoon = throttled(20, () => void this.update());

  private async learnIds(files: (FileInfo | undefined)[]): Promise<void> {
    const { format, idsByPath } = this;
    for (const file of format.idIn ? files : []) {
      if (file && !idsByPath.get(file.path) && format.identify(file.path))
        idsByPath.set(file.path, format.idIn?.((await readFirstRecord(this.content, file.path)) ?? {}));
    }
  }

  private note(path: string, file: FileInfo | undefined): void {
    const id = this.format.idIn ? this.idsByPath.get(path) : this.format.identify(path);
    if (!id) return;
    const files = this.files.get(id) ?? new Map<string, FileInfo>();
    if (file?.size === files.get(path)?.size && file?.mtime === files.get(path)?.mtime) return;
    if (file) files.set(path, file);
    else files.delete(path);
    if (files.size) this.files.set(id, files);
    else this.files.delete(id);
    this.dirtyIds.add(id);
  }

  private async restat(paths: string[]): Promise<void> {
    for (const path of paths) this.dirtyPaths.delete(path);
    const files = paths.length ? await this.source.stat(paths) : [];
    await this.learnIds(files);
    paths.forEach((path, index) => this.note(path, files[index]));
  }

  private async readNames(): Promise<void> {
    const { names } = this.format;
    const [file] = names ? await this.source.stat([names.path(this.place.home)]) : [];
    if (!names || !file || file.size === this.namesOffset) return;
    const start = file.size < this.namesOffset ? 0 : this.namesOffset;
    this.namesOffset = await readLines(this.source, { path: file.path, start, end: file.size }, (line) => {
      const [id, name] = names.decode(parseRecord(line) ?? {}) ?? [];
      if (!id || !name) return;
      this.names.set(id, oneLine(name, TITLE_LENGTH));
      if (this.files.has(id)) this.dirtyIds.add(id);
    });
  }

  private stampOf(id: string): string {
    return [
      READER_EDITION,
      ...this.filesOf(id)
        .map(({ size, mtime }) => `${size}@${mtime}`)
        .toSorted(),
      this.names.get(id) ?? '',
    ].join(' ');
  }

  private modifiedAt(id: string): number {
    return Math.max(...this.filesOf(id).map(({ mtime }) => mtime));
  }

  private async read(id: string, whole: boolean, previous?: Reading): Promise<Found[]> {
    const [stamp, modifiedAt, listed] = [this.stampOf(id), this.modifiedAt(id), this.stamps.has(id)];
    try {
      const segments = await this.format.segments(this.content, id, this.filesOf);
      const reading = await summarize(this.content, this.format, segments, { previous, whole });
      this.stamps.set(id, stamp);
      // Nothing but the two ends is worth fetching from another machine.
      const comesLater = reading?.summary.partial && !this.place.host;
      if (comesLater) this.partial.add(id);
      else this.partial.delete(id);
      this.unreadable.delete(id);
      this.readings.delete(id);
      if (!reading?.summary.workdir || !reading.summary.preview) return [];
      this.readings.set(id, reading);
      if (this.readings.size > KEPT_READINGS) this.readings.delete(this.readings.keys().next().value!);
      // The list's own summary may know more than the two ends do.
      if (comesLater && listed && !previous) return [];
      const { summary } = reading;
      const name = this.names.get(id) ?? summary.name;
      const parentId = this.format.parentOf?.(id) ?? summary.parentId;
      return [{ id, stamp, modifiedAt, summary: { ...summary, workdir: reading.summary.workdir, name, parentId } }];
    } catch (error) {
      this.unreadable.set(id, messageOf(error));
      return [];
    }
  }

  private async readMiddles(ids: string[]): Promise<void> {
    const found: Found[] = [];
    for (const id of ids) {
      this.partial.delete(id);
      found.push(...(await this.read(id, true)));
      await breathe();
    }
    // A file that has grown meanwhile goes on from this reading.
    const { true: current = [], false: grown = [] } = Object.groupBy(found, ({ id, stamp }) =>
      String(stamp === this.stampOf(id)),
    );
    if (grown.length) this.repeat(grown.map(({ id }) => id));
    if (current.length) await this.listener.found(current);
  }

  private readonly readAllMiddles = coalesced(async () => {
    while (this.partial.size) {
      const newest = [...this.partial].map((id) => ({ id, at: this.modifiedAt(id) })).toSorted((a, b) => b.at - a.at);
      await this.readMiddles(newest.slice(0, MIDDLES_BATCH).map(({ id }) => id));
    }
  });

  /** Reads what changed, newest first, taking in any further changes between batches. */
  private readonly update = coalesced(async () => {
    let waiting: string[] = [];
    let size = FIRST_BATCH;
    let room = this.place.host ? 0 : WHOLE_BYTES;
    const read = (id: string): Promise<Found[]> => {
      const bytes = this.filesOf(id).reduce((sum, file) => sum + file.size, 0);
      const whole = bytes < room;
      if (whole) room -= bytes;
      return this.read(id, whole, this.readings.get(id));
    };
    do {
      try {
        await this.restat([...this.dirtyPaths]);
        await this.readNames();
      } catch (error) {
        this.listProblems = [messageOf(error)];
      }
      const dirty = [...this.dirtyIds];
      this.dirtyIds.clear();
      const lost = dirty.filter((id) => !this.files.has(id) && this.stamps.delete(id));
      if (lost.length) this.listener.lost(lost);
      const changed = dirty
        .filter((id) => this.files.has(id) && this.stamps.get(id) !== this.stampOf(id))
        .map((id) => ({ id, at: this.modifiedAt(id) }))
        .toSorted((a, b) => b.at - a.at)
        .map(({ id }) => id);
      waiting = [...new Set([...changed, ...waiting])];
      const found = (await Promise.all(waiting.splice(0, size).map(read))).flat();
      if (found.length) await this.listener.found(found);
      const problems = [...this.listProblems, ...this.unreadable.values()].slice(0, 20);
      this.listener.covered({ listedAt: this.listedAt, sessions: this.files.size, pending: waiting.length, problems });
      size = BATCH;
      await breathe();
    } while (waiting.length);
    this.readAllMiddles().catch(logError);
  });
}
